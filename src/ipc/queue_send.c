/* The sender's side of a queue. queue.h explains the design. */
#include "queue_internal.h"

/* A receiver that is killed closes no batch, so a sender that only appends would not notice. It
 * asks the link if this many microseconds have passed, which is less than a wait for a process. */
#define CHECK_INTERVAL 20

#define PREFETCH_DISTANCE 512

/* The receivers may be asleep. A token of any kind makes them look, and find the damage too. */
static PstIo raise_alarm(PstQueue *queue, GError **error) {
    gsize moved;
    pst_word_release(&queue->state->magic, 0);
    pst_link_write(queue->link, &(PstSpan){"", 1}, 1, NULL, 0, &moved, NULL);
    return pst_queue_fail_overwritten(error);
}

static gboolean is_closed(PstQueue *queue) {
    if (!(pst_word_load(&queue->state->tail) & PST_BATCH_OPEN) ||
        g_get_monotonic_time() - queue->checked_at < CHECK_INTERVAL)
        return FALSE;
    if (pst_link_is_closed(queue->link))
        return TRUE;
    queue->checked_at = g_get_monotonic_time();
    return FALSE;
}

/* The batch before it is closed, so nothing but a receiver's help changes the tail meanwhile. */
static PstIo announce(PstQueue *queue, guint32 tail, guint32 staged, PstObject *const *objects,
                      gsize n_objects, GError **error) {
    guint8 token = (guint8)(pst_tail_get_batch(staged) | (n_objects > 0 ? PST_TOKEN_OBJECTS : 0));
    gsize moved;
    PstIo io =
        pst_link_write(queue->link, &(PstSpan){&token, 1}, 1, objects, n_objects, &moved, error);
    if (io == PST_IO_DONE)
        (void)pst_word_replace(&queue->state->tail, tail, staged);
    return io;
}

/* A sender died after it staged a tail. Its record is complete, but its token may be missing. */
static PstIo finish_for_the_dead(PstQueue *queue, GError **error) {
    guint32 tail = pst_word_load(&queue->state->tail);
    guint32 staged = pst_word_load(&queue->state->staged);
    if (G_LIKELY(pst_tail_get_batch(staged) != pst_tail_get_next_batch(tail)))
        return PST_IO_DONE;
    return announce(queue, tail, staged, NULL, 0, error);
}

/* Looking at the head takes its cache line from the receiver, so it is done once in a stretch.
 * An empty ring then starts again at its first byte: a channel that keeps up touches one page. */
static PstIo find_room(PstQueue *queue, PstRecord *record, GError **error) {
    PstQueueState *state = queue->state;
    guint32 used = pst_queue_get_distance(pst_word_load(&state->known_head), record->position);
    record->offset = pst_queue_get_offset(queue, record->position);
    if (used + record->span <= queue->capacity &&
        record->offset % PST_QUEUE_STRETCH + record->span < PST_QUEUE_STRETCH)
        return PST_IO_DONE;

    guint32 head = pst_word_load(&state->head);
    used = pst_queue_get_distance(head, record->position);
    if (used > queue->capacity)
        return raise_alarm(queue, error);
    pst_word_release(&state->known_head, head);
    if (used == 0) {
        pst_word_release(&state->origin, record->position);
        record->offset = 0;
    }
    return used + record->span <= queue->capacity ? PST_IO_DONE : PST_IO_AGAIN;
}

PstIo pst_queue_begin(PstQueue *queue, PstRecord *record, guint32 least_span, GError **error) {
    if (pst_word_load(&queue->state->magic) != PST_QUEUE_MAGIC)
        return raise_alarm(queue, error);
    if (is_closed(queue))
        return PST_IO_CLOSED;
    PstIo io = finish_for_the_dead(queue, error);
    if (io != PST_IO_DONE)
        return io;

    guint32 span = MAX(PST_RECORD_HEADER + record->size, least_span);
    record->span = (span + PST_RECORD_ALIGNMENT - 1) & ~(PST_RECORD_ALIGNMENT - 1);
    record->position = pst_word_load(&queue->state->tail) & PST_POSITION_MASK;
    io = find_room(queue, record, error);
    if (io == PST_IO_AGAIN && pst_link_is_closed(queue->link))
        return PST_IO_CLOSED;
    if (io == PST_IO_DONE && !pst_queue_reserve(queue, record, record->size, error))
        return PST_IO_FAILED;
    /* Moving the tail waits until the record's cache lines have come back from the receiver. */
    pst_atomic_prefetch_for_write(queue->ring +
                                  ((record->offset + PREFETCH_DISTANCE) & (queue->capacity - 1)));
    return io;
}

void pst_queue_write(PstQueue *queue, const PstRecord *record, gsize offset, PstSpan bytes) {
    gsize at = (record->offset + PST_RECORD_HEADER + offset) & (queue->capacity - 1);
    gsize before_end = MIN(bytes.size, queue->capacity - at);
    pst_copy(queue->ring + at, bytes.data, before_end);
    if (before_end < bytes.size)
        pst_copy(queue->ring, (const guint8 *)bytes.data + before_end, bytes.size - before_end);
}

/* Returns the tail that ends the record. */
static guint32 write_header(PstQueue *queue, const PstRecord *record, guint32 batch) {
    guint32 header[] = {GUINT32_TO_LE(pst_tail_new(record->position, batch)),
                        GUINT32_TO_LE(record->span), GUINT32_TO_LE(record->size),
                        GUINT32_TO_LE(record->n_objects)};
    memcpy(queue->ring + record->offset, header, sizeof header);
    return pst_tail_new(record->position + record->span, batch) |
           (record->n_objects == 0 ? PST_BATCH_OPEN : 0);
}

gboolean pst_queue_append(PstQueue *queue, const PstRecord *record) {
    guint32 *word = &queue->state->tail;
    guint32 tail = pst_word_load(word);
    return (tail & PST_BATCH_OPEN) &&
           pst_word_replace(word, tail, write_header(queue, record, pst_tail_get_batch(tail)));
}

guint32 pst_queue_count_batches(const PstQueue *queue) {
    return pst_word_load(&queue->state->n_batches);
}

PstIo pst_queue_commit(PstQueue *queue, const PstRecord *record, PstObject *const *objects, gsize n,
                       GError **error) {
    PstQueueState *state = queue->state;
    pst_queue_close_batch(queue); /* others can only close it too */
    pst_word_release(&state->n_batches, pst_queue_count_batches(queue) + 1);
    guint32 tail = pst_word_load(&state->tail) & ~PST_BATCH_OPEN;
    guint32 staged = write_header(queue, record, pst_tail_get_next_batch(tail));
    pst_word_release(&state->staged, staged);
    PstIo io = announce(queue, tail, staged, objects, n, error);
    if (io != PST_IO_DONE)
        pst_word_release(&state->staged, tail);
    return io;
}
