/* The encoder's walk. A frame's value is what identifies it in the search for cycles. */
#include "encoder.h"
#include "plain.h"

#include <stdlib.h>

static gboolean is_same_frame(const PstWalkFrame *a, const PstWalkFrame *b) {
    return a->value == b->value && a->type == b->type && a->count == b->count;
}

/* The top frame repeats an earlier one. This goes back to the first repeat, for a short path. */
static gboolean fail_cycle(PstWalk *walk) {
    const PstWalkFrame *frames = walk->frames;
    gsize depth = walk->depth;
    gsize period = 1;
    gsize first = 0;
    while (!is_same_frame(&frames[depth - 1 - period], &frames[depth - 1]))
        period++;
    while (!is_same_frame(&frames[first], &frames[first + period]))
        first++;

    char *start = pst_walk_get_path(walk, first);
    walk->depth = first + period;
    pst_walk_fail(walk, PROCSTART_ERROR_NOT_SENDABLE,
                  "leads back to %s, which is a cycle.\nDescribe the pointer that goes back with "
                  "PROCSTART_FIELD_REF.",
                  start);
    walk->depth = depth;
    g_free(start);
    return FALSE;
}

/* Brent's method: a walk that is caught in a cycle goes down a periodic path, so it is enough to
 * compare each frame with one landmark, which moves down whenever the depth doubles. A frame's mark
 * is the index of its landmark. The frame is pushed even on failure, to be unwound. */
static inline gboolean push(PstEncoder *encoder, const ProcstartType *type, const void *base,
                            gsize count, const void *identity) {
    PstWalk *walk = &encoder->walk;
    gsize index = walk->depth;
    PstWalkFrame *frame = pst_walk_push(walk, type, base, count);
    frame->value = (gpointer)identity;
    frame->mark = 0;
    if (index == 0)
        return TRUE;
    frame->mark = (index & (index - 1)) == 0 ? index - 1 : frame[-1].mark;
    return !is_same_frame(frame, &walk->frames[frame->mark]) || fail_cycle(walk);
}

static void pop(PstEncoder *encoder) {
    const PstWalkFrame *frame = &encoder->walk.frames[--encoder->walk.depth];
    const ProcstartType *type = frame->type;
    if (type->kind < PST_TYPE_TABLE)
        return;
    if (type->kind != PST_TYPE_TABLE) {
        encoder->n_stand_ins--;
        encoder->n_keys -= type->kind == PST_TYPE_RESOURCE;
        if (encoder->walk.root->ref_targets != NULL)
            pst_nodes_end_scope(&encoder->nodes, frame->outer_scope, encoder->walk.depth);
        procstart_clear_full(type->target, frame->base);
    }
    g_free(frame->base);
}

static gboolean open_elements(PstEncoder *encoder, const ProcstartType *type, const void *elements,
                              gsize count) {
    if (type->target->packed_size != 0)
        return pst_encode_numbers(encoder, type->target, elements, count);
    return pst_encode_head(encoder, PST_CBOR_ARRAY, count) &&
           push(encoder, type, elements, count, elements);
}

static gboolean open_array(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    const guint8 *elements = pst_load_pointer(value);
    PstNumber count = pst_load_integer(type->selector.type, value + type->selector.offset);
    PstNumberText text;
    if (count.form == PST_NUMBER_NEGATIVE || (elements == NULL && count.bits != 0))
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "%s its count, %s, is %s.\nSet the count to the number of elements.",
                             elements == NULL ? "is NULL, but" : "has no length:",
                             type->selector.name, pst_number_format(count, &text));
    if (elements == NULL)
        return pst_encode_null(encoder);
    if (count.bits > G_MAXUINT16 && count.bits > G_MAXSSIZE / MAX(type->target->size, 1))
        return pst_walk_fail_memory(&encoder->walk, count.bits, type->target->size);
    if (count.bits > G_MAXUINT16 && !pst_encoder_check_limit(encoder, count.bits))
        return FALSE;
    if (type->is_blob)
        return pst_encode_bytes(encoder, elements, (gsize)count.bits);
    return open_elements(encoder, type, elements, (gsize)count.bits);
}

static gboolean open_list(PstEncoder *encoder, const ProcstartType *type, gconstpointer list) {
    gsize count;
    if (!pst_list_count(list, &count))
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "is a list whose links run in a circle.\nEnd it with NULL.");
    return pst_encode_head(encoder, PST_CBOR_ARRAY, count) &&
           push(encoder, type, list, count, list);
}

static gboolean open_garray(PstEncoder *encoder, const ProcstartType *type, GArray *array) {
    guint size = g_array_get_element_size(array);
    if (size != type->target->size)
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "is a GArray whose elements have %u bytes, and not the %" G_GSIZE_FORMAT
            " of %s.\nGive PROCSTART_FIELD_GARRAY the type of its elements.",
            size, type->target->size, type->target->name);
    return open_elements(encoder, type, array->data, array->len);
}

static gboolean open_union(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    PstEncoded *out = encoder->out;
    const PstField *arm = pst_union_select(type, value);
    if (arm == NULL)
        return pst_walk_fail_tag(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE, type, value);
    if (!pst_encode_head(encoder, PST_CBOR_ARRAY, 2) || !pst_encoder_prepare(encoder))
        return FALSE;
    out->size += pst_cbor_put_scalar(out->data + out->size, type->selector.type,
                                     value + type->selector.offset);
    if (!push(encoder, type, value, (gsize)(arm - type->fields) + 1, value))
        return FALSE;
    pst_walk_frame_choose(pst_walk_top(&encoder->walk), arm);
    return TRUE;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const PstEntry *)a)->key, ((const PstEntry *)b)->key);
}

static gboolean open_table(PstEncoder *encoder, const ProcstartType *type, GHashTable *table) {
    gsize count = g_hash_table_size(table);
    PstEntry *entries = g_try_new(PstEntry, count + 1);
    if (entries == NULL)
        return pst_walk_fail_memory(&encoder->walk, count, sizeof *entries);
    if (!push(encoder, type, entries, count, table))
        return FALSE;

    GHashTableIter iterator;
    gpointer key;
    g_hash_table_iter_init(&iterator, table);
    for (gsize i = 0; g_hash_table_iter_next(&iterator, &key, &entries[i].value); i++) {
        if (key == NULL)
            return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                                 "has a NULL key.\nThe keys of a table must be strings.");
        entries[i].key = key;
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (gsize i = 1; i < count; i++) {
        if (compare_entries(&entries[i - 1], &entries[i]) == 0) {
            pst_walk_top(&encoder->walk)->index = i + 1;
            return pst_walk_fail(
                &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                "is in its table twice.\nMake the table with g_str_hash and g_str_equal.");
        }
    }
    return pst_encode_head(encoder, PST_CBOR_MAP, count);
}

static gboolean open_stand_in(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    gpointer stand_in = g_try_malloc0(MAX(type->target->size, 1));
    if (stand_in == NULL)
        return pst_walk_fail_memory(&encoder->walk, 1, type->target->size);
    encoder->n_stand_ins++;
    encoder->n_keys += type->kind == PST_TYPE_RESOURCE;
    gboolean is_new =
        push(encoder, type, stand_in, 1, type->is_pointer > 0 ? pst_load_pointer(value) : value);
    if (encoder->walk.root->ref_targets != NULL)
        pst_walk_top(&encoder->walk)->outer_scope = pst_nodes_begin_scope(&encoder->nodes);
    if (!is_new)
        return FALSE;

    GError *cause = NULL;
    if (!type->to(value, stand_in, &cause))
        return pst_walk_fail_for(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                                 type->kind == PST_TYPE_PROXY ? "cannot be turned into its stand-in"
                                                              : "cannot be described by a key",
                                 cause);
    g_clear_error(&cause);
    return TRUE;
}

static gboolean open_resource(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    if (!(encoder->walk.flags & PST_CODEC_RESOURCES))
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "is a %s, a resource, which crosses in arguments only.\nLeave it "
                             "NULL, and send its key.",
                             type->name);
    return pst_encode_head(encoder, PST_CBOR_ARRAY, 1) && open_stand_in(encoder, type, value);
}

static inline gboolean open_struct(PstEncoder *encoder, const ProcstartType *type,
                                   const guint8 *value) {
    if (G_UNLIKELY(encoder->walk.flags & PST_CODEC_NAMED))
        return pst_encode_head(encoder, PST_CBOR_MAP, type->count) &&
               push(encoder, type, value, type->count, value);
    if (!pst_encode_head(encoder, PST_CBOR_ARRAY, type->count))
        return FALSE;
    const PstField *next = type->fields;
    if (next->step != PST_STEP_WALK) {
        PstEncoded *out = encoder->out;
        guint8 *at = out->data + out->size;
        next = pst_encode_plain_fields(next, value, &at, out->data + out->capacity);
        out->size = (gsize)(at - out->data);
    }
    if (next->type == NULL)
        return TRUE;
    if (!push(encoder, type, value, type->count, value))
        return FALSE;
    pst_walk_top(&encoder->walk)->index = (gsize)(next - type->fields);
    return TRUE;
}

/* Writes the start of a value that has children, and pushes its frame. */
PST_NO_INLINE static gboolean open_value(PstEncoder *encoder, const ProcstartType *type,
                                         const guint8 *value) {
    switch (type->kind) {
    case PST_TYPE_UNION:
        return open_union(encoder, type, value);
    case PST_TYPE_ARRAY:
        return open_array(encoder, type, value);
    case PST_TYPE_FIXED:
        return open_elements(encoder, type, value, type->count);
    case PST_TYPE_PROXY:
        return open_stand_in(encoder, type, value);
    case PST_TYPE_LIST:
        return open_list(encoder, type, pst_load_pointer(value));
    default:
        break;
    }

    gpointer pointer = pst_load_pointer(value);
    if (pointer == NULL)
        return pst_encode_null(encoder);
    if (type->kind == PST_TYPE_RESOURCE)
        return open_resource(encoder, type, value);
    if (type->kind == PST_TYPE_TABLE)
        return open_table(encoder, type, pointer);
    if (type->kind == PST_TYPE_GARRAY)
        return open_garray(encoder, type, pointer);
    const GPtrArray *array = pointer;
    return open_elements(encoder, type, array->pdata, array->len);
}

static inline gboolean begin(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    PstEncoded *out = encoder->out;
    if (type->kind == PST_TYPE_POINTER) {
        value = pst_load_pointer(value);
        type = type->target;
        if (value == NULL)
            return pst_encode_null(encoder);
        if (type->nullable && !pst_encode_head(encoder, PST_CBOR_ARRAY, 1))
            return FALSE;
    }
    if (!pst_type_is_leaf(type)) {
        if (!pst_walk_prepare(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE))
            return FALSE;
        return type->kind == PST_TYPE_STRUCT ? open_struct(encoder, type, value)
                                             : open_value(encoder, type, value);
    }
    if (!pst_type_is_scalar(type))
        return pst_encode_leaf(encoder, type, value);
    if (!pst_encoder_prepare(encoder))
        return FALSE;
    out->size += pst_cbor_put_scalar(out->data + out->size, type, value);
    return TRUE;
}

/* Writes the key of the child that has just begun, if the frame is written as a map. */
static gboolean put_key(PstEncoder *encoder, const PstWalkFrame *frame) {
    if (frame->type->kind == PST_TYPE_TABLE) {
        const char *key = ((const PstEntry *)(void *)frame->base)[frame->index - 1].key;
        return pst_encode_string(encoder, key, strlen(key));
    }
    if (frame->type->kind != PST_TYPE_STRUCT || !(encoder->walk.flags & PST_CODEC_NAMED))
        return TRUE;
    const PstField *field = &frame->type->fields[frame->index - 1];
    return pst_encode_string(encoder, field->key, field->key_size);
}

/* What a value needs before it begins, in the named form or in a type with REF members. */
PST_NO_INLINE static gboolean prepare(PstEncoder *encoder, const ProcstartType **type,
                                      guint8 **value) {
    PstWalk *walk = &encoder->walk;
    return (walk->depth == 0 || put_key(encoder, pst_walk_top(walk))) &&
           (walk->root->ref_targets == NULL || pst_encode_sharing(encoder, type, value));
}

static gboolean run(PstEncoder *encoder, const ProcstartType *type, guint8 *value) {
    PstWalk *walk = &encoder->walk;
    const gboolean is_unusual = type->ref_targets != NULL || (walk->flags & PST_CODEC_NAMED);
    gboolean needs_more = is_unusual;
    for (;;) {
        if (G_UNLIKELY(needs_more)) {
            /* The copies let the loop's own variables stay in registers. */
            const ProcstartType *next_type = type;
            guint8 *next_value = value;
            if (!prepare(encoder, &next_type, &next_value))
                return FALSE;
            type = next_type;
            value = next_value;
        }
        if (type != NULL && !begin(encoder, type, value))
            return FALSE;
        while (walk->depth != 0 && pst_walk_top(walk)->index == pst_walk_top(walk)->count)
            pop(encoder);
        if (walk->depth == 0)
            return TRUE;

        PstWalkFrame *frame = pst_walk_top(walk);
        needs_more = is_unusual || frame->type->kind == PST_TYPE_TABLE;
        type = pst_walk_frame_next(frame, &value);
    }
}

PST_NO_INLINE static gboolean encode_by_walk(const ProcstartType *type, const void *value,
                                             PstCodecFlags flags, guint64 limit, PstEncoded *out,
                                             GError **error) {
    if (!pst_type_is_usable(type, error))
        return FALSE;
    guint n_spans = out->borrowed != NULL ? out->borrowed->len : 0;
    guint n_objects = out->objects != NULL ? out->objects->len : 0;
    PstEncoder encoder;
    encoder.out = out;
    encoder.start = out->size;
    encoder.n_borrowed_bytes = 0;
    encoder.limit = limit;
    encoder.n_stand_ins = 0;
    encoder.n_keys = 0;
    pst_walk_init(&encoder.walk, type, flags, error);
    if (type->ref_targets != NULL) {
        encoder.n_marks = 0;
        encoder.nodes = (PstNodes){0};
    }

    gboolean is_lone_pointer = pst_type_is_leaf(type) && !pst_type_is_scalar(type);
    gboolean ok = is_lone_pointer ? pst_encode_leaf(&encoder, type, value)
                                  : run(&encoder, type, (guint8 *)value);
    if (ok && out->size - encoder.start + encoder.n_borrowed_bytes > limit)
        ok = pst_encoder_check_limit(&encoder, 0);
    while (encoder.walk.depth != 0)
        pop(&encoder);
    if (type->ref_targets != NULL)
        pst_nodes_clear(&encoder.nodes);
    pst_walk_finish(&encoder.walk);
    if (ok)
        return TRUE;
    out->size = encoder.start;
    if (out->borrowed != NULL)
        g_array_set_size(out->borrowed, n_spans);
    if (out->objects != NULL)
        g_ptr_array_set_size(out->objects, (gint)n_objects);
    return FALSE;
}

/* Writes a value that needs no walk, and returns where it ends. NULL if it needs one after all, or
 * does not fit. There is room for a head. */
PST_ALWAYS_INLINE static inline guint8 *put_by_steps(const ProcstartType *type, const void *value,
                                                     guint8 *at, const guint8 *end) {
    const PstField *steps = pst_type_get_steps(type);
    if (steps == NULL)
        return NULL;
    if (type->is_plain)
        *at++ = (guint8)(PST_CBOR_ARRAY << 5 | type->count);
    return pst_encode_plain_fields(steps, value, &at, end)->type == NULL ? at : NULL;
}

PST_NO_INLINE static gboolean encode_compound(const ProcstartType *type, const void *value,
                                              PstCodecFlags flags, guint64 limit, PstEncoded *out,
                                              GError **error) {
    gsize room = (gsize)MIN(out->capacity - out->size, limit);
    if (room >= PST_CBOR_MAX_HEAD && !(flags & PST_CODEC_NAMED)) {
        guint8 *at = out->data + out->size;
        const guint8 *end = put_by_steps(type, value, at, at + room);
        if (end != NULL) {
            out->size = (gsize)(end - out->data);
            return TRUE;
        }
    }
    return encode_by_walk(type, value, flags, limit, out, error);
}

PST_PER_ITEM gboolean pst_encode(const ProcstartType *type, const void *value, PstCodecFlags flags,
                                 guint64 limit, PstEncoded *out, GError **error) {
    if (!pst_type_is_scalar(type) || limit < PST_CBOR_MAX_HEAD ||
        out->capacity - out->size < PST_CBOR_MAX_HEAD)
        return encode_compound(type, value, flags, limit, out, error);
    out->size += pst_cbor_put_scalar(out->data + out->size, type, value);
    return TRUE;
}

/* As g_bytes_new() does, in three calls less. */
PST_ALWAYS_INLINE static inline GBytes *copy_to_bytes(const guint8 *data, gsize size) {
    gpointer copy = memcpy(g_malloc(size), data, size);
    return g_bytes_new_with_free_func(copy, size, g_free, copy);
}

/* Most values fit on the stack, and then need one allocation of the right size. */
PST_ALWAYS_INLINE static inline GBytes *
encode_to_bytes(const ProcstartType *type, const void *value, PstCodecFlags flags, GError **error) {
    guint8 storage[512];
    if (pst_type_is_scalar(type))
        return copy_to_bytes(storage, pst_cbor_put_scalar(storage, type, value));
    const guint8 *end = (flags & PST_CODEC_NAMED)
                            ? NULL
                            : put_by_steps(type, value, storage, storage + sizeof storage);
    if (end != NULL)
        return copy_to_bytes(storage, (gsize)(end - storage));

    PstEncoded out = {.data = storage, .capacity = sizeof storage};
    if (!encode_by_walk(type, value, flags, G_MAXUINT64, &out, error)) {
        pst_encoded_clear(&out);
        return NULL;
    }
    if (!out.heap)
        return copy_to_bytes(storage, out.size);
    guint8 *shrunk = g_try_realloc(out.data, out.size);
    return g_bytes_new_take(shrunk != NULL ? shrunk : out.data, out.size);
}

GBytes *procstart_encode_full(const ProcstartType *type, const void *value, GError **error) {
    g_return_val_if_fail(type != NULL, NULL);
    g_return_val_if_fail(value != NULL || type->size == 0, NULL);
    g_return_val_if_fail(error == NULL || *error == NULL, NULL);
    return encode_to_bytes(type, value, PST_CODEC_STORED, error);
}

GBytes *procstart_encode_named_full(const ProcstartType *type, const void *value, GError **error) {
    g_return_val_if_fail(type != NULL, NULL);
    g_return_val_if_fail(value != NULL || type->size == 0, NULL);
    g_return_val_if_fail(error == NULL || *error == NULL, NULL);
    return encode_to_bytes(type, value, PST_CODEC_STORED | PST_CODEC_NAMED, error);
}
