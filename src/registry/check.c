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

static PstStep choose_step(const ProcstartType *type) {
    switch (type->kind) {
    case PST_TYPE_INTEGER:
        if (!type->is_signed || type->size < 4)
            return PST_STEP_SCALAR;
        return type->size == 4 ? PST_STEP_INT32 : PST_STEP_INT64;
    case PST_TYPE_FLOAT:
        return type->size == 8 ? PST_STEP_DOUBLE : PST_STEP_SCALAR;
    case PST_TYPE_BOOLEAN:
        return PST_STEP_SCALAR;
    case PST_TYPE_STRING:
        return PST_STEP_STRING;
    default:
        return type->native_tag != 0 && type->size < PST_LONG_RUN ? PST_STEP_NUMBERS
                                                                  : PST_STEP_WALK;
    }
}

static void measure(ProcstartType *type);

static void measure_struct(ProcstartType *type) {
    gsize after = 0;
    if (type->fields == NULL) /* its definition has a fault */
        return;
    type->is_flat = TRUE;
    type->is_plain = type->count < 24;
    for (gsize i = type->count; i-- > 0;) {
        PstField *field = &type->fields[i];
        measure(field->type);
        field->min_after = after;
        field->step = choose_step(field->type);
        after += field->type->min_size;
        if (!field->is_optional)
            type->min_size += field->type->min_size;
        type->owns |= field->type->owns;
        type->is_flat &= !field->type->owns || pst_type_is_leaf(field->type);
        type->has_strings |= field->step == PST_STEP_STRING;
        type->is_plain &= field->step != PST_STEP_WALK;
    }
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

static const ProcstartType **list_ref_targets(const PstGraph *graph) {
    const ProcstartType **targets = NULL;
    gsize count = 0;
    for (gsize i = 0; i < graph->count; i++) {
        const ProcstartType *type = graph->types[i];
        for (gsize m = 0; m < type->n_members; m++) {
            if (type->members[m].form != PROCSTART_FORM_REF_)
                continue;
            targets = g_renew(const ProcstartType *, targets, count + 2);
            targets[count++] = type->members[m].getter();
            targets[count] = NULL;
        }
    }
    return targets;
}

static const PstField *list_steps(ProcstartType *type) {
    if (type->is_plain)
        return type->fields;
    PstStep step = type->kind == PST_TYPE_BYTES ? PST_STEP_BYTES : choose_step(type);
    if (step == PST_STEP_WALK)
        return NULL;
    PstField *steps = g_new0(PstField, 2);
    steps[0] = (PstField){.type = type, .step = step};
    return steps;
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
        root->ref_targets = list_ref_targets(&graph);
        root->fingerprint = pst_graph_get_fingerprint(&graph);
        g_atomic_pointer_set(&root->steps, list_steps(root));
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
