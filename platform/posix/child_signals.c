/* Sending a child a signal of the application's choice. */
#include "platform/child_control.h"

#include "posix.h"

gboolean pst_signal_check(int number, GError **error) {
    sigset_t signals;
    sigemptyset(&signals);
    if (number == 0 || (number > 0 && number < 128 && sigaddset(&signals, number) == 0 &&
                        sigismember(&signals, number) == 1))
        return TRUE;
    errno = EINVAL;
    return pst_fail_errno(error, PROCSTART_ERROR_CONFIG,
                          "send signal %d, which this system does not have", number);
}

gboolean pst_child_signal(PstChild *child, int number, GError **error) {
    errno = ESRCH;
    if (!child->reaped && (child->server != NULL ? pst_server_signal(child, number)
                                                 : pst_child_signal_own(child, number)))
        return TRUE;
    return pst_fail_errno(error, errno == ESRCH ? PROCSTART_ERROR_CLOSED : PROCSTART_ERROR_IO,
                          "send signal %d to process %d", number, (int)child->pid);
}
