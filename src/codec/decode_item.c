/* Reads the heads of items, and checks what they claim. */
#include "decoder.h"

static const char *describe_head(PstHead head) {
    static const char names[][20] = {"an integer",    "a negative integer", "a byte string",
                                     "a text string", "an array",           "a map",
                                     "a tagged item", "a simple value"};
    if (head.first == PST_CBOR_NULL)
        return "null";
    if (head.first == PST_CBOR_FALSE || head.first == PST_CBOR_TRUE)
        return "a boolean";
    return head.first >= PST_CBOR_HALF ? "a float" : names[pst_head_major(head)];
}

gboolean pst_decoder_fail_kind(PstDecoder *decoder, PstHead head, const char *wanted) {
    if (pst_head_is_tag(head, PST_TAG_SHARED))
        return PST_DECODER_FAIL(decoder,
                                "is a reference to a shared value (tag 29), where %s "
                                "belongs.\nDescribe the member with "
                                "PROCSTART_FIELD_REF, or have the writer repeat the value.",
                                wanted);
    if (pst_head_major(head) == PST_CBOR_TAG)
        return PST_DECODER_FAIL(decoder,
                                "is a tagged item (tag %" G_GUINT64_FORMAT "), where %s belongs.",
                                head.argument, wanted);
    return PST_DECODER_FAIL(decoder, "is %s, where %s belongs.", describe_head(head), wanted);
}

gboolean pst_decoder_add_mark(PstDecoder *decoder, gsize number) {
    if (!pst_decoder_has_refs(decoder))
        return TRUE;
    gsize *mark = pst_decoder_extend(decoder, &decoder->extras.marks, sizeof *mark);
    if (mark != NULL)
        *mark = number;
    return mark != NULL;
}

/* The library writes no indefinite length, and what crosses between processes is pointed into. */
static gboolean take_any_head(PstDecoder *decoder, PstHead *head) {
    if (decoder->at != decoder->end && pst_cbor_is_indefinite(*decoder->at)) {
        if (!(decoder->walk.flags & PST_CODEC_STORED))
            return PST_DECODER_FAIL(decoder, "has an indefinite length, which no procstart sends.");
        if (!pst_decoder_make_definite(decoder))
            return FALSE;
    }
    gsize size = pst_cbor_get_head(decoder->at, pst_decoder_left(decoder), head);
    if (size == 0) {
        pst_decoder_fail_head(decoder, decoder->at);
        return FALSE;
    }
    decoder->at += size;
    return TRUE;
}

static gboolean is_map_next(const PstDecoder *decoder) {
    return decoder->at != decoder->end &&
           (*decoder->at >> 5 == PST_CBOR_MAP || *decoder->at >> 5 == PST_CBOR_TAG);
}

gboolean pst_decode_unusual_head(PstDecoder *decoder, PstHead *head) {
    while (take_any_head(decoder, head)) {
        if (pst_head_major(*head) != PST_CBOR_TAG)
            return TRUE;
        if (head->argument == PST_TAG_SHAREABLE) {
            if (!pst_decoder_add_mark(decoder, 0))
                return FALSE;
        } else if (head->argument != PST_TAG_SELF_DESCRIBED &&
                   (head->argument != PST_TAG_MAP || !is_map_next(decoder))) {
            return TRUE;
        }
    }
    return FALSE;
}

gboolean pst_decode_tag(PstDecoder *decoder, guint64 tag) {
    for (;;) {
        PstHead head;
        gsize size = pst_cbor_get_head(decoder->at, pst_decoder_left(decoder), &head);
        if (size == 0 || pst_head_major(head) != PST_CBOR_TAG)
            return FALSE;
        if (head.argument != PST_TAG_SELF_DESCRIBED) {
            decoder->at += head.argument == tag ? size : 0;
            return head.argument == tag;
        }
        decoder->at += size;
    }
}

gboolean pst_decoder_check_tuple(PstDecoder *decoder, PstHead head, gsize count) {
    if (pst_head_major(head) != PST_CBOR_ARRAY)
        return pst_decoder_fail_kind(decoder, head, "an array");
    return head.argument == count ||
           PST_DECODER_FAIL(decoder,
                            "has %" G_GUINT64_FORMAT " items, where %" G_GSIZE_FORMAT " belong.",
                            head.argument, count);
}

gboolean pst_decoder_check_claim(PstDecoder *decoder, guint64 count, gsize min_size) {
    gsize left = pst_decoder_left(decoder);
    gsize spare = left - MIN(left, decoder->owed);
    if (count == 1)
        return min_size <= spare ||
               PST_DECODER_FAIL(decoder, "is cut short: the bytes end too soon.");
    return count <= spare / min_size ||
           PST_DECODER_FAIL(decoder,
                            "is cut short: it claims %" G_GUINT64_FORMAT
                            " items, and %" G_GSIZE_FORMAT " bytes are left for them.",
                            count, spare);
}

gboolean pst_decoder_fail_run(PstDecoder *decoder, PstHead head) {
    return PST_DECODER_FAIL(decoder,
                            "is cut short: it claims %" G_GUINT64_FORMAT
                            " bytes, and %" G_GSIZE_FORMAT " are left.",
                            head.argument, pst_decoder_left(decoder));
}

gboolean pst_decode_byte_string(PstDecoder *decoder, PstRun *run) {
    PstHead head;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) == PST_CBOR_BYTES)
        return pst_decode_run(decoder, head, run);
    pst_decoder_fail_kind(decoder, head, "a byte string");
    return FALSE;
}

/* Every length is definite here, so one count of the items to come serves all levels. */
gboolean pst_decode_skip(PstDecoder *decoder, PstHead head) {
    for (guint64 to_come = 0;; to_come--) {
        PstRun run;
        PstMajor major = pst_head_major(head);
        if (pst_head_is_string(head) && !pst_decode_run(decoder, head, &run))
            return FALSE;
        if (major == PST_CBOR_ARRAY || major == PST_CBOR_MAP) {
            if (!pst_decoder_check_claim(decoder, head.argument, 1))
                return FALSE;
            to_come += head.argument * (major == PST_CBOR_MAP ? 2 : 1);
        }
        to_come += major == PST_CBOR_TAG;
        if (to_come == 0)
            return TRUE;
        if (!pst_decode_head(decoder, &head))
            return FALSE;
    }
}
