/* An agent's loop: it reads orders, advances the workers that are ready or due, and writes the
 * news. It has one thread, and never blocks but in its one wait. */
#include "agent.h"

#include "entry.h"
#include "exit.h"
#include "platform/memory.h"
#include "platform/self.h"
#include "src/config/debug.h"
#include "src/pool/nodes/cluster.h"

/* So that neither a flood of orders nor many starts keep the results and the pulse waiting. */
#define MAX_FRAMES_PER_ROUND 256
#define MAX_STARTS_PER_ROUND 4

typedef struct {
    PstAgent agent;
    GHashTable *workers; /* by index */
    GQueue unstarted;
    PstMonitor monitor;
    guint n_busy; /* workers that hold items */
    PstSpinner for_result;
    PstOrder unfinished; /* its value is still to come, if it is out of line */
    gint64 pulse_at;
} Loop;

/* Must follow each call on a worker. */
static void update(Loop *loop, PstAgentWorker *worker) {
    gboolean is_busy = worker->backlog.n_given > 0;
    loop->n_busy = loop->n_busy - (guint)worker->was_busy + (guint)is_busy;
    worker->was_busy = is_busy;
    if (worker->has_ended) {
        pst_monitor_remove(&loop->monitor, &worker->entry);
        g_hash_table_remove(loop->workers, GUINT_TO_POINTER(worker->index));
        return;
    }
    PstWaitSet awaited;
    pst_wait_set_init(&awaited);
    pst_agent_worker_prepare(worker, &awaited);
    pst_monitor_update(&loop->monitor, &worker->entry, &awaited);
}

/* ---- orders ---- */

static void add_worker(Loop *loop, guint index) {
    PstAgentWorker *worker = g_new0(PstAgentWorker, 1);
    worker->agent = &loop->agent;
    worker->index = index;
    pst_monitor_entry_init(&worker->entry, worker);
    g_hash_table_insert(loop->workers, GUINT_TO_POINTER(index), worker);
    g_queue_push_tail(&loop->unstarted, worker);
}

static void review_worker(gpointer index, gpointer data, gpointer loop) {
    PstAgentWorker *worker = data;
    (void)index;
    if (worker->transport != NULL)
        pst_monitor_mark_ready(&((Loop *)loop)->monitor, &worker->entry);
}

/* Somebody is most likely waiting for that item, and no other needs this process meanwhile. */
static gboolean has_only_item(const Loop *loop, const PstAgentWorker *worker) {
    return loop->n_busy == 0 && worker->backlog.n_given == 1 &&
           !pst_inbox_has_more(&loop->agent.pool.inbox);
}

/* An order may cross the news of its worker's end. */
static void pass_to_worker(Loop *loop, const PstOrder *order, PstFrame *value) {
    PstAgentWorker *worker = g_hash_table_lookup(loop->workers, GUINT_TO_POINTER(order->worker));
    if (worker == NULL)
        return;
    if (worker->transport == NULL) {
        g_queue_remove(&loop->unstarted, worker);
        pst_agent_worker_start(worker);
    }
    if (!worker->has_ended)
        pst_agent_worker_obey(worker, order, value);
    if (has_only_item(loop, worker))
        pst_agent_worker_spin(worker, &loop->for_result);
    update(loop, worker);
}

static void finish_order(Loop *loop, PstFrame *value) {
    const PstOrder *order = &loop->unfinished;
    if (order->kind == PST_ORDER_OPEN) {
        add_worker(loop, order->worker);
    } else if (order->kind == PST_ORDER_SET_MAX_MEMORY) {
        loop->agent.setup.max_memory = order->max_memory;
        g_hash_table_foreach(loop->workers, review_worker, loop);
    } else {
        pass_to_worker(loop, order, value);
    }
    procstart_clear(PstOrder, &loop->unfinished);
}

static void find_room_for_value(Loop *loop) {
    const PstOrder *order = &loop->unfinished;
    PstAgentWorker *worker = g_hash_table_lookup(loop->workers, GUINT_TO_POINTER(order->worker));
    if (worker == NULL || worker->transport == NULL)
        return;
    loop->agent.pool.inbox.room = pst_agent_worker_lend_room(worker, order->value_size);
    update(loop, worker);
}

static gboolean take_frame(Loop *loop, PstFrame *frame) {
    if (frame->kind == PST_FRAME_TASK)
        g_ptr_array_add(loop->agent.setup.tasks, g_steal_pointer(&frame->body.owner));
    else if (frame->kind == PST_FRAME_VALUE)
        finish_order(loop, frame);
    else if (!pst_decode(PROCSTART_TYPE(PstOrder), &frame->body, 0, &loop->unfinished, NULL))
        return FALSE;
    else if (!loop->unfinished.is_out_of_line)
        finish_order(loop, NULL);
    else
        find_room_for_value(loop);
    return TRUE;
}

/* FALSE once the pool is gone, or cannot be understood. */
static gboolean read_orders(Loop *loop, GError **error) {
    PstConnection *pool = &loop->agent.pool;
    for (guint i = 0; i < MAX_FRAMES_PER_ROUND; i++) {
        PstFrame frame;
        PstIo io = pst_inbox_read(&pool->inbox, pool->link, FALSE, &frame, error);
        if (io != PST_IO_DONE)
            return io == PST_IO_AGAIN;
        gboolean is_understood = take_frame(loop, &frame);
        pst_frame_clear(&frame);
        if (!is_understood || !pst_inbox_has_more(&pool->inbox))
            return is_understood;
    }
    return TRUE;
}

/* ---- a round ---- */

static gboolean can_start_worker(const Loop *loop) {
    return loop->unstarted.length > 0 && !pst_factory_is_loading(loop->agent.setup.factory);
}

static void advance_workers(Loop *loop, const PstWaitSet *fired) {
    gint64 now = g_get_monotonic_time();
    pst_monitor_collect(&loop->monitor, fired, now);
    for (PstMonitorEntry *entry; (entry = pst_monitor_take_ready(&loop->monitor)) != NULL;) {
        pst_agent_worker_advance(entry->owner, &entry->awaited, now);
        pst_wait_set_unmark_all(&entry->awaited);
        update(loop, entry->owner);
    }
    for (guint i = 0; i < MAX_STARTS_PER_ROUND && can_start_worker(loop); i++) {
        PstAgentWorker *worker = g_queue_pop_head(&loop->unstarted);
        pst_agent_worker_start(worker);
        update(loop, worker);
    }
}

static gboolean write_news(Loop *loop, GError **error) {
    PstAgent *agent = &loop->agent;
    gint64 now = g_get_monotonic_time();
    pst_agent_forward_logs(agent);
    if (now >= loop->pulse_at && pst_outbox_is_empty(&agent->pool.outbox))
        pst_notice_add(&agent->pool.outbox, PST_FRAME_WAKE);
    if (!pst_outbox_is_empty(&agent->pool.outbox))
        loop->pulse_at = now + agent->told.pulse_interval;
    if (!pst_connection_flush(&agent->pool, error))
        return FALSE;
    pst_agent_forward_logs(agent); /* those that were held back, which the next round writes */
    return TRUE;
}

static gboolean run_round(Loop *loop, GError **error) {
    PstConnection *pool = &loop->agent.pool;
    PstWaitSet set;
    pst_wait_set_init(&set);
    pst_connection_prepare(pool, &set);
    pst_monitor_prepare(&loop->monitor, &set);
    gboolean has_frame = pst_inbox_has_frame(&pool->inbox);
    pst_wait_set_wake_by(&set, has_frame || can_start_worker(loop) ? 0 : loop->pulse_at);
    pst_wait_set_wait(&set);

    gboolean goes_on =
        !(has_frame || pst_wait_set_fired(&set, pool->link)) || read_orders(loop, error);
    if (goes_on)
        advance_workers(loop, &set);
    pst_wait_set_clear(&set);
    return goes_on && write_news(loop, error);
}

/* The workers are tied to this process, and end with it. */
void pst_agent_main(PstParent *parent) {
    static Loop loop = {.for_result.gives_way = TRUE};
    GError *failure = NULL;
    pst_self_ignore_interrupts();
    pst_memory_advise_reuse(PST_CLUSTER_TURNOVER);
    pst_agent_set_up(&loop.agent, parent);
    loop.workers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pst_notice_add(&loop.agent.pool.outbox, PST_FRAME_READY);
    while (run_round(&loop, &failure))
        pst_debug_flush();

    if (failure == NULL)
        pst_child_exit(0);
    g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, "The agent on %s ends. %s", loop.agent.told.title,
          failure->message);
    g_error_free(failure);
    pst_child_exit(PST_EXIT_TASK_FAILED);
}
