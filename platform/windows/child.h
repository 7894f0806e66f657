/* What child.c and child_control.c share. */
#ifndef PST_PLATFORM_WINDOWS_CHILD_H
#define PST_PLATFORM_WINDOWS_CHILD_H

#include "spawn.h"

/* As in a POSIX shell, a child that we end for a signal exits with this plus its number. */
#define PST_SIGNAL_CODE_BASE 128

struct PstChild {
    PstObject *process;
    HANDLE job; /* NULL if the child is detached, and has no group and no limit */
    gboolean own_group;
    gboolean has_console_group;
    int ended_by; /* the signal for which we ended it, or 0 */
    gint64 sampled_cpu_time;
    guint64 sampled_peak;
};

/* Sends Ctrl-Break, if the child can be reached alone or with its descendants. */
gboolean pst_child_send_break(PstChild *child);

/* Ends the child alone. */
gboolean pst_child_terminate(PstChild *child, int signal_number);

#endif
