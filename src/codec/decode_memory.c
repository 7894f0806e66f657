/* The decoder's allocations, none of which may end the process. */
#include "decoder.h"
#include "platform/memory.h"

/* Enough to word an error and to begin clearing. */
#define RESERVE ((gsize)32 * 1024)

/* An allocator takes this much at a time from the system, beyond what it is asked for. */
#define ALLOCATOR_SLACK ((guint64)2 * 1024 * 1024)

#define SMALL_BLOCK 1024

void pst_decoder_take_reserve(PstDecoder *decoder) {
    decoder->walk.reserve = g_try_malloc(RESERVE);
}

gboolean pst_decoder_probe(PstDecoder *decoder, guint64 size) {
    if (size > G_MAXSSIZE / 2)
        return pst_walk_fail_memory(&decoder->walk, size, 1);
    if (decoder->walk.reserve == NULL)
        pst_decoder_take_reserve(decoder);
    gpointer probe = g_try_malloc((gsize)(size + PST_DECODER_HEADROOM + ALLOCATOR_SLACK));
    if (probe == NULL)
        return pst_walk_fail_memory(&decoder->walk, size + PST_DECODER_HEADROOM, 1);
    g_free(probe);
    decoder->headroom = PST_DECODER_HEADROOM;
    return TRUE;
}

/* calloc() misses glibc's per-thread cache, so small blocks are zeroed by hand. */
gpointer pst_decoder_allocate(PstDecoder *decoder, gsize count, gsize size) {
    gsize total;
    gpointer block = NULL;
    if (g_size_checked_mul(&total, count, size))
        block = total > SMALL_BLOCK ? g_try_malloc0(total) : g_try_malloc(MAX(total, 1));
    if (block == NULL) {
        pst_walk_fail_memory(&decoder->walk, count, size);
        return NULL;
    }
    pst_decoder_spend(decoder, 1, total);
    if (total <= SMALL_BLOCK)
        return memset(block, 0, total);
    if (total >= PST_LONG_RUN && size <= sizeof(guint64))
        pst_memory_advise_fill(block, total);
    return block;
}

gpointer pst_decoder_extend(PstDecoder *decoder, PstStack *stack, gsize size) {
    gsize capacity = stack->capacity;
    gpointer room = pst_stack_push(stack, size);
    if (room == NULL)
        pst_walk_fail_memory(&decoder->walk, (guint64)stack->size + size, 1);
    else if (stack->capacity != capacity)
        pst_decoder_spend(decoder, 1, stack->capacity);
    return room;
}
