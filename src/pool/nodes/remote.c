/* The transport to a worker on another node. Its calls become orders to that node's agent, which
 * makes them on the worker's own transport, and the agent's news become events once they are
 * checked. */
#include "nodes.h"

#define BACKLOG 15

/* Small batches are gathered into orders, of which the worker's memory holds two. */
#define ORDERS_PER_RING 2

typedef struct {
    PstTransport transport;
    const PstWorkerSetup *setup;
    PstNode *node;
    guint index;
    GByteArray *gathered; /* records for the next order, or NULL */
    guint n_gathered;
    GQueue letters;
    PstLetter *open_letter; /* what the last event points into */
    gsize n_bytes_read;     /* of its records */

    gboolean is_ready;
    guint n_outstanding;
    gboolean is_running; /* the first of them */
    gint64 cpu_time;
    PstDeath death;
} Remote;

/* ---- orders ---- */

static void add_order(Remote *remote, PstOrder order) {
    order.worker = remote->index;
    pst_node_add_order(remote->node, &order);
}

/* value is for the one gathered item, or NULL. */
static void add_gathered(Remote *remote, PstOutOfLine *value) {
    if (remote->gathered == NULL)
        return;
    GBytes *records = g_byte_array_free_to_bytes(g_steal_pointer(&remote->gathered));
    add_order(remote, (PstOrder){.kind = PST_ORDER_GIVE,
                                 .count = remote->n_gathered,
                                 .records = records,
                                 .is_out_of_line = value != NULL,
                                 .value_size = value != NULL ? value->size : 0});
    g_bytes_unref(records);
    remote->n_gathered = 0;
    if (value != NULL)
        pst_out_of_line_queue(value, &remote->node->connection.outbox);
}

static void send_orders(PstTransport *transport) {
    add_gathered((Remote *)transport, NULL);
    transport->changed |= pst_node_flush(((Remote *)transport)->node);
}

static void send_order(PstTransport *transport, PstOrder order) {
    add_order((Remote *)transport, order);
    send_orders(transport);
}

static void share_max_memory(Remote *remote) {
    guint64 bytes = remote->setup->max_memory;
    if (remote->node->max_memory != bytes)
        send_order(&remote->transport,
                   (PstOrder){.kind = PST_ORDER_SET_MAX_MEMORY, .max_memory = bytes});
    remote->node->max_memory = bytes;
}

static PstTransport *open_worker(const PstWorkerSetup *setup, guint index) {
    guint node = pst_worker_setup_get_place(setup, index);
    if (node == 0)
        return pst_shared_memory_transport.open(setup, index);

    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){
        .transport.methods = &pst_node_transport,
        .setup = setup,
        .node = pst_nodes_get(setup->nodes, node),
        .index = index,
        .cpu_time = -1,
    };
    pst_node_add_mailbox(remote->node, index, &remote->letters);
    send_order(&remote->transport, (PstOrder){.kind = PST_ORDER_OPEN});
    return &remote->transport;
}

static void give(PstTransport *transport, const PstItems *items) {
    Remote *remote = (Remote *)transport;
    PstOutbox *outbox = &remote->node->connection.outbox;
    share_max_memory(remote);
    pst_worker_setup_queue_tasks(remote->setup, &remote->node->n_tasks_defined, outbox);

    if (remote->gathered != NULL &&
        (remote->n_gathered + items->count > PST_MAX_OUTSTANDING / ORDERS_PER_RING ||
         remote->gathered->len + items->size > PST_MAX_OUTSTANDING_BYTES / ORDERS_PER_RING))
        add_gathered(remote, NULL);
    if (remote->gathered == NULL)
        remote->gathered = g_byte_array_new();
    g_byte_array_append(remote->gathered, items->records, items->size);
    remote->n_gathered += items->count;
    if (items->out_of_line != NULL)
        add_gathered(remote, items->out_of_line);
    remote->n_outstanding += items->count;
}

static void revoke_items(PstTransport *transport, guint keep) {
    send_order(transport, (PstOrder){.kind = PST_ORDER_REVOKE, .count = keep});
}

static void dismiss(PstTransport *transport) {
    send_order(transport, (PstOrder){.kind = PST_ORDER_DISMISS});
}

static void kill_worker(PstTransport *transport, PstKillReason reason, gint64 time_limit) {
    send_order(transport,
               (PstOrder){.kind = PST_ORDER_KILL, .kill_reason = reason, .time_limit = time_limit});
}

/* ---- events. Each of these returns whether the open letter can be true ---- */

static void finish_items(Remote *remote, guint n) {
    remote->n_outstanding -= n;
    remote->is_running = FALSE;
}

/* The letter's count goes down as its results are taken. */
static gboolean read_results(Remote *remote, guint most, PstEvent *event) {
    PstNews *news = &remote->open_letter->news;
    if (news->records == NULL || news->count == 0 || news->count > remote->n_outstanding ||
        most == 0)
        return FALSE;
    gsize size;
    const guint8 *records = g_bytes_get_data(news->records, &size);
    gsize at = remote->n_bytes_read;
    event->count = MIN(most, news->count);
    for (guint i = 0; i < event->count; i++) {
        if (size - at < PST_RECORD_HEADER)
            return FALSE;
        gsize value_size = pst_record_get_size(records + at);
        if (value_size > PST_MAX_INLINE || value_size > size - at - PST_RECORD_HEADER)
            return FALSE;
        at += PST_RECORD_HEADER + value_size;
    }
    event->records = records + remote->n_bytes_read;
    event->size = at - remote->n_bytes_read;
    remote->n_bytes_read = at;
    news->count -= event->count;
    finish_items(remote, event->count);
    return TRUE;
}

static void take_frame(Remote *remote, PstEvent *event) {
    event->frame = remote->open_letter->frame;
    remote->open_letter->frame = (PstFrame){.failure = NULL};
}

static gboolean read_answer(Remote *remote, PstEvent *event) {
    if (!remote->open_letter->news.has_frame || remote->n_outstanding == 0)
        return FALSE;
    take_frame(remote, event);
    finish_items(remote, 1);
    return TRUE;
}

/* Items that were on their way when the worker failed have not run either. */
static gboolean read_revoked(Remote *remote, PstEvent *event) {
    event->count = remote->open_letter->news.count;
    if (event->count > remote->n_outstanding)
        return FALSE;
    remote->n_outstanding = event->count;
    remote->is_running = remote->is_running && event->count > 0;
    return TRUE;
}

static gboolean read_end(Remote *remote, PstEvent *event) {
    const PstDeathNotice *notice = remote->open_letter->news.death;
    if (notice == NULL || !pst_death_notice_read(notice, &remote->death))
        return FALSE;
    remote->death.node = remote->node->title;
    event->death = &remote->death;
    event->stage = notice->stage;
    take_frame(remote, event);
    return TRUE;
}

static gboolean read_event(Remote *remote, guint most, PstEvent *event) {
    guint kind = remote->open_letter->news.kind;
    *event = (PstEvent){.kind = (PstEventKind)MIN(kind, PST_EVENT_ENDED)};
    switch (kind) {
    case PST_EVENT_READY:
        remote->is_ready = TRUE;
        return TRUE;
    case PST_EVENT_RESULTS:
        return read_results(remote, most, event);
    case PST_EVENT_ANSWER:
        return read_answer(remote, event);
    case PST_EVENT_REVOKED:
        return read_revoked(remote, event);
    case PST_EVENT_LEAVING:
        return TRUE;
    case PST_EVENT_RETIRING:
        return remote->is_ready;
    default:
        return kind == PST_EVENT_ENDED && read_end(remote, event);
    }
}

static gboolean has_unread_results(const PstLetter *letter) {
    return letter != NULL && letter->news.kind == PST_EVENT_RESULTS && letter->news.count > 0;
}

/* FALSE if no letter is left that holds an event. */
static gboolean open_next_letter(Remote *remote) {
    for (;;) {
        pst_letter_free(remote->open_letter);
        remote->open_letter = g_queue_pop_head(&remote->letters);
        remote->n_bytes_read = 0;
        if (remote->open_letter == NULL || remote->open_letter->news.kind != PST_NEWS_RUNNING)
            return remote->open_letter != NULL;
        remote->is_running = remote->n_outstanding > 0;
        remote->cpu_time = CLAMP(remote->open_letter->news.cpu_time, -1, G_MAXINT64 / 4);
        remote->transport.changed = TRUE;
    }
}

static void drop_letters(Remote *remote) {
    g_queue_clear_full(&remote->letters, pst_letter_free);
    g_clear_pointer(&remote->open_letter, pst_letter_free);
}

static void end_with_node(Remote *remote, PstEvent *event) {
    const GError *failure = remote->node->failure;
    gboolean is_lost = failure->code == PROCSTART_ERROR_NODE_LOST;
    pst_death_set_reason(&remote->death, is_lost ? PST_KILL_NODE_LOST : PST_KILL_NOT_STARTED,
                         g_error_copy(failure));
    remote->death.node = remote->node->title;
    *event = (PstEvent){.kind = PST_EVENT_ENDED, .death = &remote->death};
}

static gboolean collect(PstTransport *transport, guint most, PstEvent *event) {
    Remote *remote = (Remote *)transport;
    if (has_unread_results(remote->open_letter) || open_next_letter(remote)) {
        if (read_event(remote, most, event))
            return TRUE;
        drop_letters(remote);
        pst_node_distrust(remote->node);
    }
    if (remote->node->failure != NULL)
        end_with_node(remote, event);
    return remote->node->failure != NULL;
}

/* ---- the rest. The node does the waiting, and wakes the worker ---- */

static void advance(PstTransport *transport, const PstWaitSet *fired, gint64 now) {
    (void)fired;
    (void)now;
    share_max_memory((Remote *)transport);
}

static void prepare(PstTransport *transport, guint n_awaited, PstWaitSet *set) {
    const Remote *remote = (Remote *)transport;
    (void)n_awaited;
    if (remote->letters.length > 0 || remote->node->failure != NULL)
        pst_wait_set_wake_by(set, 0);
}

static gboolean has_begun(PstTransport *transport) {
    return ((Remote *)transport)->is_running;
}

static gboolean is_delayed(PstTransport *transport) {
    const PstConnection *connection = &((Remote *)transport)->node->connection;
    return !pst_outbox_is_empty(&connection->outbox) || connection->inbox.in_body;
}

static gint64 get_cpu_time(PstTransport *transport) {
    return ((Remote *)transport)->cpu_time;
}

static void free_worker(PstTransport *transport) {
    Remote *remote = (Remote *)transport;
    pst_node_remove_mailbox(remote->node, remote->index);
    drop_letters(remote);
    pst_death_clear(&remote->death);
    g_free(remote);
}

const PstTransportClass pst_node_transport = {
    .carries_objects = FALSE,
    .backlog = BACKLOG,
    .open = open_worker,
    .give = give,
    .send = send_orders,
    .revoke = revoke_items,
    .advance = advance,
    .collect = collect,
    .has_begun = has_begun,
    .is_delayed = is_delayed,
    .get_cpu_time = get_cpu_time,
    .prepare = prepare,
    .dismiss = dismiss,
    .kill = kill_worker,
    .free = free_worker,
};
