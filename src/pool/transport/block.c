/* Offering, lending, filling and withdrawing a worker's block. */
#include "block.h"

#include "platform/memory.h"

#define TIME_KEPT PST_MILLISECONDS(1000)

/* A block's pages stay in use between items. */
#define MAX_SIZE_LENT ((guint64)128 << 20)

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

/* Whether the block is large enough, perhaps because it has just been replaced. */
static gboolean make_room(PstBlock *block, guint64 size, PstOutbox *outbox) {
    gsize needed = (gsize)size + PST_FRAME_ALIGNMENT;
    if (needed <= get_capacity(block))
        return TRUE;

    gsize capacity = needed + needed / SPARE_PART;
    PstObject *larger = pst_memory_new(capacity, NULL);
    if (larger != NULL)
        replace(block, larger, capacity, outbox);
    return larger != NULL;
}

GBytes *pst_block_lend(PstBlock *block, guint64 size, PstOutbox *outbox) {
    if (size > MAX_SIZE_LENT || !make_room(block, size, outbox))
        return NULL;
    block->wanted_until = PST_NEVER; /* until the argument is admitted, which may be much later */
    return g_bytes_new_with_free_func(pst_memory_get_data(block->memory, NULL), get_capacity(block),
                                      (GDestroyNotify)pst_object_unref,
                                      pst_object_ref(block->memory));
}

/* Where the value begins in the block, so that it is aligned. */
static guint8 *find_place(const PstBlock *block, const PstOutOfLine *value) {
    guint8 skew;
    pst_encoded_measure(&value->encoded, &skew);
    return (guint8 *)pst_memory_get_data(block->memory, NULL) + skew;
}

static gboolean holds(const PstBlock *block, const PstOutOfLine *value) {
    return block->memory != NULL && value->encoded.data == find_place(block, value);
}

gboolean pst_block_admit(PstBlock *block, const PstWorkerMemory *memory, const PstOutOfLine *value,
                         PstOutbox *outbox) {
    gboolean is_there = holds(block, value);
    if (!is_there && !pst_out_of_line_suits_block(value))
        return FALSE;
    gint64 now = g_get_monotonic_time();
    gboolean is_wanted = now < block->wanted_until || block->memory != NULL;
    block->wanted_until = now + TIME_KEPT;
    return (is_there || (is_wanted && make_room(block, value->size, outbox))) &&
           pst_word_load(&memory->block.mapped) == block->n_frames;
}

static void append(PstSpan part, gpointer data) {
    guint8 **at = data;
    memcpy(*at, part.data, part.size);
    *at += part.size;
}

void pst_block_fill(PstBlock *block, PstWorkerMemory *memory, const PstOutOfLine *value,
                    guint32 item) {
    guint8 *at = find_place(block, value);
    guint8 *start = pst_memory_get_data(block->memory, NULL);
    pst_word_release(&memory->block.start, (guint32)(at - start));
    pst_word_release(&memory->block.size, (guint32)value->size);
    if (!holds(block, value))
        pst_encoded_walk(&value->encoded, append, &at);
    pst_word_store(&memory->block.filled_for, pst_block_mark_make(item));
}

gint64 pst_block_get_deadline(const PstBlock *block) {
    return block->memory != NULL ? block->wanted_until : PST_NEVER;
}

void pst_block_withdraw(PstBlock *block, PstOutbox *outbox) {
    replace(block, NULL, 0, outbox);
}
