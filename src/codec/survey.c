/* Lists the structs in a value, and the blocks to which its REF members point. The list of nodes is
 * also the list of work, so this recurses only from a field to its elements. */
#include "survey.h"

#include "src/registry/number.h"
#include "walk.h"

static gboolean is_known_outside(const PstSurvey *survey, gconstpointer address,
                                 const ProcstartType *type) {
    gsize number = 0;
    for (PstSurvey *outer = survey->outer; outer != NULL && number == 0; outer = outer->outer) {
        if (outer->is_incomplete || !pst_nodes_find(&outer->nodes, address, type, &number))
            return TRUE;
    }
    return number != 0;
}

static void add_node(PstSurvey *survey, gconstpointer address, const ProcstartType *type,
                     gboolean is_held) {
    PstNodes *nodes = &survey->nodes;
    gsize number;
    if (is_known_outside(survey, address, type))
        return;
    if (!pst_nodes_find(nodes, address, type, &number)) {
        survey->is_incomplete = TRUE;
    } else if (number == 0) {
        number = pst_nodes_add(nodes, address, type, 0);
        survey->is_incomplete |= number == 0;
        if (number != 0 && !is_held)
            pst_nodes_get(nodes, number)->holder = number;
    } else if (is_held) {
        survey->is_held_twice |= !pst_nodes_is_loose(nodes, number);
        pst_nodes_get(nodes, number)->holder = 0;
    }
}

static gboolean may_hold_nodes(const ProcstartType *type) {
    while (type->name == NULL && type->target != NULL && type->kind != PST_TYPE_REF)
        type = type->target;
    return !pst_type_is_leaf(type) && type->kind < PST_TYPE_PROXY;
}

static void visit(PstSurvey *survey, const ProcstartType *type, const guint8 *value);

static void visit_elements(PstSurvey *survey, const ProcstartType *type, const void *elements,
                           guint64 count) {
    for (gsize i = 0; i < count; i++)
        visit(survey, type->target, (const guint8 *)elements + i * type->target->size);
}

static void visit_array(PstSurvey *survey, const ProcstartType *type, const guint8 *value) {
    PstNumber count = pst_load_integer(type->selector.type, value + type->selector.offset);
    if (count.form != PST_NUMBER_NEGATIVE)
        visit_elements(survey, type, pst_load_pointer(value), count.bits);
}

static void visit_list(PstSurvey *survey, const ProcstartType *type, gconstpointer list) {
    gsize count;
    if (!pst_list_count(list, &count))
        return;
    for (; list != NULL; list = pst_list_next(list))
        visit(survey, type->target, list);
}

static void visit_table(PstSurvey *survey, const ProcstartType *type, GHashTable *table) {
    GHashTableIter iterator;
    gpointer element;
    g_hash_table_iter_init(&iterator, table);
    while (g_hash_table_iter_next(&iterator, NULL, &element))
        visit(survey, type->target, (const guint8 *)&element);
}

static void visit_pointer(PstSurvey *survey, const ProcstartType *type, const guint8 *value) {
    gpointer pointer = pst_load_pointer(value);
    const GPtrArray *pointers = pointer;
    GArray *array = pointer;
    if (pointer == NULL)
        return;
    switch (type->kind) {
    case PST_TYPE_REF:
        add_node(survey, pointer, type->target, FALSE);
        break;
    case PST_TYPE_POINTER:
        visit(survey, type->target, pointer);
        break;
    case PST_TYPE_ARRAY:
        visit_array(survey, type, value);
        break;
    case PST_TYPE_LIST:
        visit_list(survey, type, pointer);
        break;
    case PST_TYPE_PTR_ARRAY:
        visit_elements(survey, type, pointers->pdata, pointers->len);
        break;
    case PST_TYPE_GARRAY:
        if (g_array_get_element_size(array) == type->target->size)
            visit_elements(survey, type, array->data, array->len);
        break;
    default:
        visit_table(survey, type, pointer);
    }
}

static void visit(PstSurvey *survey, const ProcstartType *type, const guint8 *value) {
    if (!may_hold_nodes(type))
        return;
    if (type->kind == PST_TYPE_STRUCT) {
        add_node(survey, value, type, TRUE);
    } else if (type->kind == PST_TYPE_FIXED) {
        visit_elements(survey, type, value, type->count);
    } else if (type->kind != PST_TYPE_UNION) {
        visit_pointer(survey, type, value);
    } else {
        const PstField *arm = pst_union_select(type, value);
        if (arm != NULL)
            visit(survey, arm->type, value + arm->offset);
    }
}

void pst_survey_run(PstSurvey *survey, const ProcstartType *type, guint8 *value) {
    visit(survey, type, value);
    for (gsize number = 1; number <= survey->nodes.count && !survey->is_incomplete; number++) {
        PstNode node = *pst_nodes_get(&survey->nodes, number);
        if (node.type->kind != PST_TYPE_STRUCT)
            continue;
        for (const PstField *field = node.type->fields; field->type != NULL; field++)
            visit(survey, field->type, (const guint8 *)node.address + field->offset);
    }
}
