/* Reads strings that C can hold. */
#include "decoder.h"

PST_ALWAYS_INLINE static inline gboolean take_text(PstDecoder *decoder, PstHead head, PstRun *run) {
    if (!pst_head_is_string(head)) {
        pst_decoder_fail_kind(decoder, head, "a string");
        return FALSE;
    }
    if (!pst_decode_run(decoder, head, run))
        return FALSE;
    if (G_LIKELY(pst_is_plain_ascii(run->data, run->size)))
        return TRUE;
    if (memchr(run->data, '\0', run->size) != NULL)
        return PST_DECODER_FAIL(decoder, "holds a NUL, which a C string cannot.");
    return pst_head_major(head) == PST_CBOR_BYTES ||
           g_utf8_validate_len((const char *)run->data, run->size, NULL) ||
           PST_DECODER_FAIL(decoder, "is a text string that is not UTF-8.");
}

gboolean pst_decode_text(PstDecoder *decoder, PstHead head, PstRun *run) {
    return take_text(decoder, head, run);
}

gboolean pst_decode_string(PstDecoder *decoder, char **string) {
    PstHead head;
    PstRun run;
    *string = NULL;
    if (pst_decode_head(decoder, &head) && take_text(decoder, head, &run))
        *string = pst_decoder_copy(decoder, run);
    return *string != NULL;
}
