/* Counting the CPUs that affinity and quotas leave to this process. */
#include "cpus.h"

#include "../os.h"
#include "cgroup.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#define MAX_CPUS 16384

static gint64 to_number(const char *text) {
    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/* Version 2 has "quota period", or "max period". Version 1 has two files, and -1 for no quota. */
static guint read_quota(const char *folder) {
    char *both = pst_cgroup_read(folder, "cpu.max");
    char *quota_text = pst_cgroup_read(folder, "cpu.cfs_quota_us");
    char *period_text = pst_cgroup_read(folder, "cpu.cfs_period_us");
    gint64 quota = to_number(both != NULL ? both : quota_text);
    gint64 period = to_number(both != NULL ? strchr(both, ' ') : period_text);
    g_free(both);
    g_free(quota_text);
    g_free(period_text);
    return quota > 0 && period > 0 ? (guint)MIN((quota - 1) / period + 1, MAX_CPUS) : 0;
}

guint pst_cgroup_count_cpus(const char *root) {
    GPtrArray *folders = pst_cgroup_list(root, "cpu");
    guint tightest = 0;
    for (guint i = 0; i < folders->len; i++) {
        guint quota = read_quota(folders->pdata[i]);
        if (quota != 0 && (tightest == 0 || quota < tightest))
            tightest = quota;
    }
    g_ptr_array_unref(folders);
    return tightest;
}

guint pst_os_count_cpus(void) {
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    long count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                     ? CPU_COUNT_S(sizeof allowed, allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    guint cpus = (guint)MAX(count, 1);
    guint quota = pst_cgroup_count_cpus("");
    return quota != 0 ? MIN(quota, cpus) : cpus;
}
