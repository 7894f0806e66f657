/* What the encoder's walk (encode.c) and its leaves (encode_leaf.c) share. */
#ifndef PST_CODEC_ENCODER_H
#define PST_CODEC_ENCODER_H

#include "cbor.h"
#include "walk.h"

typedef struct {
    PstEncoded *out;
    gsize start;              /* of this value in out */
    guint64 n_borrowed_bytes; /* of this value, in borrowed spans */
    guint64 limit;
    gsize n_stand_ins; /* the frames of proxies and resources */
    gsize n_keys;      /* those of resources alone */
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
gboolean pst_encode_numbers(PstEncoder *encoder, const ProcstartType *type, const guint8 *elements,
                            guint64 count);

/* A leaf that is not a scalar. */
gboolean pst_encode_leaf(PstEncoder *encoder, const ProcstartType *type, const guint8 *value);

#endif
