/* Frees what a value owns. A frame's value is the block or list to free once its children are done.
 *
 * The walk does not follow REF members. Their nodes belong to the whole value, and are found by a
 * survey before it and freed after it. */
#include "clear.h"

#include "src/registry/number.h"
#include "survey.h"
#include "walk.h"

/* How deep containers may free one another on the C stack. */
#define MAX_NESTING 8

/* The structs met so far. A task's result is cleared even when it was refused for a cycle, and a
 * pointer that leads back must not be freed again. */
typedef struct {
    gsize count;
    gconstpointer first[16];
    PstNodes rest;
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
    PstStack deferred;
} Nesting;

static GPrivate current_nesting;

/* The user's function that frees an element may call procstart_clear(), which must then leave the
 * nodes of the whole value alone. */
static GPrivate current_survey;

static void unref_container(PstTypeKind kind, gpointer container) {
    if (kind == PST_TYPE_TABLE)
        g_hash_table_unref(container);
    else if (kind == PST_TYPE_GARRAY)
        g_array_unref(container);
    else
        g_ptr_array_unref(container);
}

static void release_outermost(PstTypeKind kind, gpointer container) {
    Nesting nesting = {0};
    g_private_set(&current_nesting, &nesting);
    unref_container(kind, container);
    while (nesting.deferred.size != 0) {
        Deferred last = *(Deferred *)pst_stack_top(&nesting.deferred, sizeof last);
        nesting.deferred.size -= sizeof last;
        unref_container(last.kind, last.container);
    }
    g_private_set(&current_nesting, NULL);
    g_free(nesting.deferred.data);
}

/* With no memory to defer it, a container is leaked. */
static void release_container(PstTypeKind kind, gpointer container) {
    Nesting *nesting = g_private_get(&current_nesting);
    if (nesting == NULL) {
        release_outermost(kind, container);
    } else if (nesting->depth < MAX_NESTING) {
        nesting->depth++;
        unref_container(kind, container);
        nesting->depth--;
    } else {
        Deferred *deferred = pst_stack_push(&nesting->deferred, sizeof *deferred);
        if (deferred != NULL)
            *deferred = (Deferred){kind, container};
    }
}

/* With no memory to tell, everything counts as seen and is leaked. */
static gboolean was_seen(Seen *seen, gconstpointer address) {
    gsize number;
    for (gsize i = 0; i < MIN(seen->count, G_N_ELEMENTS(seen->first)); i++) {
        if (seen->first[i] == address)
            return TRUE;
    }
    if (seen->count <= G_N_ELEMENTS(seen->first))
        return FALSE;
    return seen->count != G_N_ELEMENTS(seen->first) + seen->rest.count ||
           !pst_nodes_find(&seen->rest, address, NULL, &number) || number != 0;
}

static void remember(Seen *seen, gpointer address) {
    if (seen->count < G_N_ELEMENTS(seen->first)) {
        seen->first[seen->count++] = address;
        return;
    }
    if (seen->count++ == G_N_ELEMENTS(seen->first))
        seen->rest = (PstNodes){0};
    pst_nodes_add(&seen->rest, address, NULL, 0);
}

/* With no memory for a frame, the children are leaked. */
static inline PstWalkFrame *push(Clearer *clearer, const ProcstartType *type, guint8 *base,
                                 gsize count, gpointer block) {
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

static void free_list(const ProcstartType *type, gpointer list) {
    if (type->is_glist)
        g_list_free(list);
    else
        g_slist_free(list);
}

/* A list that runs in a circle is leaked. */
static void open_list(Clearer *clearer, const ProcstartType *type, gpointer list) {
    gsize count;
    if (pst_list_count(list, &count) &&
        (!type->target->owns || push(clearer, type, list, count, list) == NULL))
        free_list(type, list);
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
        type->free_element(pointer);
}

PST_ALWAYS_INLINE static inline void release_pointer(Clearer *clearer, const ProcstartType *type,
                                                     guint8 *value) {
    gpointer pointer = pst_load_pointer(value);
    if (pointer == NULL)
        return;
    if (pst_type_is_leaf(type))
        release_leaf(type, value);
    else if (type->kind < PST_TYPE_LIST)
        open_block(clearer, type, value, pointer);
    else if (type->kind >= PST_TYPE_PTR_ARRAY)
        release_container(type->kind, pointer);
    else if (type->kind == PST_TYPE_LIST)
        open_list(clearer, type, pointer);
}

PST_ALWAYS_INLINE static inline void begin(Clearer *clearer, const ProcstartType *type,
                                           guint8 *value) {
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

static inline void start(Clearer *clearer, const ProcstartType *root, const PstSource *source,
                         gboolean may_cycle) {
    clearer->source = source;
    clearer->may_cycle = may_cycle;
    clearer->seen.count = 0;
    pst_walk_init(&clearer->walk, root, 0, NULL);
}

static inline void finish(Clearer *clearer) {
    pst_walk_finish(&clearer->walk);
    if (clearer->seen.count > G_N_ELEMENTS(clearer->seen.first))
        pst_nodes_clear(&clearer->seen.rest);
}

PST_ALWAYS_INLINE static inline void run(Clearer *clearer, const ProcstartType *type,
                                         guint8 *value) {
    PstWalk *walk = &clearer->walk;
    for (;;) {
        if (type->owns)
            begin(clearer, type, value);
        for (; walk->depth != 0 && pst_walk_top(walk)->index == pst_walk_top(walk)->count;
             walk->depth--) {
            const PstWalkFrame *frame = pst_walk_top(walk);
            if (frame->value != NULL && frame->type->kind == PST_TYPE_LIST)
                free_list(frame->type, frame->value);
            else if (frame->value != NULL)
                g_free(frame->value);
        }
        if (walk->depth == 0)
            return;
        type = pst_walk_frame_next(pst_walk_top(walk), &value);
    }
}

PST_NO_INLINE static void clear_by_walk(const ProcstartType *type, guint8 *value,
                                        const PstSource *source) {
    Clearer clearer;
    start(&clearer, type, source, type->recursive && source == NULL);
    run(&clearer, type, value);
    finish(&clearer);
}

/* The nodes may be NULL. */
static void clear_with_nodes(const ProcstartType *type, guint8 *value, const PstSource *source,
                             gboolean may_cycle, const PstNodes *nodes) {
    Clearer clearer;
    start(&clearer, type, source, may_cycle);
    run(&clearer, type, value);
    for (gsize number = nodes != NULL ? nodes->count : 0; number != 0 && number > nodes->scope;
         number--) {
        const PstNode *node = pst_nodes_get(nodes, number);
        if (pst_nodes_is_loose(nodes, number)) {
            run(&clearer, node->type, node->address);
            g_free(node->address);
        }
    }
    finish(&clearer);
}

/* With no memory for the survey, the loose nodes are leaked. */
PST_NO_INLINE static void clear_graph(const ProcstartType *type, guint8 *value) {
    PstSurvey survey = {.outer = g_private_get(&current_survey)};
    pst_survey_run(&survey, type, value);
    if (survey.nodes.count == 0 && survey.outer != NULL) {
        /* It is a part of an outer value, whose survey has all of its nodes. */
        clear_with_nodes(type, value, NULL, TRUE, NULL);
    } else {
        /* No container may be deferred until after the nodes are gone. */
        Nesting *nesting = g_private_get(&current_nesting);
        g_private_set(&current_nesting, NULL);
        g_private_set(&current_survey, &survey);
        clear_with_nodes(type, value, NULL, survey.is_held_twice || survey.is_incomplete,
                         survey.is_incomplete ? NULL : &survey.nodes);
        g_private_set(&current_survey, survey.outer);
        g_private_set(&current_nesting, nesting);
    }
    pst_nodes_clear(&survey.nodes);
}

static inline void release_leaves(const ProcstartType *type, guint8 *value) {
    for (const PstField *field = type->fields; field->type != NULL; field++) {
        if (field->type->owns)
            release_leaf(field->type, value + field->offset);
    }
}

/* Frees all but the nodes. */
static inline void release(const ProcstartType *type, guint8 *value, const PstSource *source) {
    if (type->is_flat)
        release_leaves(type, value);
    else if (pst_type_is_leaf(type))
        release_leaf(type, value);
    else
        clear_by_walk(type, value, source);
}

/* A badly defined type does not say what is safe to free, so its value is only zeroed. */
PST_NO_INLINE static void clear_value(const ProcstartType *type, guint8 *value,
                                      const PstSource *source) {
    if (pst_type_is_usable(type, NULL) && type->owns) {
        if (type->ref_targets != NULL && type->kind == PST_TYPE_STRUCT)
            clear_graph(type, value);
        else
            release(type, value, source);
    }
    pst_zero(type, value);
}

PST_PER_ITEM void pst_clear_borrowed(const ProcstartType *type, void *value,
                                     const PstSource *source) {
    if (type->kind > PST_TYPE_FLOAT)
        clear_value(type, value, source);
    else
        pst_zero(type, value);
}

void pst_clear_decoded(const ProcstartType *type, void *value, const PstSource *source,
                       const PstNodes *nodes) {
    clear_with_nodes(type, value, source, FALSE, nodes);
    pst_zero(type, value);
}

void procstart_clear_full(const ProcstartType *type, void *value) {
    g_return_if_fail(type != NULL);
    g_return_if_fail(value != NULL || type->size == 0);
    if (pst_type_get_steps(type) == NULL || !type->is_plain) {
        pst_clear_borrowed(type, value, NULL);
        return;
    }
    if (type->has_strings)
        release_leaves(type, value);
    pst_zero(type, value);
}

/* An element is a part of a value, and other parts may share the nodes that it points to. */
void procstart__clear_element(const ProcstartType *type, gpointer element) {
    if (pst_type_is_usable(type, NULL) && type->owns)
        release(type, element, NULL);
}

void procstart__free_element(const ProcstartType *type, gpointer element) {
    if (element == NULL)
        return;
    if (type->is_pointer) {
        procstart__clear_element(type, &element);
        return;
    }
    procstart__clear_element(type, element);
    g_free(element);
}
