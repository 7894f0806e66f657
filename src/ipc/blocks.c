/* The blocks that this process keeps, for all of its channels together. */
#include "blocks.h"

#include "platform/memory.h"
#include "platform/thread.h"

#include <string.h>

/* Each one costs a descriptor. The bytes are as many as glibc's malloc() keeps at most. */
#define MAX_BLOCKS 16
#define MAX_BYTES ((gsize)64 << 20)
#define MAX_BLOCK_BYTES (MAX_BYTES / 2)

typedef struct {
    PstBlock block;
    gsize size;
    const PstQueue *queue;
    gboolean sent;
    guint32 end;
    guint fork_count; /* a fork closes the blocks in the child */
} Entry;

/* Under the leaf lock. The oldest comes first. */
static Entry entries[MAX_BLOCKS];
static guint n_entries;
static gsize n_bytes;

/* There are eight sizes to each doubling, so that messages of nearly one size share blocks. */
static guint64 round_up(guint64 size) {
    guint64 step = MAX(G_GUINT64_CONSTANT(1) << g_bit_storage((gulong)size) >> 4, 1);
    return (size + step - 1) / step * step;
}

gboolean pst_block_new(guint64 size, PstBlock *block, GError **error) {
    gboolean kept = size <= MAX_BLOCK_BYTES;
    block->memory = pst_memory_new((gsize)MIN(kept ? round_up(size) : size, G_MAXSIZE), error);
    block->serial = kept ? pst_identity_new_serial() : 0;
    return block->memory != NULL;
}

static PstBlock take_out(guint index) {
    PstBlock block = entries[index].block;
    n_bytes -= entries[index].size;
    memmove(&entries[index], &entries[index + 1], (--n_entries - index) * sizeof(Entry));
    return block;
}

static gboolean belongs_to(const Entry *entry, const PstQueue *queue) {
    return entry->queue == queue && entry->fork_count == pst_get_fork_count();
}

static gboolean is_busy_in(const Entry *entry, const PstQueue *queue) {
    return belongs_to(entry, queue) && entry->sent && pst_queue_holds(queue, entry->end);
}

gboolean pst_blocks_reuse(const PstQueue *queue, guint64 size, PstBlock *block, guint *n_busy) {
    block->memory = NULL;
    *n_busy = 0;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = n_entries; i-- > 0 && block->memory == NULL;) {
        if (!belongs_to(&entries[i], queue) || entries[i].size < size)
            continue;
        if (is_busy_in(&entries[i], queue))
            ++*n_busy;
        else
            *block = take_out(i);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return block->memory != NULL;
}

gboolean pst_blocks_find(const PstQueue *queue, guint64 serial, PstBlock *block) {
    block->memory = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = 0; i < n_entries && block->memory == NULL; i++)
        if (belongs_to(&entries[i], queue) && entries[i].block.serial == serial)
            *block = take_out(i);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return block->memory != NULL;
}

static gboolean has_room_for(gsize size) {
    return n_entries < MAX_BLOCKS && n_bytes + size <= MAX_BYTES;
}

/* An object cannot be freed under the lock. */
static void free_all(PstObject **objects, guint n) {
    while (n > 0)
        pst_object_unref(objects[--n]);
}

void pst_blocks_keep(const PstQueue *queue, PstBlock *block, const guint32 *end) {
    Entry entry = {*block, 0, queue, end != NULL, end != NULL ? *end : 0, pst_get_fork_count()};
    PstObject *unwanted[MAX_BLOCKS + 1];
    guint n = 0;
    pst_memory_get_data(g_steal_pointer(&block->memory), &entry.size);
    gboolean wanted = entry.block.serial != 0 && entry.size <= MAX_BLOCK_BYTES;

    /* This queue's busy blocks stay: being the oldest, they are the first to be free again. */
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = 0; wanted && i < n_entries && !has_room_for(entry.size);) {
        if (is_busy_in(&entries[i], queue))
            i++;
        else
            unwanted[n++] = take_out(i).memory;
    }
    if (wanted && has_room_for(entry.size)) {
        entries[n_entries++] = entry;
        n_bytes += entry.size;
    } else {
        unwanted[n++] = entry.block.memory;
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    free_all(unwanted, n);
}

void pst_blocks_forget(const PstQueue *queue) {
    PstObject *unwanted[MAX_BLOCKS];
    guint n = 0;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = n_entries; i-- > 0;)
        if (entries[i].queue == queue)
            unwanted[n++] = take_out(i).memory;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    free_all(unwanted, n);
}
