/* The decoder's walk. A frame's value is where its result goes, and its mark is what was owed when
 * it was opened. Its capacity is the number of elements allocated, or where a resource's key
 * starts in the source. */
#include "decoder.h"
#include "plain.h"
#include "src/registry/hash.h"
#include "src/registry/resource.h"

/* An array whose elements may be this many times larger than their bytes is allocated as they
 * arrive, and not on the word of its head. */
#define MAX_TRUSTED_RATIO 16

/* Up to here even colliding keys are cheap, and the table is like one that the user makes. */
#define MAX_PLAIN_TABLE 128

static inline PstWalkFrame *push(PstDecoder *decoder, const ProcstartType *type, gpointer base,
                                 gsize count, guint8 *value) {
    PstWalkFrame *frame = pst_walk_push(&decoder->walk, type, base, count);
    frame->value = value;
    frame->mark = decoder->owed;
    frame->capacity = count;
    decoder->n_foreign_owners += type->kind >= PST_TYPE_PTR_ARRAY;
    return frame;
}

static gsize get_entry_size(const ProcstartType *type) {
    return type->target->min_size + (type->kind == PST_TYPE_TABLE);
}

static void store_count(const ProcstartType *type, guint8 *value, gsize count) {
    pst_store_bits(value + type->selector.offset, type->selector.type->size, count);
}

/* Whether the member can take that many elements. */
static gboolean check_count(PstDecoder *decoder, const ProcstartType *type, const guint8 *value,
                            guint64 count) {
    const PstSelector *selector = &type->selector;
    guint64 fixed = type->shares_count
                        ? pst_load_integer(selector->type, value + selector->offset).bits
                        : type->count;
    if ((type->kind == PST_TYPE_FIXED || type->shares_count) && count != fixed)
        return pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                             "has %" G_GUINT64_FORMAT " items, where %" G_GUINT64_FORMAT " belong.",
                             count, fixed);
    if (type->kind == PST_TYPE_ARRAY &&
        !pst_number_fits((PstNumber){PST_NUMBER_UNSIGNED, count}, selector->type))
        return pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                             "has %" G_GUINT64_FORMAT
                             " items, which is out of the range of its count, %s.",
                             count, selector->name);
    return TRUE;
}

static guint8 *allocate_elements(PstDecoder *decoder, const ProcstartType *type, guint8 *value,
                                 gsize count) {
    guint8 *elements = pst_decoder_allocate(decoder, count, type->target->size);
    if (elements != NULL) {
        pst_store_pointer(value, elements);
        store_count(type, value, count);
    }
    return elements;
}

static gboolean get_packed(PstDecoder *decoder, PstHead head, const ProcstartType *type,
                           guint8 *value) {
    const ProcstartType *element = type->target;
    PstPacked packed;
    if (!pst_decode_packed(decoder, head, &packed) ||
        !check_count(decoder, type, value, packed.count))
        return FALSE;
    if (type->kind == PST_TYPE_FIXED || packed.count == 0)
        return pst_packed_copy(decoder, &packed, element, value);

    if ((decoder->walk.flags & PST_CODEC_BORROW) && decoder->n_foreign_owners == 0 &&
        packed.count * packed.width >= PST_MIN_BORROWED && pst_packed_is_native(&packed, element) &&
        (guintptr)packed.data % (2 * sizeof(gpointer)) == 0) {
        pst_store_pointer(value, packed.data);
        store_count(type, value, packed.count);
        return TRUE;
    }
    guint8 *elements = allocate_elements(decoder, type, value, packed.count);
    return elements != NULL && pst_packed_copy(decoder, &packed, element, elements);
}

static gboolean open_elements(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    const ProcstartType *element = type->target;
    PstHead head;
    if (type->kind == PST_TYPE_ARRAY && pst_decode_null(decoder))
        return check_count(decoder, type, value, 0);
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return element->packed_size != 0 ? get_packed(decoder, head, type, value)
                                         : pst_decoder_fail_kind(decoder, head, "an array");
    if (!pst_decoder_check_claim(decoder, head.argument, element->min_size) ||
        !check_count(decoder, type, value, head.argument))
        return FALSE;

    gsize count = (gsize)head.argument;
    if (type->kind == PST_TYPE_FIXED || count == 0) {
        push(decoder, type, value, count, value);
        return TRUE;
    }
    /* Growing moves the elements, which a proxy's value may not survive. */
    gboolean grows = element->size / element->min_size > MAX_TRUSTED_RATIO &&
                     !element->holds_proxy && !type->shares_count;
    gsize capacity = grows ? MIN(count, 1 + PST_MIN_BORROWED / element->size) : count;
    guint8 *elements = allocate_elements(decoder, type, value, capacity);
    if (elements != NULL)
        push(decoder, type, elements, count, value)->capacity = capacity;
    return elements != NULL;
}

static gboolean grow_elements(PstDecoder *decoder, PstWalkFrame *frame) {
    gsize size = frame->type->target->size;
    gsize capacity = MIN(frame->count, 2 * frame->capacity);
    guint8 *elements = g_try_realloc_n(frame->base, capacity, size);
    if (elements == NULL)
        return pst_walk_fail_memory(&decoder->walk, capacity, size);
    memset(elements + frame->capacity * size, 0, (capacity - frame->capacity) * size);
    frame->base = elements;
    frame->capacity = capacity;
    pst_store_pointer(frame->value, elements);
    store_count(frame->type, frame->value, capacity);
    return TRUE;
}

/* GLib ends the process when a container cannot grow, so a large one is tried for size first. */
static gboolean probe_memory(PstDecoder *decoder, guint64 count, gsize per_item) {
    if (count < PST_MIN_BORROWED)
        return TRUE;
    gpointer probe = count <= G_MAXINT / 2 ? g_try_malloc_n((gsize)count, per_item) : NULL;
    gboolean fits = probe != NULL;
    g_free(probe);
    return fits || pst_walk_fail_memory(&decoder->walk, count, per_item);
}

static gboolean open_container(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    gboolean is_table = type->kind == PST_TYPE_TABLE;
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != (is_table ? PST_CBOR_MAP : PST_CBOR_ARRAY))
        return pst_decoder_fail_kind(decoder, head, is_table ? "a map" : "an array");
    if (!pst_decoder_check_claim(decoder, head.argument, get_entry_size(type)) ||
        !probe_memory(decoder, head.argument, (is_table ? 8 : 2) * sizeof(gpointer)))
        return FALSE;

    gsize count = (gsize)head.argument;
    if (is_table) {
        PstEntry *entries = pst_decoder_allocate(decoder, count, sizeof *entries);
        if (entries != NULL)
            push(decoder, type, entries, count, value);
        return entries != NULL;
    }
    GPtrArray *array = g_ptr_array_new_full((guint)count, pst_type_get_element_free(type));
    g_ptr_array_set_size(array, (gint)count);
    pst_store_pointer(value, array);
    push(decoder, type, array->pdata, count, value);
    return TRUE;
}

static gboolean open_union(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!pst_decode_tuple(decoder, 2) ||
        !pst_decode_number(decoder, type->selector.type, value + type->selector.offset))
        return FALSE;
    const PstField *arm = pst_union_select(type, value);
    if (arm == NULL)
        return pst_walk_fail_tag(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, type, value);
    pst_walk_frame_choose(push(decoder, type, value, type->count, value), arm);
    return TRUE;
}

static gboolean open_stand_in(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!pst_decoder_check_claim(decoder, 1, type->target->min_size))
        return FALSE;
    gpointer stand_in = pst_decoder_allocate(decoder, 1, type->target->size);
    if (stand_in != NULL)
        push(decoder, type, stand_in, 1, value)->capacity =
            (gsize)(decoder->at - decoder->source->data);
    return stand_in != NULL;
}

static gboolean open_resource(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (!(decoder->walk.flags & PST_CODEC_RESOURCES))
        return pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                             "is a %s, a resource, which crosses in arguments only.", type->name);
    return pst_decode_tuple(decoder, 1) && open_stand_in(decoder, type, value);
}

static inline gboolean open_struct(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    if (type->count < PST_CBOR_1_BYTE && decoder->at != decoder->end &&
        *decoder->at == (PST_CBOR_ARRAY << 5 | type->count))
        decoder->at++;
    else if (!pst_decode_tuple(decoder, type->count))
        return FALSE;
    gsize done = pst_decode_plain_fields(type, &decoder->at, decoder->end, value);
    if (done < type->count)
        push(decoder, type, value, type->count, value)->index = done;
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
        return open_elements(decoder, type, value);
    case PST_TYPE_PROXY:
        return open_stand_in(decoder, type, value);
    case PST_TYPE_RESOURCE:
        return pst_decode_null(decoder) || open_resource(decoder, type, value);
    default:
        return pst_decode_null(decoder) || open_container(decoder, type, value);
    }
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
    if (!pst_walk_prepare(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE))
        return FALSE;
    return type->kind == PST_TYPE_STRUCT ? open_struct(decoder, type, value)
                                         : open_value(decoder, type, value);
}

/* The table takes the entries, each of which is zeroed as it goes. */
static gboolean finish_table(PstDecoder *decoder, PstWalkFrame *frame) {
    PstEntry *entries = (PstEntry *)(void *)frame->base;
    GHashTable *table =
        g_hash_table_new_full(frame->count <= MAX_PLAIN_TABLE ? g_str_hash : pst_hash_string,
                              g_str_equal, g_free, pst_type_get_element_free(frame->type));
    pst_store_pointer(frame->value, table);
    for (gsize i = 0; i < frame->count; i++) {
        PstEntry entry = entries[i];
        entries[i] = (PstEntry){0};
        if (!g_hash_table_replace(table, entry.key, entry.value)) {
            frame->index = i + 1;
            entries[i].key = g_strdup(entry.key);
            return pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                                 "is in its map twice.");
        }
    }
    return TRUE;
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

static inline gboolean finish(PstDecoder *decoder, PstWalkFrame *frame) {
    PstTypeKind kind = frame->type->kind;
    if (kind < PST_TYPE_TABLE)
        return TRUE;
    if (kind == PST_TYPE_TABLE)
        return finish_table(decoder, frame);
    return kind == PST_TYPE_PROXY ? finish_proxy(decoder, frame) : finish_resource(decoder, frame);
}

static void free_entries(const PstWalkFrame *frame) {
    const PstEntry *entries = (const PstEntry *)(void *)frame->base;
    GDestroyNotify free_value = pst_type_get_element_free(frame->type);
    for (gsize i = 0; i < frame->count; i++) {
        g_free(entries[i].key);
        if (free_value != NULL && entries[i].value != NULL)
            free_value(entries[i].value);
    }
}

/* Frees what the frame holds apart from the value. */
static inline void pop(PstDecoder *decoder) {
    const PstWalkFrame *frame = &decoder->walk.frames[--decoder->walk.depth];
    PstTypeKind kind = frame->type->kind;
    decoder->n_foreign_owners -= kind >= PST_TYPE_PTR_ARRAY;
    if (kind < PST_TYPE_TABLE)
        return;
    if (kind == PST_TYPE_TABLE)
        free_entries(frame);
    else
        procstart_clear_full(frame->type->target, frame->base);
    g_free(frame->base);
}

/* Readies the frame for its next child. */
static inline gboolean advance(PstDecoder *decoder, PstWalkFrame *frame) {
    const ProcstartType *type = frame->type;
    if (type->fields != NULL) {
        decoder->owed = frame->mark + type->fields[frame->index].min_after;
        return TRUE;
    }
    decoder->owed = frame->mark + (frame->count - frame->index - 1) * get_entry_size(type);
    if (type->kind == PST_TYPE_ARRAY)
        return frame->index < frame->capacity || grow_elements(decoder, frame);
    if (type->kind != PST_TYPE_TABLE)
        return TRUE;

    /* A bad key is the table's fault, and not that of the entry before. */
    gsize index = frame->index;
    frame->index = 0;
    gboolean ok = pst_decode_string(decoder, &((PstEntry *)(void *)frame->base)[index].key);
    frame->index = index;
    return ok;
}

static gboolean run(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    PstWalk *walk = &decoder->walk;
    while (begin(decoder, type, value)) {
        while (walk->depth != 0 && pst_walk_top(walk)->index == pst_walk_top(walk)->count) {
            if (!finish(decoder, pst_walk_top(walk)))
                return FALSE;
            pop(decoder);
        }
        if (walk->depth == 0)
            return decoder->at == decoder->end ||
                   pst_walk_fail(walk, PROCSTART_ERROR_BAD_MESSAGE,
                                 "is followed by %" G_GSIZE_FORMAT " more bytes.",
                                 pst_decoder_left(decoder));
        if (!advance(decoder, pst_walk_top(walk)))
            return FALSE;
        type = pst_walk_frame_next(pst_walk_top(walk), &value);
    }
    return FALSE;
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
    pst_walk_init(&decoder.walk, type, flags, error);

    gboolean ok = run(&decoder, type, value);
    while (decoder.walk.depth != 0)
        pop(&decoder);
    pst_walk_finish(&decoder.walk);
    if (!ok)
        pst_clear_borrowed(type, value, source);
    return ok;
}

PST_PER_ITEM gboolean pst_decode(const ProcstartType *type, const PstSource *source,
                                 PstCodecFlags flags, void *value, GError **error) {
    if (type->kind == PST_TYPE_INTEGER || type->kind == PST_TYPE_FLOAT) {
        PstHead head;
        PstNumber number;
        gsize size = pst_cbor_get_head(source->data, source->size, &head);
        if (size != 0 && size == source->size && pst_head_to_number(head, &number) &&
            pst_number_store(number, type, value))
            return TRUE;
    }
    return decode_by_walk(type, source, flags, value, error);
}

gboolean procstart_decode_full(const ProcstartType *type, GBytes *bytes, void *value,
                               GError **error) {
    g_return_val_if_fail(type != NULL, FALSE);
    g_return_val_if_fail(bytes != NULL, FALSE);
    g_return_val_if_fail(value != NULL || type->size == 0, FALSE);
    g_return_val_if_fail(error == NULL || *error == NULL, FALSE);

    PstSource source = {0};
    source.data = g_bytes_get_data(bytes, &source.size);
    return pst_decode(type, &source, PST_CODEC_STORED, value, error);
}
