/* One direction of a channel: a ring of records in shared memory, and a link beside it.
 *
 * Senders take turns, and so do receivers, by a word each (holder.h). A sender writes a record and
 * then moves the tail; a receiver copies it out and then moves the head. Each move is one store,
 * so whoever takes the word from a dead holder finds the ring whole.
 *
 * The link gives what memory cannot: a descriptor to wait for, a way for objects, and the news
 * that the other end is gone. It carries only tokens of one byte, which no kernel can cut.
 * Consecutive records form a batch, and each batch has one token, which holds its number.
 *
 * - While a batch is open, senders append to it with no system call.
 * - A receiver that finds the ring empty closes the batch, and then reads its token away. So the
 *   link is readable whenever there is a record.
 * - To begin a batch, a sender stages the new tail, writes the token, and moves the tail. The token
 *   decides: a receiver that sees it moves the tail itself, and a sender that finds a staged tail
 *   writes the token for its dead predecessor. A second copy of a token does no harm.
 * - A record with objects is a batch by itself, and they travel with its token.
 * - Where the link lets a receiver copy objects and leave them there, the token of an open batch
 *   may offer some to all of its records. A stream of large messages so needs no system calls.
 *
 * Any process that holds an end can write anything anywhere in the memory, so each word is read
 * once and checked. All are little-endian, and the layout is the same for every word size. */
#ifndef PST_IPC_QUEUE_H
#define PST_IPC_QUEUE_H

#include "platform/copy.h"
#include "platform/link.h"
#include "platform/region.h"
#include "platform/sleepers.h"

#define PST_QUEUE_MOST_BYTES ((gsize)512 << 10)
#define PST_QUEUE_LEAST_BYTES ((gsize)4 << 10)

/* Each group of words has its own pair of cache lines. */
typedef struct {
    guint32 magic;
    guint32 origin; /* the position of the ring's first byte */
    guint32 polled; /* an event loop may be watching the link */
    guint8 rarely_written[116];

    guint64 sender;
    guint32 staged;     /* a tail; it is pending while its batch is the next one */
    guint32 known_head; /* the head as a sender last saw it */
    guint32 n_batches;  /* that were begun; unlike a batch's number, it takes long to wrap */
    guint8 of_senders[108];

    guint32 tail;
    guint8 of_the_tail[124];

    guint64 receiver;
    guint32 reached;    /* the last batch of which a record was opened */
    guint32 known_tail; /* the position of the tail as a receiver last saw it */
    guint8 of_receivers[112];

    PstSleepers room;
    guint32 head;
    guint8 of_the_head[108];
} PstQueueState;
G_STATIC_ASSERT(sizeof(PstQueueState) == 640);

/* A region holds the two directions of a channel: both states, and then both rings. */
#define PST_QUEUE_REGION_SIZE(capacity) (2 * (sizeof(PstQueueState) + (capacity)))

/* This copy's view of it. */
typedef struct {
    PstQueueState *state;
    guint8 *ring;
    guint32 capacity; /* a power of two */
    guint32 reserved; /* how much of the ring this copy may touch */
    PstRegion *region;
    PstObject *link;
    gint64 checked_at; /* when a sender last asked whether the link is closed */
} PstQueue;

/* What a record begins with, here in this machine's byte order. */
typedef struct {
    guint32 position; /* its own */
    guint32 span;     /* from there to the next record */
    guint32 size;     /* of what follows this header; the span may be more */
    guint32 n_objects;
    guint32 batch;
    guint32 offset; /* where it lies in the ring; that is not stored */
} PstRecord;

/* Borrows the region, whose states must be reserved, and the link. */
void pst_queue_attach(PstQueue *queue, PstRegion *region, guint direction, PstObject *link);

/* Readies a direction of a new region. */
void pst_queue_format(PstQueue *queue);

/* ---- with the sender's word ---- */

/* Finds room for a record of that size and number of objects, and fills in the rest of it. It takes
 * up at least least_span. AGAIN if there is no room. */
PstIo pst_queue_begin(PstQueue *queue, PstRecord *record, guint32 least_span, GError **error);

/* The offset counts from the end of the record's header. */
void pst_queue_write(PstQueue *queue, const PstRecord *record, gsize offset, PstSpan bytes);

/* Sends a record that has no objects as part of the open batch. FALSE if there is none. */
gboolean pst_queue_append(PstQueue *queue, const PstRecord *record);

/* Sends the record as the first of a batch. The n objects are its own or, if it has none, what the
 * batch offers. Unless that is DONE, no receiver ever sees it. */
PstIo pst_queue_commit(PstQueue *queue, const PstRecord *record, PstObject *const *objects, gsize n,
                       GError **error);

/* It changes whenever a batch is begun. */
guint32 pst_queue_count_batches(const PstQueue *queue);

/* ---- with the receiver's word ---- */

/* Opens the oldest record, and sets *objects to its objects or NULL. If they are lost, it finishes
 * the record and fails. Unless it is thorough, it gives AGAIN without a look at the link, which
 * suits a caller that will wait for the link next. */
PstIo pst_queue_open(PstQueue *queue, gboolean thorough, PstRecord *record, GPtrArray **objects,
                     GError **error);

void pst_queue_read(const PstQueue *queue, const PstRecord *record, gsize offset, void *data,
                    gsize size);

/* Copies an object that the open record's batch offers. NULL with no error if it offers none, as
 * when its sender died before it had written the token. */
PstObject *pst_queue_take_offer(PstQueue *queue, const PstRecord *record, guint index,
                                GError **error);

/* Gives the record's room back. */
void pst_queue_finish(PstQueue *queue, const PstRecord *record);

/* If the ring is empty, ends the batch, so that an idle link does not hold what that offered.
 * Returns whether it was. */
gboolean pst_queue_end_offer(PstQueue *queue);

/* If the ring is empty, empties the link too. */
void pst_queue_tidy_link(PstQueue *queue);

/* ---- with neither ---- */

/* In bytes. */
guint32 pst_queue_count_used(const PstQueue *queue);

/* Whether receivers know of a record without a look at the tail, which would slow the sender. */
gboolean pst_queue_has_known_record(const PstQueue *queue);

/* Whether a sender has written a record that the tail does not cover yet. */
gboolean pst_queue_is_staging(const PstQueue *queue);

/* From now on every receiver tidies the link after each record. FALSE if that was so already. */
gboolean pst_queue_mark_polled(PstQueue *queue);

/* Whether the record that ends at this position has yet to be finished. */
gboolean pst_queue_holds(const PstQueue *queue, guint32 end);

/* The next send will write to the link, and so learn whether it is closed. */
void pst_queue_close_batch(PstQueue *queue);

/* Frees the ring's pages, once nobody will read them. */
void pst_queue_discard(PstQueue *queue);

#endif
