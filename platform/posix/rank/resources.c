/* The descriptors and CPUs that procstart-mpi may use. */
#include "platform/rank.h"

#include "../posix.h"

#include <sched.h>
#include <sys/resource.h>

#define MAX_CPUS 16384

void pst_rank_allow_more_descriptors(guint n) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    limit.rlim_cur = MIN(limit.rlim_cur + n, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

guint32 pst_rank_hash_cpus(void) {
    guint32 hash = 0;
#ifdef __linux__
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0) {
        GBytes *bytes = g_bytes_new_static(allowed, sizeof allowed);
        hash = g_bytes_hash(bytes);
        g_bytes_unref(bytes);
    }
#endif
    return hash;
}
