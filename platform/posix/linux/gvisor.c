/* Where gVisor answers a call of Linux's without an error, and yet differently. */
#include "../os.h"
#include "proc.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Older releases give one fixed date as their version, and newer ones their name. */
static gboolean is_gvisor(void) {
    enum {
        UNKNOWN,
        LINUX,
        GVISOR
    };
    static gint kernel;
    char *version =
        g_atomic_int_get(&kernel) == UNKNOWN ? pst_proc_read("/proc/version", NULL) : NULL;
    if (version != NULL) {
        gboolean found = strstr(version, "#1 SMP Sun Jan 10 15:06:54 PST 2016") != NULL ||
                         strstr(version, "gvisor") != NULL;
        g_atomic_int_set(&kernel, found ? GVISOR : LINUX);
        g_free(version);
    }
    return g_atomic_int_get(&kernel) == GVISOR;
}

/* It signals only a group's leader. To try that out would take two processes. */
gboolean pst_os_lifeline_reaches_groups(void) {
    return !is_gvisor();
}

/* Its poll() never reports a socket's hang-up. A write() of nothing does, though send() does not,
 * so there is no MSG_NOSIGNAL to keep SIGPIPE from the host. */
gboolean pst_os_has_hung_up_silently(int fd) {
    if (!is_gvisor())
        return FALSE;
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    gboolean closed = syscall(SYS_write, fd, "", 0) < 0 && errno == EPIPE;
    if (closed)
        syscall(SYS_rt_sigtimedwait, &broken_pipe, NULL, &(struct timespec){0, 0}, _NSIG / 8);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return closed;
}
