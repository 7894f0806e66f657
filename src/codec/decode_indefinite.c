/* Indefinite lengths. The decoder checks and allocates by lengths, so at the first indefinite one
 * the rest of the source is copied, in one pass, with every length filled in. */
#include "decoder.h"

/* An item of indefinite length that has not ended, or an item of definite length inside one. */
typedef struct {
    guint8 first;
    gsize head;    /* where its head is in the copy, if its length is indefinite */
    guint64 items; /* if so, its items or bytes so far; else the items to come */
} Open;

typedef struct {
    PstDecoder *decoder;
    const guint8 *at;
    PstStack *copy;
    PstStack open;
} Copier;

gboolean pst_decoder_fail_head(PstDecoder *decoder, const guint8 *at) {
    if (at == decoder->end || (*at & 31) <= PST_CBOR_8_BYTES)
        return PST_DECODER_FAIL(decoder, "is cut short: the bytes end too soon.");
    return PST_DECODER_FAIL(decoder,
                            "is not well-formed CBOR: an item starts with the byte 0x%02x.", *at);
}

static Open *get_innermost(const Copier *copier) {
    return pst_stack_top(&copier->open, sizeof(Open));
}

static gboolean copy_bytes(Copier *copier, guint64 size) {
    PstDecoder *decoder = copier->decoder;
    if (size > (gsize)(decoder->end - copier->at))
        return pst_decoder_fail_head(decoder, decoder->end);
    guint8 *room = pst_decoder_extend(decoder, copier->copy, (gsize)size);
    if (room == NULL)
        return FALSE;
    memcpy(room, copier->at, (gsize)size);
    copier->at += size;
    return TRUE;
}

static gboolean open_item(Copier *copier, guint8 first, guint64 items) {
    Open *open = pst_decoder_extend(copier->decoder, &copier->open, sizeof *open);
    if (open != NULL)
        *open = (Open){first, copier->copy->size, items};
    return open != NULL;
}

/* Counts an item that has ended, and closes the definite ones that end with it. */
static void count_item(Copier *copier) {
    for (Open *open = get_innermost(copier); open != NULL; open = get_innermost(copier)) {
        if (pst_cbor_is_indefinite(open->first)) {
            open->items++;
            return;
        }
        if (--open->items != 0)
            return;
        copier->open.size -= sizeof *open;
    }
}

static gboolean close_indefinite(Copier *copier) {
    const Open *open = get_innermost(copier);
    gboolean is_map = open != NULL && open->first >> 5 == PST_CBOR_MAP;
    if (open == NULL || !pst_cbor_is_indefinite(open->first) || (is_map && open->items % 2 != 0))
        return pst_decoder_fail_head(copier->decoder, copier->at);
    pst_cbor_put_64(pst_stack_at(copier->copy, open->head), (open->first & ~31U) | PST_CBOR_8_BYTES,
                    is_map ? open->items / 2 : open->items);
    copier->at++;
    copier->open.size -= sizeof *open;
    count_item(copier);
    return TRUE;
}

static gboolean copy_chunk(Copier *copier, Open *string) {
    PstHead head;
    gsize size = pst_cbor_get_head(copier->at, (gsize)(copier->decoder->end - copier->at), &head);
    if (size == 0)
        return pst_decoder_fail_head(copier->decoder, copier->at);
    if (head.first >> 5 != string->first >> 5)
        return PST_DECODER_FAIL(copier->decoder,
                                "is not well-formed CBOR: a string has a chunk of another kind.");
    copier->at += size;
    string->items += head.argument;
    return copy_bytes(copier, head.argument);
}

/* Outside an indefinite item nothing has to be counted, so the items there are only copied. */
static gboolean copy_definite(Copier *copier) {
    PstHead head;
    gsize left = (gsize)(copier->decoder->end - copier->at);
    gsize size = pst_cbor_get_head(copier->at, left, &head);
    if (size == 0)
        return pst_decoder_fail_head(copier->decoder, copier->at);
    if (!copy_bytes(copier, size) ||
        (pst_head_is_string(head) && !copy_bytes(copier, head.argument)))
        return FALSE;

    PstMajor major = pst_head_major(head);
    guint64 items = major == PST_CBOR_TAG;
    if (major == PST_CBOR_ARRAY || major == PST_CBOR_MAP)
        items = MIN(head.argument, left) * (major == PST_CBOR_MAP ? 2 : 1);
    if (items != 0 && copier->open.size != 0)
        return open_item(copier, head.first, items);
    count_item(copier);
    return TRUE;
}

static gboolean copy_next(Copier *copier) {
    Open *open = get_innermost(copier);
    if (*copier->at == PST_CBOR_BREAK)
        return close_indefinite(copier);
    if (open != NULL && open->first >> 5 <= PST_CBOR_TEXT)
        return copy_chunk(copier, open);
    if (!pst_cbor_is_indefinite(*copier->at))
        return copy_definite(copier);
    return open_item(copier, *copier->at++, 0) &&
           pst_decoder_extend(copier->decoder, copier->copy, PST_CBOR_MAX_HEAD) != NULL;
}

gboolean pst_decoder_make_definite(PstDecoder *decoder) {
    Copier copier = {decoder, decoder->at, &pst_decoder_get_extras(decoder)->definite, {0}};
    gboolean ok = TRUE;
    while (ok && copier.at != decoder->end)
        ok = copy_next(&copier);
    g_free(copier.open.data);
    if (!ok)
        return FALSE;
    if (copier.open.size != 0)
        return pst_decoder_fail_head(decoder, decoder->end);
    decoder->at = copier.copy->data;
    decoder->end = decoder->at + copier.copy->size;
    return TRUE;
}
