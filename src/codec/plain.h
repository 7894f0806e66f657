/* The quick way through the plain fields at the start of a struct: scalars, short ASCII strings and
 * short fixed arrays of numbers. These functions report no errors. They stop at the first field
 * that is anything else, or is wrong, and leave it to the walk. */
#ifndef PST_CODEC_PLAIN_H
#define PST_CODEC_PLAIN_H

#include "codec.h"
#include "src/registry/type.h"

/* Both return the index of the field at which they stopped. */
gsize pst_encode_plain_fields(const ProcstartType *type, const guint8 *value, PstEncoded *out);
gsize pst_decode_plain_fields(const ProcstartType *type, const guint8 **at, const guint8 *end,
                              guint8 *value);

#endif
