/* Writes the tags by which a node that is met twice crosses once. See nodes.h. */
#include "encoder.h"

static gboolean is_ref_target(const PstEncoder *encoder, const ProcstartType *type) {
    for (const ProcstartType **at = encoder->walk.root->ref_targets; *at != NULL; at++) {
        if (*at == type)
            return TRUE;
    }
    return FALSE;
}

static gboolean fail_memory(PstEncoder *encoder) {
    return pst_walk_fail_memory(&encoder->walk, encoder->nodes.count, sizeof(PstNode));
}

static gboolean put_mark(PstEncoder *encoder, gconstpointer address, const ProcstartType *type) {
    if (pst_nodes_add(&encoder->nodes, address, type, encoder->n_marks++) == 0)
        return fail_memory(encoder);
    return pst_encode_head(encoder, PST_CBOR_TAG, PST_TAG_SHAREABLE);
}

static gboolean put_reference(PstEncoder *encoder, gsize number) {
    return pst_encode_head(encoder, PST_CBOR_TAG, PST_TAG_SHARED) &&
           pst_encode_head(encoder, PST_CBOR_UNSIGNED,
                           pst_nodes_get(&encoder->nodes, number)->mark);
}

static gboolean follow_ref(PstEncoder *encoder, const ProcstartType **type, guint8 **value) {
    const ProcstartType *target = (*type)->target;
    guint8 *address = pst_load_pointer(*value);
    gsize number;
    *type = NULL;
    if (address == NULL)
        return pst_encode_null(encoder);
    if (!pst_nodes_find(&encoder->nodes, address, target, &number))
        return fail_memory(encoder);
    if (number != 0)
        return put_reference(encoder, number);

    if (!put_mark(encoder, address, target))
        return FALSE;
    pst_nodes_enter(&encoder->nodes, encoder->walk.depth);
    *type = target;
    *value = address;
    return !target->nullable || pst_encode_head(encoder, PST_CBOR_ARRAY, 1);
}

/* A struct that another kind of field holds, and to which a REF may point. If a REF has led to it
 * before, the receiver has already given it a block of its own, which only a pointer can take. */
static gboolean hold_struct(PstEncoder *encoder, const ProcstartType **type,
                            const ProcstartType *target, gconstpointer address) {
    gsize number;
    if (!pst_nodes_find(&encoder->nodes, address, target, &number))
        return fail_memory(encoder);
    if (number == 0)
        return put_mark(encoder, address, target);
    if (!pst_nodes_is_loose(&encoder->nodes, number))
        return TRUE;

    if ((*type)->kind != PST_TYPE_POINTER)
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "lies inside another value, and a PROCSTART_FIELD_REF that comes before it points to "
            "it.\nList it first, or give each %s a block of its own, as PROCSTART_FIELD_POINTERS "
            "does.",
            target->name);
    if (!pst_nodes_adopt(&encoder->nodes, number))
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "leads back to a %s that holds it, which is a cycle.\nDescribe the pointer that goes "
            "back with PROCSTART_FIELD_REF.",
            target->name);
    *type = NULL;
    return put_reference(encoder, number);
}

gboolean pst_encode_sharing(PstEncoder *encoder, const ProcstartType **type, guint8 **value) {
    pst_nodes_leave(&encoder->nodes, encoder->walk.depth);
    if ((*type)->kind == PST_TYPE_REF)
        return follow_ref(encoder, type, value);

    gboolean is_pointer = (*type)->kind == PST_TYPE_POINTER;
    const ProcstartType *target = is_pointer ? (*type)->target : *type;
    if (target->kind != PST_TYPE_STRUCT || !is_ref_target(encoder, target))
        return TRUE;
    gconstpointer address = is_pointer ? pst_load_pointer(*value) : *value;
    return address == NULL || hold_struct(encoder, type, target, address);
}
