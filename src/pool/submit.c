/* Making a future and handing it to the pool, for a submit or a call. */
#include "future.h"

#include "argument.h"
#include "platform/cancel.h"
#include "transport/numbers.h"

/* In a burst of submits, the first few are handed to workers at once. After that, items gather for
 * a moment, or each would cost a wake-up. Any wait, or the next tick, hands them over too. */
#define BURST_GAP 200
#define GATHER_TIME 100

/* Once a burst has had this many items, throughput counts for more than a moment's delay. They
 * gather for longer, and only some of them pay for a look at the clock. */
#define LONG_BURST 2048U
#define LONG_GATHER_TIME 600
#define SUBMITS_PER_LOOK 8U

/* ---- submitting ---- */

static guint encode(ProcstartPool *pool, const ProcstartTask *task, const void *arg, guint8 *record,
                    PstOutOfLine **out_of_line, GError **error) {
    if (!pst_pool_check(pool, task, error))
        return 0;
    PstNumberLayout layout =
        pst_number_layout_for(pst_task_get_input(task), pool->launcher->size_limit);
    if (layout.width == 0)
        return pst_argument_encode(pool, task, arg, 0, record, out_of_line, error);
    pst_number_record_put(layout, record, 0, arg);
    return layout.length;
}

/* An argument that goes straight into a worker's block needs no other copy. Any other is best
 * copied now, without the lock. */
static void end_loan_unless_worker_waits(ProcstartPool *pool, PstOutOfLine *value) {
    gboolean does_worker_wait = FALSE;
    if (value->is_on_loan && pst_out_of_line_suits_block(value) &&
        pst_driver_enter(&pool->driver, NULL)) {
        does_worker_wait = pool->scheduler.roster.idle.length > pool->scheduler.queue.n_offered;
        pst_pool_leave(pool);
    }
    if (!does_worker_wait)
        pst_out_of_line_end_loan(value);
}

static ProcstartFuture *future_new(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                   GError **error) {
    guint8 record[PST_MAX_RECORD];
    PstOutOfLine *out_of_line = NULL;
    guint size = encode(pool, task, arg, record, &out_of_line, error);
    if (size == 0)
        return NULL;

    ProcstartFuture *future =
        g_malloc(offsetof(ProcstartFuture, record) + MAX(size, PST_FUTURE_MIN_ROOM));
    *future = (ProcstartFuture){.pool = pool,
                                .task = task,
                                .out_of_line = out_of_line,
                                .node.data = future,
                                .size = (guint16)size,
                                .state = PST_FUTURE_UNFINISHED};
    memcpy(future->record, record, size);
    return future;
}

static void free_unsubmitted(ProcstartFuture *future) {
    pst_out_of_line_unref(future->out_of_line);
    g_free(future);
}

static void enqueue(ProcstartFuture *future) {
    ProcstartPool *pool = future->pool;
    PstTicket *ticket = pst_ticket_take(&pool->futures);
    pst_job_init(&ticket->job, &pst_future_class, &pool->scheduler.queue, future->task,
                 pool->launcher->time_limit);
    ticket->batch = (PstBatch){.job = &ticket->job,
                               .count = 1,
                               .size = future->size,
                               .records = future->record,
                               .out_of_line = future->out_of_line};
    ticket->future = future;
    future->ticket = ticket;
    future->is_pending = TRUE;
    pst_record_set_tag(future->record, pst_pool_number_task(pool, future->task));
    pst_batch_enqueue(&ticket->batch);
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
    enqueue(future);
    return TRUE;
}

/* For a future that has just been enqueued. It may have finished afterwards. */
static void settle_loan(ProcstartFuture *future) {
    PstOutOfLine *value = future->ticket->batch.out_of_line;
    if (value == NULL || !value->is_on_loan)
        return;
    g_rc_box_acquire(value);
    pst_pool_advance(future->pool);
    pst_out_of_line_end_loan(value);
    pst_out_of_line_unref(value);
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
    if (future != NULL && future->out_of_line != NULL)
        end_loan_unless_worker_waits(pool, future->out_of_line);
    if (future == NULL || !enter_and_enqueue(future, error))
        return NULL;
    if (g_atomic_int_add(&pool->futures.n_held, 1) == 0)
        pool->driver.refs++;
    pool->futures.n_unfinished++;
    pst_futures_update_flag(&pool->futures);
    settle_loan(future);
    hand_over_soon(pool);
    pst_pool_leave(pool);
    return future;
}

/* ---- calling ---- */

/* The caller waits, so a large argument stays on loan and is not copied first. */
typedef struct {
    ProcstartFuture *future;
    PstOutOfLine *argument; /* a reference, or NULL */
} Call;

static void wait_until_finished(gpointer call) {
    pst_future_wait(((Call *)call)->future, PST_NEVER);
}

static void finish_call(Call *call) {
    if (call->argument != NULL)
        pst_out_of_line_forget_loan(call->argument);
    pst_out_of_line_unref(call->argument);
    pst_pool_leave(call->future->pool);
}

static void stop_after_cancellation(gpointer data) {
    Call *call = data;
    pst_driver_enter(&call->future->pool->driver, NULL);
    pst_future_abort(call->future);
    finish_call(call);
    pst_future_clear_outcome(call->future);
    g_free(call->future);
}

/* For a future that has just been enqueued. It leaves the pool. */
static void run_call(ProcstartFuture *future) {
    PstOutOfLine *argument = future->ticket->batch.out_of_line;
    Call call = {future, argument != NULL ? g_rc_box_acquire(argument) : NULL};
    future->state = PST_FUTURE_JOINED;
    pst_call_with_cleanup(wait_until_finished, stop_after_cancellation, &call);
    finish_call(&call);
}

gboolean procstart_pool_call_full(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                  void *result, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || result_size == 0, FALSE);

    /* The result may be the argument, so it is not touched while that is needed. */
    ProcstartFuture *future = future_new(pool, task, arg, error);
    gboolean is_enqueued = future != NULL && enter_and_enqueue(future, error);
    if (is_enqueued)
        run_call(future);
    if (result != NULL)
        memset(result, 0, result_size);
    if (!is_enqueued)
        return FALSE;
    gboolean ok = pst_future_hand_over(future, result, error);
    g_free(future);
    return ok;
}
