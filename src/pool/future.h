/* A future is one item, with its record and later its outcome in one small allocation. While it is
 * pending it has a ticket, which makes it a job of the pool. submit.c makes one. The calls here are
 * under the pool's lock, unless they say otherwise. */
#ifndef PST_POOL_FUTURE_H
#define PST_POOL_FUTURE_H

#include "ticket.h"

/* Its record's room is used again for a small result. */
#define PST_FUTURE_MIN_ROOM 16U

typedef enum {
    PST_FUTURE_UNFINISHED,
    PST_FUTURE_ORPHANED, /* freed by its owner, but still to be run */
    PST_FUTURE_LISTED,   /* finished, and in the pool's list for procstart_pool_wait_next() */
    PST_FUTURE_FINISHED,
    PST_FUTURE_JOINED, /* or never in the caller's hands */
} PstFutureState;

/* An outcome that does not fit into the record's room. */
typedef struct {
    GError *error;
    PstFrame frame;
    guint8 result[]; /* if no frame came, the body is here */
} PstOutcome;

struct ProcstartFuture {
    ProcstartPool *pool;
    const ProcstartTask *task;
    union {
        PstOutOfLine *out_of_line; /* until it is enqueued; or NULL */
        PstTicket *ticket;         /* while it is pending */
        PstOutcome *outcome;       /* afterwards; NULL if the result is in the record's room */
    };
    GList node;
    gpointer data;
    GDestroyNotify destroy;
    guint16 size; /* of its record, and then of a result in its place */
    guint8 state; /* a PstFutureState */
    guint8 is_pending;
    guint8 is_handed_over; /* its outcome has gone to a join; only its owner uses this */
    guint8 record[];
};

extern const PstJobClass pst_future_class;

/* After a change to what procstart_pool_wait_next() would find. */
void pst_futures_update_flag(PstFutures *futures);

/* Whether it has finished by the deadline. */
gboolean pst_future_wait(ProcstartFuture *future, gint64 deadline);

/* Cancels it, and waits until its item is not running. */
void pst_future_abort(ProcstartFuture *future);

/* These two are for a finished future that nothing else touches, and need no lock. */
gboolean pst_future_hand_over(ProcstartFuture *future, void *result, GError **error);
void pst_future_clear_outcome(ProcstartFuture *future);

#endif
