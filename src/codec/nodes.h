/* The nodes of a value that has REF members: the structs and blocks to which those may point.
 *
 * A node that lies in the value itself, or that another kind of field holds, is "held", and is
 * freed with its holder. Any other is "loose": only REF members point to it, and it is freed by
 * itself. A REF may come first, so a loose node can be adopted by a pointer that comes later. */
#ifndef PST_CODEC_NODES_H
#define PST_CODEC_NODES_H

#include "src/registry/type.h"
#include "stack.h"

/* Nodes have numbers from 1, and 0 stands for none. */
typedef struct {
    gpointer address;
    const ProcstartType *type;
    gsize mark;   /* the number that its tag 28 has in the bytes */
    gsize holder; /* its own number if it is loose; else a node that it lies under, or 0 */
    gsize outer;  /* while a walk is inside it: the node that was open before */
    gsize depth;  /* and the depth of the walk where it began */
    gsize next;   /* the next older node in its bucket */
} PstNode;

/* Starts zeroed. */
typedef struct {
    PstStack list;
    gsize count;
    gsize *buckets; /* made by the first search */
    guint n_bucket_bits;
    gsize n_indexed;
    gsize open; /* the innermost node that a REF led into, and that the walk has not left */
    /* The nodes up to this one lie outside the innermost stand-in. A stand-in is freed before the
     * walk ends, so no reference may lead into or out of it. */
    gsize scope;
} PstNodes;

static inline PstNode *pst_nodes_get(const PstNodes *nodes, gsize number) {
    return (PstNode *)nodes->list.data + (number - 1);
}

static inline gboolean pst_nodes_is_loose(const PstNodes *nodes, gsize number) {
    return pst_nodes_get(nodes, number)->holder == number;
}

/* Adds a held node, and returns its number. 0 if memory is short. */
gsize pst_nodes_add(PstNodes *nodes, gconstpointer address, const ProcstartType *type, gsize mark);

/* Sets the number of the node in scope, or 0. FALSE if memory is short. */
gboolean pst_nodes_find(PstNodes *nodes, gconstpointer address, const ProcstartType *type,
                        gsize *number);

/* Makes the newest node loose, and notes that a walk of this depth goes into it. */
void pst_nodes_enter(PstNodes *nodes, gsize depth);

/* Notes that the walk is back at this depth. */
void pst_nodes_leave(PstNodes *nodes, gsize depth);

/* Has the open node hold a loose one. FALSE if that would then hold itself, and never be freed. */
gboolean pst_nodes_adopt(PstNodes *nodes, gsize number);

/* The first returns what the second needs. The second forgets the nodes added since. */
gsize pst_nodes_begin_scope(PstNodes *nodes);
void pst_nodes_end_scope(PstNodes *nodes, gsize outer_scope, gsize depth);

void pst_nodes_clear(PstNodes *nodes);

#endif
