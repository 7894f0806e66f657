/* The transport to a worker that is a child of this process. It joins the supervisor of that child
 * with the exchange over their shared memory, and turns what the two find into events. */
#include "exchange.h"

#include "block.h"
#include "platform/memory.h"
#include "src/peer/reaper.h"

/* A worker that has closed its link is most likely dying, and a kill could hide how. One with
 * corrupt memory may yet say which of its items never ran. */
#define TIME_TO_DIE PST_MILLISECONDS(1000)

/* Under a time limit, a worker that is told to quit gets at least this long. */
#define MIN_TIME_TO_QUIT PST_MILLISECONDS(3000)

/* Each block takes a descriptor, so in a crowd only the first workers get one. */
#define MAX_BLOCKS 32U

typedef enum {
    WORKER_STARTING,
    WORKER_SERVING,
    WORKER_QUITTING, /* it was dismissed, or it retires */
    WORKER_FAILING,
} WorkerState;

typedef struct {
    PstTransport transport;
    const PstWorkerSetup *setup;
    PstPeer peer;
    PstObject *memory;
    PstExchange exchange;
    guint index;
    PstBlock block;
    PstOutOfLine *for_block; /* from give until send */
    WorkerState state;
    gboolean was_ready;
    guint due_events; /* a bit for each kind that has no contents */
    guint n_tasks_defined;
    guint n_unsent;
    guint32 max_memory_units; /* as the worker has been told, like the next */
    gboolean may_spin;
    gboolean has_out_of_line_argument; /* for its first outstanding item */
    GQueue answers;                    /* of PstFrame: those that came out of line */
} SharedMemory;

static void add_event(SharedMemory *shared, PstEventKind kind) {
    shared->due_events |= 1U << kind;
}

static void revoke_unclaimed(SharedMemory *shared, guint keep) {
    if (keep < shared->exchange.n_outstanding)
        pst_exchange_set_limit(&shared->exchange, keep);
    add_event(shared, PST_EVENT_REVOKED);
}

static void begin_quitting(SharedMemory *shared) {
    gint64 time_limit = shared->setup->launcher->time_limit;
    shared->state = WORKER_QUITTING;
    if (time_limit >= 0)
        pst_peer_kill_after(&shared->peer, MAX(time_limit, MIN_TIME_TO_QUIT));
}

/* ---- frames ---- */

static gboolean take_answer(SharedMemory *shared, PstFrame *frame) {
    if (shared->answers.length > shared->exchange.n_outstanding)
        return FALSE;
    g_queue_push_tail(&shared->answers, g_memdup2(frame, sizeof *frame));
    *frame = (PstFrame){.failure = NULL};
    return TRUE;
}

/* The worker's own count is still good, and lets the rest run elsewhere. */
static void take_count_of_corrupt_worker(SharedMemory *shared, guint32 first_not_run) {
    PstExchange *exchange = &shared->exchange;
    guint n_run = pst_items_between(exchange->n_finished, first_not_run);
    pst_exchange_mark_corrupt(exchange);
    exchange->n_outstanding = MIN(exchange->n_outstanding, n_run);
    add_event(shared, PST_EVENT_REVOKED);
}

static gboolean take_frame(gpointer owner, PstFrame *frame) {
    SharedMemory *shared = owner;
    gboolean was_ready = shared->was_ready;
    switch (frame->kind) {
    case PST_FRAME_READY:
        shared->was_ready = TRUE;
        pst_peer_read_logs(&shared->peer);
        if (shared->state == WORKER_STARTING) {
            shared->state = WORKER_SERVING;
            add_event(shared, PST_EVENT_READY);
        }
        return !was_ready;
    case PST_FRAME_RETIRING:
        if (shared->state == WORKER_SERVING) {
            begin_quitting(shared);
            revoke_unclaimed(shared, 0);
            add_event(shared, PST_EVENT_RETIRING);
        }
        return was_ready;
    case PST_FRAME_MEMORY_CORRUPT:
        take_count_of_corrupt_worker(shared, pst_count_read(frame));
        return was_ready;
    case PST_FRAME_VALUE:
    case PST_FRAME_FAILURE:
        return take_answer(shared, frame);
    default:
        return frame->kind == PST_FRAME_WAKE && was_ready;
    }
}

/* Any frame wakes the worker. */
static void wake_and_flush(SharedMemory *shared) {
    PstOutbox *outbox = &shared->peer.connection.outbox;
    if (pst_exchange_needs_wake(&shared->exchange) && pst_outbox_is_empty(outbox))
        pst_notice_add(outbox, PST_FRAME_WAKE);
    pst_peer_flush(&shared->peer);
}

/* ---- trouble ---- */

static void begin_failing(SharedMemory *shared) {
    /* An argument that cannot be sent would fail again with the next worker, and the next. */
    gboolean blames_argument = shared->peer.has_write_failed && shared->has_out_of_line_argument;
    shared->state = WORKER_FAILING;
    revoke_unclaimed(shared, blames_argument ? 1 : 0);
    add_event(shared, PST_EVENT_LEAVING);
    pst_peer_kill_after(&shared->peer, TIME_TO_DIE);
}

static void blame_corruption(SharedMemory *shared) {
    pst_death_set_reason(
        &shared->peer.death, PST_KILL_FAULT,
        g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_DIED,
                            "The worker overwrote the memory that it shares with the pool."));
    pst_notice_add(&shared->peer.connection.outbox, PST_FRAME_WAKE);
    pst_peer_flush(&shared->peer);
}

static void look_for_trouble(SharedMemory *shared) {
    const PstPeer *peer = &shared->peer;
    gboolean is_gone = peer->connection.link == NULL || peer->death.was_killed;
    if (shared->state <= WORKER_SERVING && (is_gone || shared->exchange.is_corrupt))
        begin_failing(shared);
    if (shared->exchange.is_corrupt && peer->death.reason == PST_KILL_NO_REASON)
        blame_corruption(shared);
}

/* ---- the scheduler's calls ---- */

static void queue_introduction(SharedMemory *shared) {
    const PstWorkerSetup *setup = shared->setup;
    PstOutbox *outbox = &shared->peer.connection.outbox;
    PstWorkerWelcome welcome = {shared->index, setup->initializer != NULL};
    pst_snapshot_queue_greeting(pst_factory_get_snapshot(setup->factory), PST_ROLE_WORKER, outbox);
    pst_message_add(outbox, PST_FRAME_WORKER_SETUP, PROCSTART_TYPE(PstWorkerWelcome), &welcome,
                    shared->memory);
    pst_worker_setup_queue_initializer(setup, outbox);
}

static PstTransport *open_worker(const PstWorkerSetup *setup, guint index) {
    SharedMemory *shared = g_new0(SharedMemory, 1);
    GError *failure = NULL;
    shared->transport.methods = &pst_shared_memory_transport;
    shared->setup = setup;
    shared->index = index;
    pst_peer_init(&shared->peer, "a pool", setup->launcher, -1, take_frame, shared);
    shared->memory = pst_memory_new(sizeof(PstWorkerMemory), &failure);
    if (shared->memory == NULL ||
        !pst_journal_open(&shared->peer.journal, setup->launcher, setup->logs,
                          &shared->peer.connection.outbox, &failure)) {
        pst_peer_kill(&shared->peer, PST_KILL_NOT_STARTED, failure);
        return &shared->transport;
    }
    gsize size;
    pst_exchange_init(&shared->exchange, pst_memory_get_data(shared->memory, &size));
    queue_introduction(shared);
    pst_peer_start_task(&shared->peer, setup->factory, "worker", NULL);
    return &shared->transport;
}

/* A block would count against a limit on the worker's memory. */
static gboolean may_have_block(const SharedMemory *shared) {
    const PstWorkerSetup *setup = shared->setup;
    return shared->index < MAX_BLOCKS && setup->max_memory == 0 &&
           setup->launcher->memory_limit == 0;
}

static GBytes *lend_room(PstTransport *transport, guint64 size) {
    SharedMemory *shared = (SharedMemory *)transport;
    if (shared->state != WORKER_SERVING || shared->has_out_of_line_argument ||
        !may_have_block(shared))
        return NULL;
    GBytes *room = pst_block_lend(&shared->block, size, &shared->peer.connection.outbox);
    pst_peer_flush(&shared->peer);
    return room;
}

static void give_out_of_line(SharedMemory *shared, PstOutOfLine *value) {
    PstOutbox *outbox = &shared->peer.connection.outbox;
    shared->has_out_of_line_argument = TRUE;
    if (may_have_block(shared) &&
        pst_block_admit(&shared->block, shared->exchange.memory, value, outbox)) {
        shared->for_block = value;
        return;
    }
    /* Waking it first makes it claim the item, so that dying of the frame is that item's fault. */
    pst_notice_add(outbox, PST_FRAME_WAKE);
    pst_out_of_line_queue(value, outbox);
}

static void give(PstTransport *transport, const PstItems *items) {
    SharedMemory *shared = (SharedMemory *)transport;
    PstOutbox *outbox = &shared->peer.connection.outbox;
    pst_worker_setup_queue_tasks(shared->setup, &shared->n_tasks_defined, outbox);

    pst_ring_put(shared->exchange.memory->requests, (guint32)items->offset, items->records,
                 items->size);
    shared->n_unsent += items->count;
    if (items->out_of_line != NULL)
        give_out_of_line(shared, items->out_of_line);
}

/* The worker wakes up and claims the item meanwhile. */
static void fill_block(SharedMemory *shared) {
    PstExchange *exchange = &shared->exchange;
    PstOutOfLine *value = g_steal_pointer(&shared->for_block);
    pst_block_fill(&shared->block, exchange->memory, value, exchange->n_finished);
    wake_and_flush(shared);
    if (pst_exchange_has_claimed(exchange))
        pst_out_of_line_forget_loan(value);
}

static gint64 get_block_deadline(const SharedMemory *shared) {
    return shared->state == WORKER_SERVING && !shared->has_out_of_line_argument
               ? pst_block_get_deadline(&shared->block)
               : PST_NEVER;
}

static void share_max_memory(SharedMemory *shared) {
    guint64 bytes = shared->setup->max_memory;
    guint32 units = bytes == 0 ? 0 : (guint32)CLAMP(bytes / PST_MEMORY_UNIT, 1, G_MAXUINT32);
    if (units != shared->max_memory_units)
        pst_word_store(&shared->exchange.memory->max_memory, units);
    shared->max_memory_units = units;
}

static void share_may_spin(SharedMemory *shared) {
    if (shared->may_spin != shared->setup->has_spare_cpus)
        pst_word_release(&shared->exchange.memory->may_spin, !shared->may_spin);
    shared->may_spin = shared->setup->has_spare_cpus;
}

static void send_items(PstTransport *transport) {
    SharedMemory *shared = (SharedMemory *)transport;
    share_max_memory(shared);
    share_may_spin(shared);
    pst_exchange_set_limit(&shared->exchange, shared->exchange.n_outstanding + shared->n_unsent);
    shared->n_unsent = 0;
    wake_and_flush(shared);
    if (shared->for_block != NULL)
        fill_block(shared);
}

/* What an item makes of being asked to end is not the result that it was given for. */
static void harvest(SharedMemory *shared) {
    if (shared->was_ready && !shared->peer.death.was_warned &&
        pst_exchange_harvest(&shared->exchange, shared->setup->scratch)) {
        pst_peer_read_logs(&shared->peer); /* what an item logged comes before its result */
        wake_and_flush(shared);            /* it may be waiting for room */
    }
}

/* A frame that is on its way cannot be taken back. */
static void revoke_items(PstTransport *transport, guint keep) {
    SharedMemory *shared = (SharedMemory *)transport;
    revoke_unclaimed(shared, shared->has_out_of_line_argument ? MAX(keep, 1) : keep);
    harvest(shared);
}

static void advance(PstTransport *transport, const PstWaitSet *fired, gint64 now) {
    SharedMemory *shared = (SharedMemory *)transport;
    pst_peer_advance(&shared->peer, fired, now);
    if (shared->was_ready)
        share_max_memory(shared);
    if (now >= get_block_deadline(shared)) {
        pst_block_withdraw(&shared->block, &shared->peer.connection.outbox);
        pst_peer_flush(&shared->peer);
    }
    harvest(shared);
}

static void pop_answer(SharedMemory *shared, PstFrame *frame) {
    PstFrame *answer = g_queue_pop_head(&shared->answers);
    *frame = answer != NULL ? *answer : (PstFrame){.failure = NULL};
    g_free(answer);
}

/* A frame is written in full before its record is published, so it can be had now. Before it, the
 * worker has sent at most an answer and a WAKE for each item. */
static gboolean has_answer(SharedMemory *shared) {
    for (guint i = 0; shared->answers.length == 0 && i < 2; i++)
        pst_peer_read(&shared->peer, i == 0 ? 1 : 2 * PST_MAX_OUTSTANDING);
    return shared->answers.length > 0;
}

static gboolean collect_result(SharedMemory *shared, guint most, PstEvent *event) {
    PstExchange *exchange = &shared->exchange;
    event->kind = PST_EVENT_RESULTS;
    event->count = pst_exchange_take_inline(exchange, most, &event->records, &event->size);
    if (event->count == 0) {
        if (!has_answer(shared) || exchange->is_corrupt ||
            !pst_exchange_take_out_of_line(exchange)) {
            pst_exchange_mark_corrupt(exchange);
            return FALSE;
        }
        event->kind = PST_EVENT_ANSWER;
        pop_answer(shared, &event->frame);
    }
    shared->has_out_of_line_argument = FALSE;
    return TRUE;
}

static gboolean collect_due_event(SharedMemory *shared, PstEvent *event) {
    look_for_trouble(shared);
    if (shared->due_events == 0)
        return FALSE;
    event->kind = (PstEventKind)g_bit_nth_lsf(shared->due_events, -1);
    event->count = shared->exchange.n_outstanding;
    shared->due_events &= ~(1U << event->kind);
    return TRUE;
}

/* An answer that arrived whole counts, even if the worker died before it could publish its record.
 * But without records, answers cannot be matched to several items. */
static void collect_end(SharedMemory *shared, PstEvent *event) {
    PstExchange *exchange = &shared->exchange;
    gboolean is_matched =
        exchange->n_outstanding == 1 || (exchange->n_outstanding > 1 && !exchange->is_corrupt);
    if (is_matched && !shared->peer.death.was_warned && shared->answers.length > 0) {
        event->kind = PST_EVENT_ANSWER;
        pop_answer(shared, &event->frame);
        exchange->n_outstanding--;
        return;
    }
    event->kind = PST_EVENT_ENDED;
    event->death = &shared->peer.death;
    event->stage = shared->was_ready ? exchange->memory->stage : PST_STAGE_STARTING;
    pop_answer(shared, &event->frame);
}

static gboolean collect(PstTransport *transport, guint most, PstEvent *event) {
    SharedMemory *shared = (SharedMemory *)transport;
    if (shared->exchange.n_harvested > 0 && collect_result(shared, most, event))
        return TRUE;
    if (collect_due_event(shared, event))
        return TRUE;
    transport->changed |= shared->peer.changed;
    shared->peer.changed = FALSE;
    if (!pst_peer_is_over(&shared->peer))
        return FALSE;
    collect_end(shared, event);
    return TRUE;
}

static gboolean has_begun(PstTransport *transport) {
    return pst_exchange_has_claimed(&((SharedMemory *)transport)->exchange);
}

static gint64 get_cpu_time(PstTransport *transport) {
    return pst_peer_get_cpu_time(&((SharedMemory *)transport)->peer);
}

static void prepare(PstTransport *transport, guint n_awaited, PstWaitSet *set) {
    SharedMemory *shared = (SharedMemory *)transport;
    if (shared->state == WORKER_SERVING) {
        shared->peer.outlook = n_awaited > 0 ? PST_EXIT_IS_UNLIKELY : PST_EXIT_IS_HARMLESS;
        if (shared->exchange.is_corrupt ||
            (n_awaited > 0 && !pst_exchange_notify_after(&shared->exchange, n_awaited)))
            pst_wait_set_wake_by(set, 0);
    }
    pst_wait_set_wake_by(set, get_block_deadline(shared));
    pst_peer_prepare(&shared->peer, set);
}

static void watch_results(PstTransport *transport, PstWatch *watch) {
    SharedMemory *shared = (SharedMemory *)transport;
    const PstExchange *exchange = &shared->exchange;
    guint32 seen = pst_published_make(exchange->n_finished, exchange->result_offset);
    *watch = (PstWatch){shared->memory, &exchange->memory->published, GUINT32_TO_LE(seen)};
}

static void dismiss(PstTransport *transport) {
    SharedMemory *shared = (SharedMemory *)transport;
    begin_quitting(shared);
    pst_notice_add(&shared->peer.connection.outbox, PST_FRAME_QUIT);
    pst_peer_flush(&shared->peer);
}

/* It must be unable to begin another item, which the kill would then hit. */
static void kill_worker(PstTransport *transport, PstKillReason reason, gint64 time_limit) {
    SharedMemory *shared = (SharedMemory *)transport;
    if (shared->state <= WORKER_SERVING)
        begin_failing(shared);
    if (reason == PST_KILL_TIME_LIMIT || reason == PST_KILL_CPU_LIMIT)
        shared->peer.death.time_limit = time_limit;
    harvest(shared);
    pst_peer_kill(&shared->peer, reason, NULL);
    if (shared->peer.death.was_warned && shared->peer.connection.link != NULL) {
        /* If its item returns within the grace, it has no reason to stay. */
        pst_notice_add(&shared->peer.connection.outbox, PST_FRAME_QUIT);
        pst_peer_flush(&shared->peer);
    }
}

static void free_answer(gpointer frame) {
    pst_frame_clear(frame);
    g_free(frame);
}

static void free_worker(PstTransport *transport) {
    SharedMemory *shared = (SharedMemory *)transport;
    if (shared->peer.state == PST_PEER_UNKILLABLE)
        pst_reaper_adopt(&shared->peer);
    else
        pst_peer_clear(&shared->peer);
    pst_object_unref(shared->memory);
    pst_object_unref(shared->block.memory);
    g_queue_clear_full(&shared->answers, free_answer);
    g_free(shared);
}

const PstTransportClass pst_shared_memory_transport = {
    .carries_objects = TRUE,
    .open = open_worker,
    .lend_room = lend_room,
    .give = give,
    .send = send_items,
    .revoke = revoke_items,
    .advance = advance,
    .collect = collect,
    .has_begun = has_begun,
    .get_cpu_time = get_cpu_time,
    .prepare = prepare,
    .watch = watch_results,
    .dismiss = dismiss,
    .kill = kill_worker,
    .free = free_worker,
};
