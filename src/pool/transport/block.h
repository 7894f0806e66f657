/* The parent's side of a worker's block: shared memory through which its large arguments go.
 *
 * Fresh shared memory is slower than the link, so a worker is offered a block only when large
 * arguments keep coming, and loses it when they stop. Until it says that it has mapped the block,
 * they go as frames. No other worker ever sees the block, and the parent never reads it. */
#ifndef PST_POOL_TRANSPORT_BLOCK_H
#define PST_POOL_TRANSPORT_BLOCK_H

#include "worker_memory.h"

/* It starts zeroed. */
typedef struct {
    PstObject *memory;   /* or NULL */
    guint32 n_frames;    /* of the kind BLOCK, so far */
    gint64 wanted_until; /* 0 before the first large argument */
} PstBlock;

/* For each argument that is out of line: whether it can go through the block. If not, this may
 * queue the offer of a block for the next one. */
gboolean pst_block_admit(PstBlock *block, const PstWorkerMemory *memory, const PstOutOfLine *value,
                         PstOutbox *outbox);

/* Copies an admitted argument, and tells the worker which item it is for. */
void pst_block_fill(PstBlock *block, PstWorkerMemory *memory, const PstOutOfLine *value,
                    guint32 item);

/* When it is to be withdrawn, or PST_NEVER. */
gint64 pst_block_get_deadline(const PstBlock *block);

/* No item may be using it. */
void pst_block_withdraw(PstBlock *block, PstOutbox *outbox);

#endif
