/* Numbers in C members, and their exact conversion from whatever width they arrive in. */
#ifndef PST_REGISTRY_NUMBER_H
#define PST_REGISTRY_NUMBER_H

#include "type.h"

typedef enum {
    PST_NUMBER_UNSIGNED,
    PST_NUMBER_NEGATIVE, /* the value is -1 - bits, as in CBOR */
    PST_NUMBER_HALF,
    PST_NUMBER_SINGLE,
    PST_NUMBER_DOUBLE,
} PstNumberForm;

typedef struct {
    PstNumberForm form;
    guint64 bits;
} PstNumber;

static inline guint64 pst_load_bits(const void *at, gsize size) {
    union {
        guint16 u16;
        guint32 u32;
        guint64 u64;
    } bits;
    if (size == 8) {
        memcpy(&bits.u64, at, 8);
        return bits.u64;
    }
    if (size == 4) {
        memcpy(&bits.u32, at, 4);
        return bits.u32;
    }
    if (size == 2) {
        memcpy(&bits.u16, at, 2);
        return bits.u16;
    }
    return *(const guint8 *)at;
}

static inline void pst_store_bits(void *at, gsize size, guint64 bits) {
    guint32 u32 = (guint32)bits;
    guint16 u16 = (guint16)bits;
    if (size == 8)
        memcpy(at, &bits, 8);
    else if (size == 4)
        memcpy(at, &u32, 4);
    else if (size == 2)
        memcpy(at, &u16, 2);
    else
        *(guint8 *)at = (guint8)bits;
}

static inline PstNumber pst_number_from_bits(guint64 bits, gsize size, gboolean is_signed) {
    guint64 sign = (guint64)1 << (8 * size - 1);
    if (is_signed && (bits & sign) != 0)
        return (PstNumber){PST_NUMBER_NEGATIVE, ~bits & (sign - 1)};
    return (PstNumber){PST_NUMBER_UNSIGNED, bits};
}

static inline PstNumber pst_load_integer(const ProcstartType *type, const void *at) {
    return pst_number_from_bits(pst_load_bits(at, type->size), type->size, type->is_signed);
}

/* An integer in two's complement. */
static inline guint64 pst_number_to_bits(PstNumber number) {
    return number.form == PST_NUMBER_NEGATIVE ? ~number.bits : number.bits;
}

/* Whether an integer is in the range of an integer type. */
static inline gboolean pst_number_fits(PstNumber number, const ProcstartType *type) {
    return number.bits <= G_MAXUINT64 >> (64 - 8 * type->size + type->is_signed) &&
           (type->is_signed || number.form == PST_NUMBER_UNSIGNED);
}

gboolean pst_number_convert(PstNumber number, const ProcstartType *type, void *at);

/* Stores a number in an integer or a float. FALSE if that cannot hold it exactly. */
static inline gboolean pst_number_store(PstNumber number, const ProcstartType *type, void *at) {
    gboolean direct =
        type->kind == PST_TYPE_INTEGER
            ? number.form <= PST_NUMBER_NEGATIVE && pst_number_fits(number, type)
            : number.form == (type->size == 8 ? PST_NUMBER_DOUBLE : PST_NUMBER_SINGLE);
    if (G_UNLIKELY(!direct))
        return pst_number_convert(number, type, at);
    pst_store_bits(at, type->size, pst_number_to_bits(number));
    return TRUE;
}

/* The tag of a typed array (RFC 8746) is 0b010fsell: float, signed, little-endian, and the width.
 */
enum {
    PST_TAG_ARRAY = 64,
    PST_TAG_ARRAY_FLOAT = 16,
    PST_TAG_ARRAY_SIGNED = 8,
    PST_TAG_ARRAY_LITTLE = 4,
    PST_TAG_ARRAY_WIDTH = 3,
    PST_TAG_ARRAY_RESERVED = 76,
    PST_TAG_ARRAY_QUAD = 83,
    PST_TAG_ARRAY_LAST = 86,
};

/* The tag with which arrays of a number type are written. */
static inline guint pst_number_get_array_tag(const ProcstartType *type) {
    guint width = type->packed_size == 8 ? 3 : type->packed_size / 2U;
    if (type->kind == PST_TYPE_FLOAT)
        return PST_TAG_ARRAY | PST_TAG_ARRAY_FLOAT | PST_TAG_ARRAY_LITTLE | (width - 1);
    return PST_TAG_ARRAY | (type->is_signed ? PST_TAG_ARRAY_SIGNED : 0) |
           (width > 0 ? PST_TAG_ARRAY_LITTLE : 0) | width;
}

/* Whether such an array has the same bytes in memory as in a message. */
static inline gboolean pst_number_is_native(const ProcstartType *type) {
    return type->size == type->packed_size && (type->size == 1 || G_BYTE_ORDER == G_LITTLE_ENDIAN);
}

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} PstNumberText;

const char *pst_number_format(PstNumber number, PstNumberText *buffer);

/* The arm that a union's tag selects, or NULL. */
static inline const PstField *pst_union_select(const ProcstartType *type, const guint8 *value) {
    guint64 tag =
        pst_number_to_bits(pst_load_integer(type->selector.type, value + type->selector.offset));
    for (const PstField *arm = type->fields; arm < type->fields + type->count; arm++) {
        if ((guint64)arm->tag == tag)
            return arm;
    }
    return NULL;
}

#endif
