/* What the encoder's walk (encode.c) and the files for each kind of value share. */
#ifndef PST_CODEC_ENCODER_H
#define PST_CODEC_ENCODER_H

#include "cbor.h"
#include "nodes.h"
#include "walk.h"

typedef struct {
    PstEncoded *out;
    gsize start;              /* of this value in out */
    guint64 n_borrowed_bytes; /* of this value, in borrowed spans */
    guint64 limit;
    gsize n_stand_ins; /* the frames of proxies and resources */
    gsize n_keys;      /* those of resources alone */
    gsize n_marks;     /* the tags 28 so far */
    PstNodes nodes;    /* this and n_marks are set only if the type has REF members */
    PstWalk walk;
} PstEncoder;

/* Both fail with TOO_LARGE if the value would pass the limit with size more bytes. */
gboolean pst_encoder_check_limit(PstEncoder *encoder, guint64 size);
gboolean pst_encoder_reserve(PstEncoder *encoder, guint64 size);

/* Makes room for a head or a scalar. The limit is applied to those when the buffer grows, and at
 * the end. */
static inline gboolean pst_encoder_prepare(PstEncoder *encoder) {
    return G_LIKELY(encoder->out->capacity - encoder->out->size >= PST_CBOR_MAX_HEAD) ||
           pst_encoder_reserve(encoder, 0);
}

static inline gboolean pst_encode_head(PstEncoder *encoder, PstMajor major, guint64 argument) {
    PstEncoded *out = encoder->out;
    if (!pst_encoder_prepare(encoder))
        return FALSE;
    out->size += pst_cbor_put_head(out->data + out->size, major, argument);
    return TRUE;
}

static inline gboolean pst_encode_null(PstEncoder *encoder) {
    return pst_encode_head(encoder, PST_CBOR_SIMPLE, PST_CBOR_NULL & 31);
}

gboolean pst_encode_string(PstEncoder *encoder, const char *string, gsize size);
gboolean pst_encode_bytes(PstEncoder *encoder, const void *data, gsize size);
gboolean pst_encode_numbers(PstEncoder *encoder, const ProcstartType *type, const guint8 *elements,
                            guint64 count);

/* A leaf that is not a scalar. */
gboolean pst_encode_leaf(PstEncoder *encoder, const ProcstartType *type, const guint8 *value);

/* Comes before each value in a type that has REF members, and writes its tag 28 or 29 if it has
 * one. It follows a REF, and sets the type to NULL if nothing is left to write. */
gboolean pst_encode_sharing(PstEncoder *encoder, const ProcstartType **type, guint8 **value);

#endif
