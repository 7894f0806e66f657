/* Converts numbers between widths and kinds, exactly or not at all. */
#include "number.h"

#include <float.h>

#define TWO_TO_THE_64 18446744073709551616.0

static double single_to_double(guint32 bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double half_to_double(guint32 bits) {
    guint32 sign = (bits & 0x8000) << 16;
    guint32 exponent = (bits >> 10) & 31;
    guint32 fraction = bits & 1023;
    if (exponent == 0) {
        double subnormal = fraction / 16777216.0;
        return sign != 0 ? -subnormal : subnormal;
    }
    exponent = exponent == 31 ? 255 : exponent + 127 - 15;
    return single_to_double(sign | exponent << 23 | fraction << 13);
}

static double real_to_double(PstNumber number) {
    double value;
    if (number.form == PST_NUMBER_HALF)
        return half_to_double((guint32)number.bits);
    if (number.form == PST_NUMBER_SINGLE)
        return single_to_double((guint32)number.bits);
    memcpy(&value, &number.bits, sizeof value);
    return value;
}

static gboolean double_to_integer(double value, PstNumber *number) {
    double magnitude = value < 0 ? -value : value;
    if (!(magnitude < TWO_TO_THE_64) || (double)(guint64)magnitude != magnitude)
        return FALSE;
    if (value < 0)
        *number = (PstNumber){PST_NUMBER_NEGATIVE, (guint64)magnitude - 1};
    else
        *number = (PstNumber){PST_NUMBER_UNSIGNED, (guint64)magnitude};
    return TRUE;
}

/* It counts bits, because x87 arithmetic would compare with more precision than a double has. */
static gboolean integer_to_double(PstNumber number, double *value) {
    gboolean negative = number.form == PST_NUMBER_NEGATIVE;
    if (negative && number.bits == G_MAXUINT64) {
        *value = -TWO_TO_THE_64;
        return TRUE;
    }
    guint64 magnitude = negative ? number.bits + 1 : number.bits;
    guint64 lowest_bit = magnitude & (~magnitude + 1);
    if (magnitude != 0 && (magnitude / lowest_bit) >> DBL_MANT_DIG != 0)
        return FALSE;
    *value = negative ? -(double)magnitude : (double)magnitude;
    return TRUE;
}

static gboolean store_float(double value, void *at) {
    gboolean finite = value >= -DBL_MAX && value <= DBL_MAX;
    if (finite && (value < -FLT_MAX || value > FLT_MAX))
        return FALSE;
    volatile float rounded = (float)value; /* volatile drops x87's extra precision */
    float single = rounded;
    if (finite && single != value)
        return FALSE;
    memcpy(at, &single, sizeof single);
    return TRUE;
}

gboolean pst_number_convert(PstNumber number, const ProcstartType *type, void *at) {
    gboolean is_real = number.form > PST_NUMBER_NEGATIVE;
    double value = is_real ? real_to_double(number) : 0;

    if (type->kind == PST_TYPE_INTEGER) {
        if (is_real && !double_to_integer(value, &number))
            return FALSE;
        gboolean is_signed_char = type->is_char && number.bits <= G_MAXINT8;
        if (!is_signed_char && !pst_number_fits(number, type))
            return FALSE;
        pst_store_bits(at, type->size, pst_number_to_bits(number));
        return TRUE;
    }
    if (!is_real && !integer_to_double(number, &value))
        return FALSE;
    if (type->size == sizeof(float))
        return store_float(value, at);
    memcpy(at, &value, sizeof value);
    return TRUE;
}

const char *pst_number_format(PstNumber number, PstNumberText *buffer) {
    if (number.form > PST_NUMBER_NEGATIVE)
        return g_ascii_dtostr(buffer->text, sizeof buffer->text, real_to_double(number));
    gboolean negative = number.form == PST_NUMBER_NEGATIVE;
    if (negative && number.bits == G_MAXUINT64)
        return "-18446744073709551616";
    g_snprintf(buffer->text, sizeof buffer->text, "%s%" G_GUINT64_FORMAT, negative ? "-" : "",
               negative ? number.bits + 1 : number.bits);
    return buffer->text;
}
