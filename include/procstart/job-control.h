/** # Job control */
#ifndef PROCSTART_JOB_CONTROL_H
#define PROCSTART_JOB_CONTROL_H

#include "process.h"

G_BEGIN_DECLS

/** A time limit, a CPU limit or a cancel first asks the child, and its group if it has its own, to
 * end, and kills what is left this many microseconds later. The outcome is TIME_LIMIT or CANCELLED,
 * however the child then ends. The default, 0 or less, kills at once. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_grace(ProcstartLauncher *launcher, gint64 grace);

/** Stops a child whose threads have together run for more microseconds than this, which gives
 * TIME_LIMIT. In a pool it holds per item. -1 means no limit. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_cpu_limit(ProcstartLauncher *launcher, gint64 time);

/** Gives the child this nice value, from -20, the most urgent, to 19; on Windows the nearest
 * priority class. Another value fails the start with CONFIG, and one that the caller has no right
 * to with START_FAILED. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_priority(ProcstartLauncher *launcher, int nice);

/** The child leaves the caller's terminal or console, and has a group of its own. On POSIX, a
 * terminal that is given as its stdin becomes its controlling one, unless another session has it.
 * Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_own_session(ProcstartLauncher *launcher,
                                                       gboolean own_session);

/** Gives the child this user's ids and groups, and no others, by name or number. The string is
 * copied, and NULL means the caller's. An unknown user fails the start with CONFIG, as any does on
 * Windows, and one that the caller has no right to become with START_FAILED. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_user(ProcstartLauncher *launcher, const char *user);

/** No signal that the caller ignores stays ignored in the child. By default only SIGPIPE and
 * SIGCHLD are reset, so that nohup works. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_reset_signals(ProcstartLauncher *launcher,
                                                         gboolean reset);

/** Leads a standard stream to a file, which the caller opens at each start, and once for a pool. A
 * file for output is created if need be, and emptied unless append is set. It takes the place of
 * any other redirection of the stream, and a NULL path undoes it. The path is copied. Since 0.2.0.
 */
PROCSTART_API_ void procstart_launcher_redirect_to_file(ProcstartLauncher *launcher,
                                                        ProcstartStream stream, const char *path,
                                                        gboolean append);

/** Sets what a program sees as argv[0]. The string is copied, and NULL means the name that it is
 * started by. With a task it is a CONFIG error. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_argv0(ProcstartLauncher *launcher, const char *argv0);

/** On Windows, joins a program's arguments by spaces with no quoting, as cmd.exe needs. Elsewhere
 * it has no effect on a program. With a task it is a CONFIG error. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_verbatim(ProcstartLauncher *launcher, gboolean verbatim);

/** Sends a signal to the child, and not to its group. It does not wait, and never reaches a process
 * that took over the pid. CLOSED once the child has ended, and CONFIG for a signal that the OS
 * cannot send. Since 0.2.0. */
PROCSTART_API_ gboolean procstart_process_send_signal(ProcstartProcess *process, int signal,
                                                      GError **error);

/** Once the child has ended, however it ended: its CPU time in microseconds, and the most bytes
 * that it had resident. Either pointer may be NULL. FALSE while it runs, and if the host has reaped
 * it. Since 0.2.0. */
PROCSTART_API_ gboolean procstart_process_get_usage(ProcstartProcess *process, gint64 *cpu_time,
                                                    guint64 *peak_memory);

/** Takes what a captured stream holds so far, waiting for at least one byte, or else gives
 * TIMED_OUT. The caller owns the bytes, and frees them with g_bytes_unref(). It gives NULL with no
 * error at the stream's end, the child's error if the capture was cut short, and CONFIG for a
 * stream that is not captured. What is taken no longer counts against the size limit, nor shows in
 * procstart_process_get_output(). Since 0.2.0. */
PROCSTART_API_ GBytes *procstart_process_read_output(ProcstartProcess *process,
                                                     ProcstartStream stream, gint64 timeout,
                                                     GError **error);

/** For an event loop: ready while procstart_process_read_output() would not wait, which includes
 * the stream's end. It is valid until the process is freed. Since 0.2.0. */
PROCSTART_API_ gboolean procstart_process_get_output_pollfd(ProcstartProcess *process,
                                                            ProcstartStream stream, GPollFD *pollfd,
                                                            GError **error);

G_END_DECLS

#endif
