/* What this process was started as, and what it may use. */
#include "platform/self.h"

#include "ending.h"
#include "libc.h"
#include "linux/proc.h"
#include "options.h"
#include "os.h"
#include "platform/link.h"
#include "platform/thread.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifdef __linux__
#include <sys/prctl.h>
#include <sys/xattr.h>
#endif

static uid_t first_uid;
static char *program_name;
static const char *mark; /* what follows PST_MARK in argv[1] */

static const char *read_mark(const char *argument) {
    return strncmp(argument, PST_MARK, strlen(PST_MARK)) == 0 ? argument + strlen(PST_MARK) : NULL;
}

void pst_self_init(int argc, char **argv) {
    if (argv != NULL && argc > 0) {
        pst_keep_reachable(program_name); /* another thread may be starting a child */
        program_name = g_strdup(argv[0]);
    }
    if (argv != NULL && argc > 1) {
        mark = read_mark(argv[1]);
    } else {
        /* The caller may have kept its arguments from us. A child must not run main() for that. */
        char **arguments = pst_os_get_arguments();
        pst_keep_reachable(arguments);
        if (arguments != NULL && g_strv_length(arguments) > 1)
            mark = read_mark(arguments[g_strv_length(arguments) - 1]);
    }
    first_uid = getuid();
    pst_os_self_init(argc);
}

const char *pst_self_get_name(void) {
    return program_name != NULL ? program_name : "procstart";
}

gboolean pst_self_is_marked(void) {
    /* The mark is the only argument, but a loader's own arguments may come before it. */
    char **arguments = pst_os_get_arguments();
    guint n = arguments != NULL ? g_strv_length(arguments) : 0;
    gboolean marked = n > 1 && read_mark(arguments[n - 1]) != NULL;
    g_strfreev(arguments);
    return marked;
}

static PstObject *take_descriptor(const char **text, GError **error) {
    char *end = NULL;
    long fd = strtol(*text, &end, 10);
    gboolean plausible = end != *text && fd >= PST_FIRST_FREE_FD && fd <= G_MAXINT;
    *text = end;
    errno = EBADF;
    return pst_object_adopt(plausible && fcntl((int)fd, F_SETFD, FD_CLOEXEC) == 0 ? (int)fd : -1,
                            "use the descriptor that " PST_MARK " names", error);
}

PstObject *pst_self_take_link(GError **error) {
    const char *text = g_steal_pointer(&mark);
    if (text == NULL)
        return NULL;
    if (PST_IS_SET_UID()) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                            "A program that is set-uid or has file capabilities cannot be a child, "
                            "since anybody may have started it.");
        return NULL;
    }

    PstObject *link = take_descriptor(&text, error);
    if (link != NULL && !pst_link_accept(link, error))
        g_clear_pointer(&link, pst_object_unref);
    if (link != NULL && *text == ',') {
        text++;
        PstLifeline lifeline = {{take_descriptor(&text, NULL), NULL}};
        if (lifeline.ends[0] != NULL)
            pst_os_lifeline_hold(&lifeline, getpgrp() == getpid() ? -getpid() : getpid());
    }
    if (link != NULL && !pst_user_take_from_mark(text, error))
        g_clear_pointer(&link, pst_object_unref);
    return link;
}

/* Names what would give a new run of the program more rights than this one has, or gives NULL. */
static const char *find_privilege(void) {
#ifdef __linux__
    static const char self[] = "/proc/self/exe";
    struct stat status;
    if ((!PST_IS_SET_UID() && getuid() == first_uid) || stat(self, &status) < 0)
        return NULL;
    gboolean honours_bits = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (honours_bits && (status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is set-uid";
    if (honours_bits && (status.st_mode & S_ISGID) && status.st_gid != getgid())
        return "is set-gid";
    if (getuid() != 0 && getxattr(self, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
#endif
    return NULL;
}

gboolean pst_self_check_privileges(GError **error) {
    /* While the ids differ, pst_child_spawn_self() has the better advice. */
    const char *privilege =
        getuid() == geteuid() && getgid() == getegid() ? find_privilege() : NULL;
    if (privilege != NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                    "This program %s, so it cannot start itself again: its child could not tell "
                    "who started it. Use fork, or run the tasks in an ordinary program with "
                    "procstart_launcher_set_executable().",
                    privilege);
    return privilege == NULL;
}

char *pst_self_get_setting(const char *name) {
    return PST_IS_SET_UID() ? NULL : g_strdup(getenv(name));
}

/* setenv() and unsetenv() leave alone the strings that the kernel put on the stack. */
gboolean pst_self_get_first_setting(const char *name, char **value) {
    gsize size = 0;
    char *text = NULL;
#ifdef __linux__
    if (!PST_IS_SET_UID())
        text = pst_proc_read("/proc/self/environ", &size);
#endif
    if (text == NULL)
        return FALSE;
    char **environment = pst_split_strings(text, size);
    *value = g_strdup(g_environ_getenv(environment, name));
    g_free(environment);
    g_free(text);
    return TRUE;
}

guint pst_self_count_cpus(void) {
    guint count = pst_os_count_cpus();
    return MAX(count, 1);
}

/* macOS and qemu accept the limit and ignore it. */
static gboolean can_map(guint64 bytes) {
    if (bytes > G_MAXSIZE)
        return FALSE;
    void *probe = mmap(NULL, (gsize)bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return probe != MAP_FAILED && munmap(probe, (gsize)bytes) == 0;
}

gboolean pst_self_limit_memory(guint64 bytes, GError **error) {
    errno = 0;
    guint64 used = pst_os_measure_address_space();
    if (used == 0 && errno != 0 && errno != ENOENT)
        return pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "measure the child's memory");
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) < 0)
        return pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "limit the child's memory");
    if (bytes > G_MAXINT64 / 2)
        return TRUE; /* more than any address space */

    pst_leaks_skip_check(); /* it would find no room to run in */
    limit.rlim_cur = MIN(limit.rlim_cur, (rlim_t)(used + bytes));
    limit.rlim_max = limit.rlim_cur;
    if (setrlimit(RLIMIT_AS, &limit) < 0)
        return pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "limit the child's memory");
    if (used > 0 && !can_map(used + bytes))
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        "This system does not enforce a memory limit. Start the task without one.");
    return FALSE;
}

static void do_nothing(int signal_number) {
    (void)signal_number;
}

/* A handler, since SIG_IGN would be passed on to the programs that a task runs. */
void pst_self_ignore_interrupts(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) < 0 || action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_flags = SA_RESTART};
    action.sa_handler = do_nothing;
    sigaction(SIGINT, &action, NULL);
}
