/* Reading what an agent says, and giving its node up. */
#include "node.h"

#include "src/wire/journal.h"

/* So that a node that sends without end cannot keep us from the others. */
#define MAX_FRAMES_PER_ADVANCE 256

void pst_letter_free(gpointer data) {
    PstLetter *letter = data;
    if (letter == NULL)
        return;
    procstart_clear(PstNews, &letter->news);
    pst_frame_clear(&letter->frame);
    g_free(letter);
}

static void mark_changed(PstNode *node) {
    if (!node->is_changed)
        g_queue_push_tail_link(&node->context->changed, &node->changed_node);
    node->is_changed = TRUE;
}

static void unmark_changed(PstNode *node) {
    if (node->is_changed)
        g_queue_unlink(&node->context->changed, &node->changed_node);
    node->is_changed = FALSE;
}

PstNode *pst_node_new(char *title, PstObject *link) {
    PstNode *node = g_new0(PstNode, 1);
    node->title = title;
    node->connection.link = link;
    node->connection.inbox.is_shared = TRUE;
    node->mailboxes = g_hash_table_new(NULL, NULL);
    node->changed_node.data = node;
    pst_monitor_entry_init(&node->entry, node);
    return node;
}

void pst_node_join(PstNode *node, PstNodeContext *context) {
    node->context = context;
    node->connection.inbox.limit = pst_frame_limit(context->size_limit);
    pst_countdown_start(&node->silence, context->timeout, g_get_monotonic_time());
    mark_changed(node);
}

void pst_node_free(PstNode *node) {
    unmark_changed(node);
    pst_connection_close(&node->connection);
    pst_letter_free(node->unfinished);
    g_hash_table_unref(node->mailboxes);
    g_clear_error(&node->failure);
    g_free(node->title);
    g_free(node);
}

void pst_node_add_mailbox(PstNode *node, guint index, GQueue *letters) {
    g_hash_table_insert(node->mailboxes, GUINT_TO_POINTER(index), letters);
}

void pst_node_remove_mailbox(PstNode *node, guint index) {
    g_hash_table_remove(node->mailboxes, GUINT_TO_POINTER(index));
}

/* ---- losing it ---- */

/* Takes the failure. */
static void take_out_of_use(PstNode *node, GError *failure) {
    node->failure = failure;
    pst_connection_close(&node->connection);
    pst_countdown_stop(&node->silence);
    mark_changed(node);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, node->mailboxes);
    for (gpointer index; g_hash_table_iter_next(&iterator, &index, NULL);)
        node->context->wake_worker(node->context->data, GPOINTER_TO_UINT(index));
}

/* The reason is the end of a sentence. The warning is for a loss that no item tells of. */
static void lose(PstNode *node, const char *reason) {
    if (node->failure != NULL)
        return;
    const char *stop = g_str_has_suffix(reason, ".") ? "" : ".";
    char *warning = g_strdup_printf("A pool goes on without %s: %s%s", node->title, reason, stop);
    pst_log_queue_add(node->context->logs, G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, warning);
    g_free(warning);
    node->context->n_lost++;
    take_out_of_use(node, g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST, "%s: %s%s",
                                      node->title, reason, stop));
}

/* An agent that cannot be set up is a mistake to mend, so it fails the pool's start. */
static void fail(PstNode *node, const GError *cause) {
    if (node->is_set_up || g_error_matches(cause, PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST)) {
        lose(node, cause->message);
        return;
    }
    gboolean has_our_code = cause->domain == PROCSTART_ERROR && cause->code >= 0 &&
                            cause->code < PROCSTART_ERROR_NODE_LOST;
    GError *failure = g_error_new_literal(
        PROCSTART_ERROR, has_our_code ? cause->code : PROCSTART_ERROR_START_FAILED, cause->message);
    pst_error_set_errno(&failure, procstart_error_get_errno(cause));
    take_out_of_use(node, failure);
}

static void fail_with(PstNode *node, ProcstartError code, const char *message) {
    GError *cause = g_error_new_literal(PROCSTART_ERROR, (int)code, message);
    fail(node, cause);
    g_error_free(cause);
}

void pst_node_distrust(PstNode *node) {
    if (node->failure == NULL)
        fail_with(node, PROCSTART_ERROR_MISMATCH,
                  "its agent sent a message that makes no sense. Install the same procstart on "
                  "every node.");
}

static void note_hang_up(PstNode *node) {
    fail_with(node, PROCSTART_ERROR_START_FAILED,
              node->is_set_up
                  ? "its agent has ended."
                  : "its agent, procstart-host, ended before it came up. Check that "
                    "the same procstart is installed there, and can load its libraries.");
}

static void note_silence(PstNode *node) {
    char *reason = g_strdup_printf("it has been silent for %g s. PROCSTART_NODE_TIMEOUT sets that.",
                                   (double)node->context->timeout / G_USEC_PER_SEC);
    lose(node, reason);
    g_free(reason);
}

/* ---- writing ---- */

void pst_node_add_order(PstNode *node, const PstOrder *order) {
    pst_message_add_around(&node->connection.outbox, PST_FRAME_NODE_ORDER, PROCSTART_TYPE(PstOrder),
                           order, order->records);
}

gboolean pst_node_flush(PstNode *node) {
    GError *failure = NULL;
    if (!pst_connection_flush(&node->connection, &failure)) {
        fail(node, failure);
        g_error_free(failure);
        return TRUE;
    }
    if (pst_outbox_is_empty(&node->connection.outbox))
        return FALSE;
    mark_changed(node);
    return TRUE;
}

/* ---- reading. Each of these returns whether the frame made sense ---- */

static gboolean deliver(PstNode *node) {
    guint index = node->unfinished->news.worker;
    GQueue *letters = g_hash_table_lookup(node->mailboxes, GUINT_TO_POINTER(index));
    if (letters == NULL)
        return FALSE;
    g_queue_push_tail(letters, g_steal_pointer(&node->unfinished));
    node->context->wake_worker(node->context->data, index);
    return TRUE;
}

static gboolean take_news(PstNode *node, const PstFrame *frame) {
    node->unfinished = g_new0(PstLetter, 1);
    return pst_decode(PROCSTART_TYPE(PstNews), &frame->body, 0, &node->unfinished->news, NULL) &&
           (node->unfinished->news.has_frame || deliver(node));
}

static gboolean finish_letter(PstNode *node, PstFrame *frame) {
    if (frame->kind != PST_FRAME_VALUE && frame->kind != PST_FRAME_FAILURE)
        return FALSE;
    node->unfinished->frame = *frame;
    *frame = (PstFrame){.failure = NULL};
    return deliver(node);
}

static gboolean take_opening(PstNode *node, const PstFrame *frame) {
    if (frame->kind == PST_FRAME_FAILURE) {
        PstStage stage;
        GError *cause = pst_failure_read(frame, &stage);
        fail(node, cause);
        g_error_free(cause);
        return TRUE;
    }
    node->is_set_up = frame->kind == PST_FRAME_READY;
    return node->is_set_up || frame->kind == PST_FRAME_HELLO;
}

static gboolean take_frame(PstNode *node, PstFrame *frame) {
    if (frame->body.objects != NULL)
        return FALSE;
    if (!node->is_set_up)
        return take_opening(node, frame);
    if (node->unfinished != NULL)
        return finish_letter(node, frame);
    if (frame->kind == PST_FRAME_NODE_NEWS)
        return take_news(node, frame);
    return frame->kind == PST_FRAME_WAKE || pst_log_message_read(frame, node->context->logs);
}

static void read_what_arrived(PstNode *node) {
    PstConnection *connection = &node->connection;
    for (guint i = 0; i < MAX_FRAMES_PER_ADVANCE && connection->link != NULL; i++) {
        PstFrame frame;
        GError *failure = NULL;
        PstIo io = pst_inbox_read(&connection->inbox, connection->link, FALSE, &frame, &failure);
        if (io == PST_IO_DONE) {
            if (!take_frame(node, &frame))
                pst_node_distrust(node);
            pst_frame_clear(&frame);
        } else if (io == PST_IO_CLOSED) {
            note_hang_up(node);
        } else if (io == PST_IO_FAILED) {
            fail(node, failure);
            g_error_free(failure);
        }
        if (io != PST_IO_DONE || !pst_inbox_has_more(&connection->inbox))
            return;
    }
}

/* The link fires for a part of a message too, and when it takes more of a long one. Either shows
 * that the node is alive. */
void pst_node_advance(PstNode *node, const PstWaitSet *fired, gint64 now) {
    gboolean has_fired = pst_wait_set_fired(fired, node->connection.link);
    if (has_fired) {
        pst_countdown_start(&node->silence, node->context->timeout, now);
        pst_node_flush(node);
    }
    if (has_fired || pst_inbox_has_frame(&node->connection.inbox))
        read_what_arrived(node);
    if (pst_countdown_update(&node->silence, now))
        note_silence(node);
    mark_changed(node);
}

void pst_node_prepare(PstNode *node, PstWaitSet *set) {
    unmark_changed(node);
    if (node->connection.link == NULL)
        return;
    pst_connection_prepare(&node->connection, set);
    pst_wait_set_wake_by(set, pst_inbox_has_frame(&node->connection.inbox)
                                  ? 0
                                  : pst_countdown_get_deadline(&node->silence));
}
