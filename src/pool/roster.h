/* The set of a pool's workers: starting, replacing and dismissing them, and knowing at once which
 * are idle, busy or hungry. Its size can change at any time. Everything here is under the pool's
 * lock. */
#ifndef PST_POOL_ROSTER_H
#define PST_POOL_ROSTER_H

#include "src/loop/monitor.h"
#include "worker.h"

/* A slot's place in one of the roster's lists. */
typedef struct {
    GList node;
    GQueue *list; /* NULL if it is in none */
} PstListing;

/* The place of the worker with one index, which its replacements take over. */
typedef struct {
    PstWorker worker;
    guint index;
    guint node;       /* where its worker is, or will be */
    guint n_failures; /* in a row, of workers that had not proved themselves */
    gint64 retry_at;
    gboolean is_awaited; /* somebody waits for its worker to become ready */
    gboolean is_lost;    /* it stays empty, since workers are not replaced or its node is lost */

    PstMonitorEntry entry;
    PstListing by_state; /* vacant, idle or busy */
    PstListing as_hungry;
    PstListing as_changed;
} PstSlot;

typedef struct {
    PstWorkerContext context;
    gint size; /* atomic; slots beyond it are emptied */
    gboolean replaces_workers;
    gboolean wants_workers; /* otherwise none is started, and idle ones are dismissed */

    guint n_present;
    guint n_awaited;
    GError *start_error;      /* why an awaited worker did not come up */
    GError *exit_error;       /* the first complaint about a dismissed worker's exit */
    GError *no_workers_error; /* set while all are lost */

    GQueue
        idle; /* of ready workers; this node's come first, and of them the one that was used last */
    GQueue busy;
    GQueue hungry; /* among the busy */

    /* The rest is private. */
    GPtrArray *slots;
    GQueue vacant;
    GQueue changed; /* what these wait for has to be asked again */
    PstMonitor monitor;
    guint size_to_restore; /* if the awaited workers fail */
} PstRoster;

/* The caller fills in the context. */
void pst_roster_init(PstRoster *roster, guint size);

/* All its workers must be gone. It can be started again. */
void pst_roster_reset(PstRoster *roster);

/* Begins to start the workers, which are awaited. */
void pst_roster_start(PstRoster *roster);

/* If it has been started, new workers are awaited, and if one of them fails the size is restored.
 * Workers that the setup now places on another node are replaced there. */
void pst_roster_resize(PstRoster *roster, guint size);

/* Whether the new workers are ready, and no surplus one can begin another item. */
gboolean pst_roster_has_settled_size(const PstRoster *roster);

void pst_roster_set_replaces_workers(PstRoster *roster, gboolean replaces);

/* Has every worker looked at in the next advance, after a change to what they share. */
void pst_roster_review(PstRoster *roster);

/* The same for one worker. */
void pst_roster_wake(PstRoster *roster, guint index);

/* Kills them all. */
void pst_roster_cancel(PstRoster *roster);

/* Must follow each call on a slot's worker: files it by its new state, and deals with its end. */
void pst_roster_update(PstRoster *roster, PstSlot *slot);

/* Takes the first of the hungry off that list, or gives NULL. The next update may list it again. */
PstSlot *pst_roster_take_hungry(PstRoster *roster);

/* Advances the workers that are ready or due. */
void pst_roster_advance(PstRoster *roster, const PstWaitSet *fired);

/* Starts or dismisses workers, and fails the queue if none can ever come. */
void pst_roster_staff(PstRoster *roster);

void pst_roster_prepare(PstRoster *roster, PstWaitSet *set);

#endif
