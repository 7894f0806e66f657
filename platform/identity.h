/* A name for a process that fits in one word of shared memory, so that whoever finds it there can
 * tell whether that process still lives. */
#ifndef PST_PLATFORM_IDENTITY_H
#define PST_PLATFORM_IDENTITY_H

#include "object.h"

/* This process's, for words in that shared memory or file of regions. It is never 0, has the same
 * bytes for any byte order, and changes at a fork. It holds for as long as the object lasts. */
guint64 pst_identity_get(PstObject *memory);

/* For an identity that was found in that memory. TRUE even if the process is not reaped yet, and
 * for a word that is no identity. FALSE if there is no telling. */
gboolean pst_identity_is_gone(PstObject *memory, guint64 identity);

/* Whether the process is known to need nothing but a CPU: it is neither suspended nor frozen. */
gboolean pst_identity_is_running(guint64 identity);

/* A number that is not 0, and that no other call in any process is likely to give. */
guint64 pst_identity_new_serial(void);

/* ---- what each OS supplies ---- */

guint32 pst_os_get_own_pid(void);

/* A number for the set of processes among which this one's pid holds, or 0 if it is unknown. */
guint64 pst_os_get_pid_scope(void);

/* Sets *birth to when the process started, in any unit, or to 0 if that is unknown. */
gboolean pst_os_process_is_gone(guint32 pid, guint64 *birth);

gboolean pst_os_process_is_running(guint32 pid);

/* A pid means nothing outside its scope. So a process also leaves a mark with its number on the
 * memory, which the OS removes when it dies. The first call is cheap after its first time, and
 * gives FALSE if there is no such mark. The second gives FALSE only if the mark is surely gone. */
gboolean pst_os_leave_mark(PstObject *memory, guint64 number);
gboolean pst_os_may_have_mark(PstObject *memory, guint64 number);

#endif
