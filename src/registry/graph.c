/* Lists the named types that a type reaches. The recursion is as deep as the definitions, which no
 * value or message can change. */
#include "type.h"

typedef struct Ancestor {
    const ProcstartType *type;
    const struct Ancestor *parent;
} Ancestor;

static void collect(PstGraph *graph, const ProcstartType *type, const Ancestor *parent) {
    for (const Ancestor *ancestor = parent; ancestor != NULL; ancestor = ancestor->parent)
        graph->recursive |= ancestor->type == type;
    for (gsize i = 0; i < graph->count; i++) {
        if (graph->types[i] == type)
            return;
    }
    if (graph->count % 16 == 0)
        graph->types = g_renew(ProcstartType *, graph->types, graph->count + 16);
    graph->types[graph->count++] = (ProcstartType *)type;

    Ancestor self = {type, parent};
    if (type->getter != NULL)
        collect(graph, type->getter(), &self);
    for (gsize i = 0; i < type->n_members; i++) {
        if (type->members[i].getter != NULL)
            collect(graph, type->members[i].getter(), &self);
    }
}

void pst_graph_collect(PstGraph *graph, const ProcstartType *root) {
    *graph = (PstGraph){0};
    collect(graph, root, NULL);
}
