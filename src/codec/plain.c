#include "plain.h"

#include "cbor.h"
#include "walk.h"

/* A tag, and the head of its byte string. */
#define MAX_HEADS (2 + PST_CBOR_MAX_HEAD)

/* The functions for one field return the bytes that they used, or 0 to give up. */

static inline gsize put_run(guint8 *at, PstMajor major, const void *data, gsize size) {
    gsize head = pst_cbor_put_head(at, major, size);
    memcpy(at + head, data, size);
    return head + size;
}

static inline gsize put_field(guint8 *at, gsize room, const ProcstartType *type,
                              const guint8 *value) {
    if (pst_type_is_scalar(type))
        return pst_cbor_put_scalar(at, type, value);
    room = MIN(room, PST_MIN_BORROWED - 1);
    if (type->kind == PST_TYPE_STRING) {
        const char *string = pst_load_pointer(value);
        gsize size = string != NULL ? strlen(string) : G_MAXSIZE;
        if (size > room || !pst_is_plain_ascii((const guint8 *)string, size))
            return 0;
        return put_run(at, PST_CBOR_TEXT, string, size);
    }
    if (type->native_tag == 0 || type->size > room)
        return 0;
    gsize tag = pst_cbor_put_head(at, PST_CBOR_TAG, type->native_tag);
    return tag + put_run(at + tag, PST_CBOR_BYTES, value, type->size);
}

gsize pst_encode_plain_fields(const ProcstartType *type, const guint8 *value, PstEncoded *out) {
    const PstField *fields = type->fields;
    const gsize count = type->count;
    gsize index = 0;
    guint8 *at = out->data + out->size;
    gsize room = out->capacity - out->size;
    for (; index < count && room >= MAX_HEADS; index++) {
        gsize used =
            put_field(at, room - MAX_HEADS, fields[index].type, value + fields[index].offset);
        if (used == 0)
            break;
        at += used;
        room -= used;
    }
    out->size = out->capacity - room;
    return index;
}

static inline gboolean get_string(const guint8 *at, gsize size, guint8 *value) {
    char *copy =
        size < PST_MIN_BORROWED && pst_is_plain_ascii(at, size) ? g_try_malloc(size + 1) : NULL;
    if (copy == NULL)
        return FALSE;
    memcpy(copy, at, size);
    copy[size] = '\0';
    pst_store_pointer(value, copy);
    return TRUE;
}

static inline gsize get_field(const guint8 *at, gsize left, const ProcstartType *type,
                              guint8 *value) {
    PstHead head;
    PstNumber number;
    gsize used = pst_cbor_get_head(at, left, &head);
    if (used == 0)
        return 0;
    if (type->kind == PST_TYPE_INTEGER || type->kind == PST_TYPE_FLOAT)
        return pst_head_to_number(head, &number) && pst_number_store(number, type, value) ? used
                                                                                          : 0;
    if (type->kind == PST_TYPE_STRING) {
        if (pst_head_major(head) != PST_CBOR_TEXT || head.argument > left - used)
            return 0;
        return get_string(at + used, (gsize)head.argument, value) ? used + (gsize)head.argument : 0;
    }

    if (type->native_tag == 0 || pst_head_major(head) != PST_CBOR_TAG ||
        head.argument != type->native_tag)
        return 0;
    gsize second = pst_cbor_get_head(at + used, left - used, &head);
    used += second;
    if (second == 0 || pst_head_major(head) != PST_CBOR_BYTES || head.argument != type->size ||
        type->size > left - used)
        return 0;
    memcpy(value, at + used, type->size);
    return used + type->size;
}

gsize pst_decode_plain_fields(const ProcstartType *type, const guint8 **at, const guint8 *end,
                              guint8 *value) {
    const PstField *fields = type->fields;
    const gsize count = type->count;
    gsize index = 0;
    const guint8 *next = *at;
    for (; index < count; index++) {
        gsize used =
            get_field(next, (gsize)(end - next), fields[index].type, value + fields[index].offset);
        if (used == 0)
            break;
        next += used;
    }
    *at = next;
    return index;
}
