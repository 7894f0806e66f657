/* Reads the values that hold no other described value. */
#include "decoder.h"
#include "platform/memory.h"
#include "src/registry/callback.h"
#include "variant.h"

/* Longer than any path. */
#define MAX_NAME ((gsize)128 * 1024)

#define FAIL(decoder, ...)                                                                         \
    (pst_walk_fail(&(decoder)->walk, PROCSTART_ERROR_BAD_MESSAGE, __VA_ARGS__), FALSE)

typedef struct {
    const guint8 *data;
    gsize size;
} Run;

gboolean pst_decoder_fail_head(PstDecoder *decoder) {
    if (decoder->at == decoder->end || (*decoder->at & 31) <= PST_CBOR_8_BYTES)
        return FAIL(decoder, "is cut short: the bytes end too soon.");
    guint major = *decoder->at >> 5;
    if ((*decoder->at & 31) == PST_CBOR_INDEFINITE && major >= PST_CBOR_BYTES &&
        major <= PST_CBOR_MAP)
        return FAIL(decoder, "has an indefinite length.\nHave the writer give lengths in advance.");
    return FAIL(decoder, "is not well-formed CBOR: it starts with the byte 0x%02x.", *decoder->at);
}

static const char *describe_head(PstHead head) {
    static const char names[][20] = {"an integer",    "a negative integer", "a byte string",
                                     "a text string", "an array",           "a map",
                                     "a tagged item", "a simple value"};
    if (head.first == PST_CBOR_NULL)
        return "null";
    if (head.first == PST_CBOR_FALSE || head.first == PST_CBOR_TRUE)
        return "a boolean";
    return head.first >= PST_CBOR_HALF ? "a float" : names[pst_head_major(head)];
}

gboolean pst_decoder_fail_kind(PstDecoder *decoder, PstHead head, const char *wanted) {
    return FAIL(decoder, "is %s, where %s belongs.", describe_head(head), wanted);
}

gboolean pst_decode_tuple(PstDecoder *decoder, gsize count) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return pst_decoder_fail_kind(decoder, head, "an array");
    return head.argument == count ||
           FAIL(decoder, "has %" G_GUINT64_FORMAT " items, where %" G_GSIZE_FORMAT " belong.",
                head.argument, count);
}

gboolean pst_decoder_check_claim(PstDecoder *decoder, guint64 count, gsize min_size) {
    gsize left = pst_decoder_left(decoder);
    gsize spare = left - MIN(left, decoder->owed);
    if (count == 1)
        return min_size <= spare || FAIL(decoder, "is cut short: the bytes end too soon.");
    return count <= spare / min_size ||
           FAIL(decoder,
                "is cut short: it claims %" G_GUINT64_FORMAT " items, and %" G_GSIZE_FORMAT
                " bytes are left for them.",
                count, spare);
}

/* calloc() misses glibc's per-thread cache, so small blocks are zeroed by hand. */
gpointer pst_decoder_allocate(PstDecoder *decoder, gsize count, gsize size) {
    gsize total;
    gpointer block = NULL;
    if (g_size_checked_mul(&total, count, size))
        block = total > 1024 ? g_try_malloc0(total) : g_try_malloc(MAX(total, 1));
    if (block == NULL)
        pst_walk_fail_memory(&decoder->walk, count, size);
    else if (total <= 1024)
        memset(block, 0, total);
    else if (total >= PST_MIN_BORROWED && size <= sizeof(guint64))
        pst_memory_advise_fill(block, total);
    return block;
}

static inline gboolean take_run(PstDecoder *decoder, PstHead head, Run *run) {
    if (head.argument > pst_decoder_left(decoder))
        return FAIL(decoder,
                    "is cut short: it claims %" G_GUINT64_FORMAT " bytes, and %" G_GSIZE_FORMAT
                    " are left.",
                    head.argument, pst_decoder_left(decoder));
    *run = (Run){decoder->at, (gsize)head.argument};
    decoder->at += run->size;
    return TRUE;
}

static inline gboolean take_bytes(PstDecoder *decoder, Run *run) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) == PST_CBOR_BYTES)
        return take_run(decoder, head, run);
    pst_decoder_fail_kind(decoder, head, "a byte string");
    return FALSE;
}

static inline gboolean take_string(PstDecoder *decoder, Run *run) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    PstMajor major = pst_head_major(head);
    if (major != PST_CBOR_TEXT && major != PST_CBOR_BYTES) {
        pst_decoder_fail_kind(decoder, head, "a string");
        return FALSE;
    }
    if (!take_run(decoder, head, run))
        return FALSE;
    if (G_LIKELY(pst_is_plain_ascii(run->data, run->size)))
        return TRUE;
    if (memchr(run->data, '\0', run->size) != NULL)
        return FAIL(decoder, "holds a NUL, which a C string cannot.");
    return major == PST_CBOR_BYTES ||
           g_utf8_validate_len((const char *)run->data, run->size, NULL) ||
           FAIL(decoder, "is a text string that is not UTF-8.");
}

/* The copy ends in a NUL. */
static inline gpointer copy_run(PstDecoder *decoder, Run run) {
    guint8 *copy = g_try_malloc(run.size + 1);
    if (copy == NULL) {
        pst_walk_fail_memory(&decoder->walk, run.size, 1);
        return NULL;
    }
    if (run.size >= PST_MIN_BORROWED)
        pst_memory_advise_fill(copy, run.size);
    memcpy(copy, run.data, run.size);
    copy[run.size] = '\0';
    return copy;
}

gboolean pst_decode_string(PstDecoder *decoder, char **string) {
    Run run;
    *string = take_string(decoder, &run) ? copy_run(decoder, run) : NULL;
    return *string != NULL;
}

static gboolean take_bignum(PstDecoder *decoder, PstHead head, PstNumber *number) {
    Run run;
    if (pst_head_major(head) != PST_CBOR_TAG ||
        (head.argument != PST_TAG_BIGNUM && head.argument != PST_TAG_NEGATIVE_BIGNUM)) {
        pst_decoder_fail_kind(decoder, head, "a number");
        return FALSE;
    }
    if (!take_bytes(decoder, &run))
        return FALSE;
    *number =
        (PstNumber){head.argument == PST_TAG_BIGNUM ? PST_NUMBER_UNSIGNED : PST_NUMBER_NEGATIVE, 0};
    for (gsize i = 0; i < run.size; i++) {
        if (number->bits >> 56 != 0)
            return FAIL(decoder, "is an integer of more than 64 bits, which is out of range.");
        number->bits = number->bits << 8 | run.data[i];
    }
    return TRUE;
}

static gboolean fail_range(PstDecoder *decoder, const char *index, PstNumber number,
                           const ProcstartType *type) {
    PstNumberText text;
    return FAIL(decoder, "%sis %s, which is out of the range of %s, or not exact in it.", index,
                pst_number_format(number, &text), type->name);
}

gboolean pst_decode_number(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    PstHead head;
    PstNumber number;
    if (!pst_decode_head(decoder, &head) ||
        (!pst_head_to_number(head, &number) && !take_bignum(decoder, head, &number)))
        return FALSE;
    return pst_number_store(number, type, value) || fail_range(decoder, "", number, type);
}

gboolean pst_decode_packed(PstDecoder *decoder, PstHead head, PstPacked *packed) {
    Run run;
    gboolean is_bare = pst_head_major(head) == PST_CBOR_BYTES;
    guint64 tag = is_bare ? PST_TAG_ARRAY : head.argument;
    if ((!is_bare && pst_head_major(head) != PST_CBOR_TAG) || tag < PST_TAG_ARRAY ||
        tag > PST_TAG_ARRAY_LAST || tag == PST_TAG_ARRAY_RESERVED || tag == PST_TAG_ARRAY_QUAD)
        return pst_decoder_fail_kind(decoder, head, "an array of numbers");
    if (!(is_bare ? take_run(decoder, head, &run) : take_bytes(decoder, &run)))
        return FALSE;

    guint shift = (tag & PST_TAG_ARRAY_WIDTH) + ((tag & PST_TAG_ARRAY_FLOAT) != 0);
    *packed = (PstPacked){(guint)tag, (gsize)1 << shift, run.data, run.size >> shift};
    return packed->count << shift == run.size ||
           FAIL(decoder, "has %" G_GSIZE_FORMAT " bytes, which is no whole number of elements.",
                run.size);
}

static PstNumber get_element(const PstPacked *packed, gsize index) {
    guint64 bits = pst_load_bits(packed->data + index * packed->width, packed->width);
    if (((packed->tag & PST_TAG_ARRAY_LITTLE) != 0) != (G_BYTE_ORDER == G_LITTLE_ENDIAN))
        bits = GUINT64_SWAP_LE_BE(bits) >> (64 - 8 * packed->width);
    if (packed->tag & PST_TAG_ARRAY_FLOAT)
        return (PstNumber){(PstNumberForm)(PST_NUMBER_HALF + (packed->tag & PST_TAG_ARRAY_WIDTH)),
                           bits};
    return pst_number_from_bits(bits, packed->width, (packed->tag & PST_TAG_ARRAY_SIGNED) != 0);
}

gboolean pst_packed_copy(PstDecoder *decoder, const PstPacked *packed, const ProcstartType *type,
                         guint8 *elements) {
    if (pst_packed_is_native(packed, type)) {
        memcpy(elements, packed->data, packed->count * type->size);
        return TRUE;
    }
    for (gsize i = 0; i < packed->count; i++) {
        PstNumber number = get_element(packed, i);
        if (!pst_number_store(number, type, elements + i * type->size)) {
            char index[32];
            g_snprintf(index, sizeof index, "[%" G_GSIZE_FORMAT "] ", i);
            return fail_range(decoder, index, number, type);
        }
    }
    return TRUE;
}

static gboolean get_simple(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (type->kind != PST_TYPE_BOOLEAN)
        return pst_decoder_fail_kind(decoder, head, "null");
    if (head.first != PST_CBOR_FALSE && head.first != PST_CBOR_TRUE)
        return pst_decoder_fail_kind(decoder, head, "a boolean");
    pst_store_bits(value, type->size, head.first == PST_CBOR_TRUE);
    return TRUE;
}

static gboolean get_text(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    Run run;
    if (!take_string(decoder, &run))
        return FALSE;
    if (run.size >= type->size)
        return FAIL(decoder,
                    "has %" G_GSIZE_FORMAT
                    " bytes, which with a NUL is too long for char[%" G_GSIZE_FORMAT "].",
                    run.size, type->size);
    memcpy(value, run.data, run.size);
    return TRUE;
}

static gboolean get_strv(PstDecoder *decoder, guint8 *value) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return pst_decoder_fail_kind(decoder, head, "an array of strings");
    if (!pst_decoder_check_claim(decoder, head.argument, 1))
        return FALSE;
    char **strv = pst_decoder_allocate(decoder, (gsize)head.argument + 1, sizeof *strv);
    pst_store_pointer(value, strv);
    gboolean ok = strv != NULL;
    for (gsize i = 0; ok && i < head.argument; i++)
        ok = pst_decode_string(decoder, &strv[i]);
    return ok;
}

/* Sharing keeps the whole source alive, so it is only for a run that is most of it. */
static GBytes *take_as_gbytes(PstDecoder *decoder) {
    const PstSource *source = decoder->source;
    Run run;
    if (!take_bytes(decoder, &run))
        return NULL;
    if (source->owner != NULL && run.size >= PST_MIN_BORROWED && run.size > source->size / 2 &&
        (guintptr)run.data % (2 * sizeof(gpointer)) == 0) {
        const guint8 *start = g_bytes_get_data(source->owner, NULL);
        return g_bytes_new_from_bytes(source->owner, (gsize)(run.data - start), run.size);
    }
    gpointer copy = copy_run(decoder, run);
    return copy != NULL ? g_bytes_new_take(copy, run.size) : NULL;
}

/* GLib reads data that is not in normal form as default values, which can take time and memory out
 * of all proportion to it. The size is compared first: GLib drops data of the wrong fixed size. */
static GVariant *make_variant(PstDecoder *decoder, const char *type, GBytes *bytes) {
    GVariant *variant =
        g_variant_ref_sink(g_variant_new_from_bytes((const GVariantType *)type, bytes, FALSE));
    GVariant *native = NULL;
    if (g_variant_get_size(variant) != g_bytes_get_size(bytes) ||
        !g_variant_is_normal_form(variant))
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is a GVariant that is not in normal form.");
    else
        native =
            G_BYTE_ORDER == G_LITTLE_ENDIAN ? g_variant_ref(variant) : g_variant_byteswap(variant);
    g_variant_unref(variant);
    return native;
}

static GVariant *get_variant(PstDecoder *decoder) {
    char *type = NULL;
    GBytes *bytes = NULL;
    GVariant *variant = NULL;
    if (!pst_decode_tuple(decoder, 2) || !pst_decode_string(decoder, &type))
        goto out;
    if (!g_variant_type_string_is_valid(type) ||
        !g_variant_type_is_definite((const GVariantType *)type)) {
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is a GVariant with no valid type.");
        goto out;
    }
    bytes = take_as_gbytes(decoder);
    if (bytes != NULL && pst_variant_check(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, type,
                                           g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)))
        variant = make_variant(decoder, type, bytes);
out:
    g_bytes_unref(bytes);
    g_free(type);
    return variant;
}

/* Reads an index into the objects that came with the bytes. (transfer none) */
static PstObject *take_object(PstDecoder *decoder, const ProcstartType *type) {
    const GPtrArray *objects = decoder->source->objects;
    guint64 index;
    if (!pst_decode_number(decoder, PROCSTART_TYPE(uint64), (guint8 *)&index))
        return NULL;
    if (!(decoder->walk.flags & PST_CODEC_OBJECTS) || objects == NULL || index >= objects->len) {
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is a %s that did not come with the bytes.", type->name);
        return NULL;
    }
    return objects->pdata[index];
}

static gpointer get_object(PstDecoder *decoder, const ProcstartType *type) {
    const PstObjectClass *object_class = type->object_class;
    gboolean is_placed = object_class->wrap_placed != NULL;
    if (is_placed && !pst_decode_tuple(decoder, 3))
        return NULL;
    PstObject *object = take_object(decoder, type);
    if (object == NULL)
        return NULL;

    GError *cause = NULL;
    gpointer wrapped;
    if (is_placed) {
        guint32 place;
        PstObject *file = take_object(decoder, type);
        if (file == NULL || !pst_decode_number(decoder, PROCSTART_TYPE(uint32), (guint8 *)&place))
            return NULL;
        wrapped = object_class->wrap_placed(object, file, place, &cause);
    } else {
        wrapped = object_class->wrap(object, &cause);
    }
    if (wrapped == NULL)
        pst_walk_pass_on(&decoder->walk, "cannot be received", cause);
    return wrapped;
}

static gboolean get_callback(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    PstCallbackName name = {.count = 1};
    gsize most = (decoder->walk.flags & PST_CODEC_STORED) ? 2 : PST_CALLBACK_MAX_PARTS;
    PstHead head;
    gsize size = pst_cbor_get_head(decoder->at, pst_decoder_left(decoder), &head);
    if (size != 0 && pst_head_major(head) == PST_CBOR_ARRAY && head.argument >= 2 &&
        head.argument <= most) {
        decoder->at += size;
        name.count = (gsize)head.argument;
    }
    for (gsize i = 0; i < name.count; i++) {
        Run run;
        if (!take_string(decoder, &run))
            return FALSE;
        if (run.size > MAX_NAME)
            return FAIL(decoder, "is too long for the name of a callback.");
        name.parts[i] = (const char *)run.data;
        name.sizes[i] = run.size;
    }
    GError *cause = NULL;
    PstCodecFlags flags = decoder->walk.flags;
    PstFunction function = pst_callback_find(type, &name, (flags & PST_CODEC_STORED) != 0,
                                             (flags & PST_CODEC_LOAD) != 0, &cause);
    memcpy(value, &function, sizeof function);
    return function != NULL || pst_walk_add_path(&decoder->walk, cause);
}

static gboolean get_inherited(PstDecoder *decoder, guint8 *value) {
    if (!(decoder->walk.flags & PST_CODEC_INHERITED))
        return FAIL(decoder, "is an inherited address, which only a forked child may receive.");
    return pst_decode_number(decoder, pst_type_for_integer(sizeof(gpointer), FALSE), value);
}

gboolean pst_decode_leaf(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    char *string;
    gpointer pointer;
    if (type->nullable && pst_decode_null(decoder))
        return TRUE;
    switch (type->kind) {
    case PST_TYPE_STRING:
        pst_decode_string(decoder, &string);
        pointer = string;
        break;
    case PST_TYPE_BYTES:
        pointer = take_as_gbytes(decoder);
        break;
    case PST_TYPE_VARIANT:
        pointer = get_variant(decoder);
        break;
    case PST_TYPE_OBJECT:
        pointer = get_object(decoder, type);
        break;
    case PST_TYPE_TEXT:
        return get_text(decoder, type, value);
    case PST_TYPE_STRV:
        return get_strv(decoder, value);
    case PST_TYPE_CALLBACK:
        return get_callback(decoder, type, value);
    case PST_TYPE_INHERITED:
        return get_inherited(decoder, value);
    default:
        return get_simple(decoder, type, value);
    }
    pst_store_pointer(value, pointer);
    return pointer != NULL;
}
