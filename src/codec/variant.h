/* The one limit on a GVariant.
 *
 * GLib's check for normal form accepts an empty run of bytes as a tuple of any number of arrays,
 * and visits each of them. With a long tuple type, 40 KB of such runs took it five seconds. Only a
 * bound on the type keeps that time in proportion to the bytes; this one is D-Bus's. */
#ifndef PST_CODEC_VARIANT_H
#define PST_CODEC_VARIANT_H

#include "walk.h"

#define PST_MAX_TUPLE_TYPE 255

/* Fails with the code if its type, or that of a variant that it boxes, has a longer tuple. The type
 * and the data are the variant's own, which the caller has at hand. */
gboolean pst_variant_check(PstWalk *walk, ProcstartError code, GVariant *variant, const char *type,
                           const void *data, gsize size);

#endif
