/* The quick way for a record whose whole value is a number of 4 or 8 bytes.
 *
 * Such a number is written at its full width, so all of a job's records have one length, and need
 * not be walked. That is still CBOR, so the reader's type may have another size. Whatever does not
 * look just so is left to the codec. */
#ifndef PST_POOL_TRANSPORT_NUMBERS_H
#define PST_POOL_TRANSPORT_NUMBERS_H

#include "records.h"
#include "src/codec/cbor.h"

#define PST_MAX_NUMBER_RECORD (PST_RECORD_HEADER + PST_CBOR_MAX_HEAD)

typedef struct {
    guint8 width;      /* of the C value; 0 if the type is no such number */
    guint8 length;     /* of the record, or 0 */
    guint8 first_byte; /* of a value that is no negative integer */
    guint8 is_signed;  /* 1 for a signed integer, or else 0 */
} PstNumberLayout;

static inline PstNumberLayout pst_number_layout_for(const ProcstartType *type, guint64 size_limit) {
    gboolean is_integer = type->kind == PST_TYPE_INTEGER;
    if ((!is_integer && type->kind != PST_TYPE_FLOAT) || (type->size != 4 && type->size != 8) ||
        size_limit < PST_CBOR_MAX_HEAD)
        return (PstNumberLayout){0};
    return (PstNumberLayout){
        .width = (guint8)type->size,
        .length = (guint8)(PST_RECORD_HEADER + 1 + type->size),
        .first_byte = (guint8)((is_integer ? PST_CBOR_UNSIGNED : PST_CBOR_SIMPLE) << 5 |
                               (type->size == 8 ? PST_CBOR_8_BYTES : PST_CBOR_4_BYTES)),
        .is_signed = is_integer && type->is_signed,
    };
}

/* The same layout, with its width known to the compiler. */
PST_ALWAYS_INLINE static inline PstNumberLayout pst_number_layout_fix(PstNumberLayout layout,
                                                                      guint8 width) {
    layout.width = width;
    layout.length = (guint8)(PST_RECORD_HEADER + 1 + width);
    return layout;
}

/* Writes layout.length bytes. CBOR has a negative number as its complement. */
PST_ALWAYS_INLINE static inline void pst_number_record_put(PstNumberLayout layout, guint8 *record,
                                                           guint tag, const void *value) {
    guint8 *at = record + PST_RECORD_HEADER;
    if (layout.width == 8) {
        guint64 bits = pst_load_bits(value, 8);
        guint is_negative = (guint)(bits >> 63) & layout.is_signed;
        pst_cbor_put_64(at, layout.first_byte | is_negative << 5,
                        bits ^ (0 - (guint64)is_negative));
    } else {
        guint32 bits = (guint32)pst_load_bits(value, 4);
        guint is_negative = bits >> 31 & layout.is_signed;
        pst_cbor_put_32(at, layout.first_byte | is_negative << 5, bits ^ (0 - is_negative));
    }
    pst_record_set_header(record, pst_record_make_header(layout.width + 1U, tag));
}

/* For a record of the layout's length. FALSE if it is of another form, or out of range. */
PST_ALWAYS_INLINE static inline gboolean pst_number_record_get(PstNumberLayout layout,
                                                               const guint8 *record, void *value) {
    const guint8 *at = record + PST_RECORD_HEADER;
    guint first_byte = at[0];
    guint is_negative = first_byte >> 5 & layout.is_signed;
    if (first_byte != (layout.first_byte | is_negative << 5))
        return FALSE;
    if (layout.width == 8) {
        guint64 bits = GUINT64_FROM_BE(pst_load_bits(at + 1, 8));
        if (bits >> 63 & layout.is_signed)
            return FALSE;
        pst_store_bits(value, 8, bits ^ (0 - (guint64)is_negative));
    } else {
        guint32 bits = GUINT32_FROM_BE((guint32)pst_load_bits(at + 1, 4));
        if (bits >> 31 & layout.is_signed)
            return FALSE;
        pst_store_bits(value, 4, bits ^ (0 - is_negative));
    }
    return TRUE;
}

/* The same for any whole record, and any layout. */
PST_ALWAYS_INLINE static inline gboolean pst_number_record_try(PstNumberLayout layout,
                                                               const guint8 *record, void *value) {
    return pst_record_get_size(record) + PST_RECORD_HEADER == layout.length &&
           pst_number_record_get(layout, record, value);
}

#endif
