/* Blocks of shared memory for messages that are too large for a ring. Fresh shared memory costs
 * several times more than filling it, so the process keeps some: those that it sent, to fill them
 * again, and those that it received, to spare mapping them again. What is over its budget
 * goes a second after its last use. Any thread may call these. */
#ifndef PST_IPC_BLOCKS_H
#define PST_IPC_BLOCKS_H

#include "queue.h"

typedef struct {
    PstObject *memory; /* owned */
    guint64 serial;
} PstBlock;

gboolean pst_block_new(guint64 size, PstBlock *block, GError **error);

/* Takes out a block that was sent over this queue, has been received, and suits the size. Otherwise
 * it returns FALSE, and *n_busy says how many such blocks have yet to be received. */
gboolean pst_blocks_reuse(const PstQueue *queue, guint64 size, PstBlock *block, guint *n_busy);

/* Gives new references to up to most blocks that this queue holds and that are not over that size,
 * and returns their number. */
guint pst_blocks_list_busy(const PstQueue *queue, guint64 largest, guint most, PstObject **objects,
                           guint64 *serials);

/* Takes out a block that was received from this queue. */
gboolean pst_blocks_find(const PstQueue *queue, guint64 serial, PstBlock *block);

/* Takes over the block. It is busy while the queue holds the record that ends at end, if that is
 * not NULL. */
void pst_blocks_keep(const PstQueue *queue, PstBlock *block, const guint32 *end);

void pst_blocks_forget(const PstQueue *queue);

/* Private memory, aligned as by g_malloc(), for a receiver's copy of a block; or NULL. Above some
 * size an allocator maps fresh memory each time, so the last one that was freed is kept too, for as
 * long as any block is. */
void *pst_copy_buffer_new(gsize size);
void pst_copy_buffer_free(void *data);

#endif
