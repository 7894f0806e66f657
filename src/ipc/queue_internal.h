/* What a queue's senders and receivers agree on. */
#ifndef PST_IPC_QUEUE_INTERNAL_H
#define PST_IPC_QUEUE_INTERNAL_H

#include "platform/word.h"
#include "queue.h"

#include <string.h>

#define PST_QUEUE_MAGIC 0x31517350u

/* A tail is a position, the number of its batch, and whether that is open. Both numbers wrap. */
#define PST_POSITION_MASK 0xffffffu
#define PST_BATCH_SHIFT 24
#define PST_BATCH_MASK 0x7fu
#define PST_BATCH_OPEN 0x80000000u

/* A token is the number of a batch, with this if objects come with it. */
#define PST_TOKEN_OBJECTS 0x80u

/* As much of a ring as shares a page with the states, rounded down to a power of two. */
#define PST_QUEUE_STRETCH 2048u

/* In the ring, a header is four words: position and batch as in a tail, span, size and objects. */
#define PST_RECORD_HEADER 16u
#define PST_RECORD_ALIGNMENT 16u

static inline guint32 pst_tail_get_batch(guint32 tail) {
    return tail >> PST_BATCH_SHIFT & PST_BATCH_MASK;
}

static inline guint32 pst_tail_get_next_batch(guint32 tail) {
    return (pst_tail_get_batch(tail) + 1) & PST_BATCH_MASK;
}

static inline guint32 pst_tail_new(guint32 position, guint32 batch) {
    return (position & PST_POSITION_MASK) | batch << PST_BATCH_SHIFT;
}

/* Either may be a tail. */
static inline guint32 pst_queue_get_distance(guint32 from, guint32 to) {
    return (to - from) & PST_POSITION_MASK;
}

static inline guint32 pst_queue_get_offset(const PstQueue *queue, guint32 position) {
    /* It is aligned whatever the words hold, so a header never wraps round the ring's end. */
    return (position - pst_word_load(&queue->state->origin)) &
           (queue->capacity - PST_RECORD_ALIGNMENT);
}

/* Sets BAD_MESSAGE, and returns FAILED. */
PstIo pst_queue_fail_overwritten(GError **error);

/* Reserves at least the ring's first size bytes. */
gboolean pst_queue_reserve_more(PstQueue *queue, guint32 size, GError **error);

/* Makes it safe to touch the record's header, and that many bytes after it. */
static inline gboolean pst_queue_reserve(PstQueue *queue, const PstRecord *record, guint32 size,
                                         GError **error) {
    guint32 end = MIN(record->offset + PST_RECORD_HEADER + size, queue->capacity);
    return end <= queue->reserved || pst_queue_reserve_more(queue, end, error);
}

#endif
