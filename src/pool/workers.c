/* A worker's life as its parent sees it: start, link, end and burial. */
#include "core.h"

#include "platform/memory.h"
#include "src/config/debug.h"

#define KILL_AGAIN PST_MILLISECONDS(100)

/* A worker that has closed its link is most likely dying, and a kill could hide how. One with a
 * corrupt area may yet say which of its items never ran. */
#define LAST_WORDS PST_MILLISECONDS(1000)

/* Failures in a row are capped, so that a worker which cannot start is not started for ever. One
 * that says why counts for more, since it will hardly pass by itself. */
#define MAX_FAILURES 16U
#define STATED_FAILURE 6U
#define PROVEN_AFTER PST_MILLISECONDS(1000)

/* Without an exit watch, a busy worker is sampled in case something else holds its link open. */
#define BUSY_SAMPLE PST_MILLISECONDS(100)
#define ENDING_SAMPLE PST_MILLISECONDS(1)

#define MAX_FRAMES 64

const char *pst_worker_get_task_name(const PstWorker *worker) {
    if (worker->runs.head != NULL)
        return pst_task_get_name(((const PstRun *)worker->runs.head->data)->job->task);
    const ProcstartTask *initializer = worker->pool->initializer;
    return initializer != NULL && worker->ready_at == 0 ? pst_task_get_name(initializer)
                                                        : "procstart_pool_start";
}

gboolean pst_worker_is_hopeless(const PstWorker *worker) {
    return worker->failures >= MAX_FAILURES && worker->state != PST_WORKER_READY;
}

static void begin_ending(PstWorker *worker, gint64 kill_at) {
    if (worker->state != PST_WORKER_ENDING) {
        worker->ending_at = worker->pool->now;
        worker->kill_at = PST_NEVER;
    }
    worker->state = PST_WORKER_ENDING;
    worker->kill_at = MIN(worker->kill_at, kill_at);
    worker->pool->driver.changed = TRUE;
    pst_worker_take_back(worker, 0);
}

static void pass_verdict(PstWorker *worker, GError *verdict) {
    if (worker->verdict == NULL)
        worker->verdict = verdict;
    else
        g_clear_error(&verdict);
}

void pst_worker_kill(PstWorker *worker, GError *verdict) {
    pass_verdict(worker, verdict);
    begin_ending(worker, PST_NEVER);
    pst_child_stop(worker->peer.child, PST_STOP_KILL);
    worker->kill_at = worker->pool->now + KILL_AGAIN;
}

/* The verdict's message is finished for each item when the worker is buried. */
static GError *accuse(const PstWorker *worker, ProcstartError code, const char *cause) {
    return g_error_new(PROCSTART_ERROR, (int)code,
                       "was stopped, with its worker, process %" G_GINT64_FORMAT ". %s",
                       pst_child_get_pid(worker->peer.child), cause);
}

void pst_worker_distrust(PstWorker *worker) {
    if (worker->corrupt)
        return;
    worker->corrupt = TRUE;
    pass_verdict(worker, accuse(worker, PROCSTART_ERROR_DIED,
                                "The worker overwrote the memory that it shares with the pool."));
    pst_word_set(&worker->area->claim, 0); /* so that it notices too, and claims no more */
    if (worker->peer.link != NULL)
        pst_outbox_add_copy(&worker->peer.outbox, (PstLabel){.kind = PST_FRAME_BELL}, NULL, 0);
    begin_ending(worker, worker->pool->now + LAST_WORDS);
}

static void break_off(PstWorker *worker, GError *cause) {
    gboolean garbage = worker->ready_at != 0 && cause->code != PROCSTART_ERROR_IO;
    pst_worker_kill(worker,
                    accuse(worker, garbage ? PROCSTART_ERROR_DIED : (ProcstartError)cause->code,
                           cause->message));
    pst_peer_disconnect(&worker->peer);
    g_error_free(cause);
}

void pst_worker_flush(PstWorker *worker) {
    GError *failure = NULL;
    if (pst_outbox_is_empty(&worker->peer.outbox))
        return;
    PstIo io = worker->peer.link != NULL
                   ? pst_outbox_write(&worker->peer.outbox, worker->peer.link, &failure)
                   : PST_IO_CLOSED;
    if (io == PST_IO_CLOSED)
        pst_outbox_clear(&worker->peer.outbox); /* what it wrote is still to be read */
    if (io == PST_IO_AGAIN)
        worker->pool->driver.changed = TRUE;
    if (io != PST_IO_FAILED)
        return;

    /* An argument that cannot be sent would fail again with the next worker, and the next. */
    const PstRun *run = g_queue_peek_head(&worker->runs);
    gboolean its_fault = run != NULL && run->beside != NULL;
    pst_worker_take_back(worker, its_fault);
    if (its_fault) {
        worker->corrupt = TRUE; /* the item stays with it, claimed or not */
        pst_word_set(&worker->area->claim, 0);
    }
    break_off(worker, failure);
}

/* Returns whether the frame was in order. */
static gboolean take_frame(PstWorker *worker, PstFrame *frame) {
    gboolean was_ready = worker->ready_at != 0;
    switch (frame->label.kind) {
    case PST_FRAME_BELL:
        return was_ready;
    case PST_FRAME_HELLO:
        worker->peer.greeted = TRUE;
        return !was_ready;
    case PST_FRAME_READY:
        if (worker->state == PST_WORKER_STARTING) {
            worker->state = PST_WORKER_READY;
            worker->ready_at = worker->pool->now;
        }
        return !was_ready;
    case PST_FRAME_FAREWELL:
        pst_worker_distrust(worker);
        pst_worker_release_items(worker,
                                 pst_items_between((guint32)worker->done, frame->label.number));
        return was_ready;
    case PST_FRAME_VALUE:
    case PST_FRAME_FAILURE:
        if (worker->frames.length > worker->outstanding)
            return FALSE;
        g_queue_push_tail(&worker->frames, g_memdup2(frame, sizeof *frame));
        *frame = (PstFrame){.failure = NULL};
        return TRUE;
    default:
        return FALSE;
    }
}

/* Returns whether there may be more. */
static gboolean read_frame(PstWorker *worker) {
    PstFrame frame;
    GError *failure = NULL;
    PstIo io = pst_inbox_read(&worker->peer.inbox, worker->peer.link, FALSE, &frame, &failure);
    if (io == PST_IO_DONE) {
        worker->pool->driver.changed = TRUE;
        if (!take_frame(worker, &frame))
            failure = g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                                          "The worker sent a message out of turn.");
        pst_frame_clear(&frame);
    }
    if (failure != NULL) {
        break_off(worker, failure);
    } else if (io == PST_IO_CLOSED) {
        pst_peer_disconnect(&worker->peer);
        begin_ending(worker, worker->dismissed ? PST_NEVER : worker->pool->now + LAST_WORDS);
    }
    return io == PST_IO_DONE && worker->peer.link != NULL;
}

/* It has at most an answer and a bell to send for each item. Bounded, since it may be lying. */
void pst_worker_read_link(PstWorker *worker) {
    guint most = 2 * worker->outstanding + MAX_FRAMES;
    for (guint i = 0; worker->peer.link != NULL && i < most && read_frame(worker); i++)
        continue;
    while (worker->peer.link != NULL && pst_inbox_has_more(&worker->peer.inbox) &&
           read_frame(worker))
        continue;
}

static void frame_free(gpointer frame) {
    pst_frame_clear(frame);
    g_free(frame);
}

static void vacate(PstWorker *worker) {
    pst_peer_disconnect(&worker->peer);
    g_clear_pointer(&worker->peer.child, pst_child_free);
    pst_object_unref(worker->memory);
    g_clear_error(&worker->verdict);
    g_queue_clear_full(&worker->frames, frame_free);
    *worker = (PstWorker){worker->pool, worker->index, worker->failures, worker->retry_at,
                          .state = PST_WORKER_ABSENT};
    worker->pool->driver.changed = TRUE;
}

static void count_failure(PstWorker *worker, guint weight, GError *reason) {
    worker->failures = MIN(worker->failures + weight, MAX_FAILURES);
    worker->retry_at = worker->pool->now + ((gint64)4 << worker->failures); /* up to 260 ms */
    pst_pool_note_loss(worker->pool, reason);
}

static GError *explain_death(const PstWorker *worker, PstExit exit) {
    const PstFactory *factory = &worker->pool->factory;
    const char *name = pst_worker_get_task_name(worker);
    if (worker->verdict != NULL)
        return pst_factory_report(factory, (ProcstartError)worker->verdict->code, name, "%s",
                                  worker->verdict->message);
    char *when = g_strconcat(
        "while ",
        pst_stage_describe(worker->outstanding > 0 ? worker->area->stage : PST_STAGE_STARTING),
        NULL);
    GError *error = pst_factory_report_death(factory, name, &worker->peer, exit, when);
    g_free(when);
    return error;
}

/* What it had not claimed was taken back, so all that it still has is lost with it. */
static void bury(PstWorker *worker, PstExit exit) {
    ProcstartPool *pool = worker->pool;
    pst_worker_harvest(worker);
    pst_worker_read_link(worker);
    begin_ending(worker, PST_NEVER);
    if (pst_debug_is_on()) {
        char *how = pst_exit_describe(exit);
        pst_debug("Process %" G_GINT64_FORMAT ", worker %u, %s.",
                  pst_child_get_pid(worker->peer.child), worker->index, how);
        g_free(how);
    }

    /* Frames cannot be matched to items without the area's records. */
    if (worker->corrupt && worker->outstanding > 1)
        g_queue_clear_full(&worker->frames, frame_free);
    while (worker->outstanding > 0)
        pst_worker_settle_one(worker, explain_death(worker, exit));

    const PstFrame *stated = g_queue_peek_head(&worker->frames);
    GError *reason = NULL;
    if (worker->done > 0 || (worker->ready_at != 0 && pool->now - worker->ready_at > PROVEN_AFTER))
        worker->failures = 0;
    else if (stated != NULL && stated->label.kind == PST_FRAME_FAILURE)
        reason = pst_factory_read_failure(&pool->factory, pst_worker_get_task_name(worker), stated);
    else if (!worker->dismissed)
        reason = explain_death(worker, exit);
    guint weight = stated != NULL ? STATED_FAILURE : 1;
    vacate(worker);
    if (reason != NULL)
        count_failure(worker, weight, reason);
}

static gboolean launch(PstWorker *worker, GError **error) {
    ProcstartPool *pool = worker->pool;
    worker->memory = pst_memory_new(sizeof(PstArea), error);
    if (worker->memory == NULL)
        return FALSE;
    gsize size;
    worker->area = pst_memory_get_data(worker->memory, &size);
    pst_area_init(worker->area);

    PstOutbox *outbox = &worker->peer.outbox;
    PstEncoded area = {.objects = g_ptr_array_new()};
    g_ptr_array_add(area.objects, worker->memory);
    pst_factory_greet(&pool->factory, PST_ROLE_WORKER, &worker->peer);
    pst_outbox_add(outbox, (PstLabel){PST_FRAME_AREA, worker->index, pool->initializer != NULL},
                   &area, (GDestroyNotify)g_ptr_array_unref, area.objects);
    if (pool->initializer != NULL) {
        pst_task_add(outbox, pool->initializer);
        pst_outbox_add(outbox, (PstLabel){.kind = PST_FRAME_VALUE}, &pool->initializer_arg->encoded,
                       pst_beside_unref, g_rc_box_acquire(pool->initializer_arg));
    }
    return pst_factory_start(&pool->factory, &worker->peer, NULL, error);
}

static gboolean is_wanted(const PstWorker *worker) {
    return pst_pool_wants_workers(worker->pool) &&
           (!pst_worker_is_hopeless(worker) || worker->pool->n_queued > 0);
}

static void start(PstWorker *worker) {
    GError *failure = NULL;
    if (launch(worker, &failure)) {
        worker->state = PST_WORKER_STARTING;
        worker->depth = 1;
        worker->pool->driver.changed = TRUE;
        return;
    }
    pst_factory_refuse(&worker->pool->factory, "start a worker", NULL, &failure);
    vacate(worker);
    count_failure(worker, 1, failure);
}

static gboolean is_done(const PstWorker *worker) {
    const ProcstartPool *pool = worker->pool;
    gboolean worn_out = pool->max_tasks != 0 && worker->done >= pool->max_tasks;
    return worker->state == PST_WORKER_READY && worker->outstanding == 0 &&
           (worn_out || !pst_pool_wants_workers(pool));
}

static void dismiss(PstWorker *worker) {
    ProcstartPool *pool = worker->pool;
    worker->dismissed = TRUE;
    gint64 time_limit = pool->launcher->time_limit;
    begin_ending(worker, time_limit >= 0 ? pool->now + MAX(time_limit, LAST_WORDS) : PST_NEVER);
    pst_outbox_add_copy(&worker->peer.outbox, (PstLabel){.kind = PST_FRAME_QUIT}, NULL, 0);
    pst_worker_flush(worker);
}

static gint64 get_deadline(const PstWorker *worker) {
    if (worker->state == PST_WORKER_ENDING)
        return worker->kill_at;
    return worker->peer.greeted ? PST_NEVER : worker->peer.greet_deadline;
}

static void advance_present(PstWorker *worker, const PstWaitSet *fired) {
    ProcstartPool *pool = worker->pool;
    pst_worker_flush(worker);
    if (worker->state == PST_WORKER_READY)
        pst_worker_supervise(worker);
    /* One read will do, since the link fires again if it holds more. */
    if (pst_wait_set_fired(fired, worker->peer.link))
        while (read_frame(worker) && pst_inbox_has_more(&worker->peer.inbox))
            continue;
    if (worker->state == PST_WORKER_ENDING)
        pst_worker_harvest(worker);
    if (is_done(worker))
        dismiss(worker);

    PstObject *watch = pst_child_get_watch(worker->peer.child);
    gboolean due = pool->now >= get_deadline(worker);
    gboolean sample = watch == NULL && (worker->state != PST_WORKER_READY ||
                                        pool->now - worker->progress_at >= BUSY_SAMPLE);
    PstExit exit;
    if ((due || sample || pst_wait_set_fired(fired, watch)) &&
        pst_child_reap(worker->peer.child, &exit))
        bury(worker, exit);
    else if (due)
        pst_worker_kill(worker, worker->state == PST_WORKER_ENDING
                                    ? NULL
                                    : pst_report_silence(pool->launcher,
                                                         pst_child_get_pid(worker->peer.child)));
}

void pst_worker_advance(PstWorker *worker, const PstWaitSet *fired) {
    if (worker->state != PST_WORKER_ABSENT)
        advance_present(worker, fired);
    if (worker->state == PST_WORKER_ABSENT && is_wanted(worker) &&
        worker->pool->now >= worker->retry_at)
        start(worker);
}

void pst_worker_prepare(PstWorker *worker, PstWaitSet *set) {
    gint64 now = worker->pool->now;
    if (worker->state == PST_WORKER_ABSENT) {
        if (is_wanted(worker))
            pst_wait_set_wake_by(set, worker->retry_at);
        return;
    }
    PstObject *watch = pst_child_get_watch(worker->peer.child);
    pst_wait_set_read(set, watch);
    pst_wait_set_read(set, worker->peer.link);
    if (!pst_outbox_is_empty(&worker->peer.outbox))
        pst_wait_set_write(set, worker->peer.link);
    pst_wait_set_wake_by(set, get_deadline(worker));
    if (worker->state == PST_WORKER_READY)
        pst_worker_prepare_supervision(worker, set);
    /* The pool's last item may have been settled after this worker's turn. */
    if (is_done(worker))
        pst_wait_set_wake_by(set, 0);

    if (watch == NULL && worker->state == PST_WORKER_ENDING)
        pst_wait_set_wake_by(
            set, now + CLAMP((now - worker->ending_at) / 8, ENDING_SAMPLE, BUSY_SAMPLE));
    else if (watch == NULL && (worker->state == PST_WORKER_STARTING || worker->outstanding > 0))
        pst_wait_set_wake_by(set, now + BUSY_SAMPLE);
}
