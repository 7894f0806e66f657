/* A name for a process that fits in one word of shared memory, so that whoever finds it there can
 * tell whether that process still lives. */
#ifndef PST_PLATFORM_IDENTITY_H
#define PST_PLATFORM_IDENTITY_H

#include <glib.h>

typedef enum {
    PST_FATE_ALIVE,   /* or there is no telling, as for a process in another pid namespace */
    PST_FATE_STOPPED, /* by a signal or a debugger; only Linux tells */
    PST_FATE_GONE,    /* even if it is not reaped yet; also a word that is no identity */
} PstFate;

/* This process's. It is never 0, has the same bytes for any byte order, and changes at a fork. */
guint64 pst_identity_get(void);

PstFate pst_identity_get_fate(guint64 identity);

/* A number that is not 0, and that no other call in any process is likely to give. */
guint64 pst_identity_new_serial(void);

/* ---- what each OS supplies ---- */

guint32 pst_os_get_own_pid(void);

/* A number for the set of processes among which this one's pid holds, or 0 if it is unknown. */
guint64 pst_os_get_pid_scope(void);

/* Sets *birth to when the process started, in any unit, or to 0 if that is unknown. */
PstFate pst_os_inspect_process(guint32 pid, guint64 *birth);

#endif
