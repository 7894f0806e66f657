/* What a pool first tells each agent, so that a worker there is like one here. */
#ifndef PST_POOL_NODES_INTRODUCTION_H
#define PST_POOL_NODES_INTRODUCTION_H

#include "messages.h"

/* CONFIG if the workers would need what only this machine has. */
gboolean pst_introduction_check(const PstWorkerSetup *setup, const PstChoice *choice,
                                GError **error);

/* Empties the files that the launcher replaces, and has the workers append to them. Each node opens
 * them for itself, and would otherwise overwrite the others. */
gboolean pst_introduction_share_files(ProcstartLauncher *launcher, GError **error);

/* The part that all nodes have in common. Clear it as a described value. */
void pst_introduction_init(PstNodeSetup *message, const PstWorkerSetup *setup,
                           const PstChoice *choice, gint64 timeout);

void pst_introduction_queue(PstNodeSetup message, guint node, char *title,
                            const PstWorkerSetup *setup, PstOutbox *outbox);

#endif
