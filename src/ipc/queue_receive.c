/* The receiver's side of a queue. queue.h explains the design. */
#include "queue_internal.h"

/* Honest senders leave only a few old tokens, and few records that are lost, in a row. The bound
 * keeps any other from holding a receiver past its deadline. */
#define MAX_TURNS 256

/* With the number of the batch that was reached: its token is still in the link. */
#define TOKEN_UNREAD 0x80u

/* Reads the next token, and claims n objects if any came with it. */
static PstIo take_token(PstQueue *queue, gsize n, GPtrArray **objects, GError **error,
                        GError **loss) {
    guint8 token;
    gsize moved;
    PstIo io = pst_link_read(queue->link, &token, 1, FALSE, &moved, error);
    if (io == PST_IO_DONE && (token & PST_TOKEN_OBJECTS)) {
        *objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
        if (!pst_link_claim(queue->link, n, *objects, loss))
            g_clear_pointer(objects, g_ptr_array_unref);
    }
    return io;
}

static PstIo drop_token(PstQueue *queue, GError **error) {
    GPtrArray *orphans = NULL;
    PstIo io = take_token(queue, 1, &orphans, error, NULL);
    g_clear_pointer(&orphans, g_ptr_array_unref);
    return io;
}

/* Throws away the tokens before this batch's. DONE if that is then next in the link. */
static PstIo skip_to_token(PstQueue *queue, guint32 batch, GError **error) {
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        guint8 token;
        PstIo io = pst_link_peek(queue->link, &token, error);
        if (io != PST_IO_DONE || (token & PST_BATCH_MASK) == batch)
            return io;
        io = drop_token(queue, error);
        if (io != PST_IO_DONE)
            return io;
    }
    return pst_queue_fail_overwritten(error);
}

/* For a ring that looked empty. DONE if it is worth another look. After AGAIN the next send will
 * write to the link. Only if it is thorough does it also look at what else the link holds. */
static PstIo settle(PstQueue *queue, guint32 head, gboolean thorough, GError **error) {
    PstQueueState *state = queue->state;
    guint32 tail = pst_word_load(&state->tail);
    if (pst_queue_get_distance(head, tail) != 0 ||
        ((tail & PST_BATCH_OPEN) && !pst_word_replace(&state->tail, tail, tail & ~PST_BATCH_OPEN)))
        return PST_IO_DONE;

    /* In this order, being killed in between leaves a token too many, which does no harm. */
    guint32 reached = pst_word_load(&state->reached);
    pst_word_release(&state->reached, reached & ~TOKEN_UNREAD);
    if ((reached & TOKEN_UNREAD) && drop_token(queue, error) == PST_IO_FAILED)
        return PST_IO_FAILED;
    if (!thorough)
        return PST_IO_AGAIN;

    tail &= ~PST_BATCH_OPEN;
    PstIo io = skip_to_token(queue, pst_tail_get_next_batch(tail), error);
    guint32 staged = pst_word_load(&state->staged);
    if (io == PST_IO_DONE && pst_tail_get_batch(staged) == pst_tail_get_next_batch(tail))
        (void)pst_word_replace(&state->tail, tail, staged);
    return io;
}

/* How many bytes are known to wait. The tail is read only when there are none, which spares the
 * sender its cache line. */
static guint32 count_waiting(PstQueueState *state, guint32 head) {
    guint32 waiting = pst_queue_get_distance(head, pst_word_load(&state->known_tail));
    if (waiting != 0)
        return waiting;
    guint32 tail = pst_word_load(&state->tail);
    pst_word_release(&state->known_tail, tail);
    return pst_queue_get_distance(head, tail);
}

static PstIo read_header(PstQueue *queue, guint32 head, guint32 waiting, PstRecord *record,
                         GError **error) {
    guint32 header[PST_RECORD_HEADER / sizeof(guint32)];
    record->offset = pst_queue_get_offset(queue, head);
    if (!pst_queue_reserve(queue, record, 0, error))
        return PST_IO_FAILED;
    memcpy(header, queue->ring + record->offset, sizeof header);
    record->position = GUINT32_FROM_LE(header[0]) & PST_POSITION_MASK;
    record->batch = pst_tail_get_batch(GUINT32_FROM_LE(header[0]));
    record->span = GUINT32_FROM_LE(header[1]);
    record->size = GUINT32_FROM_LE(header[2]);
    record->n_objects = GUINT32_FROM_LE(header[3]);
    if (waiting > queue->capacity || record->position != head || record->span > waiting ||
        record->span < PST_RECORD_HEADER || record->size > record->span - PST_RECORD_HEADER)
        return pst_queue_fail_overwritten(error);
    return pst_queue_reserve(queue, record, record->size, error) ? PST_IO_DONE : PST_IO_FAILED;
}

/* Goes on to the record's batch. That takes a record with objects for good, since its token can be
 * read only once. If one is left with no objects, a process died while it sent or took them. */
static PstIo reach_batch(PstQueue *queue, const PstRecord *record, GPtrArray **objects,
                         GError **error) {
    guint32 before = pst_word_load(&queue->state->reached);
    if (G_LIKELY(record->batch == (before & PST_BATCH_MASK)))
        return PST_IO_DONE;
    PstIo io = record->n_objects > 0 || (before & TOKEN_UNREAD)
                   ? skip_to_token(queue, record->batch, error)
                   : PST_IO_DONE;
    if (io != PST_IO_DONE)
        return io == PST_IO_FAILED ? io : pst_queue_fail_overwritten(error);
    pst_word_release(&queue->state->reached,
                     record->batch | (record->n_objects == 0 ? TOKEN_UNREAD : 0));
    if (record->n_objects == 0)
        return PST_IO_DONE;

    GError *loss = NULL;
    io = take_token(queue, record->n_objects, objects, error, &loss);
    if (io != PST_IO_DONE) {
        pst_word_release(&queue->state->reached, before);
    } else if (loss != NULL) {
        pst_queue_finish(queue, record);
        g_propagate_error(error, loss);
        io = PST_IO_FAILED;
    }
    return io;
}

PstIo pst_queue_open(PstQueue *queue, gboolean thorough, PstRecord *record, GPtrArray **objects,
                     GError **error) {
    *objects = NULL;
    for (int turn = 0; turn < MAX_TURNS; turn++) {
        if (pst_word_load(&queue->state->magic) != PST_QUEUE_MAGIC)
            break;
        guint32 head = pst_word_load(&queue->state->head);
        guint32 waiting = count_waiting(queue->state, head);
        PstIo io = waiting == 0 ? settle(queue, head, thorough, error)
                                : read_header(queue, head, waiting, record, error);
        if (io != PST_IO_DONE)
            return io;
        if (waiting == 0)
            continue;

        io = reach_batch(queue, record, objects, error);
        if (io != PST_IO_DONE || record->n_objects == 0 || *objects != NULL)
            return io;
        pst_queue_finish(queue, record);
    }
    return pst_queue_fail_overwritten(error);
}

void pst_queue_read(const PstQueue *queue, const PstRecord *record, gsize offset, void *data,
                    gsize size) {
    gsize at = (record->offset + PST_RECORD_HEADER + offset) & (queue->capacity - 1);
    gsize before_end = MIN(size, queue->capacity - at);
    pst_copy(data, queue->ring + at, before_end);
    if (before_end < size)
        pst_copy((guint8 *)data + before_end, queue->ring, size - before_end);
}

PstObject *pst_queue_take_offer(PstQueue *queue, const PstRecord *record, guint index,
                                GError **error) {
    guint8 token = 0;
    PstIo io = skip_to_token(queue, record->batch, error);
    if (io == PST_IO_DONE)
        io = pst_link_peek(queue->link, &token, error);
    if (io != PST_IO_DONE && io != PST_IO_FAILED)
        pst_queue_fail_overwritten(error);
    return io == PST_IO_DONE && (token & PST_TOKEN_OBJECTS)
               ? pst_link_peek_object(queue->link, index, error)
               : NULL;
}

void pst_queue_finish(PstQueue *queue, const PstRecord *record) {
    PstQueueState *state = queue->state;
    guint32 head = (record->position + record->span) & PST_POSITION_MASK;
    pst_atomic_store(&state->head, GUINT32_TO_LE(head));

    /* Senders sleep on until there is enough room to be worth their waking. */
    if (pst_queue_get_distance(head, pst_word_load(&state->known_tail)) <= queue->capacity / 2)
        pst_sleepers_wake(&state->room);
    if (pst_word_load(&state->polled))
        settle(queue, head, FALSE, NULL);
}

gboolean pst_queue_end_offer(PstQueue *queue) {
    return !pst_queue_has_known_record(queue) &&
           settle(queue, pst_word_load(&queue->state->head), FALSE, NULL) != PST_IO_DONE;
}

void pst_queue_tidy_link(PstQueue *queue) {
    settle(queue, pst_word_load(&queue->state->head), TRUE, NULL);
}
