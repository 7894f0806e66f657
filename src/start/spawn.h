/* Starting a new run of a program that can run tasks: for the spawn method, and as a fork server.
 */
#ifndef PST_START_SPAWN_H
#define PST_START_SPAWN_H

#include "platform/child.h"
#include "snapshot.h"

/* NOT_INITIALIZED or CONFIG if no new run of a program could serve the task, which may be NULL. */
gboolean pst_spawn_check(const ProcstartLauncher *launcher, const ProcstartTask *task,
                         GError **error);

/* Never waits for the child, and may be called on the background thread. */
PstChild *pst_start_by_spawn(const PstSnapshot *snapshot, const PstChildSetup *setup,
                             GError **error);

#endif
