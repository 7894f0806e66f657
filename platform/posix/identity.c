/* Whether a process that need not be our child still lives. */
#include "platform/identity.h"

#include "os.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

guint32 pst_os_get_own_pid(void) {
    return (guint32)getpid();
}

#ifdef __linux__

#include "linux/proc.h"

/* Fields of a stat file, counted from the first one after the name. */
enum {
    FIELD_STATE = 0,
    FIELD_THREADS = 17,
    FIELD_START_TIME = 19,
};

static guint64 get_namespace_number(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (guint64)status.st_ino : 0;
}

/* gVisor makes up a new number at each look. */
guint64 pst_os_get_pid_scope(void) {
    guint64 number = get_namespace_number();
    return number == get_namespace_number() ? number : 0;
}

/* /proc may have been mounted for another pid namespace. */
static gboolean proc_has_our_pids(void) {
    char *self = g_file_read_link("/proc/self", NULL);
    gboolean same = pst_proc_find_number(self, "") == (guint64)getpid();
    g_free(self);
    return same;
}

/* It reads the first thread's file, because qemu makes up the process's own. */
static gboolean ask_proc(guint32 pid, PstFate *fate, guint64 *birth) {
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%u/task/%u/stat", pid, pid);
    char *text = proc_has_our_pids() ? pst_proc_read(path, NULL) : NULL;
    const char *end_of_name = text != NULL ? g_strrstr(text, ") ") : NULL;
    char **fields = g_strsplit(end_of_name != NULL ? end_of_name + 2 : "", " ", 0);
    gboolean known = g_strv_length(fields) > FIELD_START_TIME;
    if (known) {
        char state = fields[FIELD_STATE][0];
        *birth = pst_proc_find_number(fields[FIELD_START_TIME], "");
        /* The first thread is a zombie too if it has only left before the others. */
        if ((state == 'Z' || state == 'X') && pst_proc_find_number(fields[FIELD_THREADS], "") <= 1)
            *fate = PST_FATE_GONE;
        else
            *fate = state == 'T' || state == 't' ? PST_FATE_STOPPED : PST_FATE_ALIVE;
    }
    g_strfreev(fields);
    g_free(text);
    return known;
}

#else

guint64 pst_os_get_pid_scope(void) {
    return 0;
}

static gboolean ask_proc(guint32 pid, PstFate *fate, guint64 *birth) {
    (void)pid, (void)fate, (void)birth;
    return FALSE;
}

#endif

/* kill() still finds a zombie. A kqueue refuses to watch one, and a pidfd is ready at once. */
static PstFate ask_exit_watch(pid_t pid) {
    int fd = pst_os_open_exit_watch(pid);
    if (fd < 0)
        return errno == ESRCH ? PST_FATE_GONE : PST_FATE_ALIVE;
    gboolean ended = poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
    close(fd);
    return ended ? PST_FATE_GONE : PST_FATE_ALIVE;
}

PstFate pst_os_inspect_process(guint32 pid, guint64 *birth) {
    PstFate fate = PST_FATE_ALIVE;
    *birth = 0;
    if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return PST_FATE_GONE;
    return ask_proc(pid, &fate, birth) ? fate : ask_exit_watch((pid_t)pid);
}
