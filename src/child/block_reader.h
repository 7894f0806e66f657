/* A worker's side of the block that src/pool/transport/block.h describes. */
#ifndef PST_CHILD_BLOCK_READER_H
#define PST_CHILD_BLOCK_READER_H

#include "src/pool/transport/worker_memory.h"

/* It starts zeroed. */
typedef struct {
    PstObject *block; /* or NULL */
    guint32 n_frames;
} PstBlockReader;

/* Takes a BLOCK frame. If the block cannot be mapped, arguments go on coming as frames. */
void pst_block_reader_replace(PstBlockReader *reader, PstWorkerMemory *memory, PstFrame *frame);

gboolean pst_block_reader_has_argument(const PstWorkerMemory *memory, guint32 item);

/* After that. The source has no owner, so nothing that outlasts the item points into it. FALSE if
 * the memory is corrupt. */
gboolean pst_block_reader_take(PstBlockReader *reader, PstWorkerMemory *memory, PstSource *source);

#endif
