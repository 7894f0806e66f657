/* Giving a pool's replacement the umask, ignored signals and limits that its first workers had. */
#include "platform/inherit.h"

#include "linux/proc.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define N_SIGNALS 64

/* umask() can only read it by changing it, which other threads would notice. */
static int read_umask(void) {
#ifdef __linux__
    char *status = pst_proc_read("/proc/self/status", NULL);
    const char *line = status != NULL ? strstr(status, "\nUmask:") : NULL;
    int found = line != NULL ? (int)g_ascii_strtoull(line + strlen("\nUmask:"), NULL, 8) : -1;
    g_free(status);
    if (found >= 0)
        return found;
#endif
    mode_t mask = umask(077);
    umask(mask);
    return (int)mask;
}

void pst_process_state_save(PstProcessState *state) {
    *state = (PstProcessState){.umask = read_umask()};
    for (int number = 1; number <= N_SIGNALS; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            state->ignored_signals |= (guint64)1 << (number - 1);
    }
    for (int resource = 0; resource < PST_MAX_LIMITS; resource++) {
        struct rlimit limit;
        state->limits[resource] = getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
    }
}

/* A handler that a constructor has installed stays. No child ignores SIGPIPE or SIGCHLD. */
static void restore_signal(int number, gboolean ignored) {
    struct sigaction action;
    if (number == SIGPIPE || number == SIGCHLD || sigaction(number, NULL, &action) < 0 ||
        action.sa_handler != (ignored ? SIG_DFL : SIG_IGN))
        return;
    action = (struct sigaction){.sa_flags = 0};
    action.sa_handler = ignored ? SIG_IGN : SIG_DFL;
    sigaction(number, &action, NULL);
}

void pst_process_state_restore(const PstProcessState *state, gboolean same_program) {
    umask((mode_t)state->umask);
    if (!same_program)
        return;
    for (int number = 1; number <= N_SIGNALS; number++)
        restore_signal(number, (state->ignored_signals >> (number - 1) & 1) != 0);
    for (int resource = 0; resource < PST_MAX_LIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) < 0 || (guint64)limit.rlim_cur == state->limits[resource])
            continue;
        limit.rlim_cur = MIN((rlim_t)state->limits[resource], limit.rlim_max);
        setrlimit(resource, &limit);
    }
}
