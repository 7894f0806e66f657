/** # Processes */
#ifndef PROCSTART_PROCESS_H
#define PROCSTART_PROCESS_H

#include "launcher.h"
#include "registry.h"

G_BEGIN_DECLS

/** A child that runs a task or a program. Any thread may use it. */
typedef struct ProcstartProcess ProcstartProcess;

/** Runs the task fn in a new process and waits for it. The result is overwritten, and zeroed on
 * failure; free what it owns with procstart_clear(). */
#define procstart_call(launcher, fn, arg, result, error)                                           \
    procstart_call_full(launcher, PROCSTART_ARG_(fn, arg), PROCSTART_RESULT_(fn, result), error)
PROCSTART_API_ gboolean procstart_call_full(const ProcstartLauncher *launcher,
                                            const ProcstartTask *task, const void *arg,
                                            void *result, GError **error);

/** Starts the task fn in a new process. The argument has been sent when this returns. */
#define procstart_start(launcher, fn, arg, error)                                                  \
    procstart_start_full(launcher, PROCSTART_ARG_(fn, arg), error)
PROCSTART_API_ ProcstartProcess *procstart_start_full(const ProcstartLauncher *launcher,
                                                      const ProcstartTask *task, const void *arg,
                                                      GError **error);

/** Waits for the child to end, and hands its result over: once. A second join gives CLOSED. */
#define procstart_process_join(process, fn, result, error)                                         \
    procstart_process_join_full(process, PROCSTART_TASK(fn), PROCSTART_RESULT_(fn, result), error)
PROCSTART_API_ gboolean procstart_process_join_full(ProcstartProcess *process,
                                                    const ProcstartTask *task, void *result,
                                                    GError **error);

/** Starts a program, with no shell and no need for procstart_init(). A name without a directory is
 * looked up in the child's PATH, and a relative path starts at the child's working directory. */
PROCSTART_API_ ProcstartProcess *procstart_start_program(const ProcstartLauncher *launcher,
                                                         const char *const *argv, GError **error);

/** TRUE once the child has ended, however it ended. Otherwise TIMED_OUT. */
PROCSTART_API_ gboolean procstart_process_wait(ProcstartProcess *process, gint64 timeout,
                                               GError **error);

/** Waits until one of the children has ended, and gives the lowest such index. NULL entries are
 * passed over; with nothing else the error is CONFIG. */
PROCSTART_API_ gboolean procstart_process_wait_any(ProcstartProcess *const *processes, gsize n,
                                                   gint64 timeout, gsize *index, GError **error);

/** After a wait: TRUE for exit code 0, else an error that says what happened. That is TIME_LIMIT or
 * TOO_LARGE if a limit stopped the child, a task's own failure if it reported one, and otherwise
 * DIED, also when the status is unknown. While the child runs it is TIMED_OUT. */
PROCSTART_API_ gboolean procstart_process_check(ProcstartProcess *process, GError **error);

/** Asks the child to end, waits for the grace time, then kills it. On return it has ended. */
PROCSTART_API_ void procstart_process_stop(ProcstartProcess *process, gint64 grace);

/** The child's process id. Once the child has ended, the OS may give it to another process. */
PROCSTART_API_ gint64 procstart_process_get_pid(ProcstartProcess *process);

/** FALSE if the child has no exit code: it still runs, a signal ended it, or its status is lost. */
PROCSTART_API_ gboolean procstart_process_get_exit_code(ProcstartProcess *process, int *code);

/** The signal that ended the child, or 0 if none did. */
PROCSTART_API_ int procstart_process_get_signal(ProcstartProcess *process);

/** What a captured stream held, borrowed from the process. NULL until the child has ended, and for
 * a stream that was not captured. */
PROCSTART_API_ GBytes *procstart_process_get_output(ProcstartProcess *process,
                                                    ProcstartStream stream);

/** The caller's end of a PROCSTART_REDIRECT_PIPE stream, which the caller must close. -1 if there
 * is none, or it was taken. */
PROCSTART_API_ int procstart_process_take_pipe(ProcstartProcess *process, ProcstartStream stream);

/** For an event loop: ready once the child has ended. It is valid until the process is freed. */
PROCSTART_API_ gboolean procstart_process_get_pollfd(ProcstartProcess *process, GPollFD *pollfd,
                                                     GError **error);

/** Kills the child, unless it is detached. It never leaves a zombie. */
PROCSTART_API_ void procstart_process_free(ProcstartProcess *process);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartProcess, procstart_process_free)

G_END_DECLS

#endif
