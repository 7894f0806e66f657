/* What a child uses, and whether it runs.
 *
 * Linux starts a child's peak memory at its parent's: a copy begins with its parent's pages, and a
 * program inherits the peak of the memory that it borrowed until its exec. For a copy, those pages
 * are subtracted. For a program the kernel's figure is right only if it passes the parent's.
 * Otherwise the peak is the last one that /proc showed, plus a page for each fault since then. */
#include "platform/child_control.h"

#include "identity.h"
#include "linux/proc.h"
#include "posix.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <libproc.h>
#include <mach/mach_time.h>
#define MAXRSS_UNIT 1
#else
#define MAXRSS_UNIT 1024
#endif

static gint64 to_microseconds(struct timeval time) {
    return (gint64)time.tv_sec * G_USEC_PER_SEC + time.tv_usec;
}

void pst_collect_pid(pid_t pid, PstUsage *usage) {
    struct rusage used;
    int status;
    if (wait4(pid, &status, WNOHANG, &used) != pid)
        return; /* the host was quicker */
    *usage = (PstUsage){
        .is_known = TRUE,
        .cpu_time = to_microseconds(used.ru_utime) + to_microseconds(used.ru_stime),
        .peak_memory = (guint64)used.ru_maxrss * MAXRSS_UNIT,
        .n_faults = (guint64)used.ru_minflt + (guint64)used.ru_majflt,
    };
}

#ifdef __APPLE__
gint64 pst_child_get_cpu_time(PstChild *child) {
    struct proc_taskinfo info;
    mach_timebase_info_data_t tick;
    if (child->reaped || mach_timebase_info(&tick) != KERN_SUCCESS ||
        proc_pidinfo(child->pid, PROC_PIDTASKINFO, 0, &info, sizeof info) != (int)sizeof info)
        return -1;
    return (gint64)((info.pti_total_user + info.pti_total_system) / 1000 * tick.numer / tick.denom);
}
#else
gint64 pst_child_get_cpu_time(PstChild *child) {
    clockid_t clock;
    struct timespec time;
    if (child->reaped || clock_getcpuclockid(child->pid, &clock) != 0 ||
        clock_gettime(clock, &time) < 0)
        return -1;
    return (gint64)time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}
#endif

#ifdef __linux__

/* A parent that is smaller than this is not worth a look into /proc at each start. */
#define SMALL_PARENT ((guint64)8 << 20)

/* The kernel's counts of resident pages are only about right. */
#define SLACK ((guint64)1 << 20)

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_STATE,
    STAT_FLAGS = 6,
    STAT_FIRST_FAULTS = 7, /* minor and major ones, each its own and its reaped children's */
    STAT_AFTER_FAULTS = 11,
};

/* A flag. A spawn returns a moment before the child has left our memory, and it is cleared after.
 */
#define HAS_NOT_EXECUTED 0x40

static char *read_proc(pid_t pid, const char *name) {
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return pst_proc_read(path, NULL);
}

/* NULL unless it has all the fields above. */
static char **read_stat(pid_t pid) {
    char *text = read_proc(pid, "stat");
    const char *name_end = text != NULL ? g_strrstr(text, ") ") : NULL;
    char **fields = name_end != NULL ? g_strsplit(name_end + 2, " ", STAT_AFTER_FAULTS + 1) : NULL;
    if (fields != NULL && g_strv_length(fields) <= STAT_AFTER_FAULTS)
        g_clear_pointer(&fields, g_strfreev);
    g_free(text);
    return fields;
}

static guint64 read_memory(pid_t pid, const char *key) {
    char *status = read_proc(pid, "status");
    guint64 bytes = pst_proc_find_number(status, key) * 1024;
    g_free(status);
    return bytes;
}

static guint64 get_own_peak(void) {
    struct rusage used;
    return getrusage(RUSAGE_SELF, &used) == 0 ? (guint64)used.ru_maxrss * MAXRSS_UNIT : 0;
}

gboolean pst_child_is_suspended(PstChild *child) {
    char **fields = child->reaped ? NULL : read_stat(child->pid);
    gboolean is_suspended = fields != NULL && g_ascii_toupper(*fields[STAT_STATE]) == 'T';
    g_strfreev(fields);
    return is_suspended;
}

void pst_child_note_spawned(PstChild *child) {
    child->memory.parents_peak = get_own_peak();
}

void pst_child_note_forked(PstChild *child) {
    char *text = get_own_peak() > SMALL_PARENT ? pst_proc_read("/proc/self/statm", NULL) : NULL;
    if (text == NULL)
        return;
    char *rest = text;
    g_ascii_strtoull(rest, &rest, 10); /* the size */
    guint64 resident = g_ascii_strtoull(rest, &rest, 10);
    guint64 of_files = g_ascii_strtoull(rest, &rest, 10); /* which a copy maps afresh */
    child->memory.inherited = (resident - MIN(of_files, resident)) * (guint64)sysconf(_SC_PAGESIZE);
    g_free(text);
}

gboolean pst_child_needs_sampling(PstChild *child) {
    return !child->reaped && child->memory.parents_peak > SMALL_PARENT &&
           child->memory.sampled_peak <= child->memory.parents_peak + SLACK;
}

void pst_child_sample_usage(PstChild *child) {
    char **fields = pst_child_needs_sampling(child) ? read_stat(child->pid) : NULL;
    gboolean has_own_memory =
        fields != NULL && !(g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & HAS_NOT_EXECUTED);
    guint64 peak = has_own_memory ? read_memory(child->pid, "VmHWM:") : 0;
    if (peak != 0) {
        child->memory.sampled_peak = MAX(child->memory.sampled_peak, peak);
        /* Those of its children do not count as seen, since their memory has not been. */
        child->memory.sampled_faults = g_ascii_strtoull(fields[STAT_FIRST_FAULTS], NULL, 10) +
                                       g_ascii_strtoull(fields[STAT_FIRST_FAULTS + 2], NULL, 10);
    }
    g_strfreev(fields);
}

static guint64 find_own_peak(const PstChild *child) {
    const PstMemoryRecord *memory = &child->memory;
    guint64 reported = child->exit.usage.peak_memory;
    guint64 n_faults =
        child->exit.usage.n_faults - MIN(memory->sampled_faults, child->exit.usage.n_faults);
    guint64 faulted_in = n_faults * (guint64)sysconf(_SC_PAGESIZE);
    if (memory->inherited != 0) /* a page that it writes to becomes its own, and adds nothing */
        return MAX(reported - MIN(memory->inherited, reported), MIN(faulted_in, SLACK));
    if (memory->parents_peak <= SMALL_PARENT || reported > memory->parents_peak + SLACK)
        return reported;

    /* The parent's figure may in turn be its own parent's, which /proc does not count. */
    guint64 borrowed = read_memory(getpid(), "VmHWM:");
    if (borrowed != 0 && reported > borrowed + SLACK)
        return reported;
    guint64 estimate = memory->sampled_peak + faulted_in;
    return estimate != 0 ? MIN(estimate, reported) : reported;
}

#else

gboolean pst_child_is_suspended(PstChild *child) {
    return !child->reaped && pst_pid_is_suspended(child->pid);
}

void pst_child_note_spawned(PstChild *child) {
    (void)child;
}

void pst_child_note_forked(PstChild *child) {
    (void)child;
}

gboolean pst_child_needs_sampling(PstChild *child) {
    (void)child;
    return FALSE;
}

void pst_child_sample_usage(PstChild *child) {
    (void)child;
}

static guint64 find_own_peak(const PstChild *child) {
    return child->exit.usage.peak_memory;
}

#endif

gboolean pst_child_get_usage(PstChild *child, gint64 *cpu_time, guint64 *peak_memory) {
    if (!child->exit.usage.is_known)
        return FALSE;
    if (child->memory.own_peak == 0)
        child->memory.own_peak = find_own_peak(child);
    *cpu_time = child->exit.usage.cpu_time;
    *peak_memory = child->memory.own_peak;
    return TRUE;
}
