/* Frees what a value owns. A frame's value is the block to free once its children are done. */
#include "src/registry/number.h"
#include "walk.h"

/* How deep containers may free one another on the C stack. */
#define MAX_NESTING 8

/* The structs met so far. A task's result is cleared even when it was refused for a cycle, and a
 * pointer that leads back must not be freed again. */
typedef struct {
    gsize count;
    gconstpointer first[16];
    GHashTable *rest;
} Seen;

typedef struct {
    const PstSource *source; /* set for a value that is known to come from the decoder */
    gboolean may_cycle;
    Seen seen;
    PstWalk walk;
} Clearer;

typedef struct {
    PstTypeKind kind;
    gpointer container;
} Deferred;

/* A container's free function comes back here for each element, so a tree of containers would
 * recurse. The outermost on a thread takes over those that lie too deep. */
typedef struct {
    guint depth;
    GArray *deferred;
} Nesting;

static GPrivate current_nesting;

static void unref_container(PstTypeKind kind, gpointer container) {
    if (kind == PST_TYPE_TABLE)
        g_hash_table_unref(container);
    else
        g_ptr_array_unref(container);
}

static void release_outermost(PstTypeKind kind, gpointer container) {
    Nesting nesting = {0};
    g_private_set(&current_nesting, &nesting);
    unref_container(kind, container);
    while (nesting.deferred != NULL && nesting.deferred->len != 0) {
        Deferred last = g_array_index(nesting.deferred, Deferred, nesting.deferred->len - 1);
        g_array_set_size(nesting.deferred, nesting.deferred->len - 1);
        unref_container(last.kind, last.container);
    }
    g_private_set(&current_nesting, NULL);
    if (nesting.deferred != NULL)
        g_array_unref(nesting.deferred);
}

static void release_container(PstTypeKind kind, gpointer container) {
    Nesting *nesting = g_private_get(&current_nesting);
    if (nesting == NULL) {
        release_outermost(kind, container);
    } else if (nesting->depth < MAX_NESTING) {
        nesting->depth++;
        unref_container(kind, container);
        nesting->depth--;
    } else {
        Deferred deferred = {kind, container};
        if (nesting->deferred == NULL)
            nesting->deferred = g_array_new(FALSE, FALSE, sizeof deferred);
        g_array_append_val(nesting->deferred, deferred);
    }
}

static gboolean was_seen(const Seen *seen, gconstpointer address) {
    for (gsize i = 0; i < seen->count; i++) {
        if (seen->first[i] == address)
            return TRUE;
    }
    return seen->rest != NULL && g_hash_table_contains(seen->rest, address);
}

static void remember(Seen *seen, gpointer address) {
    if (seen->count < G_N_ELEMENTS(seen->first)) {
        seen->first[seen->count++] = address;
        return;
    }
    if (seen->rest == NULL)
        seen->rest = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen->rest, address);
}

/* With no memory for a frame, the children are leaked. */
static PstWalkFrame *push(Clearer *clearer, const ProcstartType *type, guint8 *base, gsize count,
                          gpointer block) {
    PstWalk *walk = &clearer->walk;
    if (walk->depth == walk->capacity && !pst_walk_grow(walk, G_MAXSIZE, PROCSTART_ERROR_TOO_LARGE))
        return NULL;
    PstWalkFrame *frame = pst_walk_push(walk, type, base, count);
    frame->value = block;
    return frame;
}

static void open_block(Clearer *clearer, const ProcstartType *type, const guint8 *value,
                       guint8 *block) {
    const PstSource *source = clearer->source;
    if (source != NULL && (guintptr)block - (guintptr)source->data < source->size)
        return;
    if (clearer->may_cycle && was_seen(&clearer->seen, block))
        return;

    PstNumber count = {PST_NUMBER_UNSIGNED, 1};
    if (type->kind == PST_TYPE_ARRAY)
        count = pst_load_integer(type->selector.type, value + type->selector.offset);
    if (!type->target->owns || count.form == PST_NUMBER_NEGATIVE ||
        push(clearer, type, block, (gsize)count.bits, block) == NULL)
        g_free(block);
}

static void open_union(Clearer *clearer, const ProcstartType *type, guint8 *value) {
    const PstField *arm = pst_union_select(type, value);
    PstWalkFrame *frame =
        arm != NULL && arm->type->owns ? push(clearer, type, value, 0, NULL) : NULL;
    if (frame != NULL)
        pst_walk_frame_choose(frame, arm);
}

static inline void release_leaf(const ProcstartType *type, const guint8 *value) {
    gpointer pointer = pst_load_pointer(value);
    if (pointer == NULL)
        return;
    if (type->kind == PST_TYPE_STRING)
        g_free(pointer);
    else
        pst_type_get_free(type)(pointer);
}

static void release_pointer(Clearer *clearer, const ProcstartType *type, guint8 *value) {
    gpointer pointer = pst_load_pointer(value);
    if (pst_type_is_leaf(type))
        release_leaf(type, value);
    else if (pointer != NULL && type->kind >= PST_TYPE_PTR_ARRAY)
        release_container(type->kind, pointer);
    else if (pointer != NULL)
        open_block(clearer, type, value, pointer);
}

static void begin(Clearer *clearer, const ProcstartType *type, guint8 *value) {
    if (type->kind == PST_TYPE_STRUCT || type->kind == PST_TYPE_FIXED) {
        if (clearer->may_cycle)
            remember(&clearer->seen, value);
        push(clearer, type, value, type->count, NULL);
    } else if (type->kind == PST_TYPE_UNION) {
        open_union(clearer, type, value);
    } else if (type->kind != PST_TYPE_PROXY) {
        release_pointer(clearer, type, value);
    } else if (!pst_is_zero(value, type->size)) {
        type->release(value);
    }
}

PST_NO_INLINE static void clear_by_walk(const ProcstartType *type, guint8 *value,
                                        const PstSource *source) {
    Clearer clearer;
    PstWalk *walk = &clearer.walk;
    clearer.source = source;
    clearer.may_cycle = type->recursive && source == NULL;
    clearer.seen.count = 0;
    clearer.seen.rest = NULL;
    pst_walk_init(walk, type, 0, NULL);

    begin(&clearer, type, value);
    while (walk->depth != 0) {
        PstWalkFrame *frame = pst_walk_top(walk);
        if (frame->index == frame->count) {
            if (frame->value != NULL)
                g_free(frame->value);
            walk->depth--;
            continue;
        }
        type = pst_walk_frame_next(frame, &value);
        if (type->owns)
            begin(&clearer, type, value);
    }
    pst_walk_finish(walk);
    if (clearer.seen.rest != NULL)
        g_hash_table_unref(clearer.seen.rest);
}

PST_NO_INLINE static void release(const ProcstartType *type, guint8 *value,
                                  const PstSource *source) {
    if (pst_type_is_leaf(type)) {
        release_leaf(type, value);
    } else if (type->is_flat) {
        for (const PstField *field = type->fields; field < type->fields + type->count; field++) {
            if (field->type->owns)
                release_leaf(field->type, value + field->offset);
        }
    } else {
        clear_by_walk(type, value, source);
    }
}

/* A badly defined type does not say what is safe to free, so its value is only zeroed. */
PST_PER_ITEM void pst_clear_borrowed(const ProcstartType *type, void *value,
                                     const PstSource *source) {
    if (type->kind > PST_TYPE_FLOAT && pst_type_is_usable(type, NULL) && type->owns)
        release(type, value, source);
    pst_zero(type, value);
}

void procstart_clear_full(const ProcstartType *type, void *value) {
    g_return_if_fail(type != NULL);
    g_return_if_fail(value != NULL || type->size == 0);
    pst_clear_borrowed(type, value, NULL);
}

void procstart__free_element(const ProcstartType *type, gpointer element) {
    if (element == NULL)
        return;
    if (type->is_pointer) {
        procstart_clear_full(type, &element);
        return;
    }
    procstart_clear_full(type, element);
    g_free(element);
}
