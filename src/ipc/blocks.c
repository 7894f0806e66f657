/* The blocks that this process keeps, for all of its channels together. */
#include "blocks.h"

#include "platform/memory.h"
#include "platform/thread.h"
#include "src/loop/background.h"

#include <string.h>

/* Each one costs a descriptor. */
#define MAX_BLOCKS 16

/* As many bytes as glibc's malloc() keeps at most may stay for good. */
#define BUDGET ((guint64)64 << 20)

/* A stream needs a few blocks however large they are, but only while it flows. */
#define BLOCKS_OF_A_STREAM 4
#define IDLE_TIME G_TIME_SPAN_SECOND

/* Before a copy buffer, for its size. */
#define BUFFER_HEADER 16

typedef struct {
    PstBlock block;
    gsize size;
    const PstQueue *queue;
    gboolean sent;
    guint32 end;
    guint fork_count; /* a fork closes the blocks in the child */
    gint64 used_at;
} Entry;

/* Under the leaf lock. The oldest comes first. */
static Entry entries[MAX_BLOCKS];
static guint n_entries;
static guint64 n_bytes;
static gsize *spare_buffer; /* its header, or NULL */

/* The background thread's client, which is added while the process is over its budget. */
typedef struct {
    PstBackgroundClient client;
    guint fork_count;
} Trimmer;

static Trimmer *trimmer;

/* There are eight sizes to each doubling, so that messages of nearly one size share blocks. */
static guint64 round_up(guint64 size) {
    guint64 step = MAX(G_GUINT64_CONSTANT(1) << g_bit_storage((gulong)size) >> 4, 1);
    return (size + step - 1) / step * step;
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

guint pst_blocks_list_busy(const PstQueue *queue, guint64 largest, guint most, PstObject **objects,
                           guint64 *serials) {
    guint n = 0;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = 0; i < n_entries && n < most; i++) {
        if (entries[i].size <= largest && is_busy_in(&entries[i], queue)) {
            objects[n] = pst_object_ref(entries[i].block.memory);
            serials[n++] = entries[i].block.serial;
        }
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return n;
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
    guint64 largest = size;
    for (guint i = 0; i < n_entries; i++)
        largest = MAX(largest, entries[i].size);
    return n_entries < MAX_BLOCKS && n_bytes + size <= MAX(BUDGET, BLOCKS_OF_A_STREAM * largest);
}

static guint64 count_bytes(void) {
    return n_bytes + (spare_buffer != NULL ? *spare_buffer : 0);
}

/* An object cannot be freed under the lock. */
static void free_all(PstObject **objects, guint n) {
    while (n > 0)
        pst_object_unref(objects[--n]);
}

/* Frees what was last used before that time, until the rest is within the budget. */
static void trim(gint64 used_before, guint64 budget) {
    PstObject *unwanted[MAX_BLOCKS];
    gsize *buffer = NULL;
    guint n = 0;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    while (n_entries > 0 && count_bytes() > budget && entries[0].used_at < used_before)
        unwanted[n++] = take_out(0).memory;
    if (n_entries == 0)
        buffer = g_steal_pointer(&spare_buffer);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    free_all(unwanted, n);
    g_free(buffer);
}

static gboolean is_over_budget(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    gboolean is_over = count_bytes() > BUDGET;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return is_over;
}

static gboolean serve_trimmer(PstBackgroundClient *client, const PstWaitSet *fired,
                              PstWaitSet *next) {
    (void)client, (void)fired;
    trim(g_get_monotonic_time() - IDLE_TIME, BUDGET);
    pst_wait_set_wake_by(next, pst_deadline_after(IDLE_TIME / 4));
    return is_over_budget();
}

static void finish_trimmer(PstBackgroundClient *client) {
    (void)client;
}

/* NULL if this process has never needed one. */
static PstBackgroundClient *get_trimmer(gboolean is_needed) {
    Trimmer *inherited = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    if (trimmer != NULL && trimmer->fork_count != pst_get_fork_count())
        inherited = g_steal_pointer(&trimmer);
    if (trimmer == NULL && is_needed) {
        trimmer = g_new(Trimmer, 1);
        *trimmer =
            (Trimmer){{.mutex = pst_mutex_new(), .serve = serve_trimmer, .finish = finish_trimmer},
                      pst_get_fork_count()};
    }
    PstBackgroundClient *client = trimmer != NULL ? &trimmer->client : NULL;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (inherited != NULL)
        pst_keep_reachable(inherited);
    return client;
}

/* After each change of what is kept: has the trimmer run exactly while it has work. */
static void update_trimmer(void) {
    PstBackgroundClient *client = get_trimmer(is_over_budget());
    if (client == NULL)
        return;
    pst_mutex_lock(client->mutex);
    gboolean is_needed = is_over_budget();
    if (!is_needed && client->background != NULL)
        pst_background_remove(client);
    else if (is_needed && client->background == NULL && pst_background_add(client, NULL))
        pst_background_wake(client);
    else if (client->background == NULL)
        trim(PST_NEVER, BUDGET);
    pst_mutex_unlock(client->mutex);
}

gboolean pst_block_new(guint64 size, PstBlock *block, GError **error) {
    block->memory = pst_memory_new((gsize)MIN(round_up(size), G_MAXSIZE), NULL);
    if (block->memory == NULL) {
        trim(PST_NEVER, 0);
        block->memory = pst_memory_new((gsize)MIN(size, G_MAXSIZE), error);
    }
    block->serial = pst_identity_new_serial();
    return block->memory != NULL;
}

void pst_blocks_keep(const PstQueue *queue, PstBlock *block, const guint32 *end) {
    Entry entry = {.block = *block,
                   .queue = queue,
                   .sent = end != NULL,
                   .end = end != NULL ? *end : 0,
                   .fork_count = pst_get_fork_count(),
                   .used_at = g_get_monotonic_time()};
    PstObject *unwanted[MAX_BLOCKS + 1];
    guint n = 0;
    pst_memory_get_data(g_steal_pointer(&block->memory), &entry.size);

    /* This queue's busy blocks stay: being the oldest, they are the first to be free again. */
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (guint i = 0; i < n_entries && !has_room_for(entry.size);) {
        if (is_busy_in(&entries[i], queue))
            i++;
        else
            unwanted[n++] = take_out(i).memory;
    }
    if (has_room_for(entry.size)) {
        entries[n_entries++] = entry;
        n_bytes += entry.size;
    } else {
        unwanted[n++] = entry.block.memory;
    }
    gboolean is_over = count_bytes() > BUDGET;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    free_all(unwanted, n);
    if (is_over)
        update_trimmer();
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
    trim(0, BUDGET);
    update_trimmer();
}

void *pst_copy_buffer_new(gsize size) {
    guint64 capacity = round_up(size);
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    gsize *buffer = g_steal_pointer(&spare_buffer);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (buffer == NULL || *buffer != capacity) {
        g_free(buffer);
        buffer = capacity < G_MAXSSIZE ? g_try_malloc((gsize)capacity + BUFFER_HEADER) : NULL;
        if (buffer == NULL)
            return NULL;
        pst_memory_advise_fill(buffer, (gsize)capacity + BUFFER_HEADER);
        *buffer = (gsize)capacity;
    }
    return (guint8 *)buffer + BUFFER_HEADER;
}

void pst_copy_buffer_free(void *data) {
    gsize *buffer = (gsize *)data - BUFFER_HEADER / sizeof(gsize);
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    /* Only blocks that are over the budget have the trimmer at work. */
    if (spare_buffer == NULL && n_entries > 0 && (n_bytes > BUDGET || n_bytes + *buffer <= BUDGET))
        spare_buffer = g_steal_pointer(&buffer);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    g_free(buffer);
}
