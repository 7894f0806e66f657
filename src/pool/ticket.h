/* A ticket is the job and the batch of a future that is pending. Tickets are used again, so that a
 * finished future stays small. Everything here is under the pool's lock. */
#ifndef PST_POOL_TICKET_H
#define PST_POOL_TICKET_H

#include "pool.h"

typedef struct PstTicket {
    PstJob job;
    PstBatch batch;
    union {
        ProcstartFuture *future;
        struct PstTicket *next_spare;
    };
} PstTicket;

/* The caller fills it in. */
PstTicket *pst_ticket_take(PstFutures *futures);
void pst_ticket_give_back(PstFutures *futures, PstTicket *ticket);

/* For when the caller has freed its last future. */
void pst_tickets_free_spare(PstFutures *futures);

#endif
