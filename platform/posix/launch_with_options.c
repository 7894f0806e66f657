/* Carrying out a planned start whose options posix_spawn does not have. The child borrows our
 * memory until its exec, so it makes system calls and nothing else. It reports a failure through a
 * pipe, since ThreadSanitizer, qemu and macOS 12 and later make a fork of vfork(). */
#include "libc.h"
#include "options.h"
#include "os.h"
#include "platform/thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

#ifdef __linux__
#include "linux/optional.h"

#include <sys/prctl.h>
#endif

typedef struct {
    const PstLaunch *launch;
    PstLifeline *lifeline;
    int report;        /* the pipe's writing end */
    int n_descriptors; /* that a process may have */
} Errand;

/* All but the report pipe. */
static void close_above(int highest, int report, int n_descriptors) {
    for (int fd = highest + 1; fd < report; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
#if defined(__linux__)
    if (syscall(SYS_close_range, (unsigned)report + 1, ~0U, 0) == 0)
        return;
#elif defined(__FreeBSD__)
    closefrom(report + 1);
    return;
#endif
    for (int fd = report + 1; fd < n_descriptors; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}

static gboolean arrange_files(const PstLaunch *launch) {
    if (launch->directory >= 0 && fchdir(launch->directory) < 0)
        return FALSE;
    for (gsize i = 0; i < launch->n_steps; i++) {
        PstStep step = launch->steps[i];
        if (step.source == PST_STEP_CLOSE)
            fcntl(step.target, F_SETFD, FD_CLOEXEC);
        else if (!pst_move_descriptor(step.source, step.target))
            return FALSE;
    }
    return TRUE;
}

/* Returns only if it fails. */
static PstOptionFailure set_up_and_exec(const Errand *errand) {
    const PstLaunch *launch = errand->launch;
    pst_signals_reset();
    PstOptionFailure failure = pst_options_enter_group(launch->options, launch->own_group);
    if (failure.number != 0)
        return failure;
    if ((errand->lifeline != NULL &&
         !pst_os_lifeline_aim(errand->lifeline, launch->own_group ? -getpid() : getpid())) ||
        !arrange_files(launch))
        return (PstOptionFailure){PST_OPTION_NONE, errno};
    close_above(launch->highest, errand->report, errand->n_descriptors);
    pst_options_take_terminal(launch->options);

    failure = pst_options_apply(launch->options, TRUE);
    if (failure.number != 0)
        return failure;
    pst_signals_unblock();
    execve(launch->path, launch->argv, launch->environment);
    return (PstOptionFailure){PST_OPTION_NONE, errno};
}

G_GNUC_NORETURN static void run_child(const Errand *errand) {
    pst_options_send(errand->report, set_up_and_exec(errand));
    _exit(127);
}

/* It has a frame of its own, in which nothing is used after the child has run. */
__attribute__((noinline)) static pid_t start_child(const Errand *errand) {
#ifdef __linux__
    /* ThreadSanitizer's vfork() would run our fork handlers, which close the child's files. */
    if (__tsan_init != NULL) {
        pid_t copy = pst_fork_keeping_objects();
        if (copy == 0)
            run_child(errand);
        return copy;
    }
#endif
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    pid_t pid = vfork(); /* NOLINT(*vfork,bugprone-unsafe-functions,cert-*) */
    G_GNUC_END_IGNORE_DEPRECATIONS
    if (pid == 0)
        run_child(errand); /* NOLINT(*Vfork) */
    return pid;
}

/* Linux forbids core dumps and debuggers for the memory of a process that changes its user. That
 * memory is ours, so the ban is lifted once no such child is in it. */
static pid_t start_child_of_other_user(const Errand *errand) {
#ifdef __linux__
    static guint n_starting, fork_count;
    static gboolean was_dumpable;
    static uid_t uid;
    PstMutex *mutex = pst_global_mutex(PST_MUTEX_LEAF);
    pst_mutex_lock(mutex);
    if (fork_count != pst_get_fork_count())
        n_starting = 0;
    fork_count = pst_get_fork_count();
    if (n_starting++ == 0) {
        was_dumpable = prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) == 1;
        uid = geteuid();
    }
    pst_mutex_unlock(mutex);

    pid_t pid = start_child(errand);
    int saved = errno;
    pst_mutex_lock(mutex);
    if (--n_starting == 0 && was_dumpable && uid == geteuid())
        prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
    pst_mutex_unlock(mutex);
    errno = saved;
    return pid;
#else
    return start_child(errand);
#endif
}

/* The writing end gets a number that none of the launch's steps uses. */
static gboolean open_report_pipe(int highest, PstObject **reading, PstObject **writing) {
    PstObject *first = NULL;
    if (!pst_object_open_pair(pst_os_pipe, reading, &first, "", NULL))
        return FALSE;
    *writing = first->fd > highest
                   ? pst_object_ref(first)
                   : pst_object_adopt(fcntl(first->fd, F_DUPFD_CLOEXEC, highest + 1), "", NULL);
    int saved = errno;
    pst_object_unref(first);
    errno = saved;
    return *writing != NULL;
}

PstOptionFailure pst_launch_with_options(const PstLaunch *launch, PstLifeline *lifeline,
                                         pid_t *pid) {
    PstObject *reading = NULL, *writing = NULL;
    PstOptionFailure failure = {PST_OPTION_NONE, 0};
    if (!open_report_pipe(launch->highest, &reading, &writing)) {
        failure.number = errno;
        pst_object_unref(reading);
        return failure;
    }

    long n_descriptors = sysconf(_SC_OPEN_MAX);
    Errand errand = {launch, lifeline, writing->fd, (int)CLAMP(n_descriptors, 1024, 1 << 20)};
    sigset_t before;
    pst_signals_block(&before);
    *pid =
        launch->options->user != NULL ? start_child_of_other_user(&errand) : start_child(&errand);
    failure.number = *pid < 0 ? errno : 0;
    pst_object_unref(writing);
    if (*pid > 0)
        failure = pst_options_await(reading);
    while (*pid > 0 && failure.number != 0 && waitpid(*pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pst_object_unref(reading);
    return failure;
}
