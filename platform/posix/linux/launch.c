/* After posix_spawn a program runs for a while before its parent can aim the lifeline, and on a
 * busy machine it often runs first. A parent that died then would leave it behind. So this does
 * what posix_spawn does, a clone that borrows our memory until the exec, and lets the child aim. */
#include "../os.h"
#include "clone.h"
#include "optional.h"
#include "proc.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNSHARE_FIRST 2U /* CLOSE_RANGE_UNSHARE, which older headers lack */

/* From about this many open descriptors on, copying them is a large part of a start. */
#define MANY_DESCRIPTORS 128

#define STACK_SIZE ((gsize)64 << 10)

typedef struct {
    const PstLaunch *launch;
    PstLifeline *lifeline;
    volatile int failure;
    volatile gboolean shares_descriptors; /* until the child has got a table of its own */
} Errand;

static gboolean close_from(unsigned first) {
    return syscall(SYS_close_range, first, ~0U, 0) == 0;
}

/* The kernel copies only the descriptors below those that are closed. */
static gboolean unshare_descriptors(Errand *errand) {
    const PstLaunch *launch = errand->launch;
    int highest = launch->highest;
    for (gsize i = 0; i < launch->n_steps; i++)
        highest = MAX(highest, launch->steps[i].source);
    if (syscall(SYS_close_range, (unsigned)highest + 1, ~0U, UNSHARE_FIRST) != 0)
        return FALSE;
    errand->shares_descriptors = FALSE;
    return TRUE;
}

static gboolean set_up(Errand *errand) {
    const PstLaunch *launch = errand->launch;
    pid_t self = (pid_t)syscall(SYS_getpid);
    if ((launch->own_group && setpgid(0, 0) < 0) ||
        !pst_os_lifeline_aim(errand->lifeline, launch->own_group ? -self : self) ||
        (launch->directory >= 0 && fchdir(launch->directory) < 0) ||
        (errand->shares_descriptors && !unshare_descriptors(errand)))
        return FALSE;
    for (gsize i = 0; i < launch->n_steps; i++) {
        PstStep step = launch->steps[i];
        if (step.source == PST_STEP_CLOSE)
            syscall(SYS_close, step.target); /* close() could act on a thread's cancellation */
        else if (!pst_move_descriptor(step.source, step.target))
            return FALSE;
    }
    return close_from((unsigned)launch->highest + 1);
}

/* It shares the parent's memory, so it makes system calls and nothing else. */
static int run_child(void *data) {
    Errand *errand = data;
    pst_signals_restore_defaults();
    if (set_up(errand)) {
        pst_signals_unblock();
        execve(errand->launch->path, errand->launch->argv, errand->launch->environment);
    }
    errand->failure = errno;
    _exit(127);
}

static int drop_handlers_and_run_child(void *data) {
    pst_signals_drop_handlers();
    return run_child(data);
}

/* Returns an errno. */
static int run_errand(Errand *errand, pid_t *pid) {
    int flags = CLONE_VM | CLONE_VFORK | (errand->shares_descriptors ? CLONE_FILES : 0);
    char *stack = g_malloc(STACK_SIZE);
    sigset_t before;
    pst_signals_block(&before);
    *pid = pst_clone_without_handlers(run_child, stack, STACK_SIZE, flags, errand);
    if (*pid < 0)
        *pid = clone(drop_handlers_and_run_child, stack + STACK_SIZE, flags | SIGCHLD, errand);
    int failure = *pid < 0 ? errno : errand->failure;
    while (*pid > 0 && failure != 0 && waitpid(*pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    g_free(stack);
    return failure;
}

/* Valgrind ends the program for a clone that it cannot imitate. */
static gboolean may_share_descriptors(void) {
    enum {
        UNKNOWN,
        YES,
        NO
    };
    static gint answer = UNKNOWN;
    if (g_atomic_int_get(&answer) == UNKNOWN) {
        char *maps = pst_proc_read("/proc/self/maps", NULL);
        if (maps != NULL)
            g_atomic_int_set(&answer, strstr(maps, "valgrind") == NULL ? YES : NO);
        g_free(maps);
    }
    return g_atomic_int_get(&answer) == YES;
}

int pst_os_launch_tied(const PstLaunch *launch, PstLifeline *lifeline, pid_t *pid) {
    /* The sanitizers keep state for each process in memory, which such a child would spoil. */
    if (__asan_init != NULL || __msan_init != NULL || __tsan_init != NULL || !close_from(~0U))
        return ENOSYS;

    /* Each live child adds descriptors, and copying them all for every start would be quadratic. */
    if (lifeline->ends[1]->fd > MANY_DESCRIPTORS && may_share_descriptors()) {
        Errand sharing = {launch, lifeline, .shares_descriptors = TRUE};
        int failure = run_errand(&sharing, pid);
        if (failure == 0 || !sharing.shares_descriptors)
            return failure;
    }
    return run_errand(&(Errand){launch, lifeline, .shares_descriptors = FALSE}, pid);
}
