/* Making the pool's calls on a worker's transport, and sending its events back. */
#include "agent.h"

#include "src/pool/pace.h"
#include "src/wire/journal.h"

#include <string.h>

/* Further messages stay in their queue, which is bounded and counts those that it drops. */
#define MAX_LOG_BYTES ((gsize)4 << 20)
#define LOG_OVERHEAD 128

/* How often the pool is told the CPU time of an item that has a limit on it. */
#define CPU_INTERVAL PST_MILLISECONDS(10)

#define MIN_QUICK_RESULTS 1000U
#define MAX_GATHERED_BYTES (250U << 10)

static gboolean forward_log(const char *domain, guint level, const char *text, gpointer data) {
    PstAgent *agent = data;
    PstLogMessage message = {(char *)(guintptr)domain, level, (char *)(guintptr)text};
    pst_message_add(&agent->pool.outbox, PST_FRAME_LOG, PROCSTART_TYPE(PstLogMessage), &message,
                    NULL);
    agent->n_log_bytes += strlen(text) + LOG_OVERHEAD;
    return agent->n_log_bytes < MAX_LOG_BYTES;
}

void pst_agent_forward_logs(PstAgent *agent) {
    if (pst_outbox_is_empty(&agent->pool.outbox))
        agent->n_log_bytes = 0;
    if (agent->setup.logs != NULL && agent->n_log_bytes < MAX_LOG_BYTES)
        pst_log_queue_take(agent->setup.logs, forward_log, agent);
}

/* ---- news ---- */

static void queue_news(PstAgentWorker *worker, PstNews news) {
    news.worker = worker->index;
    pst_message_add_around(&worker->agent->pool.outbox, PST_FRAME_NODE_NEWS,
                           PROCSTART_TYPE(PstNews), &news, news.records);
}

static void tell_results(PstAgentWorker *worker) {
    if (worker->results == NULL)
        return;
    GBytes *records = g_byte_array_free_to_bytes(g_steal_pointer(&worker->results));
    queue_news(
        worker,
        (PstNews){.kind = PST_EVENT_RESULTS, .count = worker->n_results, .records = records});
    g_bytes_unref(records);
    worker->n_results = 0;
}

/* Results that were gathered come first. */
static void add_news(PstAgentWorker *worker, PstNews news) {
    tell_results(worker);
    queue_news(worker, news);
}

/* The pool may have sent more items meanwhile, which are dropped here. */
static void tell_what_is_kept(PstAgentWorker *worker) {
    add_news(worker, (PstNews){.kind = PST_EVENT_REVOKED, .count = worker->backlog.n_given});
}

/* What keeps a task from starting, such as a missing library, is the fault of this node. */
static void add_frame(PstAgent *agent, PstFrame *frame) {
    PstStage stage = PST_STAGE_RUNNING;
    GError *failure = frame->kind == PST_FRAME_FAILURE ? pst_failure_read(frame, &stage) : NULL;
    if (stage == PST_STAGE_STARTING) {
        g_prefix_error(&failure, "On %s: ", agent->told.title);
        pst_failure_add(&agent->pool.outbox, stage, failure);
    } else {
        pst_frame_pass_on(frame, &agent->pool.outbox);
    }
    pst_frame_clear(frame);
    g_clear_error(&failure);
}

static void wait_for_next_item(PstAgentWorker *worker) {
    worker->is_told_running = FALSE;
    worker->look_at = g_get_monotonic_time() + PST_POOL_TICK;
}

/* A message costs more than thousands of quick items do. So their results wait for more, until the
 * next look at most, as long as the worker has enough to do. */
static void gather_results(PstAgentWorker *worker, const PstEvent *event) {
    gboolean may_wait =
        event->count >= MIN_QUICK_RESULTS && pst_backlog_has_waiting(&worker->backlog);
    if (worker->results == NULL)
        worker->results = g_byte_array_sized_new(may_wait ? MAX_GATHERED_BYTES : 0);
    g_byte_array_append(worker->results, event->records, (guint)event->size);
    worker->n_results += event->count;
    if (!may_wait || worker->results->len + event->size > MAX_GATHERED_BYTES)
        tell_results(worker);
    pst_backlog_finish(&worker->backlog, event->count);
    wait_for_next_item(worker);
}

static void tell_answer(PstAgentWorker *worker, PstEvent *event) {
    add_news(worker, (PstNews){.kind = event->kind, .has_frame = TRUE});
    add_frame(worker->agent, &event->frame);
    pst_backlog_finish(&worker->backlog, 1);
    wait_for_next_item(worker);
}

static void tell_end(PstAgentWorker *worker, PstEvent *event) {
    PstDeathNotice notice = pst_death_notice_make(event->death, event->stage);
    gboolean has_frame = event->frame.kind != 0;
    tell_what_is_kept(worker);
    add_news(worker, (PstNews){.kind = event->kind, .has_frame = has_frame, .death = &notice});
    if (has_frame)
        add_frame(worker->agent, &event->frame);
    worker->transport->methods->free(worker->transport);
    pst_backlog_keep(&worker->backlog, 0);
    worker->transport = NULL;
    worker->has_ended = TRUE;
}

static void tell_event(PstAgentWorker *worker, PstEvent *event) {
    switch (event->kind) {
    case PST_EVENT_READY:
        add_news(worker, (PstNews){.kind = event->kind});
        break;
    case PST_EVENT_RESULTS:
        gather_results(worker, event);
        break;
    case PST_EVENT_ANSWER:
        tell_answer(worker, event);
        break;
    case PST_EVENT_REVOKED:
        pst_backlog_keep(&worker->backlog, event->count);
        tell_what_is_kept(worker);
        break;
    case PST_EVENT_LEAVING:
    case PST_EVENT_RETIRING:
        worker->is_leaving = TRUE;
        add_news(worker, (PstNews){.kind = event->kind});
        tell_what_is_kept(worker);
        break;
    case PST_EVENT_ENDED:
        tell_end(worker, event);
        break;
    }
}

/* value is for the one item that waits, or NULL. Returns whether the worker got any. */
static gboolean feed(PstAgentWorker *worker, PstOutOfLine *value) {
    PstTransport *transport = worker->transport;
    guint n_before = worker->backlog.n_given;
    for (PstItems items; pst_backlog_take(&worker->backlog, &items);) {
        items.out_of_line = value;
        transport->methods->give(transport, &items);
    }
    if (worker->backlog.n_given == n_before)
        return FALSE;
    if (n_before == 0)
        wait_for_next_item(worker);
    transport->methods->send(transport);
    return TRUE;
}

/* What an item has logged comes before its result. The worker is fed only once no event is left,
 * since one may say that it takes no more. */
static void tell_events(PstAgentWorker *worker) {
    PstEvent event;
    do {
        while (!worker->has_ended && worker->transport->methods->collect(
                                         worker->transport, PST_MAX_OUTSTANDING, &event)) {
            pst_agent_forward_logs(worker->agent);
            tell_event(worker, &event);
        }
    } while (!worker->has_ended && !worker->is_leaving && feed(worker, NULL));
}

/* ---- the agent's calls ---- */

void pst_agent_worker_start(PstAgentWorker *worker) {
    worker->transport = pst_shared_memory_transport.open(&worker->agent->setup, worker->index);
    tell_events(worker);
}

GBytes *pst_agent_worker_lend_room(PstAgentWorker *worker, guint64 size) {
    GBytes *room = worker->transport->methods->lend_room(worker->transport, size);
    tell_events(worker);
    return room;
}

/* For an argument that this process had no memory for. The worker holds no other item. */
static void refuse(PstAgentWorker *worker, const GError *failure) {
    add_news(worker, (PstNews){.kind = PST_EVENT_ANSWER, .has_frame = TRUE});
    pst_failure_add(&worker->agent->pool.outbox, PST_STAGE_DECODING_ARGUMENT, failure);
}

static void give(PstAgentWorker *worker, const PstOrder *order, PstFrame *value) {
    pst_backlog_add(&worker->backlog, order->records, order->count);
    if (value == NULL)
        return;
    PstOutOfLine *argument = pst_out_of_line_adopt(value);
    feed(worker, argument);
    pst_out_of_line_unref(argument);
}

void pst_agent_worker_obey(PstAgentWorker *worker, const PstOrder *order, PstFrame *value) {
    PstTransport *transport = worker->transport;
    if (order->kind == PST_ORDER_KILL)
        transport->methods->kill(transport, (PstKillReason)order->kill_reason, order->time_limit);
    else if (worker->is_leaving)
        return;
    else if (value != NULL && value->failure != NULL)
        refuse(worker, value->failure);
    else if (order->kind == PST_ORDER_GIVE)
        give(worker, order, value);
    else if (order->kind == PST_ORDER_REVOKE)
        transport->methods->revoke(transport, order->count);
    else if (order->kind == PST_ORDER_DISMISS)
        transport->methods->dismiss(transport);
    tell_events(worker);
}

static gboolean has_cpu_limit(const PstAgentWorker *worker) {
    return worker->agent->told.job.has_cpu_limit;
}

/* The pool keeps the limits, and for that must know when an item has begun. */
static gboolean needs_look(const PstAgentWorker *worker) {
    return !worker->has_ended && !worker->is_leaving && worker->backlog.n_given > 0 &&
           (!worker->is_told_running || has_cpu_limit(worker));
}

void pst_agent_worker_advance(PstAgentWorker *worker, const PstWaitSet *fired, gint64 now) {
    PstTransport *transport = worker->transport;
    transport->methods->advance(transport, fired, now);
    tell_events(worker);
    if (!needs_look(worker) || now < worker->look_at)
        return;
    tell_results(worker);
    worker->is_told_running = transport->methods->has_begun(transport);
    worker->look_at = now + (worker->is_told_running ? CPU_INTERVAL : PST_POOL_TICK);
    if (worker->is_told_running)
        add_news(worker, (PstNews){.kind = PST_NEWS_RUNNING,
                                   .cpu_time = has_cpu_limit(worker)
                                                   ? transport->methods->get_cpu_time(transport)
                                                   : -1});
}

void pst_agent_worker_spin(PstAgentWorker *worker, PstSpinner *spinner) {
    PstWatch watch;
    worker->transport->methods->watch(worker->transport, &watch);
    pst_spinner_wait(spinner, watch.word, watch.value, PST_NEVER);
    pst_agent_worker_advance(worker, NULL, g_get_monotonic_time());
}

/* A slow worker's results go one by one, and a fast one's in time for the pool to refill it. */
void pst_agent_worker_prepare(PstAgentWorker *worker, PstWaitSet *set) {
    guint n = worker->backlog.n_given;
    guint n_awaited = worker->is_told_running ? MIN(n, 1) : (guint)pst_fair_share(n, 2);
    worker->transport->methods->prepare(worker->transport, n_awaited, set);
    if (needs_look(worker))
        pst_wait_set_wake_by(set, worker->look_at);
}
