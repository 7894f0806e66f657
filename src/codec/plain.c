/* Follows the steps that a struct's first check worked out for its fields. */
#include "plain.h"

#include "cbor.h"

/* A tag, and the head of its byte string. */
#define MAX_HEADS (2 + PST_CBOR_MAX_HEAD)

#define TAG_OF_ONE_BYTE (PST_CBOR_TAG << 5 | PST_CBOR_1_BYTE)

/* Copies the bytes, and says whether they are ASCII with no NUL, as pst_is_plain_ascii() does. */
PST_ALWAYS_INLINE static inline gboolean copy_ascii(guint8 *to, const guint8 *from, gsize size) {
    const guint64 ones = G_MAXUINT64 / 255;
    if (size < 8) {
        guint seen = 0;
        for (gsize i = 0; i < size; i++) {
            to[i] = from[i];
            seen |= from[i] | (from[i] - 1U);
        }
        return seen < 0x80;
    }
    guint64 word = pst_load_bits(from + size - 8, 8);
    guint64 seen = word | (word - ones);
    pst_store_bits(to + size - 8, 8, word);
    for (gsize i = 0; i < size - 8; i += 8) {
        word = pst_load_bits(from + i, 8);
        seen |= word | (word - ones);
        pst_store_bits(to + i, 8, word);
    }
    return (seen & ones << 7) == 0;
}

/* The functions for one field return where they stopped, or NULL to give up. */

PST_ALWAYS_INLINE static inline guint8 *put_signed(guint8 *at, gint64 number) {
    return at + (number < 0 ? pst_cbor_put_head(at, PST_CBOR_NEGATIVE, ~(guint64)number)
                            : pst_cbor_put_head(at, PST_CBOR_UNSIGNED, (guint64)number));
}

PST_ALWAYS_INLINE static inline guint8 *put_string(guint8 *at, gsize room, const char *string) {
    if (string == NULL) {
        *at = PST_CBOR_NULL;
        return at + 1;
    }
    gsize size = strlen(string);
    if (size > room || size >= PST_LONG_RUN)
        return NULL;
    at += pst_cbor_put_head(at, PST_CBOR_TEXT, size);
    return copy_ascii(at, (const guint8 *)string, size) ? at + size : NULL;
}

PST_ALWAYS_INLINE static inline guint8 *
put_numbers(guint8 *at, gsize room, const ProcstartType *type, const guint8 *value) {
    gsize size = type->size;
    if (size > room)
        return NULL;
    at[0] = TAG_OF_ONE_BYTE;
    at[1] = type->native_tag;
    at += 2 + pst_cbor_put_head(at + 2, PST_CBOR_BYTES, (guint16)size);
    return (guint8 *)memcpy(at, value, size) + size;
}

static guint8 *put_bytes(guint8 *at, gsize room, GBytes *bytes) {
    gsize size = 0;
    const void *data = bytes != NULL ? g_bytes_get_data(bytes, &size) : NULL;
    if (data == NULL || size > room || size >= PST_LONG_RUN)
        return NULL;
    at += pst_cbor_put_head(at, PST_CBOR_BYTES, size);
    pst_copy_run(at, data, size);
    return at + size;
}

/* There is room for MAX_HEADS bytes at last. */
PST_ALWAYS_INLINE static inline guint8 *put_field(guint8 *at, const guint8 *last,
                                                  const PstField *field, const guint8 *value) {
    switch (field->step) {
    case PST_STEP_INT32:
        return put_signed(at, (gint32)pst_load_bits(value, 4));
    case PST_STEP_INT64:
        return put_signed(at, (gint64)pst_load_bits(value, 8));
    case PST_STEP_DOUBLE:
        return at + pst_cbor_put_64(at, PST_CBOR_DOUBLE, pst_load_bits(value, 8));
    case PST_STEP_SCALAR:
        return at + pst_cbor_put_scalar(at, field->type, value);
    case PST_STEP_STRING:
        return put_string(at, (gsize)(last - at), pst_load_pointer(value));
    case PST_STEP_NUMBERS:
        return put_numbers(at, (gsize)(last - at), field->type, value);
    case PST_STEP_BYTES:
        return put_bytes(at, (gsize)(last - at), pst_load_pointer(value));
    default:
        return NULL;
    }
}

PST_PER_ITEM const PstField *pst_encode_plain_fields(const PstField *field, const guint8 *value,
                                                     guint8 **at, const guint8 *end) {
    guint8 *next = *at;
    if (end - next < MAX_HEADS)
        return field;
    for (const guint8 *last = end - MAX_HEADS; next <= last; field++) {
        guint8 *after = put_field(next, last, field, value + field->offset);
        if (after == NULL)
            break;
        next = after;
    }
    *at = next;
    return field;
}

PST_ALWAYS_INLINE static inline const guint8 *get_signed(const guint8 *at, gsize left, gsize size,
                                                         guint8 *value) {
    PstHead head;
    gsize used = pst_cbor_get_head(at, left, &head);
    if (used == 0 || head.first >= PST_CBOR_BYTES << 5 || head.argument >> (8 * size - 1) != 0)
        return NULL;
    pst_store_bits(value, size,
                   head.first >= PST_CBOR_NEGATIVE << 5 ? ~head.argument : head.argument);
    return at + used;
}

PST_ALWAYS_INLINE static inline const guint8 *get_double(const guint8 *at, gsize left,
                                                         guint8 *value) {
    if (left < 9 || *at != PST_CBOR_DOUBLE)
        return NULL;
    pst_store_bits(value, 8, GUINT64_FROM_BE(pst_load_bits(at + 1, 8)));
    return at + 9;
}

static inline const guint8 *get_scalar(const guint8 *at, gsize left, const ProcstartType *type,
                                       guint8 *value) {
    PstHead head;
    PstNumber number;
    gsize used = pst_cbor_get_head(at, left, &head);
    if (used == 0)
        return NULL;
    if (type->kind != PST_TYPE_BOOLEAN)
        return pst_head_to_number(head, &number) && pst_number_store(number, type, value)
                   ? at + used
                   : NULL;
    if (head.first != PST_CBOR_FALSE && head.first != PST_CBOR_TRUE)
        return NULL;
    pst_store_bits(value, type->size, head.first == PST_CBOR_TRUE);
    return at + used;
}

PST_ALWAYS_INLINE static inline const guint8 *get_string(const guint8 *at, gsize left,
                                                         guint8 *value) {
    PstHead head;
    gsize used = pst_cbor_get_head(at, left, &head);
    if (used == 0 || pst_head_major(head) != PST_CBOR_TEXT)
        return used != 0 && head.first == PST_CBOR_NULL ? at + used : NULL;
    if (head.argument > left - used || head.argument >= PST_LONG_RUN)
        return NULL;
    gsize size = (gsize)head.argument;
    at += used;
    guint8 *copy = g_try_malloc(size + 1);
    if (copy == NULL || !copy_ascii(copy, at, size)) {
        g_free(copy);
        return NULL;
    }
    copy[size] = '\0';
    pst_store_pointer(value, copy);
    return at + size;
}

PST_ALWAYS_INLINE static inline const guint8 *
get_numbers(const guint8 *at, gsize left, const ProcstartType *type, guint8 *value) {
    PstHead head;
    gsize size = type->size;
    if (left < 2 || at[0] != TAG_OF_ONE_BYTE || at[1] != type->native_tag)
        return NULL;
    gsize used = 2 + pst_cbor_get_head(at + 2, left - 2, &head);
    if (used == 2 || pst_head_major(head) != PST_CBOR_BYTES || head.argument != size ||
        size > left - used)
        return NULL;
    memcpy(value, at + used, size);
    return at + used + size;
}

static const guint8 *get_bytes(const guint8 *at, gsize left, guint8 *value) {
    PstHead head;
    gsize used = pst_cbor_get_head(at, left, &head);
    if (used == 0 || pst_head_major(head) != PST_CBOR_BYTES || head.argument == 0 ||
        head.argument > left - used || head.argument >= PST_LONG_RUN)
        return NULL;
    gsize size = (gsize)head.argument;
    guint8 *copy = g_try_malloc(size + 1);
    if (copy == NULL)
        return NULL;
    pst_copy_run(copy, at + used, size);
    copy[size] = '\0'; /* as the walk leaves it */
    pst_store_pointer(value, g_bytes_new_take(copy, size));
    return at + used + size;
}

PST_ALWAYS_INLINE static inline const guint8 *get_field(const guint8 *at, gsize left,
                                                        const PstField *field, guint8 *value) {
    switch (field->step) {
    case PST_STEP_INT32:
        return get_signed(at, left, 4, value);
    case PST_STEP_INT64:
        return get_signed(at, left, 8, value);
    case PST_STEP_DOUBLE:
        return get_double(at, left, value);
    case PST_STEP_SCALAR:
        return get_scalar(at, left, field->type, value);
    case PST_STEP_STRING:
        return get_string(at, left, value);
    case PST_STEP_NUMBERS:
        return get_numbers(at, left, field->type, value);
    case PST_STEP_BYTES:
        return get_bytes(at, left, value);
    default:
        return NULL;
    }
}

PST_PER_ITEM const PstField *pst_decode_plain_fields(const PstField *field, guint8 *value,
                                                     const guint8 **at, const guint8 *end) {
    for (const guint8 *next = *at;; field++) {
        const guint8 *after = get_field(next, (gsize)(end - next), field, value + field->offset);
        if (after == NULL) {
            *at = next;
            return field;
        }
        next = after;
    }
}
