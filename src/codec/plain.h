/* The quick way through the plain fields at the start of a struct: scalars, short ASCII strings and
 * short fixed arrays of numbers. These functions report no errors. They stop at the first field
 * that is anything else, or is wrong, and leave it to the walk. */
#ifndef PST_CODEC_PLAIN_H
#define PST_CODEC_PLAIN_H

#include "src/registry/type.h"

/* Both begin at a field of the struct value, move *at on, and return the field at which they
 * stopped. Its type is NULL if they reached the end. */
const PstField *pst_encode_plain_fields(const PstField *field, const guint8 *value, guint8 **at,
                                        const guint8 *end);
const PstField *pst_decode_plain_fields(const PstField *field, guint8 *value, const guint8 **at,
                                        const guint8 *end);

#endif
