/* Giving a worker items, and settling them by what its transport tells. */
#include "worker.h"

#include "src/peer/answer.h"
#include "src/peer/peer.h"

/* A worker that has been ready for this long has proved able to work, even if it got none. */
#define TIME_TO_PROVE PST_MILLISECONDS(1000)

/* Under a time limit, a worker that does not even begin its item is replaced, but no sooner than
 * this. */
#define MIN_TIME_TO_BEGIN PST_MILLISECONDS(1000)

static PstBatch *get_first_batch(const PstWorker *worker) {
    return (PstBatch *)worker->batches.head;
}

/* ---- settling items ---- */

static void stop_clocks(PstWorker *worker) {
    pst_countdown_stop(&worker->time_limit);
    pst_countdown_stop(&worker->until_stuck);
}

static void forget_first_item(PstWorker *worker) {
    stop_clocks(worker);
    worker->cpu_look_at = 0;
    worker->is_past_cpu_limit = FALSE;
}

/* Takes the first n items, which are of one batch, off the worker, and says whose they were. */
static PstJob *finish_items(PstWorker *worker, guint n, guint64 *first) {
    PstBatch *batch = get_first_batch(worker);
    PstJob *job = batch->job;
    *first = batch->first;
    if (n == batch->count)
        g_queue_unlink(&worker->batches, &batch->node);
    guint size = pst_batch_finish_items(batch, n);
    worker->n_finished += n;
    worker->n_outstanding -= n;
    worker->finished_bytes += size;
    worker->outstanding_bytes -= size;
    forget_first_item(worker);
    return job;
}

static void take_results(PstWorker *worker, const PstEvent *event) {
    guint64 first;
    PstJob *job = finish_items(worker, event->count, &first);
    job->methods->take_records(job, first, event->count, event->records, event->size);
}

static void take_answer(PstWorker *worker, PstFrame *frame) {
    guint64 index;
    PstJob *job = finish_items(worker, 1, &index);
    if (frame->kind == PST_FRAME_VALUE) {
        job->methods->take_frame(job, index, frame);
        return;
    }
    job->methods->fail(
        job, index, 1,
        pst_answer_read_failure(worker->context->choice, pst_task_get_name(job->task), frame));
    pst_frame_clear(frame);
}

/* The last ones go back first, so that they keep their order in the queue. */
static void take_back(PstWorker *worker, guint keep) {
    while (worker->n_outstanding > keep) {
        PstBatch *batch = (PstBatch *)worker->batches.tail;
        guint excess = worker->n_outstanding - keep;
        if (batch->count > excess)
            batch = pst_batch_split(batch, batch->count - excess);
        else
            g_queue_unlink(&worker->batches, &batch->node);
        worker->n_outstanding -= batch->count;
        worker->outstanding_bytes -= batch->size;
        pst_batch_requeue(batch);
    }
    if (keep == 0)
        forget_first_item(worker);
    if (worker->revoke_state == PST_REVOKE_ASKED_ALL)
        worker->context->queue->changed = TRUE; /* a resize may be waiting for this */
    worker->revoke_state =
        worker->revoke_state == PST_REVOKE_ASKED_ALL ? PST_REVOKE_GOT_ALL : PST_REVOKE_NONE;
}

/* ---- its end ---- */

static void begin_leaving(PstWorker *worker, PstWorkerEnd end) {
    if (worker->state != PST_WORKER_LEAVING)
        worker->end = end;
    worker->state = PST_WORKER_LEAVING;
    worker->context->queue->changed = TRUE;
}

static GError *report_death(const PstWorker *worker, const PstEvent *event, const char *name,
                            guint stage) {
    char *when = g_strconcat("while ", pst_stage_describe(stage), NULL);
    GError *error = pst_death_report(event->death, worker->context->choice, name, when);
    g_free(when);
    return error;
}

/* Returns a copy of the first item's error, or NULL if it held none. */
static GError *fail_lost_items(PstWorker *worker, const PstEvent *event) {
    GError *first_error = NULL;
    while (worker->n_outstanding > 0) {
        guint64 index;
        PstJob *job = finish_items(worker, 1, &index);
        GError *error = report_death(worker, event, pst_task_get_name(job->task), event->stage);
        if (first_error == NULL)
            first_error = g_error_copy(error);
        job->methods->fail(job, index, 1, error);
    }
    return first_error;
}

/* For a worker that took no item with it. */
static GError *report_end(const PstWorker *worker, const PstEvent *event) {
    const PstWorkerContext *context = worker->context;
    const char *initializer = worker->ready_at == 0 ? context->setup.initializer_name : NULL;
    const char *name = initializer != NULL ? initializer : "procstart_pool_start";
    PstExit exit = event->death->exit;
    if (worker->end == PST_END_DISMISSED)
        return exit.kind == PST_EXIT_CODE && exit.value != 0
                   ? pst_death_report_late(event->death, context->choice, "procstart_pool_close")
                   : NULL;
    if (event->frame.kind == PST_FRAME_FAILURE)
        return pst_answer_read_failure(context->choice, name, &event->frame);
    if (worker->end == PST_END_LOST)
        return pst_death_report(event->death, context->choice, name, "between items");
    return report_death(worker, event, name, PST_STAGE_STARTING);
}

static gboolean has_proved_itself(const PstWorker *worker) {
    return worker->n_finished > 0 ||
           (worker->ready_at != 0 && worker->context->now - worker->ready_at > TIME_TO_PROVE);
}

static void take_end(PstWorker *worker, PstEvent *event) {
    begin_leaving(worker, PST_END_FAILED);
    worker->state = PST_WORKER_ENDED;
    worker->end_report = fail_lost_items(worker, event);
    if (worker->end == PST_END_FAILED && has_proved_itself(worker))
        worker->end = PST_END_LOST;
    else if (worker->end == PST_END_FAILED && event->frame.kind == PST_FRAME_FAILURE)
        worker->end = PST_END_REFUSED_WORK;
    if (worker->end_report == NULL)
        worker->end_report = report_end(worker, event);
    pst_frame_clear(&event->frame);
}

void pst_worker_clear(PstWorker *worker) {
    worker->transport->methods->free(worker->transport);
    g_clear_error(&worker->end_report);
    *worker = (PstWorker){.state = PST_WORKER_ABSENT};
}

/* ---- events ---- */

static void take_event(PstWorker *worker, PstEvent *event) {
    switch (event->kind) {
    case PST_EVENT_READY:
        if (worker->state == PST_WORKER_STARTING)
            worker->state = PST_WORKER_READY;
        worker->ready_at = worker->context->now;
        worker->context->queue->changed = TRUE;
        break;
    case PST_EVENT_RESULTS:
        take_results(worker, event);
        break;
    case PST_EVENT_ANSWER:
        take_answer(worker, &event->frame);
        break;
    case PST_EVENT_REVOKED:
        take_back(worker, event->count);
        break;
    case PST_EVENT_LEAVING:
        begin_leaving(worker, PST_END_FAILED);
        break;
    case PST_EVENT_RETIRING:
        begin_leaving(worker, PST_END_DISMISSED);
        break;
    case PST_EVENT_ENDED:
        take_end(worker, event);
        break;
    }
}

static void collect_events(PstWorker *worker) {
    PstTransport *transport = worker->transport;
    while (worker->state != PST_WORKER_ENDED) {
        PstEvent event;
        guint most = worker->n_outstanding > 0 ? get_first_batch(worker)->count : 0;
        if (!transport->methods->collect(transport, most, &event))
            break;
        take_event(worker, &event);
    }
    worker->context->queue->changed |= transport->changed;
    transport->changed = FALSE;
}

void pst_worker_start(PstWorker *worker, PstWorkerContext *context, guint index) {
    *worker = (PstWorker){
        .context = context,
        .state = PST_WORKER_STARTING,
        .transport = context->transport->open(&context->setup, index),
        .pace.depth = 1,
    };
    worker->pace.backlog = worker->transport->methods->backlog;
    context->queue->changed = TRUE;
    collect_events(worker);
}

/* ---- giving and revoking ---- */

static gboolean is_revoking(const PstWorker *worker) {
    return worker->revoke_state == PST_REVOKE_ASKED || worker->revoke_state == PST_REVOKE_ASKED_ALL;
}

gboolean pst_worker_is_worn_out(const PstWorker *worker) {
    return worker->context->max_tasks != 0 && worker->n_finished >= worker->context->max_tasks;
}

gboolean pst_worker_is_hungry(const PstWorker *worker) {
    return worker->state == PST_WORKER_READY && !is_revoking(worker) &&
           pst_pace_is_hungry(&worker->pace, worker->n_outstanding);
}

static void give_batch(PstWorker *worker, PstBatch *batch) {
    PstItems items = {batch->count, batch->records, batch->size,
                      worker->finished_bytes + worker->outstanding_bytes, batch->out_of_line};
    worker->transport->methods->give(worker->transport, &items);
    g_queue_push_tail_link(&worker->batches, &batch->node);
    worker->n_outstanding += batch->count;
    worker->outstanding_bytes += batch->size;
}

/* A frame cannot be taken back, so an item that is out of line goes only to a worker that will run
 * it next. */
void pst_worker_fill(PstWorker *worker, gsize most) {
    PstWorkerContext *context = worker->context;
    guint before = worker->n_outstanding;
    guint64 goal = MIN(most, worker->pace.depth);
    if (context->max_tasks != 0)
        goal = MIN(goal, context->max_tasks - MIN(worker->n_finished, context->max_tasks));
    while (worker->n_outstanding < goal) {
        guint room =
            (1 + worker->pace.backlog) * PST_MAX_OUTSTANDING_BYTES - worker->outstanding_bytes;
        PstBatch *batch = pst_queue_take(
            context->queue, MIN((guint)goal - worker->n_outstanding, PST_MAX_OUTSTANDING),
            MIN(room, PST_MAX_OUTSTANDING_BYTES), worker->n_outstanding == 0);
        if (batch == NULL)
            break;
        give_batch(worker, batch);
    }
    if (worker->n_outstanding == before)
        return;

    pst_queue_pass_turn(context->queue);
    if (before == 0)
        pst_pace_resume(&worker->pace, context->now);
    worker->revoke_state = PST_REVOKE_NONE;
    worker->transport->methods->send(worker->transport);
    collect_events(worker);
}

void pst_worker_revoke(PstWorker *worker, guint keep) {
    if (worker->state != PST_WORKER_READY || worker->n_outstanding <= keep ||
        worker->revoke_state != PST_REVOKE_NONE)
        return;
    worker->revoke_state = keep == 0 ? PST_REVOKE_ASKED_ALL : PST_REVOKE_ASKED;
    worker->transport->methods->revoke(worker->transport, keep);
    collect_events(worker);
}

gboolean pst_worker_holds_unwanted(const PstWorker *worker) {
    for (const GList *node = worker->batches.head; node != NULL; node = node->next)
        if (pst_batch_is_unwanted(node->data))
            return TRUE;
    return FALSE;
}

/* ---- stopping ---- */

/* For each item, or -1. */
static gint64 get_cpu_limit(const PstWorker *worker) {
    const PstJobSettings *job = &worker->context->setup.launcher->job;
    return job->has_cpu_limit && worker->transport->methods->get_cpu_time != NULL ? job->cpu_limit
                                                                                  : -1;
}

static void kill_worker(PstWorker *worker, PstWorkerEnd end, PstKillReason reason) {
    begin_leaving(worker, end);
    worker->transport->methods->kill(worker->transport, reason,
                                     reason == PST_KILL_CPU_LIMIT ? get_cpu_limit(worker)
                                                                  : worker->time_limit.length);
    collect_events(worker);
}

void pst_worker_cancel(PstWorker *worker) {
    kill_worker(worker, PST_END_CANCELLED, PST_KILL_CANCELLED);
    worker->end = PST_END_CANCELLED;
}

void pst_worker_dismiss(PstWorker *worker) {
    begin_leaving(worker, PST_END_DISMISSED);
    worker->transport->methods->dismiss(worker->transport);
    collect_events(worker);
}

/* The clock starts when we first see an item running, so the worker needs none. */
static gboolean is_delayed(const PstWorker *worker) {
    PstTransport *transport = worker->transport;
    return transport->methods->is_delayed != NULL && transport->methods->is_delayed(transport);
}

static gboolean has_passed_time_limit(PstWorker *worker, gint64 limit) {
    gint64 now = worker->context->now;
    if (limit < 0) {
        stop_clocks(worker);
    } else if (worker->time_limit.is_running) {
        pst_countdown_set_length(&worker->time_limit, limit);
    } else if (worker->transport->methods->has_begun(worker->transport)) {
        pst_countdown_stop(&worker->until_stuck);
        pst_countdown_start(&worker->time_limit, limit, g_get_monotonic_time());
    } else if (!worker->until_stuck.is_running || is_delayed(worker)) {
        pst_countdown_start(&worker->until_stuck, MAX(limit, MIN_TIME_TO_BEGIN), now);
    }
    return pst_countdown_update(&worker->time_limit, now);
}

static gboolean has_passed_cpu_limit(PstWorker *worker) {
    PstTransport *transport = worker->transport;
    gint64 limit = get_cpu_limit(worker);
    gint64 now = worker->context->now;
    if (limit < 0 || now < worker->cpu_look_at || !transport->methods->has_begun(transport))
        return worker->is_past_cpu_limit;
    gint64 used = transport->methods->get_cpu_time(transport);
    if (worker->cpu_look_at == 0 || worker->cpu_at_begin < 0)
        worker->cpu_at_begin = used;
    gint64 left = limit - (used - worker->cpu_at_begin);
    worker->cpu_look_at = pst_cpu_limit_get_next_look(left, now);
    worker->is_past_cpu_limit |= left < 0;
    return worker->is_past_cpu_limit;
}

static gboolean must_stop_first_item(PstWorker *worker) {
    if (worker->state != PST_WORKER_READY || worker->n_outstanding == 0)
        return FALSE;
    const PstJob *job = get_first_batch(worker)->job;
    return job->state == PST_JOB_ABORTED || has_passed_time_limit(worker, job->time_limit) ||
           has_passed_cpu_limit(worker);
}

/* First it must be unable to begin another item, which the kill would then hit. The answer to that
 * may show that the item has finished, or never began. */
static void stop_first_item_if_due(PstWorker *worker) {
    if (!must_stop_first_item(worker))
        return;
    pst_worker_revoke(worker, 0);
    if (worker->revoke_state != PST_REVOKE_GOT_ALL || !must_stop_first_item(worker))
        return;
    gboolean is_aborted = get_first_batch(worker)->job->state == PST_JOB_ABORTED;
    PstKillReason limit = worker->is_past_cpu_limit ? PST_KILL_CPU_LIMIT : PST_KILL_TIME_LIMIT;
    kill_worker(worker, PST_END_LOST, is_aborted ? PST_KILL_CANCELLED : limit);
}

/* The item began when the one before it ended, or when it was given, and we saw that a tick late at
 * most. */
void pst_worker_apply_late_limit(PstWorker *worker, const PstJob *job) {
    if (worker->state != PST_WORKER_READY || worker->n_outstanding == 0 ||
        get_first_batch(worker)->job != job || worker->time_limit.is_running ||
        job->time_limit < 0 || !worker->transport->methods->has_begun(worker->transport))
        return;
    gint64 now = worker->context->now;
    pst_countdown_start(&worker->time_limit, job->time_limit, now);
    worker->time_limit.left -= MAX(now - worker->pace.progress_at - PST_POOL_TICK, 0);
}

void pst_worker_advance(PstWorker *worker, const PstWaitSet *fired) {
    const PstWorkerContext *context = worker->context;
    guint64 n_before = worker->n_finished;
    gboolean was_revoking = worker->revoke_state == PST_REVOKE_ASKED;
    gboolean was_busy = worker->n_outstanding > 0;
    worker->transport->methods->advance(worker->transport, fired, context->now);
    collect_events(worker);
    if (worker->state != PST_WORKER_READY || !was_busy)
        return;

    pst_pace_update(&worker->pace, (guint)(worker->n_finished - n_before), worker->n_outstanding,
                    context->now, context->period);
    if (was_revoking && pst_worker_holds_unwanted(worker)) /* it could not be asked meanwhile */
        pst_worker_revoke(worker, 0);
    stop_first_item_if_due(worker);
    if (pst_pace_is_overloaded(&worker->pace, worker->n_outstanding))
        pst_worker_revoke(worker, worker->pace.depth);
    if (worker->state == PST_WORKER_READY &&
        pst_countdown_update(&worker->until_stuck, context->now))
        kill_worker(worker, PST_END_FAILED, PST_KILL_NO_REASON);
}

/* Fast items are collected by the tick, and a slow worker reports each result. */
static guint count_awaited(const PstWorker *worker) {
    const PstWorkerContext *context = worker->context;
    guint n = worker->n_outstanding;
    if (pst_pace_is_slow(&worker->pace, context->now, context->period))
        return MIN(n, 1);
    return context->queue->n_offered > 0 ? (guint)pst_fair_share(n, 2)
                                         : n; /* in time to refill it */
}

void pst_worker_prepare(PstWorker *worker, PstWaitSet *set) {
    const PstWorkerContext *context = worker->context;
    worker->transport->methods->prepare(worker->transport, count_awaited(worker), set);
    if (worker->state != PST_WORKER_READY || worker->n_outstanding == 0)
        return;

    gboolean awaits_begin =
        get_first_batch(worker)->job->time_limit >= 0 && !worker->time_limit.is_running;
    awaits_begin |= get_cpu_limit(worker) >= 0 && worker->cpu_look_at == 0;
    if (worker->cpu_look_at != 0 && !is_revoking(worker))
        pst_wait_set_wake_by(set, worker->cpu_look_at);
    if (worker->n_outstanding > 1 || awaits_begin)
        pst_wait_set_wake_by(set, context->now + context->look_interval);
    if (!is_revoking(worker))
        pst_wait_set_wake_by(set, pst_countdown_get_deadline(&worker->time_limit));
}
