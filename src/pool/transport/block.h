/* The parent's side of a worker's block: shared memory through which its large arguments go.
 *
 * Fresh shared memory is slower than the link, so a pool offers a block only when large arguments
 * keep coming. An agent needs room for each anyway, and receives it straight into the block. The
 * worker loses the block when they stop. Until it says that it has mapped the block, they go as
 * frames. No other worker ever sees the block, and the parent never acts on what is in it. */
#ifndef PST_POOL_TRANSPORT_BLOCK_H
#define PST_POOL_TRANSPORT_BLOCK_H

#include "worker_memory.h"

/* It starts zeroed. */
typedef struct {
    PstObject *memory;   /* or NULL */
    guint32 n_frames;    /* of the kind BLOCK, so far */
    gint64 wanted_until; /* 0 before the first large argument */
} PstBlock;

/* Room to receive the next argument into, with PST_FRAME_ALIGNMENT bytes to spare; or NULL. It may
 * queue the offer of a block. No item may be using it. */
GBytes *pst_block_lend(PstBlock *block, guint64 size, PstOutbox *outbox);

/* For each argument that is out of line: whether it can go through the block. If not, this may
 * queue the offer of a block for the next one. */
gboolean pst_block_admit(PstBlock *block, const PstWorkerMemory *memory, const PstOutOfLine *value,
                         PstOutbox *outbox);

/* Copies an admitted argument unless it is there, and tells the worker which item it is for. */
void pst_block_fill(PstBlock *block, PstWorkerMemory *memory, const PstOutOfLine *value,
                    guint32 item);

/* When it is to be withdrawn, or PST_NEVER. */
gint64 pst_block_get_deadline(const PstBlock *block);

/* No item may be using it. */
void pst_block_withdraw(PstBlock *block, PstOutbox *outbox);

#endif
