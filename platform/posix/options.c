/* What a new process does to itself for its options, whether it was forked or is about to exec. */
#include "options.h"

#include "platform/file.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const PstOptionFailure no_failure = {PST_OPTION_NONE, 0};

gboolean pst_options_need_applying(const PstChildOptions *options) {
    return options->own_session || options->resets_signals || options->has_priority ||
           options->user != NULL || options->memory_limit != 0 || options->cpu_seconds != 0;
}

PstOptionFailure pst_options_enter_group(const PstChildOptions *options, gboolean own_group) {
    if (options->own_session && setsid() < 0)
        return (PstOptionFailure){PST_OPTION_SESSION, errno};
    if (own_group && !options->own_session)
        setpgid(0, 0);
    return no_failure;
}

static void stop_ignoring_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) {
            action = (struct sigaction){.sa_flags = 0};
            sigaction(number, &action, NULL);
        }
    }
}

/* It is read back because an emulator may accept a limit and drop it. */
static gboolean lower_limit(int resource, guint64 value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return FALSE;
    if (value >= (guint64)limit.rlim_cur)
        return TRUE;
    limit.rlim_cur = limit.rlim_max = (rlim_t)value;
    if (setrlimit(resource, &limit) < 0 || getrlimit(resource, &limit) < 0)
        return FALSE;
    errno = ENOTSUP;
    return (guint64)limit.rlim_cur == value;
}

static gboolean limit_memory(guint64 bytes) {
#ifdef __APPLE__ /* It accepts the limit and ignores it. */
    (void)bytes;
    errno = ENOTSUP;
    return FALSE;
#else
    return lower_limit(RLIMIT_AS, bytes);
#endif
}

/* The user comes last, since a higher priority may take the rights that it gives up. */
PstOptionFailure pst_options_apply(const PstChildOptions *options, gboolean borrows_memory) {
    if (options->resets_signals)
        stop_ignoring_signals();
    if (options->has_priority && setpriority(PRIO_PROCESS, 0, options->priority) < 0)
        return (PstOptionFailure){PST_OPTION_PRIORITY, errno};
    if (options->cpu_seconds != 0 && !lower_limit(RLIMIT_CPU, options->cpu_seconds))
        return (PstOptionFailure){PST_OPTION_CPU_LIMIT, errno};
    if (options->memory_limit != 0 && !limit_memory(options->memory_limit))
        return (PstOptionFailure){PST_OPTION_MEMORY_LIMIT, errno};
    if (options->user != NULL &&
        !(options->loads_as_caller ? pst_user_rehearse(options->user)
                                   : pst_user_become(options->user, borrows_memory)))
        return (PstOptionFailure){PST_OPTION_USER, errno};
    return no_failure;
}

/* This fails for what is no terminal, and for one that another session has, such as the caller's.
 */
void pst_options_take_terminal(const PstChildOptions *options) {
    if (options->own_session)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

void pst_options_send(int pipe, PstOptionFailure failure) {
    while (write(pipe, &failure, sizeof failure) < 0 && errno == EINTR)
        continue;
}

PstOptionFailure pst_options_await(PstObject *pipe) {
    PstOptionFailure failure;
    gsize size = 0;
    pst_pipe_read(pipe, &failure, sizeof failure, &size, NULL);
    return size == sizeof failure ? failure : no_failure;
}

void pst_options_report(const PstChildOptions *options, PstOptionFailure failure, GError **error) {
    errno = failure.number;
    if (failure.option == PST_OPTION_PRIORITY)
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED,
                       "give the child the priority %d, which takes root or a higher `ulimit -e`",
                       options->priority);
    else if (failure.option == PST_OPTION_USER && options->user != NULL)
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED,
                       "run the child as the user \"%s\", which takes root", options->user->name);
    else if (failure.option == PST_OPTION_MEMORY_LIMIT)
        pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "enforce a memory limit on this system");
    else if (failure.option == PST_OPTION_CPU_LIMIT)
        pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "enforce a CPU limit on this system");
    else
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "give the child a session of its own");
}
