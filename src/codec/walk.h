/* The stack on which encode, decode and clear go through a value, and the path that it spells.
 * It starts inside the walk and moves to the heap, so depth costs no C stack. */
#ifndef PST_CODEC_WALK_H
#define PST_CODEC_WALK_H

#include "codec.h"
#include "src/registry/type.h"

#define PST_MAX_DEPTH 1000000

/* The shortest run of bytes that is worth borrowing. */
#define PST_MIN_BORROWED ((gsize)64 * 1024)

typedef struct {
    char *key;
    gpointer value;
} PstEntry;

/* A value whose children are being visited. Pointers are followed with no frame. */
typedef struct {
    const ProcstartType *type;
    guint8 *base;   /* the struct, the elements, a table's entries or a proxy's stand-in */
    gsize index;    /* the children begun; in a union, 1 + the arm's index */
    gsize count;    /* the index at which it is done */
    gpointer value; /* each walk says what it keeps in these */
    gsize mark;
    gsize capacity;
} PstWalkFrame;

typedef struct {
    const ProcstartType *root;
    PstCodecFlags flags;
    GError **error;
    PstWalkFrame *frames;
    gsize depth;
    gsize capacity;
    PstWalkFrame first[12];
} PstWalk;

static inline void pst_walk_init(PstWalk *walk, const ProcstartType *root, PstCodecFlags flags,
                                 GError **error) {
    walk->root = root;
    walk->flags = flags;
    walk->error = error;
    walk->frames = walk->first;
    walk->depth = 0;
    walk->capacity = G_N_ELEMENTS(walk->first);
}

static inline void pst_walk_finish(PstWalk *walk) {
    if (walk->frames != walk->first)
        g_free(walk->frames);
}

/* Makes room for a frame. Past the limit it fails with the code. */
gboolean pst_walk_grow(PstWalk *walk, gsize limit, ProcstartError code);

static inline gboolean pst_walk_prepare(PstWalk *walk, ProcstartError code) {
    return G_LIKELY(walk->depth < walk->capacity) || pst_walk_grow(walk, PST_MAX_DEPTH, code);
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

/* Begins the frame's next child, and gives its type and address. */
static inline const ProcstartType *pst_walk_frame_next(PstWalkFrame *frame, guint8 **child) {
    const ProcstartType *type = frame->type;
    gsize index = frame->index++;
    if (type->fields != NULL) {
        *child = frame->base + type->fields[index].offset;
        return type->fields[index].type;
    }
    if (type->kind == PST_TYPE_TABLE)
        *child = (guint8 *)&((PstEntry *)(void *)frame->base)[index].value;
    else
        *child = frame->base + index * type->target->size;
    return type->target;
}

/* Makes an arm the only child of a union's frame. */
static inline void pst_walk_frame_choose(PstWalkFrame *frame, const PstField *arm) {
    frame->index = (gsize)(arm - frame->type->fields);
    frame->count = frame->index + 1;
}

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
