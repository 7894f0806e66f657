/* A future is a job of one item, in one allocation with its run and its record. */
#include "core.h"

/* Its record's room is used again for a small result. */
#define MIN_ROOM 16U

/* In a burst of submits, the first few are handed to workers at once. After that, items gather for
 * a moment, or each would cost a wake-up. Any wait, or the next tick, hands them over too. */
#define BURST_GAP 200
#define GATHER_TIME 100

typedef enum {
    UNFINISHED,
    ORPHANED, /* freed by its owner, but still to be run */
    LISTED,   /* finished, and in the pool's list for procstart_pool_wait_next() */
    FINISHED,
    JOINED,
} State;

struct ProcstartFuture {
    PstJob job;
    union {
        PstRun run;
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
    guint room;
    guint8 record[];
};

static gboolean next_would_not_block(gconstpointer data) {
    const ProcstartPool *pool = data;
    return pool->finished.length > 0 || pool->n_unfinished == 0;
}

static void update_ready_flag(ProcstartPool *pool) {
    if (pool->ready_flag == NULL || pool->ready_raised == next_would_not_block(pool))
        return;
    pool->ready_raised = !pool->ready_raised;
    if (pool->ready_raised)
        pst_flag_raise(pool->ready_flag);
    else
        pst_flag_lower(pool->ready_flag);
}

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
    ProcstartPool *pool = future->job.pool;
    future->node = (GList){.data = future};
    future->frame = frame;
    future->error = error;
    future->size = size;
    future->result = size <= future->room ? future->record : g_malloc(size);
    if (size > 0)
        memcpy(future->result, result, size);
    if (future->state == ORPHANED) {
        clear_outcome(future);
        g_free(future);
        return;
    }
    future->state = LISTED;
    g_queue_push_tail_link(&pool->finished, &future->node);
    pool->n_unfinished--;
    update_ready_flag(pool);
}

static void take_records(PstJob *job, gsize first, guint n, const guint8 *records, gsize size) {
    (void)first;
    (void)n;
    finish((ProcstartFuture *)job, NULL, NULL, records + PST_RECORD_HEADER,
           size - PST_RECORD_HEADER);
}

static void take_frame(PstJob *job, gsize index, PstFrame *frame) {
    (void)index;
    finish((ProcstartFuture *)job, g_memdup2(frame, sizeof *frame), NULL, NULL, 0);
}

static void fail(PstJob *job, gsize first, GError *error) {
    (void)first;
    finish((ProcstartFuture *)job, NULL, error, NULL, 0);
}

static const PstJobClass future_class = {take_records, take_frame, fail};

static ProcstartFuture *future_new(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                   GError **error) {
    guint8 room[256];
    PstEncoded record = {.data = room, .capacity = sizeof room};
    PstBeside *beside = NULL;
    ProcstartFuture *future = NULL;
    if (pst_pool_encode(pool, task, arg, 0, &record, &beside, error)) {
        guint size = (guint)record.size;
        future = g_malloc(sizeof *future + MAX(size, MIN_ROOM));
        future->job = (PstJob){.methods = &future_class, .pool = pool, .task = task};
        future->run = (PstRun){.job = &future->job,
                               .count = 1,
                               .size = size,
                               .records = future->record,
                               .beside = beside};
        future->data = NULL;
        future->destroy = NULL;
        future->state = UNFINISHED;
        future->room = MAX(size, MIN_ROOM);
        memcpy(future->record, record.data, size);
    }
    pst_encoded_clear(&record);
    return future;
}

static void hand_over_soon(ProcstartPool *pool) {
    gint64 now = g_get_monotonic_time();
    if (now - pool->submitted_at > BURST_GAP)
        pool->n_in_burst = 0;
    pool->submitted_at = now;
    gboolean early = pool->n_in_burst < 2 * pool->n_workers;
    pool->n_in_burst += early != FALSE;
    if (early || now - pool->advanced_at >= GATHER_TIME)
        pst_pool_advance(pool);
}

ProcstartFuture *procstart_pool_submit_full(ProcstartPool *pool, const ProcstartTask *task,
                                            const void *arg, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), NULL);
    ProcstartFuture *future =
        pst_pool_check(pool, task, error) ? future_new(pool, task, arg, error) : NULL;
    if (future == NULL)
        return NULL;

    gboolean entered = pst_pool_enter(pool, error);
    gboolean ok = entered && pst_pool_get_running(pool, error);
    if (ok) {
        pool->refs++;
        pool->n_unfinished++;
        pst_record_set_tag(future->record, pst_pool_number_task(pool, task));
        pst_pool_enqueue(pool, &future->run);
        update_ready_flag(pool);
        hand_over_soon(pool);
    }
    if (entered)
        pst_pool_leave(pool);
    if (!ok) {
        pst_run_release(&future->run);
        g_clear_pointer(&future, g_free);
    }
    return future;
}

static void unlist(ProcstartFuture *future) {
    if (future->state != LISTED)
        return;
    future->state = FINISHED;
    g_queue_unlink(&future->job.pool->finished, &future->node);
    update_ready_flag(future->job.pool);
}

ProcstartFuture *procstart_pool_wait_next(ProcstartPool *pool, gint64 timeout, GError **error) {
    g_return_val_if_fail(pool != NULL, NULL);
    gint64 deadline = pst_deadline_after(timeout);
    if (!pst_pool_enter(pool, error))
        return NULL;
    if (!pst_driver_wait(&pool->driver, next_would_not_block, pool, deadline))
        pst_fail_timed_out(error, "one of the pool's futures");
    ProcstartFuture *future = g_queue_peek_head(&pool->finished);
    if (future != NULL)
        unlist(future);
    pst_pool_leave(pool);
    return future;
}

gboolean procstart_pool_get_pollfd(ProcstartPool *pool, GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(pool != NULL && pollfd != NULL, FALSE);
    if (!pst_pool_enter(pool, error))
        return FALSE;
    if (pool->ready_flag == NULL)
        pool->ready_flag = pst_flag_new(error);
    gboolean ok =
        pool->ready_flag != NULL && pst_object_get_pollfd(pool->ready_flag, pollfd, error);
    pool->driver.eager |= ok;
    update_ready_flag(pool);
    pst_pool_leave(pool);
    return ok;
}

gboolean procstart_future_wait(ProcstartFuture *future, gint64 timeout, GError **error) {
    g_return_val_if_fail(future != NULL, FALSE);
    gint64 deadline = pst_deadline_after(timeout);
    ProcstartPool *pool = future->job.pool;
    if (!pst_pool_enter(pool, error))
        return FALSE;
    gboolean finished = pst_driver_wait(&pool->driver, pst_job_is_settled, future, deadline);
    pst_pool_leave(pool);
    return finished || pst_fail_timed_out(error, "the future");
}

/* Nothing else touches the outcome of a joined future, so it is decoded without the lock. */
static gboolean hand_over(ProcstartFuture *future, void *result, GError **error) {
    GError *failure = g_steal_pointer(&future->error);
    if (failure == NULL) {
        PstFrame frame = {.body = {future->result, future->size, NULL, NULL}};
        failure = pst_factory_decode_result(&future->job.pool->factory, future->job.task,
                                            future->frame != NULL ? future->frame : &frame, result);
    }
    clear_outcome(future);
    if (failure != NULL)
        g_propagate_error(error, failure);
    return failure == NULL;
}

gboolean procstart_future_join_full(ProcstartFuture *future, const ProcstartTask *task,
                                    void *result, GError **error) {
    g_return_val_if_fail(future != NULL && task != NULL, FALSE);
    ProcstartPool *pool = future->job.pool;
    if (!pst_begin_join(future->job.task, task, result, error) || !pst_pool_enter(pool, error))
        return FALSE;
    pst_driver_wait(&pool->driver, pst_job_is_settled, future, PST_NEVER);
    unlist(future);
    gboolean first = future->state != JOINED;
    future->state = JOINED;
    pst_pool_leave(pool);
    if (!first)
        g_propagate_error(error, pst_report_joined(pst_task_get_name(task)));
    return first && hand_over(future, result, error);
}

void procstart_future_cancel(ProcstartFuture *future) {
    g_return_if_fail(future != NULL);
    ProcstartPool *pool = future->job.pool;
    if (!pst_pool_enter(pool, NULL))
        return;
    if (future->state == UNFINISHED)
        pst_pool_withdraw(&future->job, &future->run, TRUE);
    pst_driver_wait(&pool->driver, pst_job_is_settled, future, PST_NEVER);
    pst_pool_leave(pool);
}

void procstart_future_set_data(ProcstartFuture *future, gpointer data, GDestroyNotify destroy) {
    g_return_if_fail(future != NULL);
    if (!pst_pool_enter(future->job.pool, NULL))
        return;
    gpointer old = future->data;
    GDestroyNotify destroy_old = future->destroy;
    g_atomic_pointer_set(&future->data, data);
    future->destroy = destroy;
    pst_pool_leave(future->job.pool);
    if (destroy_old != NULL)
        destroy_old(old);
}

gpointer procstart_future_get_data(ProcstartFuture *future) {
    g_return_val_if_fail(future != NULL, NULL);
    return g_atomic_pointer_get(&future->data);
}

void procstart_future_free(ProcstartFuture *future) {
    if (future == NULL || !pst_pool_enter(future->job.pool, NULL)) {
        pst_keep_reachable(future);
        return;
    }
    ProcstartPool *pool = future->job.pool;
    gpointer data = future->data;
    GDestroyNotify destroy = future->destroy;
    unlist(future);
    gboolean orphaned = future->state == UNFINISHED;
    if (orphaned) {
        future->state = ORPHANED;
        pool->n_unfinished--;
        pool->driver.changed = TRUE;
        update_ready_flag(pool);
    }
    pool->refs--;
    pst_pool_leave(pool);

    if (!orphaned) {
        clear_outcome(future);
        g_free(future);
    }
    if (destroy != NULL)
        destroy(data);
}
