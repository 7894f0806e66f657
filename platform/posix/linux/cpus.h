/* The CPU quota of control groups, declared apart so that tests can give it a tree of their own. */
#ifndef PST_LINUX_CPUS_H
#define PST_LINUX_CPUS_H

#include <glib.h>

/* The tightest CPU quota on this process, rounded up, or 0 for none. root is as in cgroup.h. */
guint pst_cgroup_count_cpus(const char *root);

#endif
