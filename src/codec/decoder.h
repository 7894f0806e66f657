/* What the decoder's walk (decode.c) and its leaves (decode_leaf.c) share.
 *
 * The decoder fills a zeroed value and stores each block before it fills that, so whatever it
 * leaves on failure can be cleared like any other value. */
#ifndef PST_CODEC_DECODER_H
#define PST_CODEC_DECODER_H

#include "cbor.h"
#include "walk.h"

typedef struct {
    const guint8 *at;
    const guint8 *end;
    const PstSource *source;
    /* The fewest bytes that the rest of the open values need. Without it, each level of nesting
     * could claim the same bytes, and have memory allocated for them. */
    gsize owed;
    /* The frames of containers and stand-ins. What they hold is freed by code that knows nothing of
     * the source, so it is never borrowed. */
    gsize n_foreign_owners;
    PstWalk walk;
} PstDecoder;

/* Both return FALSE. */
gboolean pst_decoder_fail_head(PstDecoder *decoder);
gboolean pst_decoder_fail_kind(PstDecoder *decoder, PstHead head, const char *wanted);

static inline gsize pst_decoder_left(const PstDecoder *decoder) {
    return (gsize)(decoder->end - decoder->at);
}

PST_ALWAYS_INLINE static inline gboolean pst_decode_head(PstDecoder *decoder, PstHead *head) {
    gsize size = pst_cbor_get_head(decoder->at, pst_decoder_left(decoder), head);
    decoder->at += size;
    if (G_LIKELY(size != 0))
        return TRUE;
    pst_decoder_fail_head(decoder);
    return FALSE;
}

/* Takes a null, if one is next. */
static inline gboolean pst_decode_null(PstDecoder *decoder) {
    if (decoder->at == decoder->end || *decoder->at != PST_CBOR_NULL)
        return FALSE;
    decoder->at++;
    return TRUE;
}

/* Takes the head of an array that must have count items. */
gboolean pst_decode_tuple(PstDecoder *decoder, gsize count);

/* Refuses a count of items, of min_size bytes or more, that the rest of the source cannot hold. */
gboolean pst_decoder_check_claim(PstDecoder *decoder, guint64 count, gsize min_size);

/* Zeroed and never empty. NULL with the error set. */
gpointer pst_decoder_allocate(PstDecoder *decoder, gsize count, gsize size);

gboolean pst_decode_number(PstDecoder *decoder, const ProcstartType *type, guint8 *value);
gboolean pst_decode_string(PstDecoder *decoder, char **string);
gboolean pst_decode_leaf(PstDecoder *decoder, const ProcstartType *type, guint8 *value);

/* A typed array in the source. */
typedef struct {
    guint tag;
    gsize width;
    const guint8 *data;
    gsize count;
} PstPacked;

gboolean pst_decode_packed(PstDecoder *decoder, PstHead head, PstPacked *packed);

/* Whether its bytes are those of a C array of the type. */
static inline gboolean pst_packed_is_native(const PstPacked *packed, const ProcstartType *type) {
    return packed->tag == pst_number_get_array_tag(type) && pst_number_is_native(type);
}

gboolean pst_packed_copy(PstDecoder *decoder, const PstPacked *packed, const ProcstartType *type,
                         guint8 *elements);

#endif
