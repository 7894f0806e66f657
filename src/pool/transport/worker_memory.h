/* The memory that a pool shares with one worker, and how the two use it.
 *
 * The parent writes records into one ring and raises `limit`. The worker claims the item `next` by
 * compare-and-swap, runs it, writes the result into the other ring, and publishes it. So items go
 * in batches, with no system call each, and yet after a death the parent knows their fate: what is
 * published is finished, the one claimed item beyond that has failed, and the rest never ran. By
 * lowering `limit` the parent revokes unclaimed items, at any time, for another worker.
 *
 * While CPUs are to spare, each side spins for a moment before it sleeps: the worker on `claim`,
 * and a thread that waits for it on `published`.
 *
 * The link carries what the rings cannot:
 *
 *   to the worker:  HELLO, WORKER_SETUP, [TASK, VALUE], then TASK, VALUE, BLOCK, WAKE and QUIT
 *   from it:        READY or FAILURE, then VALUE, FAILURE, WAKE, RETIRING and MEMORY_CORRUPT
 *
 * All numbers are little-endian, since a worker may be of another architecture. The parent trusts
 * nothing that it reads here. */
#ifndef PST_POOL_TRANSPORT_WORKER_MEMORY_H
#define PST_POOL_TRANSPORT_WORKER_MEMORY_H

#include "platform/word.h"
#include "transport.h"

/* The body of WORKER_SETUP, whose one object is the memory. */
typedef struct {
    guint32 index;
    gboolean has_initializer; /* its TASK and VALUE follow */
} PstWorkerWelcome;

PROCSTART_DECLARE_TYPE(PstWorkerWelcome, PstWorkerWelcome);

#define PST_RING_SIZE PST_MAX_OUTSTANDING_BYTES
#define PST_OFFSET_MASK (2 * PST_RING_SIZE - 1)
#define PST_ITEM_BITS 14
#define PST_ITEM_MASK ((1U << PST_ITEM_BITS) - 1) /* items are numbered modulo this */
#define PST_MEMORY_UNIT 4096U

/* Check bits, so that a memset over this memory is detected. */
#define PST_CLAIM_CHECK 0x40008000U
#define PST_NOTIFY_CHECK 0xA1A20000U
#define PST_BLOCK_CHECK 0xB10C0000U
#define PST_NOTIFY_NEVER 0x0FF1CE00U

/* Each group has a cache line to itself. */
typedef struct {
    guint32 claim; /* limit and next */
    guint8 gap_1[60];

    guint32 published; /* the next result's item and offset */
    guint8 stage;
    guint8 gap_2[59];

    guint32 notify_at;   /* the worker sends WAKE once this item is reached */
    guint32 consumed;    /* the offset up to which the parent has read the results */
    guint32 is_sleeping; /* the worker needs a frame to go on */
    guint32 max_memory;  /* in units of PST_MEMORY_UNIT, or 0 */
    guint32 may_spin;    /* for its next item, since CPUs are to spare */
    guint8 gap_3[44];

    struct {                /* see block.h */
        guint32 mapped;     /* how many BLOCK frames had come when the worker last mapped one */
        guint32 filled_for; /* the item whose argument is in it, until the worker takes that */
        guint32 start;
        guint32 size;
    } block;
    guint8 gap_4[48];

    guint8 requests[PST_RING_SIZE];
    guint8 results[PST_RING_SIZE];
} PstWorkerMemory;

static inline guint32 pst_claim_make(guint32 next, guint32 limit) {
    return PST_CLAIM_CHECK | (limit & PST_ITEM_MASK) << 16 | (next & PST_ITEM_MASK);
}

static inline guint32 pst_claim_get_limit(guint32 claim) {
    return claim >> 16;
}

static inline guint32 pst_published_make(guint32 done, guint32 offset) {
    return (offset & PST_OFFSET_MASK) << PST_ITEM_BITS | (done & PST_ITEM_MASK);
}

static inline guint32 pst_published_get_offset(guint32 published) {
    return published >> PST_ITEM_BITS;
}

static inline guint32 pst_block_mark_make(guint32 item) {
    return PST_BLOCK_CHECK | (item & PST_ITEM_MASK);
}

/* How many items lie from one up to another. A word that has an item's number in its low bits can
 * stand for that item. */
static inline guint pst_items_between(guint32 from, guint32 to) {
    return (to - from) & PST_ITEM_MASK;
}

/* Whether it is a word that the two sides made, for a worker that has claimed all before next. */
static inline gboolean pst_claim_is_sound(guint32 claim, guint32 next) {
    return claim == pst_claim_make(next, pst_claim_get_limit(claim)) &&
           pst_items_between(next, pst_claim_get_limit(claim)) <= PST_MAX_OUTSTANDING;
}

/* For a worker that has published all before next. A word that makes no sense is due too. */
static inline gboolean pst_notify_is_due(guint32 notify_at, guint32 next) {
    gboolean is_early = (notify_at & ~PST_ITEM_MASK) == PST_NOTIFY_CHECK &&
                        pst_items_between(notify_at, next) > PST_MAX_OUTSTANDING;
    return !is_early && notify_at != PST_NOTIFY_NEVER;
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
