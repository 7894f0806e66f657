/* Whether a process that need not be our child still lives, and whether it runs. */
#include "platform/identity.h"

#include "identity.h"
#include "os.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <libproc.h>
#include <sys/proc.h>
#elif defined(__FreeBSD__)
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <sys/user.h>
#endif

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

/* NULL unless it has all the fields above. */
static char **read_thread(guint32 pid, const char *thread) {
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%u/task/%s/stat", pid, thread);
    char *text = pst_proc_read(path, NULL);
    const char *end_of_name = text != NULL ? g_strrstr(text, ") ") : NULL;
    char **fields = g_strsplit(end_of_name != NULL ? end_of_name + 2 : "", " ", 0);
    if (g_strv_length(fields) <= FIELD_START_TIME)
        g_clear_pointer(&fields, g_strfreev);
    g_free(text);
    return fields;
}

/* It reads the first thread's file, because qemu makes up the process's own. */
static gboolean ask_proc(guint32 pid, gboolean *is_gone, guint64 *birth) {
    char first[16];
    g_snprintf(first, sizeof first, "%u", pid);
    char **fields = proc_has_our_pids() ? read_thread(pid, first) : NULL;
    if (fields == NULL)
        return FALSE;
    char state = fields[FIELD_STATE][0];
    *birth = pst_proc_find_number(fields[FIELD_START_TIME], "");
    /* The first thread is a zombie too if it has only left before the others. */
    *is_gone =
        (state == 'Z' || state == 'X') && pst_proc_find_number(fields[FIELD_THREADS], "") <= 1;
    g_strfreev(fields);
    return TRUE;
}

/* A frozen cgroup's threads seem to sleep, so it takes one that is ready to run. */
gboolean pst_os_process_is_running(guint32 pid) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%u/task", pid);
    GDir *threads = proc_has_our_pids() ? g_dir_open(path, 0, NULL) : NULL;
    if (threads == NULL)
        return FALSE;
    char state = '?';
    for (const char *name; !strchr("RT", state) && (name = g_dir_read_name(threads)) != NULL;) {
        char **fields = read_thread(pid, name);
        state = (char)(fields != NULL ? fields[FIELD_STATE][0] : '?');
        g_strfreev(fields);
    }
    g_dir_close(threads);
    return state == 'R';
}

#else

guint64 pst_os_get_pid_scope(void) {
    return 0;
}

static gboolean ask_proc(guint32 pid, gboolean *is_gone, guint64 *birth) {
    (void)pid, (void)is_gone, (void)birth;
    return FALSE;
}

/* One of SSTOP and its kin, or 0 if the process cannot be examined. */
static int get_state(pid_t pid) {
#ifdef __APPLE__
    struct proc_bsdshortinfo info;
    return proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) == (int)sizeof info
               ? (int)info.pbsi_status
               : 0;
#else
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, pid};
    struct kinfo_proc info = {.ki_stat = 0};
    size_t size = sizeof info;
    return sysctl(name, G_N_ELEMENTS(name), &info, &size, NULL, 0) == 0 ? info.ki_stat : 0;
#endif
}

gboolean pst_pid_is_suspended(pid_t pid) {
    return get_state(pid) == SSTOP;
}

gboolean pst_os_process_is_running(guint32 pid) {
    int state = get_state((pid_t)pid);
    return state != 0 && state != SSTOP;
}

#endif

/* kill() still finds a zombie. A kqueue refuses to watch one, and a pidfd is ready at once. */
static gboolean ask_exit_watch(pid_t pid) {
    int fd = pst_os_open_exit_watch(pid);
    if (fd < 0)
        return errno == ESRCH;
    gboolean ended = poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
    close(fd);
    return ended;
}

gboolean pst_os_process_is_gone(guint32 pid, guint64 *birth) {
    gboolean is_gone = FALSE;
    *birth = 0;
    if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return TRUE;
    return ask_proc(pid, &is_gone, birth) ? is_gone : ask_exit_watch((pid_t)pid);
}
