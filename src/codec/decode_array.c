/* Reads arrays, lists and tables. */
#include "decoder.h"
#include "src/registry/hash.h"

/* An array whose elements may be this many times larger than their bytes is allocated as they
 * arrive, and not on the word of its head. */
#define MAX_TRUSTED_RATIO 16

/* Up to here even colliding keys are cheap, and the table is like one that the user makes. */
#define MAX_PLAIN_TABLE 128

/* GLib counts in a guint, and rounds sizes up to a power of two. */
#define MAX_CONTAINER (G_MAXINT / 2)

static void store_count(const ProcstartType *type, guint8 *value, gsize count) {
    pst_store_bits(value + type->selector.offset, type->selector.type->size, count);
}

static guint64 load_count(const ProcstartType *type, const guint8 *value) {
    return pst_load_integer(type->selector.type, value + type->selector.offset).bits;
}

PST_NO_INLINE static gboolean fail_count(PstDecoder *decoder, guint64 count, guint64 wanted) {
    return PST_DECODER_FAIL(decoder,
                            "has %" G_GUINT64_FORMAT " items, where %" G_GUINT64_FORMAT " belong.",
                            count, wanted);
}

/* Whether the member can take that many elements. A shared count of 0 may not have been read yet.
 */
PST_ALWAYS_INLINE static inline gboolean check_count(PstDecoder *decoder, const ProcstartType *type,
                                                     const guint8 *value, guint64 count) {
    if (type->kind == PST_TYPE_FIXED)
        return count == type->count || fail_count(decoder, count, type->count);
    if (type->kind != PST_TYPE_ARRAY)
        return TRUE;
    guint64 shared = type->shares_count ? load_count(type, value) : 0;
    if (shared != 0 && count != shared)
        return fail_count(decoder, count, shared);
    return pst_number_fits((PstNumber){PST_NUMBER_UNSIGNED, count}, type->selector.type) ||
           PST_DECODER_FAIL(decoder,
                            "has %" G_GUINT64_FORMAT
                            " items, which is out of the range of its count, %s.",
                            count, type->selector.name);
}

gboolean pst_decode_check_counts(PstDecoder *decoder, PstWalkFrame *frame) {
    for (gsize i = 0; i < frame->type->count; i++) {
        const PstField *field = &frame->type->fields[i];
        const guint8 *value = frame->base + field->offset;
        if (field->type->kind == PST_TYPE_ARRAY && pst_load_pointer(value) == NULL &&
            load_count(field->type, value) != 0) {
            frame->index = i + 1;
            return fail_count(decoder, 0, load_count(field->type, value));
        }
    }
    return TRUE;
}

static gboolean ensure_container(PstDecoder *decoder, gsize count, gsize per_item) {
    if (count > MAX_CONTAINER || count > G_MAXSSIZE / 2 / per_item)
        return pst_walk_fail_memory(&decoder->walk, count, per_item);
    return pst_decoder_ensure(decoder, (guint64)count * per_item + 3 * (guint64)PST_BLOCK_OVERHEAD);
}

/* Before 2.72, GLib counts the bytes of a GArray in a guint too. */
PST_NO_INLINE static GArray *make_garray(PstDecoder *decoder, const ProcstartType *element,
                                         gsize count) {
    if (element->size > MAX_CONTAINER ||
        (glib_minor_version < 72 && count > MAX_CONTAINER / element->size)) {
        pst_walk_fail_memory(&decoder->walk, count, element->size);
        return NULL;
    }
    if (!ensure_container(decoder, count, 2 * element->size))
        return NULL;
    GArray *array = g_array_sized_new(FALSE, TRUE, (guint)element->size, (guint)count);
    if (element->owns)
        g_array_set_clear_func(array, element->clear_element);
    return g_array_set_size(array, (guint)count);
}

/* Gives the member room for count elements, and sets where they are. */
PST_ALWAYS_INLINE static inline gboolean make_room(PstDecoder *decoder, const ProcstartType *type,
                                                   guint8 *value, gsize count, guint8 **elements) {
    *elements = value;
    if (type->kind == PST_TYPE_GARRAY) {
        GArray *array = make_garray(decoder, type->target, count);
        pst_store_pointer(value, array);
        if (array != NULL && count != 0)
            *elements = (guint8 *)array->data;
        return array != NULL;
    }
    if (type->kind == PST_TYPE_FIXED || count == 0)
        return TRUE;
    *elements = pst_decoder_allocate(decoder, count, type->target->size);
    if (*elements == NULL)
        return FALSE;
    pst_store_pointer(value, *elements);
    store_count(type, value, count);
    return TRUE;
}

/* A node may change hands, so nothing is borrowed in a type that has REF members. */
static gboolean may_borrow(const PstDecoder *decoder, const ProcstartType *type,
                           const PstPacked *packed) {
    return packed->count * packed->width >= PST_LONG_RUN && type->kind == PST_TYPE_ARRAY &&
           (decoder->walk.flags & PST_CODEC_BORROW) && decoder->n_foreign_owners == 0 &&
           !pst_decoder_has_refs(decoder) && pst_packed_is_native(packed, type->target) &&
           (guintptr)packed->data % (2 * sizeof(gpointer)) == 0;
}

/* Takes a typed array that is just as the library writes it for that type of element, if one is
 * next. */
static inline gboolean take_own_packed(PstDecoder *decoder, const ProcstartType *element,
                                       PstPacked *packed) {
    const guint8 *at = decoder->at;
    gsize left = pst_decoder_left(decoder);
    PstHead head;
    if (left < 2 || at[0] != (PST_CBOR_TAG << 5 | PST_CBOR_1_BYTE) || element->packed_size == 0 ||
        at[1] != pst_number_get_array_tag(element))
        return FALSE;
    gsize used = 2 + pst_cbor_get_head(at + 2, left - 2, &head);
    if (used == 2 || pst_head_major(head) != PST_CBOR_BYTES || head.argument > left - used ||
        (gsize)head.argument % element->packed_size != 0)
        return FALSE;
    *packed = (PstPacked){at[1], element->packed_size, at + used,
                          (gsize)head.argument / element->packed_size};
    decoder->at += used + head.argument;
    return TRUE;
}

static gboolean take_any_packed(PstDecoder *decoder, PstHead head, const ProcstartType *type,
                                PstPacked *packed) {
    if (type->target->packed_size == 0) {
        pst_decoder_fail_kind(decoder, head, "an array");
        return FALSE;
    }
    /* A buffer that C holds as char * is often text to another writer. */
    if (pst_head_major(head) == PST_CBOR_TEXT && (type->is_blob || type->target->is_char))
        head.first = PST_CBOR_BYTES << 5;
    return pst_decode_packed(decoder, head, type->target, packed);
}

static inline gboolean store_packed(PstDecoder *decoder, PstPacked packed,
                                    const ProcstartType *type, guint8 *value) {
    guint8 *elements;
    if (!check_count(decoder, type, value, packed.count))
        return FALSE;
    if (may_borrow(decoder, type, &packed)) {
        pst_store_pointer(value, packed.data);
        store_count(type, value, packed.count);
        return TRUE;
    }
    return make_room(decoder, type, value, packed.count, &elements) &&
           pst_packed_copy(decoder, &packed, type->target, elements);
}

/* Growing moves the elements, which a proxy's value or a reference may not survive. */
static gsize choose_capacity(const PstDecoder *decoder, const ProcstartType *type, gsize count) {
    const ProcstartType *element = type->target;
    gboolean grows = type->kind == PST_TYPE_ARRAY &&
                     element->size / element->min_size > MAX_TRUSTED_RATIO &&
                     !element->holds_proxy && !type->shares_count && !pst_decoder_has_refs(decoder);
    return grows ? MIN(count, 1 + PST_LONG_RUN / element->size) : count;
}

gboolean pst_decode_open_elements(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    const ProcstartType *element = type->target;
    PstHead head;
    PstPacked packed;
    if (take_own_packed(decoder, element, &packed))
        return store_packed(decoder, packed, type, value);
    if (type->kind != PST_TYPE_FIXED && pst_decode_null(decoder))
        return check_count(decoder, type, value, 0);
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return take_any_packed(decoder, head, type, &packed) &&
               store_packed(decoder, packed, type, value);
    if (!pst_decoder_check_claim(decoder, head.argument, element->min_size) ||
        !check_count(decoder, type, value, head.argument))
        return FALSE;

    guint8 *elements;
    gsize capacity = choose_capacity(decoder, type, (gsize)head.argument);
    if (!make_room(decoder, type, value, capacity, &elements))
        return FALSE;
    pst_decoder_push(decoder, type, elements, (gsize)head.argument, value)->capacity = capacity;
    return TRUE;
}

gboolean pst_decode_grow_array(PstDecoder *decoder, PstWalkFrame *frame) {
    gsize size = frame->type->target->size;
    gsize capacity = MIN(frame->count, 2 * frame->capacity);
    guint8 *elements = g_try_realloc_n(frame->base, capacity, size);
    if (elements == NULL)
        return pst_walk_fail_memory(&decoder->walk, capacity, size);
    pst_decoder_spend(decoder, 1, capacity * size);
    memset(elements + frame->capacity * size, 0, (capacity - frame->capacity) * size);
    frame->base = elements;
    frame->capacity = capacity;
    pst_store_pointer(frame->value, elements);
    store_count(frame->type, frame->value, capacity);
    return TRUE;
}

static gboolean open_list(PstDecoder *decoder, const ProcstartType *type, guint8 *value,
                          gsize count) {
    gpointer list = NULL;
    for (gsize i = 0; i < count; i++) {
        if (!pst_decoder_ensure(decoder, 0))
            return FALSE;
        list = type->is_glist ? (gpointer)g_list_prepend(list, NULL)
                              : (gpointer)g_slist_prepend(list, NULL);
        pst_store_pointer(value, list);
    }
    pst_decoder_push(decoder, type, list, count, value);
    return TRUE;
}

gboolean pst_decode_open_container(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    gboolean is_table = type->kind == PST_TYPE_TABLE;
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != (is_table ? PST_CBOR_MAP : PST_CBOR_ARRAY))
        return pst_decoder_fail_kind(decoder, head, is_table ? "a map" : "an array");
    if (!pst_decoder_check_claim(decoder, head.argument, pst_type_get_entry_size(type)))
        return FALSE;

    gsize count = (gsize)head.argument;
    if (type->kind == PST_TYPE_LIST)
        return open_list(decoder, type, value, count);
    if (is_table) {
        PstEntry *entries = pst_decoder_allocate(decoder, count, sizeof *entries);
        if (entries != NULL)
            pst_decoder_push(decoder, type, entries, count, value);
        return entries != NULL;
    }
    if (!ensure_container(decoder, count, 2 * sizeof(gpointer)))
        return FALSE;
    GPtrArray *array = g_ptr_array_new_full((guint)count, pst_type_get_element_free(type));
    g_ptr_array_set_size(array, (gint)count);
    pst_store_pointer(value, array);
    pst_decoder_push(decoder, type, array->pdata, count, value);
    return TRUE;
}

/* The table takes the entries, each of which is zeroed as it goes. A GHashTable has up to four
 * slots for each entry, each with a key, a value and a hash, and may be copied as it grows. */
gboolean pst_decode_finish_table(PstDecoder *decoder, PstWalkFrame *frame) {
    PstEntry *entries = (PstEntry *)(void *)frame->base;
    frame->index = 0;
    if (!ensure_container(decoder, frame->count, 12 * sizeof(gpointer)))
        return FALSE;
    GHashTable *table =
        g_hash_table_new_full(frame->count <= MAX_PLAIN_TABLE ? g_str_hash : pst_hash_string,
                              g_str_equal, g_free, pst_type_get_element_free(frame->type));
    pst_store_pointer(frame->value, table);
    for (gsize i = 0; i < frame->count; i++) {
        PstEntry entry = entries[i];
        if (!g_hash_table_replace(table, entry.key, entry.value)) {
            frame->index = i + 1;
            pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, "is in its map twice.");
        }
        entries[i] = (PstEntry){0};
        if (frame->index != 0)
            return FALSE;
    }
    return TRUE;
}

void pst_decode_free_entries(const PstWalkFrame *frame) {
    const PstEntry *entries = (const PstEntry *)(void *)frame->base;
    GDestroyNotify free_value = pst_type_get_element_free(frame->type);
    for (gsize i = 0; i < frame->count; i++) {
        g_free(entries[i].key);
        if (free_value != NULL && entries[i].value != NULL)
            free_value(entries[i].value);
    }
}
