/* A future from its submit on: taking its outcome, and waiting for, joining and freeing it. */
#include "future.h"

#include "src/peer/answer.h"
#include "wait.h"

static gboolean has_finished(gconstpointer future) {
    return !((const ProcstartFuture *)future)->is_pending;
}

static gboolean next_would_not_block(gconstpointer data) {
    const PstFutures *futures = data;
    return futures->finished.length > 0 || futures->n_unfinished == 0;
}

void pst_futures_update_flag(PstFutures *futures) {
    if (futures->ready_flag == NULL || futures->is_flag_raised == next_would_not_block(futures))
        return;
    futures->is_flag_raised = !futures->is_flag_raised;
    if (futures->is_flag_raised)
        pst_flag_raise(futures->ready_flag);
    else
        pst_flag_lower(futures->ready_flag);
}

/* ---- the sink ---- */

void pst_future_clear_outcome(ProcstartFuture *future) {
    PstOutcome *outcome = g_steal_pointer(&future->outcome);
    if (outcome == NULL)
        return;
    g_clear_error(&outcome->error);
    pst_frame_clear(&outcome->frame);
    g_free(outcome);
}

static PstOutcome *outcome_new(GError *error, const guint8 *result, gsize size) {
    PstOutcome *outcome = g_malloc(sizeof *outcome + size);
    *outcome = (PstOutcome){.error = error, .frame.body = {.data = outcome->result, .size = size}};
    if (size > 0)
        memcpy(outcome->result, result, size);
    return outcome;
}

static void finish(PstJob *job, PstOutcome *outcome) {
    ProcstartFuture *future = ((PstTicket *)job)->future;
    PstFutures *futures = &future->pool->futures;
    pst_ticket_give_back(futures, future->ticket);
    future->is_pending = FALSE;
    future->outcome = outcome;
    if (future->state == PST_FUTURE_ORPHANED) {
        pst_future_clear_outcome(future);
        g_free(future);
    } else if (future->state == PST_FUTURE_UNFINISHED) {
        future->state = PST_FUTURE_LISTED;
        g_queue_push_tail_link(&futures->finished, &future->node);
        futures->n_unfinished--;
        pst_futures_update_flag(futures);
    }
}

static void take_records(PstJob *job, guint64 first, guint n, const guint8 *records, gsize size) {
    ProcstartFuture *future = ((PstTicket *)job)->future;
    const guint8 *result = records + PST_RECORD_HEADER;
    (void)first;
    (void)n;
    size -= PST_RECORD_HEADER;
    if (size > MAX(future->size, PST_FUTURE_MIN_ROOM)) {
        finish(job, outcome_new(NULL, result, size));
        return;
    }
    memcpy(future->record, result, size);
    future->size = (guint16)size;
    finish(job, NULL);
}

static void take_frame(PstJob *job, guint64 index, PstFrame *frame) {
    PstOutcome *outcome = outcome_new(NULL, NULL, 0);
    (void)index;
    outcome->frame = *frame;
    finish(job, outcome);
}

static void fail(PstJob *job, guint64 first, guint n, GError *error) {
    (void)first;
    (void)n;
    finish(job, outcome_new(error, NULL, 0));
}

const PstJobClass pst_future_class = {take_records, take_frame, fail, NULL};

/* ---- waiting ---- */

/* The job is only compared, so it does no harm if the ticket goes to another future meanwhile. */
gboolean pst_future_wait(ProcstartFuture *future, gint64 deadline) {
    return has_finished(future) ||
           pst_pool_wait(future->pool, &future->ticket->job, has_finished, future, deadline);
}

void pst_future_abort(ProcstartFuture *future) {
    if (future->is_pending)
        pst_scheduler_withdraw(&future->pool->scheduler, &future->ticket->job, PST_JOB_ABORTED);
    pst_driver_wait(&future->pool->driver, has_finished, future, PST_NEVER);
}

static void unlist(ProcstartFuture *future) {
    if (future->state != PST_FUTURE_LISTED)
        return;
    future->state = PST_FUTURE_FINISHED;
    g_queue_unlink(&future->pool->futures.finished, &future->node);
    pst_futures_update_flag(&future->pool->futures);
}

ProcstartFuture *procstart_pool_wait_next(ProcstartPool *pool, gint64 timeout, GError **error) {
    g_return_val_if_fail(pool != NULL, NULL);
    gint64 deadline = pst_deadline_after(timeout);
    if (!pst_driver_enter(&pool->driver, error))
        return NULL;
    if (!pst_pool_wait(pool, NULL, next_would_not_block, &pool->futures, deadline))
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
    pst_futures_update_flag(futures);
    pst_pool_leave(pool);
    return ok;
}

gboolean procstart_future_wait(ProcstartFuture *future, gint64 timeout, GError **error) {
    g_return_val_if_fail(future != NULL, FALSE);
    gint64 deadline = pst_deadline_after(timeout);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, error))
        return FALSE;
    gboolean finished = pst_future_wait(future, deadline);
    pst_pool_leave(pool);
    return finished || pst_fail_timed_out(error, "the future");
}

/* Nothing else touches the outcome of a joined future, so it is decoded without the lock. */
gboolean pst_future_hand_over(ProcstartFuture *future, void *result, GError **error) {
    PstOutcome *outcome = future->outcome;
    GError *failure = outcome != NULL ? g_steal_pointer(&outcome->error) : NULL;
    if (failure == NULL) {
        PstFrame frame = {.body = {.data = future->record, .size = future->size}};
        failure = pst_answer_decode(&future->pool->choice, future->task,
                                    outcome != NULL ? &outcome->frame : &frame, result);
    }
    pst_future_clear_outcome(future);
    future->is_handed_over = TRUE;
    if (failure != NULL)
        g_propagate_error(error, failure);
    return failure == NULL;
}

gboolean procstart_future_join_full(ProcstartFuture *future, const ProcstartTask *task,
                                    void *result, GError **error) {
    g_return_val_if_fail(future != NULL && task != NULL, FALSE);
    ProcstartPool *pool = future->pool;
    if (!pst_begin_join(future->task, task, result, error) ||
        !pst_driver_enter(&pool->driver, error))
        return FALSE;
    pst_future_wait(future, PST_NEVER);
    unlist(future);
    gboolean is_first = future->state != PST_FUTURE_JOINED;
    future->state = PST_FUTURE_JOINED;
    pst_pool_leave(pool);
    if (!is_first)
        g_propagate_error(error, pst_report_joined_twice(pst_task_get_name(task)));
    return is_first && pst_future_hand_over(future, result, error);
}

/* ---- the rest of a future's calls ---- */

void procstart_future_set_time_limit(ProcstartFuture *future, gint64 time) {
    g_return_if_fail(future != NULL);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    if (future->is_pending)
        pst_scheduler_set_time_limit(&pool->scheduler, &future->ticket->job,
                                     time >= 0 && time < G_MAXINT64 / 2 ? time : -1);
    pst_pool_leave(pool);
}

void procstart_future_cancel(ProcstartFuture *future) {
    g_return_if_fail(future != NULL);
    ProcstartPool *pool = future->pool;
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    pst_future_abort(future);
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
    gboolean is_orphaned = future->state == PST_FUTURE_UNFINISHED;
    if (is_orphaned) {
        future->state = PST_FUTURE_ORPHANED;
        pool->futures.n_unfinished--;
        pool->driver.changed = TRUE;
        pst_futures_update_flag(&pool->futures);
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
        pst_future_clear_outcome(future);
        g_free(future);
    }
    if (g_atomic_int_dec_and_test(&pool->futures.n_held)) {
        pst_driver_enter(&pool->driver, NULL);
        pst_tickets_free_spare(&pool->futures);
        pool->driver.refs--;
        pst_pool_leave(pool);
    }
    if (destroy != NULL)
        destroy(data);
}
