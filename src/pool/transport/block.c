/* Offering, filling and withdrawing a worker's block. */
#include "block.h"

#include "platform/memory.h"

#define TIME_KEPT PST_MILLISECONDS(1000)

/* A block has this part to spare, so that arguments of about one size all fit. */
#define SPARE_PART 4

/* Takes the memory. With NULL the worker only drops the block that it has. */
static void replace(PstBlock *block, PstObject *memory, guint64 size, PstOutbox *outbox) {
    pst_object_unref(block->memory);
    block->memory = memory;
    block->n_frames++;
    pst_message_add(outbox, PST_FRAME_BLOCK, PROCSTART_TYPE(uint64), &size, memory);
}

static gsize get_capacity(const PstBlock *block) {
    gsize capacity = 0;
    if (block->memory != NULL)
        pst_memory_get_data(block->memory, &capacity);
    return capacity;
}

gboolean pst_block_admit(PstBlock *block, const PstWorkerMemory *memory, const PstOutOfLine *value,
                         PstOutbox *outbox) {
    if (!pst_out_of_line_suits_block(value))
        return FALSE;
    gint64 now = g_get_monotonic_time();
    gboolean is_wanted = now < block->wanted_until;
    block->wanted_until = now + TIME_KEPT;
    gsize needed = (gsize)value->size + PST_FRAME_ALIGNMENT;
    if (needed <= get_capacity(block))
        return pst_word_load(&memory->block.mapped) == block->n_frames;

    gsize capacity = needed + needed / SPARE_PART;
    PstObject *larger = is_wanted ? pst_memory_new(capacity, NULL) : NULL;
    if (larger != NULL)
        replace(block, larger, capacity, outbox);
    return FALSE;
}

static void append(PstSpan part, gpointer data) {
    guint8 **at = data;
    memcpy(*at, part.data, part.size);
    *at += part.size;
}

void pst_block_fill(PstBlock *block, PstWorkerMemory *memory, const PstOutOfLine *value,
                    guint32 item) {
    guint8 skew;
    guint64 size = pst_encoded_measure(&value->encoded, &skew);
    guint8 *at = (guint8 *)pst_memory_get_data(block->memory, NULL) + skew;
    pst_encoded_walk(&value->encoded, append, &at);
    pst_word_release(&memory->block.start, skew);
    pst_word_release(&memory->block.size, (guint32)size);
    pst_word_store(&memory->block.filled_for, pst_block_mark_make(item));
}

gint64 pst_block_get_deadline(const PstBlock *block) {
    return block->memory != NULL ? block->wanted_until : PST_NEVER;
}

void pst_block_withdraw(PstBlock *block, PstOutbox *outbox) {
    replace(block, NULL, 0, outbox);
}
