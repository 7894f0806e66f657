/* One worker as the scheduler sees it: the items that it holds, its pace, its time limit, and what
 * the events of its transport mean for them. Everything here is under the pool's lock. */
#ifndef PST_POOL_WORKER_H
#define PST_POOL_WORKER_H

#include "pace.h"
#include "queue.h"
#include "src/loop/countdown.h"
#include "transport/transport.h"

/* What the workers of a pool share. */
typedef struct {
    PstQueue *queue;
    const PstTransportClass *transport;
    PstWorkerSetup setup;
    const PstChoice *choice;
    guint64 max_tasks; /* for each worker, or 0 */
    gint64 now;        /* as of this advance, like the next two */
    gint64 period;
    gint64 look_interval;
} PstWorkerContext;

typedef enum {
    PST_WORKER_ABSENT,
    PST_WORKER_STARTING,
    PST_WORKER_READY,
    PST_WORKER_LEAVING,
    PST_WORKER_ENDED, /* until it is cleared */
} PstWorkerState;

/* Why a worker leaves. */
typedef enum {
    PST_END_DISMISSED,    /* we let it go, or it retired */
    PST_END_CANCELLED,    /* with its pool, or with a start that failed */
    PST_END_LOST,         /* it died, or was killed for an item, after it had proved able to work */
    PST_END_FAILED,       /* it died before that */
    PST_END_REFUSED_WORK, /* the same, and it said why, so the next will hardly do better */
} PstWorkerEnd;

typedef enum {
    PST_REVOKE_NONE,
    PST_REVOKE_ASKED,     /* it gets no items until the answer has come */
    PST_REVOKE_ASKED_ALL, /* the same, for all that have not begun */
    PST_REVOKE_GOT_ALL,   /* what it still holds can only be stopped by a kill */
} PstRevokeState;

/* A zeroed one is absent. */
typedef struct {
    PstWorkerContext *context;
    PstWorkerState state;
    PstTransport *transport;
    gint64 ready_at; /* 0 if it never was */
    PstWorkerEnd end;
    GError *end_report; /* once it has ended: what there is to tell of that, or NULL */

    GQueue batches;
    guint n_outstanding;
    guint64 n_finished;
    guint64 finished_bytes;
    guint outstanding_bytes;
    PstRevokeState revoke_state;
    PstPace pace;
    PstCountdown time_limit;  /* of its first item, from when that was first seen running */
    PstCountdown until_stuck; /* until then */
    gint64 cpu_at_begin;      /* what the worker had used by then */
    gint64 cpu_look_at;       /* when to ask again, or 0 until then */
    gboolean is_past_cpu_limit;
} PstWorker;

/* After any of these calls the worker may be in another state. */

void pst_worker_start(PstWorker *worker, PstWorkerContext *context, guint index);

/* Takes its results, fits its depth, and stops an item that must not go on. */
void pst_worker_advance(PstWorker *worker, const PstWaitSet *fired);
void pst_worker_prepare(PstWorker *worker, PstWaitSet *set);

/* Whether it could be given more now. */
gboolean pst_worker_is_hungry(const PstWorker *worker);

/* Whether it has run as many items as it may. */
gboolean pst_worker_is_worn_out(const PstWorker *worker);

/* Gives a hungry worker items from the queue, until it holds that many or as many as suit it. */
void pst_worker_fill(PstWorker *worker, gsize most);

/* Puts all but the first keep items back into the queue, as far as they have not begun. */
void pst_worker_revoke(PstWorker *worker, guint keep);

gboolean pst_worker_holds_unwanted(const PstWorker *worker);

/* For a job whose time limit was set only after its item may have begun. */
void pst_worker_apply_late_limit(PstWorker *worker, const PstJob *job);

/* For a ready worker that holds nothing. */
void pst_worker_dismiss(PstWorker *worker);

/* Kills it, and fails its running item as cancelled. */
void pst_worker_cancel(PstWorker *worker);

/* Makes a worker that has ended absent. */
void pst_worker_clear(PstWorker *worker);

#endif
