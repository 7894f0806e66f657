/* A queue's memory, and what anybody may ask of it. queue.h explains the design. */
#include "queue_internal.h"

void pst_queue_attach(PstQueue *queue, PstRegion *region, guint direction, PstObject *link) {
    gsize capacity = PST_QUEUE_MOST_BYTES;
    while (PST_QUEUE_REGION_SIZE(capacity) > region->size)
        capacity /= 2;
    PstQueueState *states = (PstQueueState *)region->data;
    *queue = (PstQueue){.state = &states[direction],
                        .ring = (guint8 *)&states[2] + direction * capacity,
                        .capacity = (guint32)capacity,
                        .region = region,
                        .link = link};
}

void pst_queue_format(PstQueue *queue) {
    pst_sleepers_init(&queue->state->room);
    pst_word_release(&queue->state->magic, PST_QUEUE_MAGIC);
}

PstIo pst_queue_fail_overwritten(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "A process that holds an end of the channel has overwritten its memory. "
                        "Look for a stray write there, and make a new channel.");
    return PST_IO_FAILED;
}

gboolean pst_queue_reserve_more(PstQueue *queue, guint32 size, GError **error) {
    guint32 wanted = PST_QUEUE_STRETCH;
    while (wanted < size)
        wanted *= 2;
    gsize start = (gsize)(queue->ring - queue->region->data);
    if (!pst_region_reserve(queue->region, start + queue->reserved, wanted - queue->reserved,
                            error))
        return FALSE;
    queue->reserved = wanted;
    return TRUE;
}

guint32 pst_queue_count_used(const PstQueue *queue) {
    guint32 head = pst_word_load(&queue->state->head);
    return pst_queue_get_distance(head, pst_word_load(&queue->state->tail));
}

gboolean pst_queue_has_known_record(const PstQueue *queue) {
    guint32 head = pst_word_load(&queue->state->head);
    return pst_queue_get_distance(head, pst_word_load(&queue->state->known_tail)) != 0;
}

gboolean pst_queue_is_staging(const PstQueue *queue) {
    guint32 staged = pst_word_load(&queue->state->staged);
    return pst_tail_get_batch(staged) ==
           pst_tail_get_next_batch(pst_word_load(&queue->state->tail));
}

gboolean pst_queue_mark_polled(PstQueue *queue) {
    return !pst_atomic_exchange(&queue->state->polled, TRUE);
}

gboolean pst_queue_holds(const PstQueue *queue, guint32 end) {
    guint32 distance = pst_queue_get_distance(pst_word_load(&queue->state->head), end);
    return distance > 0 && distance <= queue->capacity;
}

void pst_queue_close_batch(PstQueue *queue) {
    /* If this fails, a send is under way, and the next one will ask the link soon enough. */
    guint32 tail = pst_word_load(&queue->state->tail);
    (void)pst_word_replace(&queue->state->tail, tail, tail & ~PST_BATCH_OPEN);
}

void pst_queue_discard(PstQueue *queue) {
    pst_region_discard(queue->region, (gsize)(queue->ring - queue->region->data), queue->capacity);
}
