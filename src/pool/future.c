/* A future is one item, with its record and later its outcome in one small allocation. While it is
 * pending it has a ticket, which makes it a job of the pool. */
#include "argument.h"

#include "platform/cancel.h"
#include "src/peer/answer.h"
#include "ticket.h"
#include "transport/numbers.h"
#include "wait.h"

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

/* An outcome that does not fit into the record's room. */
typedef struct {
    GError *error;
    PstFrame frame;
    guint8 result[]; /* if no frame came, the body is here */
} Outcome;

struct ProcstartFuture {
    ProcstartPool *pool;
    const ProcstartTask *task;
    union {
        PstOutOfLine *out_of_line; /* until it is enqueued; or NULL */
        PstTicket *ticket;         /* while it is pending */
        Outcome *outcome;          /* afterwards; NULL if the result is in the record's room */
    };
    GList node;
    gpointer data;
    GDestroyNotify destroy;
    guint16 size; /* of its record, and then of a result in its place */
    guint8 state;
    guint8 is_pending;
    guint8 is_handed_over; /* its outcome has gone to a join; only its owner uses this */
    guint8 record[];
};

static gboolean has_finished(gconstpointer future) {
    return !((const ProcstartFuture *)future)->is_pending;
}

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
    Outcome *outcome = g_steal_pointer(&future->outcome);
    if (outcome == NULL)
        return;
    g_clear_error(&outcome->error);
    pst_frame_clear(&outcome->frame);
    g_free(outcome);
}

static Outcome *outcome_new(GError *error, const guint8 *result, gsize size) {
    Outcome *outcome = g_malloc(sizeof *outcome + size);
    *outcome = (Outcome){.error = error, .frame.body = {.data = outcome->result, .size = size}};
    if (size > 0)
        memcpy(outcome->result, result, size);
    return outcome;
}

static void finish(PstJob *job, Outcome *outcome) {
    ProcstartFuture *future = ((PstTicket *)job)->future;
    PstFutures *futures = &future->pool->futures;
    pst_ticket_give_back(futures, future->ticket);
    future->is_pending = FALSE;
    future->outcome = outcome;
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
    ProcstartFuture *future = ((PstTicket *)job)->future;
    const guint8 *result = records + PST_RECORD_HEADER;
    (void)first;
    (void)n;
    size -= PST_RECORD_HEADER;
    if (size > MAX(future->size, MIN_ROOM)) {
        finish(job, outcome_new(NULL, result, size));
        return;
    }
    memcpy(future->record, result, size);
    future->size = (guint16)size;
    finish(job, NULL);
}

static void take_frame(PstJob *job, guint64 index, PstFrame *frame) {
    Outcome *outcome = outcome_new(NULL, NULL, 0);
    (void)index;
    outcome->frame = *frame;
    finish(job, outcome);
}

static void fail(PstJob *job, guint64 first, guint n, GError *error) {
    (void)first;
    (void)n;
    finish(job, outcome_new(error, NULL, 0));
}

static const PstJobClass future_class = {take_records, take_frame, fail, NULL};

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
    if (out_of_line != NULL)
        end_loan_unless_worker_waits(pool, out_of_line);

    ProcstartFuture *future = g_malloc(offsetof(ProcstartFuture, record) + MAX(size, MIN_ROOM));
    *future = (ProcstartFuture){.pool = pool,
                                .task = task,
                                .out_of_line = out_of_line,
                                .node.data = future,
                                .size = (guint16)size,
                                .state = UNFINISHED};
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
    pst_job_init(&ticket->job, &future_class, &pool->scheduler.queue, future->task,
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
    if (future == NULL || !enter_and_enqueue(future, error))
        return NULL;
    if (g_atomic_int_add(&pool->futures.n_held, 1) == 0)
        pool->driver.refs++;
    pool->futures.n_unfinished++;
    update_ready_flag(&pool->futures);
    settle_loan(future);
    hand_over_soon(pool);
    pst_pool_leave(pool);
    return future;
}

/* ---- waiting ---- */

/* The job is only compared, so it does no harm if the ticket goes to another future meanwhile. */
static gboolean wait_for(ProcstartFuture *future, gint64 deadline) {
    return has_finished(future) ||
           pst_pool_wait(future->pool, &future->ticket->job, has_finished, future, deadline);
}

static void abort_item(ProcstartFuture *future) {
    if (future->is_pending)
        pst_scheduler_withdraw(&future->pool->scheduler, &future->ticket->job, PST_JOB_ABORTED);
    pst_driver_wait(&future->pool->driver, has_finished, future, PST_NEVER);
}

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
    gboolean finished = wait_for(future, deadline);
    pst_pool_leave(pool);
    return finished || pst_fail_timed_out(error, "the future");
}

/* Nothing else touches the outcome of a joined future, so it is decoded without the lock. */
static gboolean hand_over(ProcstartFuture *future, void *result, GError **error) {
    Outcome *outcome = future->outcome;
    GError *failure = outcome != NULL ? g_steal_pointer(&outcome->error) : NULL;
    if (failure == NULL) {
        PstFrame frame = {.body = {.data = future->record, .size = future->size}};
        failure = pst_answer_decode(&future->pool->choice, future->task,
                                    outcome != NULL ? &outcome->frame : &frame, result);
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
    if (!pst_begin_join(future->task, task, result, error) ||
        !pst_driver_enter(&pool->driver, error))
        return FALSE;
    wait_for(future, PST_NEVER);
    unlist(future);
    gboolean is_first = future->state != JOINED;
    future->state = JOINED;
    pst_pool_leave(pool);
    if (!is_first)
        g_propagate_error(error, pst_report_joined_twice(pst_task_get_name(task)));
    return is_first && hand_over(future, result, error);
}

/* ---- calling ---- */

static void wait_until_finished(gpointer future) {
    wait_for(future, PST_NEVER);
}

static void stop_after_cancellation(gpointer data) {
    ProcstartFuture *future = data;
    ProcstartPool *pool = future->pool;
    pst_driver_enter(&pool->driver, NULL);
    abort_item(future);
    pst_pool_leave(pool);
    clear_outcome(future);
    g_free(future);
}

gboolean procstart_pool_call_full(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                                  void *result, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || result_size == 0, FALSE);

    /* The result may be the argument, so it is not touched while that is needed. */
    ProcstartFuture *future = future_new(pool, task, arg, error);
    gboolean is_enqueued = future != NULL && enter_and_enqueue(future, error);
    if (is_enqueued) {
        future->state = JOINED;
        settle_loan(future);
    }
    if (result != NULL)
        memset(result, 0, result_size);
    if (!is_enqueued)
        return FALSE;
    pst_call_with_cleanup(wait_until_finished, stop_after_cancellation, future);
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
    abort_item(future);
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
        pst_tickets_free_spare(&pool->futures);
        pool->driver.refs--;
        pst_pool_leave(pool);
    }
    if (destroy != NULL)
        destroy(data);
}
