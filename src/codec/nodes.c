/* A list of nodes with an index by address. */
#include "nodes.h"

#define MIN_BUCKET_BITS 6

gsize pst_nodes_add(PstNodes *nodes, gconstpointer address, const ProcstartType *type, gsize mark) {
    PstNode *node = pst_stack_push(&nodes->list, sizeof *node);
    if (node == NULL)
        return 0;
    *node = (PstNode){.address = (gpointer)address, .type = type, .mark = mark};
    return ++nodes->count;
}

/* Multiplying by 2^64 over the golden ratio spreads addresses of any stride. */
static gsize *get_bucket(const PstNodes *nodes, gconstpointer address) {
    guint64 hash = (guint64)(guintptr)address * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return &nodes->buckets[hash >> (64 - nodes->n_bucket_bits)];
}

static gboolean update_index(PstNodes *nodes) {
    if (nodes->buckets == NULL || nodes->count >> nodes->n_bucket_bits != 0) {
        guint bits = MAX(nodes->n_bucket_bits + 2, MIN_BUCKET_BITS);
        gsize *buckets = g_try_new0(gsize, (gsize)1 << bits);
        if (buckets == NULL)
            return FALSE;
        g_free(nodes->buckets);
        nodes->buckets = buckets;
        nodes->n_bucket_bits = bits;
        nodes->n_indexed = 0;
    }
    while (nodes->n_indexed < nodes->count) {
        PstNode *node = pst_nodes_get(nodes, ++nodes->n_indexed);
        gsize *bucket = get_bucket(nodes, node->address);
        node->next = *bucket;
        *bucket = nodes->n_indexed;
    }
    return TRUE;
}

gboolean pst_nodes_find(PstNodes *nodes, gconstpointer address, const ProcstartType *type,
                        gsize *number) {
    *number = 0;
    if (!update_index(nodes))
        return FALSE;
    for (gsize at = *get_bucket(nodes, address); at > nodes->scope && *number == 0;) {
        const PstNode *node = pst_nodes_get(nodes, at);
        if (node->address == address && node->type == type)
            *number = at;
        at = node->next;
    }
    return TRUE;
}

void pst_nodes_enter(PstNodes *nodes, gsize depth) {
    PstNode *node = pst_nodes_get(nodes, nodes->count);
    node->holder = nodes->count;
    node->outer = nodes->open;
    node->depth = depth;
    nodes->open = nodes->count;
}

void pst_nodes_leave(PstNodes *nodes, gsize depth) {
    while (nodes->open != 0 && pst_nodes_get(nodes, nodes->open)->depth >= depth)
        nodes->open = pst_nodes_get(nodes, nodes->open)->outer;
}

/* The loose node under which a node lies, or 0. Each step halves the way for the next search. */
static gsize find_top(PstNodes *nodes, gsize number) {
    while (number != 0 && !pst_nodes_is_loose(nodes, number)) {
        PstNode *node = pst_nodes_get(nodes, number);
        if (node->holder != 0)
            node->holder = pst_nodes_get(nodes, node->holder)->holder;
        number = node->holder;
    }
    return number;
}

gboolean pst_nodes_adopt(PstNodes *nodes, gsize number) {
    gsize top = find_top(nodes, nodes->open);
    if (top != number)
        pst_nodes_get(nodes, number)->holder = top;
    return top != number;
}

gsize pst_nodes_begin_scope(PstNodes *nodes) {
    gsize outer_scope = nodes->scope;
    nodes->scope = nodes->count;
    return outer_scope;
}

void pst_nodes_end_scope(PstNodes *nodes, gsize outer_scope, gsize depth) {
    pst_nodes_leave(nodes, depth + 1);
    for (; nodes->n_indexed > nodes->scope; nodes->n_indexed--) {
        const PstNode *node = pst_nodes_get(nodes, nodes->n_indexed);
        *get_bucket(nodes, node->address) = node->next;
    }
    nodes->count = nodes->scope;
    nodes->list.size = nodes->count * sizeof(PstNode);
    nodes->scope = outer_scope;
}

void pst_nodes_clear(PstNodes *nodes) {
    g_free(nodes->list.data);
    g_free(nodes->buckets);
}
