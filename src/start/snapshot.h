/* What a child inherits from its caller, as it was at one moment. A process takes a snapshot for
 * its start. A pool takes one at each start and makes all its workers from it, so that a
 * replacement equals the worker that it replaces. */
#ifndef PST_START_SNAPSHOT_H
#define PST_START_SNAPSHOT_H

#include "launcher.h"
#include "platform/child.h"
#include "src/wire/hello.h"

typedef struct PstSnapshot PstSnapshot;

/* Call it on one of the application's threads with no lock held, since it may run the application's
 * code. The launcher is borrowed for as long as children are started. child_is_copy says that they
 * will have the caller's memory. */
PstSnapshot *pst_snapshot_take(const ProcstartLauncher *launcher, PstLaunchUse use,
                               gboolean child_is_copy, GError **error);

/* The rest may be called on any thread, and runs nothing of the application's. */
PstSnapshot *pst_snapshot_ref(PstSnapshot *snapshot);
void pst_snapshot_unref(PstSnapshot *snapshot); /* takes NULL */

const ProcstartLauncher *pst_snapshot_get_launcher(const PstSnapshot *snapshot);

/* They borrow from the snapshot. */
PstChildOptions pst_snapshot_get_options(const PstSnapshot *snapshot);

/* Borrowed: the file that the launcher names for a stream, or NULL. */
PstObject *pst_snapshot_get_file(const PstSnapshot *snapshot, int stream);

/* Borrowed. NULL stands for the caller's present environment, and never comes for a pool. */
char **pst_snapshot_get_environment(const PstSnapshot *snapshot);

/* Sets the setup's directory, which it borrows. */
void pst_snapshot_set_directory(const PstSnapshot *snapshot, PstChildSetup *setup);

/* A new reference to the stream that a child inherits. */
PstObject *pst_snapshot_open_stream(const PstSnapshot *snapshot, int stream, GError **error);

/* Changes a spawn's environment and directory to those under which it finds this process's shared
 * libraries. The greeting tells the child how to change them back. */
void pst_snapshot_adapt_to_loader(const PstSnapshot *snapshot, PstChildSetup *setup);

/* Queues the messages with which a child in this role is greeted. The outbox keeps what it needs.
 */
void pst_snapshot_queue_greeting(PstSnapshot *snapshot, PstRole role, PstOutbox *outbox);

/* For an agent, before it starts a child: takes its pool's greeting, and the array of its globals'
 * values, in place of the snapshot's own. */
void pst_snapshot_replace_greeting(PstSnapshot *snapshot, const PstHello *hello,
                                   PstEncoded *global_values);

#endif
