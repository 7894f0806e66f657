/* The memory that a pool shares with one worker, and how the two use it.
 *
 * The parent writes arguments into one ring and raises `limit`. The worker claims the item `next`
 * by compare-and-swap, runs it, writes the result into the other ring, and publishes it. So items
 * go in batches, with no system call each, and yet after a death the parent knows their fate: what
 * is published is finished, the one claimed item beyond that has failed, and the rest never ran. By
 * lowering `limit` the parent takes unclaimed items back, at any time, for another worker.
 *
 * The link carries what the rings cannot:
 *
 *   to the worker:  HELLO, AREA, [TASK, VALUE], then TASK, VALUE, BELL and QUIT
 *   from it:        READY or FAILURE, then VALUE, FAILURE, BELL and FAREWELL
 *
 * A record in a ring is a size (2 bytes), a tag (2) and that many bytes. The tag is the task's
 * number in a request, and the item's in a result. A value that is large, holds objects or is a
 * failure goes beside the ring, as a frame. All numbers are little-endian, since a worker may be of
 * another architecture. The parent trusts nothing that it reads here. */
#ifndef PST_POOL_AREA_H
#define PST_POOL_AREA_H

#include "src/wire/protocol.h"

#include <string.h>

enum {
    PST_FRAME_AREA = PST_FRAME_FIRST_OF_POOL, /* number: the index; stamp: an initializer follows */
    PST_FRAME_BELL,
    PST_FRAME_QUIT,
    PST_FRAME_FAREWELL, /* the area is corrupt; the number is that of the first item not run */
};

#define PST_RING_SIZE ((guint32)1 << 17)
#define PST_OFFSET_MASK (2 * PST_RING_SIZE - 1)
#define PST_ITEM_MASK 0x3FFFU /* items are numbered modulo this */
#define PST_MAX_OUTSTANDING 8000U

#define PST_RECORD_HEADER 4U
#define PST_MAX_INLINE 16384U
#define PST_BESIDE 0xFFFFU /* in place of a size */

/* No word that is one byte repeated passes for any of these. */
#define PST_CLAIM_TAGS 0x40008000U
#define PST_ALARM_TAGS 0xA1A20000U
#define PST_ALARM_OFF 0x0FF1CE00U

/* Each group has a cache line to itself. */
typedef struct {
    gint claim; /* limit and next */
    guint8 gap_1[60];

    gint published; /* the next result's item and offset */
    guint8 stage;
    guint8 gap_2[59];

    gint alarm;    /* the worker rings once this item is reached */
    gint consumed; /* the offset up to which the parent has read the results */
    gint sleeping; /* the worker needs a bell to go on */
    guint8 gap_3[52];

    guint8 requests[PST_RING_SIZE];
    guint8 results[PST_RING_SIZE];
} PstArea;

static inline guint32 pst_word_get(gint *word) {
    guint32 value = (guint32)g_atomic_int_get(word);
    return GUINT32_FROM_LE(value);
}

static inline void pst_word_set(gint *word, guint32 value) {
    g_atomic_int_set(word, (gint)GUINT32_TO_LE(value));
}

static inline gboolean pst_word_swap(gint *word, guint32 expected, guint32 value) {
    return g_atomic_int_compare_and_exchange(word, (gint)GUINT32_TO_LE(expected),
                                             (gint)GUINT32_TO_LE(value));
}

static inline guint32 pst_claim_make(guint32 next, guint32 limit) {
    return PST_CLAIM_TAGS | (limit & PST_ITEM_MASK) << 16 | (next & PST_ITEM_MASK);
}

static inline guint32 pst_published_make(guint32 done, guint32 offset) {
    return (offset & PST_OFFSET_MASK) << 14 | (done & PST_ITEM_MASK);
}

/* How many items lie from one up to another. */
static inline guint pst_items_between(guint32 from, guint32 to) {
    return (to - from) & PST_ITEM_MASK;
}

static inline guint pst_record_get_size(const guint8 *record) {
    return record[0] | (guint)record[1] << 8;
}

static inline guint pst_record_get_tag(const guint8 *record) {
    return pst_record_get_size(record + 2);
}

static inline void pst_record_set_size(guint8 *record, gsize size) {
    guint16 field = GUINT16_TO_LE((guint16)size);
    memcpy(record, &field, sizeof field);
}

static inline void pst_record_set_tag(guint8 *record, guint tag) {
    pst_record_set_size(record + 2, tag);
}

/* With its header. */
static inline guint pst_record_get_length(const guint8 *record) {
    guint size = pst_record_get_size(record);
    return PST_RECORD_HEADER + (size == PST_BESIDE ? 0 : size);
}

/* Whether the value that was encoded after the header at start must go beside the ring. */
static inline gboolean pst_record_is_unfit(const PstEncoded *records, gsize start) {
    return records->borrowed != NULL || records->objects != NULL ||
           records->size - start > PST_RECORD_HEADER + PST_MAX_INLINE;
}

static inline void pst_ring_put(guint8 *ring, guint32 offset, const guint8 *data, gsize size) {
    gsize at = offset % PST_RING_SIZE;
    gsize part = MIN(size, PST_RING_SIZE - at);
    memcpy(ring + at, data, part);
    if (part < size)
        memcpy(ring, data + part, size - part);
}

static inline void pst_ring_get(const guint8 *ring, guint32 offset, guint8 *data, gsize size) {
    gsize at = offset % PST_RING_SIZE;
    gsize part = MIN(size, PST_RING_SIZE - at);
    memcpy(data, ring + at, part);
    if (part < size)
        memcpy(data + part, ring, size - part);
}

#endif
