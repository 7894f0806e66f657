/* A future is a job of one item, in one allocation with its batch and its record. */
#include "argument.h"

#include "platform/cancel.h"
#include "src/peer/answer.h"

/* Its record's room is used again for a small result. */
#define MIN_ROOM 16U

/* In a burst of submits, the first few are handed to workers at once. After that, items gather for
 * a moment, or each would cost a wake-up. Any wait, or the next tick, hands them over too. */
#define BURST_GAP 200
#define GATHER_TIME 100

/* Once a burst has had this many items, throughput counts for more than a moment's delay. They
 * gather for longer, and only some of them pay for a look at the clock. */
#define LONG_BURST 2048U
#define LONG_GATHER_TIME 600
#define SUBMITS_PER_LOOK 8U

typedef enum {
    UNFINISHED,
    ORPHANED, /* freed by its owner, but still to be run */
    LISTED,   /* finished, and in the pool's list for procstart_pool_wait_next() */
    FINISHED,
    JOINED, /* or never in the caller's hands */
} State;

struct ProcstartFuture {
    PstJob job;
    ProcstartPool *pool;
    union {
        PstBatch batch;
        struct { /* once it has finished */
            GList node;
            PstFrame *frame;
            GError *error;
            guint8 *result;
            gsize size;
        };
    };
    gpointer data;
    GDestroyNotify destroy;
    State state;
    guint16 room;
    guint8 is_handed_over; /* its outcome has gone to a join; only its owner uses this */
    guint8 record[];
};

static gboolean next_would_not_block(gconstpointer data) {
    const PstFutures *futures = data;
    return futures->finished.length > 0 || futures->n_unfinished == 0;
}

static void update_ready_flag(PstFutures *futures) {
    if (futures->ready_flag == NULL || futures->is_flag_raised == next_would_not_block(futures))
        return;
    futures->is_flag_raised = !futures->is_flag_raised;
    if (futures->is_flag_raised)
        pst_flag_raise(futures->ready_flag);
    else
        pst_flag_lower(futures->ready_flag);
}

/* ---- the sink ---- */

static void clear_outcome(ProcstartFuture *future) {
    if (future->frame != NULL)
        pst_frame_clear(future->frame);
    g_clear_pointer(&future->frame, g_free);
    g_clear_error(&future->error);
    if (future->result != future->record)
        g_free(future->result);
    future->result = NULL;
}

static void finish(ProcstartFuture *future, PstFrame *frame, GError *error, const guint8 *result,
                   gsize size) {
    future->node = (GList){.data = future};
    future->frame = frame;
    future->error = error;
    future->size = size;
    future->result = size <= future->room ? future->record : g_malloc(size);
    if (size > 0)
        memcpy(future->result, result, size);

    PstFutures *futures = &future->pool->futures;
    if (future->state == ORPHANED) {
        clear_outcome(future);
        g_free(future);
    } else if (future->state == UNFINISHED) {
        future->state = LISTED;
        g_queue_push_tail_link(&futures->finished, &future->node);
        futures->n_unfinished--;
        update_ready_flag(futures);
    }
}

static void take_records(PstJob *job, guint64 first, guint n, const guint8 *records, gsize size) {
    (void)first;
    (void)n;
    finish((ProcstartFuture *)job, NULL, NULL, records + PST_RECORD_HEADER,
           size - PST_RECORD_HEADER);
}

static void take_frame(PstJob *job, guint64 index, PstFrame *frame) {
    (void)index;
    finish((ProcstartFuture *)job, g_memdup2(frame, sizeof *frame), NULL, NULL, 0);
}

static void fail(PstJob *job, guint64 first, guint n, GError *error) {
    (void)first;
    (void)n;
    finish((ProcstartFuture *)job, NULL, error, NULL, 0);
}

static const PstJobClass future_class = {take_records, take_frame, fail, NULL};

/* ---- submitting ---- */

static ProcstartFuture *future_new(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                   GError **error) {
    guint8 record[PST_MAX_RECORD];
    PstOutOfLine *out_of_line = NULL;
    guint size = pst_pool_check(pool, task, error)
                     ? pst_argument_encode(pool, task, arg, 0, record, &out_of_line, error)
                     : 0;
    if (size == 0)
        return NULL;

    ProcstartFuture *future = g_malloc(sizeof *future + MAX(size, MIN_ROOM));
    pst_job_init(&future->job, &future_class, &pool->scheduler.queue, task,
                 pool->launcher->time_limit);
    future->pool = pool;
    future->batch = (PstBatch){.job = &future->job,
                               .count = 1,
                               .size = size,
                               .records = future->record,
                               .out_of_line = out_of_line};
    future->data = NULL;
    future->destroy = NULL;
    future->state = UNFINISHED;
    future->room = (guint16)MAX(size, MIN_ROOM);
    future->is_handed_over = FALSE;
    memcpy(future->record, record, size);
    return future;
}

static void free_unsubmitted(gpointer future) {
    pst_batch_release(&((ProcstartFuture *)future)->batch);
    g_free(future);
}

typedef struct {
    ProcstartFuture *future;
    GError **error;
    gboolean is_running;
} PoolStart;

static void start_pool(gpointer data) {
    PoolStart *start = data;
    start->is_running = pst_pool_get_running(start->future->pool, start->error);
}

static void undo_after_cancellation(gpointer start) {
    free_unsubmitted(((PoolStart *)start)->future);
}

/* On success the pool is entered. Otherwise the future is freed. */
static gboolean enter_and_enqueue(ProcstartFuture *future, GError **error) {
    ProcstartPool *pool = future->pool;
    PoolStart start = {future, error, FALSE};
    if (pst_driver_enter(&pool->driver, error)) {
        if (pool->state == PST_POOL_RUNNING)
            start_pool(&start);
        else
            pst_call_with_cleanup(start_pool, undo_after_cancellation, &start);
        if (!start.is_running)
            pst_pool_leave(pool);
    }
    if (!start.is_running) {
        free_unsubmitted(future);
        return FALSE;
    }
    pst_record_set_tag(future->record, pst_pool_number_task(pool, future->job.task));
    pst_batch_enqueue(&future->batch);
    return TRUE;
}

static void hand_over_soon(ProcstartPool *pool) {
    PstFutures *futures = &pool->futures;
    if (++futures->n_in_burst > LONG_BURST && futures->n_in_burst % SUBMITS_PER_LOOK != 0)
        return;
    gint64 now = g_get_monotonic_time();
    if (now - futures->submitted_at > BURST_GAP)
        futures->n_in_burst = 1;
    futures->submitted_at = now;
    gint64 gather_time = futures->n_in_burst > LONG_BURST ? LONG_GATHER_TIME : GATHER_TIME;
    if (futures->n_in_burst <= 2 * pst_pool_get_size(pool) ||
        now - pst_pool_get_context(pool)->now >= gather_time)
        pst_pool_advance(pool);
}

ProcstartFuture *procstart_pool_submit_full(ProcstartPool *pool, const ProcstartTask *task,
                                            const void *arg, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), NULL);
    ProcstartFuture *future = future_new(pool, task, arg, error);
    if (future == NULL || !enter_and_enqueue(future, error))
        return NULL;
    if (g_atomic_int_add(&pool->futures.n_held, 1) == 0)
        pool->driver.refs++;
    pool->futures.n_unfinished++;
    update_ready_flag(&pool->futures);
    hand_over_soon(pool);
    pst_pool_leave(pool);
    return future;
}

/* ---- waiting ---- */

static void unlist(ProcstartFuture *future) {
    if (future->state != LISTED)
        return;
    future->state = FINISHED;
    g_queue_unlink(&future->pool->futures.finished, &future->node);
    update_ready_flag(&future->pool->futures);
}

ProcstartFuture *procstart_pool_wait_next(ProcstartPool *pool, gint64 timeout, GError **error) {
    g_return_val_if_fail(pool != NULL, NULL);
    gint64 deadline = pst_deadline_after(timeout);
    if (!pst_driver_enter(&pool->driver, error))
        return NULL;
    if (!pst_driver_wait(&pool->driver, next_would_not_block, &pool->futures, deadline))
        pst_fail_timed_out(error, "one of the pool's futures");
    ProcstartFuture *future = g_queue_peek_head(&pool->futures.finished);
    if (future != NULL)
        unlist(future);
    pst_pool_leave(pool);
    return future;
}

gboolean procstart_pool_get_pollfd(ProcstartPool *pool, GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(pool != NULL && pollfd != NULL, FALSE);
    if (!pst_driver_enter(&pool->driver, error))
        return FALSE;
    PstFutures *futures = &pool->futures;
    if (futures->ready_flag == NULL)
        futures->ready_flag = pst_flag_new(error);
    gboolean ok =
        futures->ready_flag != NULL && pst_object_get_pollfd(futures->ready_flag, pollfd, error);
    pool->driver.has_event_loop |= ok;
    update_ready_flag(futures);
    pst_pool_leave(pool);
    return ok;
}

gboolean procstart_future_wait(ProcstartFuture *future, gint64 timeout, GError **error) {
    g_return_val_if_fail(future != NULL, FALSE);
    gint64 deadline = pst_deadline_after(timeout);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, error))
        return FALSE;
    gboolean finished = pst_driver_wait(&pool->driver, pst_job_is_settled, future, deadline);
    pst_pool_leave(pool);
    return finished || pst_fail_timed_out(error, "the future");
}

/* Nothing else touches the outcome of a joined future, so it is decoded without the lock. */
static gboolean hand_over(ProcstartFuture *future, void *result, GError **error) {
    GError *failure = g_steal_pointer(&future->error);
    if (failure == NULL) {
        PstFrame frame = {.body = {.data = future->result, .size = future->size}};
        failure = pst_answer_decode(&future->pool->choice, future->job.task,
                                    future->frame != NULL ? future->frame : &frame, result);
    }
    clear_outcome(future);
    future->is_handed_over = TRUE;
    if (failure != NULL)
        g_propagate_error(error, failure);
    return failure == NULL;
}

gboolean procstart_future_join_full(ProcstartFuture *future, const ProcstartTask *task,
                                    void *result, GError **error) {
    g_return_val_if_fail(future != NULL && task != NULL, FALSE);
    ProcstartPool *pool = future->pool;
    if (!pst_begin_join(future->job.task, task, result, error) ||
        !pst_driver_enter(&pool->driver, error))
        return FALSE;
    pst_driver_wait(&pool->driver, pst_job_is_settled, future, PST_NEVER);
    unlist(future);
    gboolean is_first = future->state != JOINED;
    future->state = JOINED;
    pst_pool_leave(pool);
    if (!is_first)
        g_propagate_error(error, pst_report_joined_twice(pst_task_get_name(task)));
    return is_first && hand_over(future, result, error);
}

/* ---- calling ---- */

static void wait_until_settled(gpointer future) {
    pst_driver_wait(&((ProcstartFuture *)future)->pool->driver, pst_job_is_settled, future,
                    PST_NEVER);
}

static void stop_after_cancellation(gpointer data) {
    ProcstartFuture *future = data;
    ProcstartPool *pool = future->pool;
    pst_driver_enter(&pool->driver, NULL);
    if (!pst_job_is_settled(future))
        pst_scheduler_withdraw(&pool->scheduler, &future->job, PST_JOB_ABORTED);
    wait_until_settled(future);
    pst_pool_leave(pool);
    clear_outcome(future);
    g_free(future);
}

gboolean procstart_pool_call_full(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                  void *result, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || result_size == 0, FALSE);

    /* The result may be the argument, so it is not touched until that has been encoded. */
    ProcstartFuture *future = future_new(pool, task, arg, error);
    if (result != NULL)
        memset(result, 0, result_size);
    if (future == NULL || !enter_and_enqueue(future, error))
        return FALSE;
    future->state = JOINED;
    pst_call_with_cleanup(wait_until_settled, stop_after_cancellation, future);
    pst_pool_leave(pool);
    gboolean ok = hand_over(future, result, error);
    g_free(future);
    return ok;
}

/* ---- the rest of a future's calls ---- */

void procstart_future_set_time_limit(ProcstartFuture *future, gint64 time) {
    g_return_if_fail(future != NULL);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    pst_scheduler_set_time_limit(&pool->scheduler, &future->job,
                                 time >= 0 && time < G_MAXINT64 / 2 ? time : -1);
    pst_pool_leave(pool);
}

void procstart_future_cancel(ProcstartFuture *future) {
    g_return_if_fail(future != NULL);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    if (future->state == UNFINISHED)
        pst_scheduler_withdraw(&pool->scheduler, &future->job, PST_JOB_ABORTED);
    pst_driver_wait(&pool->driver, pst_job_is_settled, future, PST_NEVER);
    pst_pool_leave(pool);
}

void procstart_future_set_data(ProcstartFuture *future, gpointer data, GDestroyNotify destroy) {
    g_return_if_fail(future != NULL);
    if (!pst_driver_enter(&future->pool->driver, NULL))
        return;
    gpointer old = future->data;
    GDestroyNotify destroy_old = future->destroy;
    g_atomic_pointer_set(&future->data, data);
    future->destroy = destroy;
    pst_pool_leave(future->pool);
    if (destroy_old != NULL)
        destroy_old(old);
}

gpointer procstart_future_get_data(ProcstartFuture *future) {
    g_return_val_if_fail(future != NULL, NULL);
    return g_atomic_pointer_get(&future->data);
}

/* Returns whether the item is still to be run, and the future will be freed after that. */
static gboolean disown(ProcstartFuture *future) {
    ProcstartPool *pool = future->pool;
    pst_driver_enter(&pool->driver, NULL);
    unlist(future);
    gboolean is_orphaned = future->state == UNFINISHED;
    if (is_orphaned) {
        future->state = ORPHANED;
        pool->futures.n_unfinished--;
        pool->driver.changed = TRUE;
        update_ready_flag(&pool->futures);
    }
    pst_pool_leave(pool);
    return is_orphaned;
}

/* The pool has forgotten a joined future, so freeing one usually takes no lock. */
void procstart_future_free(ProcstartFuture *future) {
    if (future == NULL || !pst_driver_is_ours(&future->pool->driver, NULL)) {
        pst_keep_reachable(future);
        return;
    }
    ProcstartPool *pool = future->pool;
    gpointer data = future->data;
    GDestroyNotify destroy = future->destroy;
    if (future->is_handed_over) {
        g_free(future);
    } else if (!disown(future)) {
        clear_outcome(future);
        g_free(future);
    }
    if (g_atomic_int_dec_and_test(&pool->futures.n_held)) {
        pst_driver_enter(&pool->driver, NULL);
        pool->driver.refs--;
        pst_pool_leave(pool);
    }
    if (destroy != NULL)
        destroy(data);
}
