/* Signalling a child, and learning what it does and uses. One thread uses a child at a time. */
#ifndef PST_PLATFORM_CHILD_CONTROL_H
#define PST_PLATFORM_CHILD_CONTROL_H

#include "child.h"

/* CONFIG unless the OS can send such a signal. */
gboolean pst_signal_check(int number, GError **error);

/* To a child that has not been reaped, and not to its group. */
gboolean pst_child_signal(PstChild *child, int number, GError **error);

gboolean pst_child_is_suspended(PstChild *child);

/* The microseconds that all of a live child's threads have run for, or -1. */
gint64 pst_child_get_cpu_time(PstChild *child);

/* Whether the OS will have lost some of the child's usage by its end, so that it helps to call
 * pst_child_sample_usage() now and then, and before a kill. */
gboolean pst_child_needs_sampling(PstChild *child);
void pst_child_sample_usage(PstChild *child);

/* Once it is reaped. FALSE if another party collected the figures. */
gboolean pst_child_get_usage(PstChild *child, gint64 *cpu_time, guint64 *peak_memory);

#endif
