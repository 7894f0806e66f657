/* Reads numbers and typed arrays, of whatever width they were written in. */
#include "decoder.h"

static gboolean take_bignum(PstDecoder *decoder, PstHead head, PstNumber *number) {
    PstRun run;
    if (pst_head_major(head) != PST_CBOR_TAG ||
        (head.argument != PST_TAG_BIGNUM && head.argument != PST_TAG_NEGATIVE_BIGNUM)) {
        pst_decoder_fail_kind(decoder, head, "a number");
        return FALSE;
    }
    if (!pst_decode_byte_string(decoder, &run))
        return FALSE;
    *number =
        (PstNumber){head.argument == PST_TAG_BIGNUM ? PST_NUMBER_UNSIGNED : PST_NUMBER_NEGATIVE, 0};
    for (gsize i = 0; i < run.size; i++) {
        if (number->bits >> 56 != 0)
            return PST_DECODER_FAIL(decoder,
                                    "is an integer of more than 64 bits, which is out of range.");
        number->bits = number->bits << 8 | run.data[i];
    }
    return TRUE;
}

static gboolean fail_range(PstDecoder *decoder, const char *index, PstNumber number,
                           const ProcstartType *type) {
    PstNumberText text;
    return PST_DECODER_FAIL(decoder,
                            "%sis %s, which is out of the range of %s, or not exact in it.", index,
                            pst_number_format(number, &text), type->name);
}

/* PROCSTART_FIELDS cannot tell a gboolean from an int, so there an int takes true and false. */
static gboolean take_unusual_number(PstDecoder *decoder, PstHead head, const ProcstartType *type,
                                    PstNumber *number) {
    if (type->is_deduced && type->is_signed && type->size == sizeof(gboolean) &&
        (head.first == PST_CBOR_FALSE || head.first == PST_CBOR_TRUE)) {
        *number = (PstNumber){PST_NUMBER_UNSIGNED, head.first == PST_CBOR_TRUE};
        return TRUE;
    }
    return take_bignum(decoder, head, number);
}

gboolean pst_decode_number(PstDecoder *decoder, const ProcstartType *type, guint8 *value) {
    PstHead head;
    PstNumber number;
    if (!pst_decode_head(decoder, &head) ||
        (!pst_head_to_number(head, &number) && !take_unusual_number(decoder, head, type, &number)))
        return FALSE;
    return pst_number_store(number, type, value) || fail_range(decoder, "", number, type);
}

gboolean pst_decode_packed(PstDecoder *decoder, PstHead head, const ProcstartType *type,
                           PstPacked *packed) {
    PstRun run;
    gboolean is_bare = pst_head_major(head) == PST_CBOR_BYTES;
    if (is_bare && type->kind == PST_TYPE_FLOAT)
        return PST_DECODER_FAIL(
            decoder,
            "is a bare byte string, where an array of %s belongs. Its bytes do not tell the width "
            "or "
            "the byte order of the numbers.\nWrite a plain array, or a typed array with tag %u.",
            type->name, pst_number_get_array_tag(type));
    guint64 tag = is_bare ? PST_TAG_ARRAY : head.argument;
    if ((!is_bare && pst_head_major(head) != PST_CBOR_TAG) || tag < PST_TAG_ARRAY ||
        tag > PST_TAG_ARRAY_LAST || tag == PST_TAG_ARRAY_RESERVED || tag == PST_TAG_ARRAY_QUAD)
        return pst_decoder_fail_kind(decoder, head, "an array of numbers");
    if (!(is_bare ? pst_decode_run(decoder, head, &run) : pst_decode_byte_string(decoder, &run)))
        return FALSE;

    guint shift = (tag & PST_TAG_ARRAY_WIDTH) + ((tag & PST_TAG_ARRAY_FLOAT) != 0);
    *packed = (PstPacked){(guint)tag, (gsize)1 << shift, run.data, run.size >> shift};
    return packed->count << shift == run.size ||
           PST_DECODER_FAIL(decoder,
                            "has %" G_GSIZE_FORMAT " bytes, which is no whole number of elements.",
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
        pst_copy_run(elements, packed->data, packed->count * type->size);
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
