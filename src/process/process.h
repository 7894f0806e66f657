/* A ProcstartProcess. start.c makes one, process.c drives it, and wait.c is the rest of its API. */
#ifndef PST_PROCESS_PROCESS_H
#define PST_PROCESS_PROCESS_H

#include "src/loop/driver.h"
#include "src/start/factory.h"
#include "streams.h"

#include <procstart/process.h>

/* The child's exit, its answer and the end of its streams are separate events, in any order. */
struct ProcstartProcess {
    PstDriver driver;
    const ProcstartTask *task; /* NULL for a program */
    char *name;
    ProcstartLauncher options; /* the launcher's numbers and flags, and a copy of its executable */
    PstFactory factory;        /* of a task, for the wording of errors */
    PstPeer peer;              /* a program has the child only */
    gint64 pid;
    PstStreams streams;

    gint64 started_at;
    gint64 sampled_since; /* without an exit watch, the last sign that an exit may be near */
    gint64 kill_at;       /* once it is being killed, when to do so again */
    gint64 refused_since; /* when the OS first refused that, or 0 */

    PstFrame answer; /* its kind is 0 until there is one */
    GError *verdict; /* why the library stopped the child */
    gboolean output_lost;
    gboolean ended;
    PstExit exit;
    gboolean joined;
    PstObject *ended_flag; /* for an event loop */
};

/* The process is returned entered, as by pst_driver_enter(). */
ProcstartProcess *pst_process_new(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                  const char *name);

/* Once the child exists. */
void pst_process_begin(ProcstartProcess *process);

/* Whether something must happen even if nobody waits. A detached child counts, since freeing it
 * has no way to report that nobody will reap it. */
gboolean pst_process_needs_background(const ProcstartProcess *process);

/* Conditions, for pst_driver_wait(). */
gboolean pst_process_has_ended(gconstpointer process);
gboolean pst_process_has_its_argument(gconstpointer process);

/* Kills the child and waits for it. FALSE if the OS does not let us. */
gboolean pst_process_kill(ProcstartProcess *process);

/* After the end: why the child did not succeed, or NULL. A task needs a result if needs_result, and
 * otherwise exit code 0, as a program does. */
GError *pst_process_explain(const ProcstartProcess *process, gboolean needs_result);

/* In place of leaving it. */
void pst_process_destroy(ProcstartProcess *process);

#endif
