/* A ProcstartProcess is a supervised child with its streams and its answer. start.c makes one,
 * process.c drives it, and wait.c is the rest of its API. */
#ifndef PST_PROCESS_PROCESS_H
#define PST_PROCESS_PROCESS_H

#include "src/loop/driver.h"
#include "src/peer/peer.h"
#include "streams.h"

#include <procstart/process.h>

struct ProcstartProcess {
    PstDriver driver;
    const ProcstartTask *task; /* NULL for a program */
    char *name;
    PstChoice choice; /* of a task */
    PstPeer peer;
    PstStreams streams;

    PstFrame answer; /* its kind is 0 until there is one */
    gboolean is_output_lost;
    gboolean has_ended; /* and what it wrote has been read */
    gboolean is_joined;
    PstObject *ended_flag; /* for an event loop */
};

/* Call it with no lock held. The process is returned entered, as by pst_driver_enter(). */
ProcstartProcess *pst_process_new(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                  const char *name);

/* A condition, for pst_driver_wait(). */
gboolean pst_process_has_ended(gconstpointer process);

/* Kills the child and waits for it, unless it proves unkillable. */
void pst_process_kill(ProcstartProcess *process);

/* After the end: why the child did not succeed, or NULL. A task needs a result if needs_result, and
 * otherwise exit code 0, as a program does. */
GError *pst_process_explain(const ProcstartProcess *process, gboolean needs_result);

/* In place of leaving it: also gives up the owner's reference. */
void pst_process_destroy(ProcstartProcess *process);

#endif
