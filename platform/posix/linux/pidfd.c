/* Exit watches are pidfds (Linux 5.3). The numbers are here because older headers lack them. */
#include "../os.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_send_signal 424
#define SYS_pidfd_open 434
#endif

#define BY_PIDFD ((idtype_t)3)

/* The first version of struct pidfd_info (Linux 6.15 for the exit code). */
typedef struct {
    guint64 mask;
    guint64 cgroup;
    guint32 ids[11];
    gint32 wait_status;
} Info;

#define GET_INFO _IOWR(0xFF, 11, Info)
#define INFO_EXIT 8U

static gint unavailable;

int pst_os_open_exit_watch(pid_t pid) {
    errno = ENOSYS;
    int fd = g_atomic_int_get(&unavailable) ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ENOSYS)
        g_atomic_int_set(&unavailable, TRUE);
    return fd;
}

int pst_os_signal_watched(int watch, int signal_number) {
    return (int)syscall(SYS_pidfd_send_signal, watch, signal_number, NULL, 0);
}

/* The kernel notes the status a moment after the process has stopped being our child. */
static void recover_status(int watch, PstExit *exit) {
    for (int attempt = 0; attempt < 20; attempt++) {
        Info info = {.mask = INFO_EXIT};
        long result = syscall(SYS_ioctl, watch, GET_INFO, &info);
        if (result < 0 && (errno != ESRCH || attempt > 0))
            return;
        if (result == 0 && (info.mask & INFO_EXIT)) {
            int status = info.wait_status;
            *exit = WIFEXITED(status)
                        ? (PstExit){.kind = PST_EXIT_CODE, .value = WEXITSTATUS(status)}
                        : (PstExit){.kind = PST_EXIT_SIGNAL, .value = WTERMSIG(status)};
            return;
        }
        g_usleep(250);
    }
}

int pst_os_reap_watched(int watch, pid_t group_to_kill, PstExit *exit) {
    siginfo_t info = {.si_signo = 0};
    if (waitid(BY_PIDFD, (id_t)watch, &info, WEXITED | WNOHANG | WNOWAIT) < 0) {
        if (errno != ECHILD) {
            errno = ENOSYS; /* Linux 5.3 has pidfds, but cannot wait by one */
            return -1;
        }
        recover_status(watch, exit);
        errno = ECHILD;
        return -1;
    }
    if (info.si_pid == 0)
        return 0;
    pst_finish_reaping(&info, group_to_kill != 0, exit);
    return 1;
}
