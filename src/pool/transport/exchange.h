/* The parent's half of what worker_memory.h describes: the counts that it keeps for itself, and the
 * checks of all that it reads. It makes no system call. */
#ifndef PST_POOL_TRANSPORT_EXCHANGE_H
#define PST_POOL_TRANSPORT_EXCHANGE_H

#include "worker_memory.h"

/* Once a call has found the memory corrupt, the others leave it alone and report nothing. */
typedef struct {
    PstWorkerMemory *memory;
    gboolean is_corrupt;
    guint32 n_finished; /* and so the number of the first outstanding item */
    guint n_outstanding;
    guint32 result_offset;

    /* Results that have been copied out of the ring, and are still to be taken. */
    guint n_harvested;
    const guint8 *harvest;
    gsize harvest_size;
} PstExchange;

/* The memory must be zeroed. */
void pst_exchange_init(PstExchange *exchange, PstWorkerMemory *memory);

/* Also makes sure that the worker notices, and claims no more. */
void pst_exchange_mark_corrupt(PstExchange *exchange);

/* Makes n items outstanding, or as many as the worker has claimed if that is more. */
void pst_exchange_set_limit(PstExchange *exchange, guint n);

gboolean pst_exchange_has_claimed(PstExchange *exchange);

/* Copies the published results into scratch. Returns whether there were any. */
gboolean pst_exchange_harvest(PstExchange *exchange, guint8 *scratch);

/* Takes up to most harvested results, as far as they are inline, and returns how many. */
guint pst_exchange_take_inline(PstExchange *exchange, guint most, const guint8 **records,
                               gsize *size);

/* Takes the next harvested result, if it is out of line. */
gboolean pst_exchange_take_out_of_line(PstExchange *exchange);

/* Whether the worker sleeps although it has items. It counts as woken from then on. */
gboolean pst_exchange_needs_wake(PstExchange *exchange);

/* Asks for a WAKE once n more items have finished. FALSE if they have already. */
gboolean pst_exchange_notify_after(PstExchange *exchange, guint n);

#endif
