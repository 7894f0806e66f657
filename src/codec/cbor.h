/* The heads of CBOR items (RFC 8949). */
#ifndef PST_CODEC_CBOR_H
#define PST_CODEC_CBOR_H

#include "platform/copy.h"
#include "src/registry/number.h"

typedef enum {
    PST_CBOR_UNSIGNED,
    PST_CBOR_NEGATIVE,
    PST_CBOR_BYTES,
    PST_CBOR_TEXT,
    PST_CBOR_ARRAY,
    PST_CBOR_MAP,
    PST_CBOR_TAG,
    PST_CBOR_SIMPLE,
} PstMajor;

/* First bytes. */
enum {
    PST_CBOR_FALSE = 0xf4,
    PST_CBOR_TRUE = 0xf5,
    PST_CBOR_NULL = 0xf6,
    PST_CBOR_UNDEFINED = 0xf7,
    PST_CBOR_HALF = 0xf9,
    PST_CBOR_SINGLE = 0xfa,
    PST_CBOR_DOUBLE = 0xfb,
    PST_CBOR_BREAK = 0xff,
};

/* The low five bits of a first byte, where they are not the argument itself. */
enum {
    PST_CBOR_1_BYTE = 24,
    PST_CBOR_2_BYTES,
    PST_CBOR_4_BYTES,
    PST_CBOR_8_BYTES,
    PST_CBOR_INDEFINITE = 31,
};

/* Tags, other than those of typed arrays. */
enum {
    PST_TAG_TIME_TEXT = 0,
    PST_TAG_TIME_SECONDS = 1,
    PST_TAG_BIGNUM = 2,
    PST_TAG_NEGATIVE_BIGNUM = 3,
    PST_TAG_SHAREABLE = 28, /* marks a value, and so gives it the next number */
    PST_TAG_SHARED = 29,    /* on a number: the value that was marked with it */
    PST_TAG_DATE_DAYS = 100,
    PST_TAG_MAP = 259,
    PST_TAG_DATE_TEXT = 1004,
    PST_TAG_SELF_DESCRIBED = 55799,
};

#define PST_CBOR_MAX_HEAD 9

typedef struct {
    guint8 first;
    guint64 argument;
} PstHead;

static inline PstMajor pst_head_major(PstHead head) {
    return (PstMajor)(head.first >> 5);
}

/* The writers need room for PST_CBOR_MAX_HEAD bytes, and return how many they used. */

static inline gsize pst_cbor_put_32(guint8 *at, guint first, guint32 argument) {
    argument = GUINT32_TO_BE(argument);
    at[0] = (guint8)first;
    memcpy(at + 1, &argument, 4);
    return 5;
}

static inline gsize pst_cbor_put_64(guint8 *at, guint first, guint64 argument) {
    argument = GUINT64_TO_BE(argument);
    at[0] = (guint8)first;
    memcpy(at + 1, &argument, 8);
    return 9;
}

static inline gsize pst_cbor_put_head(guint8 *at, PstMajor major, guint64 argument) {
    guint high = (guint)major << 5;
    if (argument < PST_CBOR_1_BYTE) {
        at[0] = (guint8)(high | argument);
        return 1;
    }
    if (argument <= G_MAXUINT8) {
        at[0] = (guint8)(high | PST_CBOR_1_BYTE);
        at[1] = (guint8)argument;
        return 2;
    }
    if (argument <= G_MAXUINT16) {
        at[0] = (guint8)(high | PST_CBOR_2_BYTES);
        at[1] = (guint8)(argument >> 8);
        at[2] = (guint8)argument;
        return 3;
    }
    if (argument <= G_MAXUINT32)
        return pst_cbor_put_32(at, high | PST_CBOR_4_BYTES, (guint32)argument);
    return pst_cbor_put_64(at, high | PST_CBOR_8_BYTES, argument);
}

static inline gboolean pst_type_is_scalar(const ProcstartType *type) {
    return type->kind <= PST_TYPE_FLOAT;
}

PST_ALWAYS_INLINE static inline gsize pst_cbor_put_scalar(guint8 *at, const ProcstartType *type,
                                                          const void *value) {
    if (type->kind == PST_TYPE_INTEGER) {
        PstNumber number = pst_load_integer(type, value);
        return pst_cbor_put_head(
            at, number.form == PST_NUMBER_NEGATIVE ? PST_CBOR_NEGATIVE : PST_CBOR_UNSIGNED,
            number.bits);
    }
    if (type->kind == PST_TYPE_FLOAT)
        return type->size == 8
                   ? pst_cbor_put_64(at, PST_CBOR_DOUBLE, pst_load_bits(value, 8))
                   : pst_cbor_put_32(at, PST_CBOR_SINGLE, (guint32)pst_load_bits(value, 4));
    if (type->kind == PST_TYPE_BOOLEAN)
        *at = pst_load_bits(value, type->size) != 0 ? PST_CBOR_TRUE : PST_CBOR_FALSE;
    else
        *at = PST_CBOR_NULL;
    return 1;
}

/* The size of the head. 0 if it is cut short, reserved, or of indefinite length. */
PST_ALWAYS_INLINE static inline gsize pst_cbor_get_head(const guint8 *at, gsize left,
                                                        PstHead *head) {
    if (left == 0)
        return 0;
    head->first = at[0];
    guint info = at[0] & 31;
    if (info < PST_CBOR_1_BYTE) {
        head->argument = info;
        return 1;
    }
    if (info == PST_CBOR_1_BYTE && left > 1) {
        head->argument = at[1];
        return 2;
    }
    if (info == PST_CBOR_2_BYTES && left > 2) {
        head->argument = (guint)at[1] << 8 | at[2];
        return 3;
    }
    if (info == PST_CBOR_4_BYTES && left > 4) {
        head->argument = GUINT32_FROM_BE((guint32)pst_load_bits(at + 1, 4));
        return 5;
    }
    if (info == PST_CBOR_8_BYTES && left > 8) {
        head->argument = GUINT64_FROM_BE(pst_load_bits(at + 1, 8));
        return 9;
    }
    return 0;
}

static inline gboolean pst_head_is_tag(PstHead head, guint64 tag) {
    return pst_head_major(head) == PST_CBOR_TAG && head.argument == tag;
}

static inline gboolean pst_head_is_string(PstHead head) {
    return pst_head_major(head) == PST_CBOR_TEXT || pst_head_major(head) == PST_CBOR_BYTES;
}

/* Whether a first byte opens a string, an array or a map of indefinite length. */
static inline gboolean pst_cbor_is_indefinite(guint8 first) {
    return (first & 31) == PST_CBOR_INDEFINITE && first >> 5 >= PST_CBOR_BYTES &&
           first >> 5 <= PST_CBOR_MAP;
}

static inline gboolean pst_head_to_number(PstHead head, PstNumber *number) {
    if (pst_head_major(head) <= PST_CBOR_NEGATIVE)
        number->form =
            pst_head_major(head) == PST_CBOR_NEGATIVE ? PST_NUMBER_NEGATIVE : PST_NUMBER_UNSIGNED;
    else if (head.first >= PST_CBOR_HALF && head.first <= PST_CBOR_DOUBLE)
        number->form = (PstNumberForm)(PST_NUMBER_HALF + (head.first - PST_CBOR_HALF));
    else
        return FALSE;
    number->bits = head.argument;
    return TRUE;
}

/* Copies a run of bytes into or out of an encoded value. memcpy() is as quick for a short one. */
static inline void pst_copy_run(void *to, const void *from, gsize size) {
    if (G_UNLIKELY(size > 2048))
        pst_copy(to, from, size);
    else
        memcpy(to, from, size);
}

/* Whether the bytes are ASCII with no NUL, as most strings are; this is quicker than GLib's test of
 * UTF-8. Subtracting 1 sets the high bit of a NUL. */
static inline gboolean pst_is_plain_ascii(const guint8 *bytes, gsize size) {
    const guint64 ones = G_MAXUINT64 / 255;
    guint64 seen = 0;
    if (size < 8) {
        for (gsize i = 0; i < size; i++)
            seen |= bytes[i] | (guint8)(bytes[i] - 1);
        return seen < 0x80;
    }
    for (gsize i = 0; i < size; i += 8) {
        guint64 word = pst_load_bits(bytes + MIN(i, size - 8), 8);
        seen |= word | (word - ones);
    }
    return (seen & ones << 7) == 0;
}

#endif
