/* A type's first use: finds every type that it reaches, and works out what the walks need to know.
 * The recursion here is as deep as the definitions, which no value or message can change. */
#include "number.h"
#include "platform/thread.h"

static void build(ProcstartType *type) {
    if (type->progress != PST_CHECK_DESCRIBED)
        return;
    type->progress = PST_CHECK_BUILT;
    if (type->getter != NULL)
        type->target = (ProcstartType *)type->getter();
    if (type->kind == PST_TYPE_STRUCT)
        pst_struct_build(type);
}

static gboolean holds_proxy(const ProcstartType *type) {
    if (type->kind == PST_TYPE_FIXED)
        return holds_proxy(type->target);
    for (gsize i = 0; i < type->count; i++) {
        if (holds_proxy(type->fields[i].type))
            return TRUE;
    }
    return type->kind == PST_TYPE_PROXY;
}

static void measure(ProcstartType *type);

static void measure_struct(ProcstartType *type) {
    gsize after = 0;
    type->is_flat = TRUE;
    for (gsize i = type->count; i-- > 0;) {
        PstField *field = &type->fields[i];
        measure(field->type);
        field->min_after = after;
        after += field->type->min_size;
        type->owns |= field->type->owns;
        type->is_flat &= !field->type->owns || pst_type_is_leaf(field->type);
    }
    type->min_size = 1 + after;
}

/* It follows only what every value must hold, so meeting a type again means that none can end. */
static void measure(ProcstartType *type) {
    if (type->progress == PST_CHECK_MEASURING && type->fault == NULL)
        type->fault = g_strdup_printf(
            "%s holds itself through the stand-in of a proxy, so no value of it ends.\nHold it by "
            "PROCSTART_FIELD_POINTER, or give the proxy another stand-in.",
            type->name);
    if (type->progress != PST_CHECK_BUILT)
        return;
    type->progress = PST_CHECK_MEASURING;
    if (type->kind == PST_TYPE_STRUCT) {
        measure_struct(type);
    } else if (type->kind == PST_TYPE_FIXED) {
        measure(type->target);
        type->count = type->size / MAX(type->target->size, 1);
        type->min_size = 1 + type->count * type->target->min_size;
        type->owns = type->target->owns;
        if (type->target->packed_size != 0 && pst_number_is_native(type->target))
            type->native_tag = (guint8)pst_number_get_array_tag(type->target);
    } else if (type->kind == PST_TYPE_PROXY) {
        measure(type->target);
        type->min_size = type->target->min_size;
        type->nullable = type->target->nullable;
    }
    type->holds_proxy = holds_proxy(type) != FALSE;
    type->progress = PST_CHECK_MEASURED;
}

static const char *find_fault(const PstGraph *graph) {
    for (gsize i = 0; i < graph->count; i++) {
        if (graph->types[i]->fault != NULL)
            return graph->types[i]->fault;
    }
    return NULL;
}

gboolean pst_type_check(const ProcstartType *type, GError **error) {
    if (g_atomic_int_get(&type->checked))
        return TRUE;

    /* This runs every getter once, so that under the lock each is only a load. */
    PstGraph graph;
    pst_graph_collect(&graph, type);
    ProcstartType *root = (ProcstartType *)type;

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
    for (gsize i = 0; i < graph.count; i++)
        build(graph.types[i]);
    for (gsize i = 0; i < graph.count; i++)
        measure(graph.types[i]);
    const char *fault = find_fault(&graph);
    if (fault == NULL && !g_atomic_int_get(&root->checked)) {
        root->recursive = graph.recursive != FALSE;
        root->fingerprint = pst_graph_get_fingerprint(&graph);
        g_atomic_int_set(&root->checked, TRUE);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));

    g_free(graph.types);
    if (fault != NULL)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG, fault);
    return fault == NULL;
}

guint64 pst_type_get_fingerprint(const ProcstartType *type) {
    return pst_type_is_usable(type, NULL) ? type->fingerprint : 0;
}
