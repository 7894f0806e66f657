/* The encoder's buffer, and the values that hold no other described value. */
#include "datetime.h"
#include "encoder.h"
#include "platform/memory.h"
#include "src/registry/callback.h"
#include "variant.h"

gboolean pst_encoded_reserve(PstEncoded *out, gsize extra) {
    if (out->capacity - out->size >= extra)
        return TRUE;
    if (extra > G_MAXSSIZE - out->size)
        return FALSE;

    /* The slack spares a huge run a second copy for the few bytes that follow it. */
    gsize needed = out->size + extra + 256;
    gsize capacity = MAX(needed, MIN(out->capacity, (gsize)G_MAXSSIZE) * 2);
    guint8 *data = g_try_realloc(out->heap ? out->data : NULL, capacity);
    if (data == NULL) {
        capacity = needed;
        data = g_try_realloc(out->heap ? out->data : NULL, capacity);
    }
    if (data == NULL)
        return FALSE;
    if (!out->heap && out->size != 0)
        memcpy(data, out->data, out->size);
    out->data = data;
    out->capacity = capacity;
    out->heap = TRUE;
    return TRUE;
}

void pst_encoded_clear(PstEncoded *out) {
    if (out->heap)
        g_free(out->data);
    if (out->borrowed != NULL)
        g_array_unref(out->borrowed);
    if (out->objects != NULL)
        g_ptr_array_unref(out->objects);
    *out = (PstEncoded){0};
}

gboolean pst_encoder_check_limit(PstEncoder *encoder, guint64 size) {
    guint64 used = encoder->out->size - encoder->start + encoder->n_borrowed_bytes;
    if (used <= encoder->limit && size <= encoder->limit - used)
        return TRUE;
    return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_TOO_LARGE,
                         "takes the message past the size limit of %" G_GUINT64_FORMAT
                         " bytes.\nRaise the limit, or send the data in a ProcstartShared.",
                         encoder->limit);
}

gboolean pst_encoder_reserve(PstEncoder *encoder, guint64 size) {
    if (!pst_encoder_check_limit(encoder, size))
        return FALSE;
    if (size > G_MAXSSIZE || !pst_encoded_reserve(encoder->out, (gsize)size + PST_CBOR_MAX_HEAD))
        return pst_walk_fail_memory(&encoder->walk, encoder->out->size + size, 1);
    return TRUE;
}

static gboolean put_long_run(PstEncoder *encoder, const void *data, gsize size, gboolean lasts) {
    PstEncoded *out = encoder->out;
    if (lasts && (encoder->walk.flags & PST_CODEC_BORROW) && encoder->n_stand_ins == 0) {
        if (!pst_encoder_check_limit(encoder, size))
            return FALSE;
        PstBorrowedSpan span = {out->size, data, size};
        if (out->borrowed == NULL)
            out->borrowed = g_array_new(FALSE, FALSE, sizeof span);
        g_array_append_val(out->borrowed, span);
        encoder->n_borrowed_bytes += size;
        return TRUE;
    }
    if (!pst_encoder_reserve(encoder, size))
        return FALSE;
    if (out->heap)
        pst_memory_advise_fill(out->data + out->size, size);
    pst_copy_run(out->data + out->size, data, size);
    out->size += size;
    return TRUE;
}

/* lasts says that the bytes live as long as the value. */
PST_ALWAYS_INLINE static inline gboolean put_run(PstEncoder *encoder, PstMajor major,
                                                 const void *data, gsize size, gboolean lasts) {
    PstEncoded *out = encoder->out;
    if (!pst_encode_head(encoder, major, size))
        return FALSE;
    if (G_UNLIKELY(size >= PST_LONG_RUN))
        return put_long_run(encoder, data, size, lasts);
    if (out->capacity - out->size < size && !pst_encoder_reserve(encoder, size))
        return FALSE;
    if (size != 0)
        pst_copy_run(out->data + out->size, data, size);
    out->size += size;
    return TRUE;
}

gboolean pst_encode_string(PstEncoder *encoder, const char *string, gsize size) {
    if (size >= PST_LONG_RUN && !pst_encoder_check_limit(encoder, size))
        return FALSE;
    gboolean is_text =
        pst_is_plain_ascii((const guint8 *)string, size) || g_utf8_validate_len(string, size, NULL);
    return put_run(encoder, is_text ? PST_CBOR_TEXT : PST_CBOR_BYTES, string, size, TRUE);
}

gboolean pst_encode_bytes(PstEncoder *encoder, const void *data, gsize size) {
    return put_run(encoder, PST_CBOR_BYTES, data, size, TRUE);
}

gboolean pst_encode_numbers(PstEncoder *encoder, const ProcstartType *type, const guint8 *elements,
                            guint64 count) {
    PstEncoded *out = encoder->out;
    gsize width = type->packed_size;
    guint64 size = count * width;
    if (!pst_encode_head(encoder, PST_CBOR_TAG, pst_number_get_array_tag(type)))
        return FALSE;
    if (pst_number_is_native(type))
        return put_run(encoder, PST_CBOR_BYTES, elements, (gsize)size, TRUE);

    if (!pst_encode_head(encoder, PST_CBOR_BYTES, size) || !pst_encoder_reserve(encoder, size))
        return FALSE;
    for (gsize i = 0; i < count; i++, out->size += width) {
        /* This extends the sign of a long that is narrower than its packed size. */
        guint64 bits = pst_number_to_bits(pst_load_integer(type, elements + i * type->size));
        bits = GUINT64_TO_LE(bits);
        memcpy(out->data + out->size, &bits, width);
    }
    return TRUE;
}

static gboolean put_text(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    const guint8 *end = memchr(value, '\0', type->size);
    if (end == NULL)
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "has no NUL in its %" G_GSIZE_FORMAT
                             " bytes.\nEnd the text, or describe the member with "
                             "PROCSTART_FIELD_FIXED and the token char.",
                             type->size);
    return pst_encode_string(encoder, (const char *)value, (gsize)(end - value));
}

static gboolean put_strv(PstEncoder *encoder, char **strv) {
    gsize count = 0;
    while (strv[count] != NULL)
        count++;
    gboolean ok = pst_encode_head(encoder, PST_CBOR_ARRAY, count);
    for (gsize i = 0; ok && i < count; i++)
        ok = pst_encode_string(encoder, strv[i], strlen(strv[i]));
    return ok;
}

static gboolean put_bytes(PstEncoder *encoder, GBytes *bytes) {
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);
    return put_run(encoder, PST_CBOR_BYTES, data, size, TRUE);
}

/* For text that does not live as long as the value. */
static gboolean put_time_text(PstEncoder *encoder, const PstTimeText *text) {
    return put_run(encoder, PST_CBOR_TEXT, text->text, strlen(text->text), FALSE);
}

static gboolean put_int32(PstEncoder *encoder, gint32 number) {
    return number < 0 ? pst_encode_head(encoder, PST_CBOR_NEGATIVE, ~(guint32)number)
                      : pst_encode_head(encoder, PST_CBOR_UNSIGNED, (guint32)number);
}

static gboolean put_datetime(PstEncoder *encoder, GDateTime *time) {
    PstTimeText text;
    if (pst_time_format(time, &text))
        return pst_encode_head(encoder, PST_CBOR_TAG, PST_TAG_TIME_TEXT) &&
               put_time_text(encoder, &text);
    return pst_encode_head(encoder, PST_CBOR_ARRAY, 2) && put_time_text(encoder, &text) &&
           put_int32(encoder, (gint32)(g_date_time_get_utc_offset(time) / G_TIME_SPAN_SECOND));
}

static gboolean put_error(PstEncoder *encoder, const GError *error) {
    const char *domain = g_quark_to_string(error->domain);
    if (domain == NULL || error->message == NULL)
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "is a GError with no domain or no message.\nMake it with g_error_new().");
    return pst_encode_head(encoder, PST_CBOR_ARRAY, 3) &&
           pst_encode_string(encoder, domain, strlen(domain)) && put_int32(encoder, error->code) &&
           pst_encode_string(encoder, error->message, strlen(error->message));
}

static gboolean put_variant(PstEncoder *encoder, GVariant *variant) {
    if (!pst_encoder_check_limit(encoder, g_variant_get_size(variant)))
        return FALSE;
    GVariant *normal = g_variant_get_normal_form(variant);
    if (G_BYTE_ORDER != G_LITTLE_ENDIAN) {
        GVariant *swapped = g_variant_byteswap(normal);
        g_variant_unref(normal);
        normal = swapped;
    }
    const char *type = g_variant_get_type_string(variant);
    const void *data = g_variant_get_data(normal);
    gsize size = g_variant_get_size(normal);
    gboolean ok =
        pst_variant_check(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE, normal, type, data, size) &&
        pst_encode_head(encoder, PST_CBOR_ARRAY, 2) &&
        pst_encode_string(encoder, type, strlen(type)) &&
        put_run(encoder, PST_CBOR_BYTES, data, size, normal == variant);
    g_variant_unref(normal);
    return ok;
}

static void unref_object(gpointer object) {
    pst_object_unref(object);
}

/* Lists the object, and writes its index. With once, it is not listed a second time. */
static gboolean put_object_index(PstEncoder *encoder, PstObject *object, gboolean once) {
    PstEncoded *out = encoder->out;
    if (out->objects == NULL)
        out->objects = g_ptr_array_new_with_free_func(unref_object);
    guint index;
    if (!once || !g_ptr_array_find(out->objects, object, &index)) {
        index = out->objects->len;
        g_ptr_array_add(out->objects, pst_object_ref(object));
    }
    return pst_encode_head(encoder, PST_CBOR_UNSIGNED, index);
}

static gboolean put_object(PstEncoder *encoder, const ProcstartType *type, gpointer value) {
    const PstObjectClass *object_class = type->object_class;
    if (encoder->n_keys != 0)
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "is a %s in the key of a resource.\nMake the key of plain data, such as a path.",
            type->name);
    if (encoder->walk.flags & PST_CODEC_NODES)
        return pst_walk_fail(
            &encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
            "is a %s, an OS object, and the pool spans several nodes.\nSend plain "
            "data, or keep the pool on this machine with procstart_pool_set_local().",
            type->name);
    if (!(encoder->walk.flags & PST_CODEC_OBJECTS))
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "is a %s, an OS object that plain bytes cannot hold.\nSend it in an "
                             "argument, in a result or over a channel.",
                             type->name);
    PstObject *object = object_class->unwrap(value);
    if (object_class->get_place == NULL)
        return put_object_index(encoder, object, FALSE);

    guint32 place;
    PstObject *file = object_class->get_place(value, &place);
    return pst_encode_head(encoder, PST_CBOR_ARRAY, 3) &&
           put_object_index(encoder, object, FALSE) && put_object_index(encoder, file, TRUE) &&
           pst_encode_head(encoder, PST_CBOR_UNSIGNED, place);
}

static gboolean put_inherited(PstEncoder *encoder, gpointer address) {
    if (!(encoder->walk.flags & PST_CODEC_INHERITED))
        return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                             "is an inherited address, which is legal only in the argument of a "
                             "fork start or of a fork pool's initializer.\nDescribe what it points "
                             "to, or use a launcher with the fork method.");
    return pst_encode_head(encoder, PST_CBOR_UNSIGNED, (guintptr)address);
}

static gboolean put_local(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    if (pst_is_zero(value, type->size))
        return pst_encode_null(encoder);
    return pst_walk_fail(&encoder->walk, PROCSTART_ERROR_NOT_SENDABLE,
                         "is a %s, which never leaves its process: %s%s\nLeave it NULL, or "
                         "describe it with PROCSTART_DEFINE_RESOURCE.",
                         type->name, type->reason, g_str_has_suffix(type->reason, ".") ? "" : ".");
}

static gboolean put_callback(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    PstFunction function;
    PstCallbackName name;
    memcpy(&function, value, sizeof function);
    GError *cause = NULL;
    if (!pst_callback_get_name(type, function, (encoder->walk.flags & PST_CODEC_STORED) != 0, &name,
                               &cause))
        return pst_walk_add_path(&encoder->walk, cause);
    gboolean ok = name.count == 1 || pst_encode_head(encoder, PST_CBOR_ARRAY, name.count);
    for (gsize i = 0; ok && i < name.count; i++)
        ok = pst_encode_string(encoder, name.parts[i], name.sizes[i]);
    return ok;
}

gboolean pst_encode_leaf(PstEncoder *encoder, const ProcstartType *type, const guint8 *value) {
    if (type->kind == PST_TYPE_TEXT)
        return put_text(encoder, type, value);
    if (type->kind == PST_TYPE_LOCAL)
        return put_local(encoder, type, value);

    gpointer pointer = pst_load_pointer(value);
    if (pointer == NULL)
        return pst_encode_null(encoder);
    switch (type->kind) {
    case PST_TYPE_STRING:
        return pst_encode_string(encoder, pointer, strlen(pointer));
    case PST_TYPE_STRV:
        return put_strv(encoder, pointer);
    case PST_TYPE_BYTES:
        return put_bytes(encoder, pointer);
    case PST_TYPE_VARIANT:
        return put_variant(encoder, pointer);
    case PST_TYPE_GSTRING:
        return pst_encode_string(encoder, ((const GString *)pointer)->str,
                                 ((const GString *)pointer)->len);
    case PST_TYPE_DATETIME:
        return put_datetime(encoder, pointer);
    case PST_TYPE_ERROR:
        return put_error(encoder, pointer);
    case PST_TYPE_OBJECT:
        return put_object(encoder, type, pointer);
    case PST_TYPE_INHERITED:
        return put_inherited(encoder, pointer);
    default:
        return put_callback(encoder, type, value);
    }
}
