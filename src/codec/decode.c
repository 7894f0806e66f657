/* The decoder's walk. */
#include "clear.h"
#include "decoder.h"
#include "plain.h"
#include "src/registry/resource.h"

static gboolean open_union(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!pst_decode_tuple(decoder, 2) ||
        !pst_decode_number(decoder, type->selector.type, value + type->selector.offset))
        return FALSE;
    const PstField *arm = pst_union_select(type, value);
    if (arm == NULL)
        return pst_walk_fail_tag(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, type, value);
    pst_walk_frame_choose(pst_decoder_push(decoder, type, value, type->count, value), arm);
    return TRUE;
}

static gboolean open_stand_in(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!pst_decoder_check_claim(decoder, 1, type->target->min_size))
        return FALSE;
    gpointer stand_in = pst_decoder_allocate(decoder, 1, type->target->size);
    if (stand_in == NULL)
        return FALSE;
    PstWalkFrame *frame = pst_decoder_push(decoder, type, stand_in, 1, value);
    frame->capacity = (guintptr)decoder->at - (guintptr)decoder->source->data;
    if (pst_decoder_has_refs(decoder))
        frame->outer_scope = pst_nodes_begin_scope(&decoder->extras.nodes);
    return TRUE;
}

static gboolean open_resource(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!(decoder->walk.flags & PST_CODEC_RESOURCES))
        return pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                             "is a %s, a resource, which crosses in arguments only.", type->name);
    return pst_decode_tuple(decoder, 1) && open_stand_in(decoder, type, value);
}

/* Reads any head of a struct. If it is that of a map, the struct's frame is pushed. */
PST_NO_INLINE static gboolean take_struct_head(PstDecoder *decoder, const ProcstartType *type,
                                               guint8 *value, gboolean *is_map) {
    PstHead head;
    if ((pst_decoder_has_refs(decoder) && !pst_decode_held_mark(decoder, type, value)) ||
        !pst_decode_head(decoder, &head))
        return FALSE;
    *is_map = pst_head_major(head) == PST_CBOR_MAP;
    if (*is_map)
        return pst_decode_open_map(decoder, type, value, head.argument);
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return pst_decoder_fail_kind(decoder, head, "an array or a map");
    return pst_decoder_check_tuple(decoder, head, type->count);
}

static inline gboolean open_struct(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (type->count < PST_CBOR_1_BYTE && decoder->at != decoder->end &&
        *decoder->at == (PST_CBOR_ARRAY << 5 | type->count)) {
        decoder->at++;
    } else {
        gboolean is_map = FALSE;
        gboolean ok = take_struct_head(decoder, type, value, &is_map);
        if (!ok || is_map)
            return ok;
    }
    const PstField *next = type->fields;
    if (next->step != PST_STEP_WALK) {
        const guint8 *start = decoder->at;
        next = pst_decode_plain_fields(next, value, &decoder->at, decoder->end);
        if (type->has_strings)
            pst_decoder_spend(decoder, type->count, (gsize)(decoder->at - start));
    }
    if (next->type != NULL)
        pst_decoder_push(decoder, type, value, type->count, value)->index =
            (gsize)(next - type->fields);
    return TRUE;
}

/* Reads the start of a value that has children, and pushes its frame. */
PST_NO_INLINE static gboolean open_value(PstDecoder *decoder, const ProcstartType *type,
                                         guint8 *value) {
    switch (type->kind) {
    case PST_TYPE_UNION:
        return open_union(decoder, type, value);
    case PST_TYPE_ARRAY:
    case PST_TYPE_FIXED:
    case PST_TYPE_GARRAY:
        return pst_decode_open_elements(decoder, type, value);
    case PST_TYPE_PROXY:
        return open_stand_in(decoder, type, value);
    case PST_TYPE_RESOURCE:
        return pst_decode_null(decoder) || open_resource(decoder, type, value);
    default:
        return pst_decode_null(decoder) || pst_decode_open_container(decoder, type, value);
    }
}

static gboolean grow_walk(PstDecoder *decoder) {
    pst_decoder_spend(decoder, 1, (guint64)2 * decoder->walk.capacity * sizeof(PstWalkFrame));
    return pst_walk_prepare(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE);
}

static inline gboolean begin(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (type->kind == PST_TYPE_POINTER) {
        if (pst_decode_null(decoder))
            return TRUE;
        type = type->target;
        if ((type->nullable && !pst_decode_tuple(decoder, 1)) ||
            !pst_decoder_check_claim(decoder, 1, type->min_size))
            return FALSE;
        guint8 *block = pst_decoder_allocate(decoder, 1, type->size);
        if (block == NULL)
            return FALSE;
        pst_store_pointer(value, block);
        value = block;
    }
    if (type->kind == PST_TYPE_INTEGER || type->kind == PST_TYPE_FLOAT)
        return pst_decode_number(decoder, type, value);
    if (pst_type_is_leaf(type))
        return pst_decode_leaf(decoder, type, value);
    if (G_UNLIKELY(decoder->walk.depth == decoder->walk.capacity) && !grow_walk(decoder))
        return FALSE;
    return type->kind == PST_TYPE_STRUCT ? open_struct(decoder, type, value)
                                         : open_value(decoder, type, value);
}

static gboolean finish_proxy(PstDecoder *decoder, const PstWalkFrame *frame) {
    GError *cause = NULL;
    if (frame->type->from(frame->base, frame->value, &cause)) {
        g_clear_error(&cause);
        return TRUE;
    }
    pst_zero(frame->type, frame->value);
    return pst_walk_fail_for(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                             "cannot be made from its stand-in", cause);
}

static gboolean finish_resource(PstDecoder *decoder, const PstWalkFrame *frame) {
    const guint8 *key = decoder->source->data + frame->capacity;
    GError *cause = NULL;
    gpointer resource =
        pst_resource_get(frame->type, frame->base, key, (gsize)(decoder->at - key), &cause);
    if (resource == NULL)
        return pst_walk_pass_on(&decoder->walk, "cannot be opened", cause);
    g_clear_error(&cause);
    pst_store_pointer(frame->value, resource);
    return TRUE;
}

/* The user's function is likely to call GLib. */
static gboolean finish_stand_in(PstDecoder *decoder, const PstWalkFrame *frame) {
    if (!pst_decoder_ensure(decoder, 0))
        return FALSE;
    return frame->type->kind == PST_TYPE_PROXY ? finish_proxy(decoder, frame)
                                               : finish_resource(decoder, frame);
}

static inline gboolean finish(PstDecoder *decoder, PstWalkFrame *frame) {
    PstTypeKind kind = frame->type->kind;
    if (kind < PST_TYPE_TABLE)
        return !frame->type->shares_count || kind != PST_TYPE_STRUCT ||
               pst_decode_check_counts(decoder, frame);
    return kind == PST_TYPE_TABLE ? pst_decode_finish_table(decoder, frame)
                                  : finish_stand_in(decoder, frame);
}

PST_NO_INLINE static void clear_stand_in(PstDecoder *decoder, const PstWalkFrame *frame) {
    if (!pst_decoder_has_refs(decoder)) {
        procstart_clear_full(frame->type->target, frame->base);
        return;
    }
    pst_clear_decoded(frame->type->target, frame->base, NULL, &decoder->extras.nodes);
    pst_nodes_end_scope(&decoder->extras.nodes, frame->outer_scope, decoder->walk.depth);
}

/* Frees what the frame holds apart from the value. */
PST_ALWAYS_INLINE static inline void pop(PstDecoder *decoder) {
    const PstWalkFrame *frame = &decoder->walk.frames[--decoder->walk.depth];
    PstTypeKind kind = frame->type->kind;
    if (kind < PST_TYPE_PTR_ARRAY)
        return;
    decoder->n_foreign_owners--;
    if (kind < PST_TYPE_TABLE)
        return;
    if (kind == PST_TYPE_TABLE)
        pst_decode_free_entries(frame);
    else
        clear_stand_in(decoder, frame);
    g_free(frame->base);
}

/* Readies the frame for its next child. A map may turn out to have none. */
static inline gboolean advance(PstDecoder *decoder, PstWalkFrame *frame) {
    const ProcstartType *type = frame->type;
    if (type->fields != NULL) {
        if (G_UNLIKELY(frame->count == PST_FRAME_IS_MAP))
            return pst_decode_next_member(decoder, frame);
        decoder->owed = frame->mark + type->fields[frame->index].min_after;
        return TRUE;
    }
    decoder->owed = frame->mark + (frame->count - frame->index - 1) * pst_type_get_entry_size(type);
    if (type->kind == PST_TYPE_ARRAY)
        return frame->index < frame->capacity || pst_decode_grow_array(decoder, frame);
    if (type->kind != PST_TYPE_TABLE)
        return TRUE;

    /* A bad key is the table's fault, and not that of the entry before. */
    gsize index = frame->index;
    frame->index = 0;
    gboolean ok = pst_decode_string(decoder, &((PstEntry *)(void *)frame->base)[index].key);
    frame->index = index;
    return ok;
}

/* Closes the frames that are done, and readies the next. Sets it to NULL at the end of the value.
 */
static inline gboolean find_next_frame(PstDecoder *decoder, PstWalkFrame **next) {
    for (PstWalk *walk = &decoder->walk; walk->depth != 0; pop(decoder)) {
        PstWalkFrame *frame = pst_walk_top(walk);
        if (frame->index != frame->count && !advance(decoder, frame))
            return FALSE;
        *next = frame;
        if (frame->index != frame->count)
            return TRUE;
        if (!finish(decoder, frame))
            return FALSE;
    }
    *next = NULL;
    return TRUE;
}

PST_ALWAYS_INLINE static inline gboolean run(PstDecoder *decoder, const ProcstartType *type,
                                             guint8 *value) {
    const gboolean has_refs = pst_decoder_has_refs(decoder);
    for (;;) {
        PstWalkFrame *frame;
        if (G_UNLIKELY(has_refs)) {
            /* The copies let the loop's own variables stay in registers. */
            const ProcstartType *next_type = type;
            guint8 *next_value = value;
            if (!pst_decode_sharing(decoder, &next_type, &next_value))
                return FALSE;
            type = next_type;
            value = next_value;
        }
        if ((type != NULL && !begin(decoder, type, value)) || !find_next_frame(decoder, &frame))
            return FALSE;
        if (frame == NULL)
            return TRUE;
        type = pst_walk_frame_next(frame, &value);
    }
}

static void clear_extras(PstDecoderExtras *extras) {
    pst_nodes_clear(&extras->nodes);
    g_free(extras->marks.data);
    g_free(extras->maps.data);
    g_free(extras->definite.data);
}

PST_NO_INLINE static gboolean decode_by_walk(const ProcstartType *type, const PstSource *source,
                                             PstCodecFlags flags, void *value, GError **error) {
    pst_zero(type, value);
    if (!pst_type_is_usable(type, error))
        return FALSE;
    PstDecoder decoder;
    decoder.at = source->size != 0 ? source->data : (const guint8 *)"";
    decoder.end = decoder.at + source->size;
    decoder.source = source;
    decoder.owed = 0;
    decoder.n_foreign_owners = 0;
    decoder.headroom = PST_DECODER_HEADROOM;
    decoder.has_extras = FALSE;
    pst_walk_init(&decoder.walk, type, flags, error);
    if (type->ref_targets != NULL)
        pst_decoder_get_extras(&decoder);

    gboolean is_lone_pointer = pst_type_is_leaf(type) && !pst_type_is_scalar(type);
    gboolean ok =
        is_lone_pointer ? pst_decode_leaf(&decoder, type, value) : run(&decoder, type, value);
    if (ok && decoder.at != decoder.end)
        ok = PST_DECODER_FAIL(&decoder, "is followed by %" G_GSIZE_FORMAT " more bytes.",
                              pst_decoder_left(&decoder));
    while (decoder.walk.depth != 0)
        pop(&decoder);
    pst_walk_finish(&decoder.walk);
    if (!ok)
        pst_clear_decoded(type, value, source, decoder.has_extras ? &decoder.extras.nodes : NULL);
    if (decoder.has_extras)
        clear_extras(&decoder.extras);
    return ok;
}

/* Reads a value that needs no walk. If the bytes are not just what the library writes, it frees
 * what it made, and the walk has to begin again. */
PST_ALWAYS_INLINE static inline gboolean get_by_steps(const ProcstartType *type, const guint8 *at,
                                                      gsize size, void *value) {
    const PstField *steps = pst_type_get_steps(type);
    if (steps == NULL || size == 0)
        return FALSE;
    const guint8 *end = at + size;
    if (type->is_plain && *at++ != (PST_CBOR_ARRAY << 5 | type->count))
        return FALSE;
    pst_zero(type, value);
    if (pst_decode_plain_fields(steps, value, &at, end)->type == NULL && at == end)
        return TRUE;
    procstart_clear_full(type, value);
    return FALSE;
}

PST_ALWAYS_INLINE static inline gboolean
get_lone_number(const ProcstartType *type, const guint8 *at, gsize size, void *value) {
    PstHead head;
    PstNumber number;
    if (type->kind != PST_TYPE_INTEGER && type->kind != PST_TYPE_FLOAT)
        return FALSE;
    gsize used = pst_cbor_get_head(at, size, &head);
    return used != 0 && used == size && pst_head_to_number(head, &number) &&
           pst_number_store(number, type, value);
}

PST_NO_INLINE static gboolean decode_compound(const ProcstartType *type, const PstSource *source,
                                              PstCodecFlags flags, void *value, GError **error) {
    return get_by_steps(type, source->data, source->size, value) ||
           decode_by_walk(type, source, flags, value, error);
}

PST_PER_ITEM gboolean pst_decode(const ProcstartType *type, const PstSource *source,
                                 PstCodecFlags flags, void *value, GError **error) {
    return get_lone_number(type, source->data, source->size, value) ||
           decode_compound(type, source, flags, value, error);
}

gboolean procstart_decode_full(const ProcstartType *type, GBytes *bytes, void *value,
                               GError **error) {
    g_return_val_if_fail(type != NULL, FALSE);
    g_return_val_if_fail(bytes != NULL, FALSE);
    g_return_val_if_fail(value != NULL || type->size == 0, FALSE);
    g_return_val_if_fail(error == NULL || *error == NULL, FALSE);

    gsize size;
    const guint8 *data = g_bytes_get_data(bytes, &size);
    if (get_lone_number(type, data, size, value) || get_by_steps(type, data, size, value))
        return TRUE;
    PstSource source = {.data = data, .size = size};
    return decode_by_walk(type, &source, PST_CODEC_STORED, value, error);
}
