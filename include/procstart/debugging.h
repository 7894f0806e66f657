/** # Debugging */
#ifndef PROCSTART_DEBUGGING_H
#define PROCSTART_DEBUGGING_H

#include "launcher.h"

G_BEGIN_DECLS

/** A task that crashes leaves a backtrace in its DIED error, for procstart_error_get_backtrace().
 * PROCSTART_BACKTRACE=1 does the same for every launcher. Programs leave none. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_backtrace(ProcstartLauncher *launcher, gboolean wanted);

/** Where the child that the error is about crashed, as lines of text, innermost frame first. The
 * error owns the string. It is NULL if no backtrace was asked for or the child did not crash, for
 * NULL, and for an error of another domain. The first call for an error and its copies runs the
 * system's tool for symbols, and so blocks for a moment. Since 0.2.0. */
PROCSTART_API_ const char *procstart_error_get_backtrace(const GError *error);

/** What a task logs through GLib is logged in the caller instead, with its domain and level and in
 * its order, by a thread that waits for the process or uses the pool, and at the latest when the
 * task's result is handed over. A level that would end the caller becomes the next one that would
 * not. A handler that the child has for a domain of the application's keeps that domain's messages,
 * and a writer keeps the structured ones; under fork the child has the caller's. The task must not
 * set a writer. This has no effect on programs. Since 0.2.0. */
PROCSTART_API_ void procstart_launcher_set_forward_logs(ProcstartLauncher *launcher,
                                                        gboolean forward);

G_END_DECLS

#endif
