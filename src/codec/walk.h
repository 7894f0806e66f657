/* The stack on which encode, decode and clear go through a value, and the path that it spells.
 * It starts inside the walk and moves to the heap, so depth costs no C stack. */
#ifndef PST_CODEC_WALK_H
#define PST_CODEC_WALK_H

#include "codec.h"
#include "src/registry/type.h"

#define PST_MAX_DEPTH 1000000

typedef struct {
    char *key;
    gpointer value;
} PstEntry;

/* A value whose children are being visited. Pointers are followed with no frame. */
typedef struct {
    const ProcstartType *type;
    guint8
        *base;   /* the struct, the elements, a list's next link, a table's entries or a stand-in */
    gsize index; /* the children begun; in a union, 1 + the arm's index */
    gsize count; /* the index at which it is done */
    gpointer value; /* each walk says what it keeps in these */
    gsize mark;
    gsize capacity;
    gsize outer_scope; /* in a stand-in's frame, for pst_nodes_end_scope() */
} PstWalkFrame;

typedef struct {
    const ProcstartType *root;
    PstCodecFlags flags;
    GError **error;
    PstWalkFrame *frames;
    gsize depth;
    gsize capacity;
    gpointer reserve; /* NULL, or memory that is given up so that its lack can be reported */
    PstWalkFrame first[12];
} PstWalk;

static inline void pst_walk_init(PstWalk *walk, const ProcstartType *root, PstCodecFlags flags,
                                 GError **error) {
    walk->root = root;
    walk->flags = flags;
    walk->error = error;
    walk->frames = walk->first;
    walk->depth = 0;
    walk->reserve = NULL;
    walk->capacity = G_N_ELEMENTS(walk->first);
}

static inline void pst_walk_finish(PstWalk *walk) {
    if (walk->frames != walk->first)
        g_free(walk->frames);
    if (walk->reserve != NULL)
        g_free(walk->reserve);
}

/* Makes room for a frame. Past the limit it fails with the code. */
gboolean pst_walk_grow(PstWalk *walk, gsize limit, ProcstartError code);

/* A graph is as deep as its longest path, so only memory limits a type with REF members. */
static inline gboolean pst_walk_prepare(PstWalk *walk, ProcstartError code) {
    return G_LIKELY(walk->depth < walk->capacity) ||
           pst_walk_grow(walk, walk->root->ref_targets != NULL ? G_MAXSIZE : PST_MAX_DEPTH, code);
}

/* There must be room. Growing moves the frames. */
static inline PstWalkFrame *pst_walk_push(PstWalk *walk, const ProcstartType *type,
                                          const void *base, gsize count) {
    PstWalkFrame *frame = &walk->frames[walk->depth++];
    frame->type = type;
    frame->base = (guint8 *)base;
    frame->index = 0;
    frame->count = count;
    return frame;
}

static inline PstWalkFrame *pst_walk_top(const PstWalk *walk) {
    return &walk->frames[walk->depth - 1];
}

/* The link of a GList and that of a GSList both hold the element, and then the next link. */
static inline gpointer pst_list_next(gconstpointer link) {
    return pst_load_pointer((const guint8 *)link + offsetof(GSList, next));
}

/* FALSE if the list runs in a circle. */
gboolean pst_list_count(gconstpointer list, gsize *count);

/* Begins the frame's next child, and gives its type and address. */
static inline const ProcstartType *pst_walk_frame_next(PstWalkFrame *frame, guint8 **child) {
    const ProcstartType *type = frame->type;
    gsize index = frame->index++;
    if (type->fields != NULL) {
        *child = frame->base + type->fields[index].offset;
        return type->fields[index].type;
    }
    if (type->kind == PST_TYPE_TABLE) {
        *child = (guint8 *)&((PstEntry *)(void *)frame->base)[index].value;
    } else if (type->kind == PST_TYPE_LIST) {
        *child = frame->base;
        frame->base = pst_list_next(frame->base);
    } else {
        *child = frame->base + index * type->target->size;
    }
    return type->target;
}

/* Makes an arm the only child of a union's frame. */
static inline void pst_walk_frame_choose(PstWalkFrame *frame, const PstField *arm) {
    frame->index = (gsize)(arm - frame->type->fields);
    frame->count = frame->index + 1;
}

/* A key as a message may show it: short, valid UTF-8 and in quotes. */
char *pst_quote_key(const char *key, gsize size);

/* The path through the first frames, as in Trainer.model.hooks[1]. */
char *pst_walk_get_path(const PstWalk *walk, gsize depth);

/* These set the error to the path and the rest of a sentence, which may open with an index, and
 * return FALSE. */
gboolean pst_walk_fail(PstWalk *walk, ProcstartError code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
gboolean pst_walk_fail_memory(PstWalk *walk, guint64 count, gsize size);
gboolean pst_walk_fail_tag(PstWalk *walk, ProcstartError code, const ProcstartType *type,
                           const guint8 *value);

/* Takes an error whose message is the rest of a sentence, and puts the path before it. */
gboolean pst_walk_add_path(PstWalk *walk, GError *cause);

/* These take the error of another function, which may be NULL. The second keeps domain and code. */
gboolean pst_walk_fail_for(PstWalk *walk, ProcstartError code, const char *what, GError *cause);
gboolean pst_walk_pass_on(PstWalk *walk, const char *what, GError *cause);

#endif
