/* Reads the tags by which a node that is met twice crosses once. See nodes.h. */
#include "decoder.h"

static gsize count_marks(const PstDecoder *decoder) {
    return decoder->extras.marks.size / sizeof(gsize);
}

/* A node that no tag 28 marks cannot be referred to, but has to be freed on failure all the same.
 */
static gboolean add_node(PstDecoder *decoder, gpointer address, const ProcstartType *type,
                         gboolean is_marked) {
    PstNodes *nodes = &decoder->extras.nodes;
    gsize capacity = nodes->list.capacity;
    if (pst_nodes_add(nodes, address, type, is_marked ? count_marks(decoder) : G_MAXSIZE) == 0)
        return pst_walk_fail_memory(&decoder->walk, nodes->count, sizeof(PstNode));
    if (nodes->list.capacity != capacity)
        pst_decoder_spend(decoder, 1, nodes->list.capacity);
    return !is_marked || pst_decoder_add_mark(decoder, nodes->count);
}

gboolean pst_decode_held_mark(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    return !pst_decode_tag(decoder, PST_TAG_SHAREABLE) || add_node(decoder, value, type, TRUE);
}

/* Reads the number after a tag 29, and returns its node. 0 with the error set. */
static gsize take_reference(PstDecoder *decoder, const ProcstartType *type) {
    const PstNodes *nodes = &decoder->extras.nodes;
    guint64 mark;
    if (!pst_decode_number(decoder, PROCSTART_TYPE(uint64), (guint8 *)&mark))
        return 0;
    if (mark >= count_marks(decoder))
        return PST_DECODER_FAIL(
            decoder,
            "refers to the shared value %" G_GUINT64_FORMAT ", which has not been seen yet.", mark);

    gsize number = ((const gsize *)decoder->extras.marks.data)[mark];
    if (number <= nodes->scope || number > nodes->count ||
        pst_nodes_get(nodes, number)->mark != mark)
        return PST_DECODER_FAIL(decoder,
                                "refers to the shared value %" G_GUINT64_FORMAT
                                ", which is no %s within its reach: it is of another type, under "
                                "an unknown key, or across the stand-in of a proxy.",
                                mark, type->name);
    if (pst_nodes_get(nodes, number)->type != type)
        return PST_DECODER_FAIL(decoder,
                                "refers to the shared value %" G_GUINT64_FORMAT
                                ", which is a %s and not a %s.",
                                mark, pst_nodes_get(nodes, number)->type->name, type->name);
    return number;
}

static gboolean follow_ref(PstDecoder *decoder, const ProcstartType **type, guint8 **value) {
    const ProcstartType *target = (*type)->target;
    PstNodes *nodes = &decoder->extras.nodes;
    *type = NULL;
    if (pst_decode_null(decoder))
        return TRUE;
    if (pst_decode_tag(decoder, PST_TAG_SHARED)) {
        gsize number = take_reference(decoder, target);
        if (number != 0)
            pst_store_pointer(*value, pst_nodes_get(nodes, number)->address);
        return number != 0;
    }

    gboolean is_marked = pst_decode_tag(decoder, PST_TAG_SHAREABLE);
    guint8 *block = pst_decoder_check_claim(decoder, 1, target->min_size)
                        ? pst_decoder_allocate(decoder, 1, target->size)
                        : NULL;
    if (block == NULL || !add_node(decoder, block, target, is_marked)) {
        g_free(block);
        return FALSE;
    }
    pst_nodes_enter(nodes, decoder->walk.depth);
    pst_store_pointer(*value, block);
    *type = target;
    *value = block;
    return !target->nullable || pst_decode_tuple(decoder, 1);
}

/* A pointer that holds a node to which a REF has led before. Two holders would both free it. */
static gboolean adopt(PstDecoder *decoder, const ProcstartType *target, guint8 *value) {
    PstNodes *nodes = &decoder->extras.nodes;
    gsize number = take_reference(decoder, target);
    if (number == 0)
        return FALSE;
    if (!pst_nodes_is_loose(nodes, number) || !pst_nodes_adopt(nodes, number))
        return PST_DECODER_FAIL(
            decoder,
            "refers to a %s that another field holds, or that holds it.\n"
            "Describe the member with PROCSTART_FIELD_REF, or have the writer repeat the value.",
            target->name);
    pst_store_pointer(value, pst_nodes_get(nodes, number)->address);
    return TRUE;
}

gboolean pst_decode_sharing(PstDecoder *decoder, const ProcstartType **type, guint8 **value) {
    const ProcstartType *target = (*type)->target;
    pst_nodes_leave(&decoder->extras.nodes, decoder->walk.depth);
    if ((*type)->kind == PST_TYPE_REF)
        return follow_ref(decoder, type, value);
    if ((*type)->kind != PST_TYPE_POINTER || target->kind != PST_TYPE_STRUCT ||
        !pst_decode_tag(decoder, PST_TAG_SHARED))
        return TRUE;
    *type = NULL;
    return adopt(decoder, target, *value);
}
