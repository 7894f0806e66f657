/* Reads the values that hold no other described value, other than numbers and GLib's values. */
#include "decoder.h"
#include "src/registry/callback.h"

/* Longer than any path. */
#define MAX_NAME ((gsize)128 * 1024)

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
    PstHead head;
    PstRun run;
    if (!pst_decode_head(decoder, &head) || !pst_decode_text(decoder, head, &run))
        return FALSE;
    if (run.size >= type->size)
        return PST_DECODER_FAIL(decoder,
                                "has %" G_GSIZE_FORMAT
                                " bytes, which with a NUL is too long for char[%" G_GSIZE_FORMAT
                                "].",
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
    if (object == NULL || !pst_decoder_ensure(decoder, 0))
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
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) == PST_CBOR_ARRAY && head.argument >= 2 && head.argument <= most)
        name.count = (gsize)head.argument;
    for (gsize i = 0; i < name.count; i++) {
        PstRun run;
        if ((name.count > 1 && !pst_decode_head(decoder, &head)) ||
            !pst_decode_text(decoder, head, &run))
            return FALSE;
        if (run.size > MAX_NAME)
            return PST_DECODER_FAIL(decoder, "is too long for the name of a callback.");
        name.parts[i] = (const char *)run.data;
        if (!pst_decoder_ensure(decoder, run.size))
            return FALSE;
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
        return PST_DECODER_FAIL(decoder,
                                "is an inherited address, which only a forked child may receive.");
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
    case PST_TYPE_VARIANT:
    case PST_TYPE_GSTRING:
    case PST_TYPE_DATETIME:
    case PST_TYPE_ERROR:
        pointer = pst_decode_glib_value(decoder, type);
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
