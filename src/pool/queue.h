/* The work of a pool: jobs, their items in batches, and whose turn it is.
 *
 * A job is a future, a map or a stream. Each has a queue of its own. The jobs of one thread stand
 * in one lane, in their order, and the lanes take turns. So no thread's work starves another's, and
 * a pool of one runs each thread's items in their order. Everything here is under the pool's lock.
 */
#ifndef PST_POOL_QUEUE_H
#define PST_POOL_QUEUE_H

#include "transport/records.h"

typedef struct PstJob PstJob;
typedef struct PstQueue PstQueue;

/* The sink is called after the job's counts are lowered, on any thread, and may free the job. */
typedef struct {
    void (*take_records)(PstJob *job, guint64 first, guint n, const guint8 *records, gsize size);
    void (*take_frame)(PstJob *job, guint64 index, PstFrame *frame);  /* takes its contents */
    void (*fail)(PstJob *job, guint64 first, guint n, GError *error); /* takes it */

    /* The source, for a job in the queue's list of them: enqueues what its thread has made ready
     * without the lock. If wants_call, that thread must advance the pool as soon as it has more.
     * It returns whether that wish is new. An item that was made ready at that very moment may then
     * have been missed by both sides, so there must be another pull a little later. */
    gboolean (*pull)(PstJob *job, gboolean wants_call);
} PstJobClass;

typedef enum {
    PST_JOB_WANTED,
    PST_JOB_WITHDRAWN, /* items that have not begun are cancelled */
    PST_JOB_ABORTED,   /* and running ones are stopped */
} PstJobState;

struct PstJob {
    const PstJobClass *methods;
    PstQueue *queue;
    const ProcstartTask *task;
    GThread *thread;
    gint64 time_limit; /* for each item, or -1 */
    PstJobState state;
    guint record_length; /* if all of its records have the same, or else 0 */
    guint n_live;        /* items that are queued or with a worker */
    guint64 weight;      /* roughly their bytes */

    /* The rest is private to queue.c. */
    guint64 held_from; /* items from this one on are not given out */
    GQueue batches;    /* the queued ones, in order */
    guint n_queued;
    guint n_offered; /* its part of the queue's count, which is 0 unless it is in its lane */
    GList node;
};

/* Consecutive items of one job. It is either in that job's queue or with one worker. An item that
 * is out of line has a batch to itself. */
typedef struct {
    GList node;
    PstJob *job;
    guint64 first;
    guint count;
    guint size;
    guint8 *records;
    gpointer storage; /* a GRcBox that holds the records; NULL if the batch is a part of its job */
    PstOutOfLine *out_of_line;
} PstBatch;

typedef struct {
    GList node;
    GThread *thread; /* NULL while it is not in use */
    GQueue jobs;
} PstLane;

/* It starts zeroed. */
struct PstQueue {
    gsize n_offered; /* items that a worker could be given */
    gsize n_live;
    GSList *sources;       /* of PstJob */
    gboolean is_cancelled; /* as if every job were withdrawn */
    gboolean needs_recall; /* some worker may hold items that are no longer wanted */
    gboolean changed;
    GQueue lanes;       /* those with something to offer; the first has the turn */
    PstLane first_lane; /* spares the usual pool an allocation for each item */
};

/* For the calling thread. It needs no lock. */
void pst_job_init(PstJob *job, const PstJobClass *methods, PstQueue *queue,
                  const ProcstartTask *task, gint64 time_limit);

/* A PstCondition: none of its items is queued or running. */
gboolean pst_job_is_settled(gconstpointer job);

/* Fails its queued items as cancelled. The scheduler deals with the others. */
void pst_job_withdraw(PstJob *job, PstJobState state);

/* Keeps the items from index on back for now, or with G_MAXUINT64 none. */
void pst_job_hold_back(PstJob *job, guint64 index);

/* A batch of records that lie in the GRcBox storage, to which it takes a reference. */
PstBatch *pst_batch_new(PstJob *job, guint64 first, guint count, gpointer storage, guint8 *records,
                        gsize size);

/* Frees what a PstBatch holds that was never enqueued. */
void pst_batch_release(gpointer data);

void pst_batch_enqueue(PstBatch *batch);

/* Whether a worker should give it back. */
gboolean pst_batch_is_unwanted(const PstBatch *batch);

/* Returns the items from keep on as a new batch. */
PstBatch *pst_batch_split(PstBatch *batch, guint keep);

/* For a batch that a worker gives back. If its job was withdrawn, it is cancelled. */
void pst_batch_requeue(PstBatch *batch);

/* Takes the first n items off the books, and returns their bytes. A batch that is used up is freed,
 * and must be in no list. */
guint pst_batch_finish_items(PstBatch *batch, guint n);

/* Takes a batch of at most that many items and bytes from the lane that has the turn, or NULL. */
PstBatch *pst_queue_take(PstQueue *queue, guint most_items, guint most_bytes,
                         gboolean allows_out_of_line);

void pst_queue_pass_turn(PstQueue *queue);

/* Fails all that is offered with copies of the error, or with NULL as cancelled. */
void pst_queue_fail(PstQueue *queue, const GError *error);

/* With NULL, for the whole pool. */
GError *pst_report_cancelled(const ProcstartTask *task);

#endif
