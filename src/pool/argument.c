/* From an argument to its record. */
#include "argument.h"

#include "platform/compiler.h"
#include "src/start/errors.h"

#define FLAGS (PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_BORROW)

PST_NO_INLINE static void refuse(ProcstartPool *pool, const ProcstartTask *task, GError **error) {
    if (error != NULL) {
        char *message = (*error)->message;
        (*error)->message =
            g_strconcat(message, g_str_has_suffix(message, ".") ? "" : ".", " It failed while ",
                        pst_stage_describe(PST_STAGE_ENCODING_ARGUMENT), ".", NULL);
        g_free(message);
    }
    pst_error_refuse(error, &pool->choice, "send", pst_task_get_name(task));
}

/* Consumes the encoded value. */
PST_NO_INLINE static PstOutOfLine *move_out_of_line(ProcstartPool *pool, const ProcstartTask *task,
                                                    PstEncoded *encoded, gboolean is_encoded,
                                                    GError **error) {
    PstOutOfLine *value = is_encoded ? pst_out_of_line_new_on_loan(encoded, error) : NULL;
    pst_encoded_clear(encoded);
    if (value == NULL)
        refuse(pool, task, error);
    return value;
}

PST_PER_ITEM guint pst_argument_encode(ProcstartPool *pool, const ProcstartTask *task,
                                       const void *arg, guint tag, guint8 *record,
                                       PstOutOfLine **out_of_line, GError **error) {
    PstEncoded encoded = {.data = record, .size = PST_RECORD_HEADER, .capacity = PST_MAX_RECORD};
    gboolean ok = pst_encode(pst_task_get_input(task), arg, FLAGS | pool->launcher->codec_flags,
                             pool->launcher->size_limit, &encoded, error);
    pst_record_set_tag(record, tag);
    if (ok && !pst_record_must_go_out_of_line(&encoded)) {
        if (encoded.heap) { /* the encoder wanted more room than it then used */
            memcpy(record + PST_RECORD_HEADER, encoded.data + PST_RECORD_HEADER,
                   encoded.size - PST_RECORD_HEADER);
            g_free(encoded.data);
        }
        pst_record_set_size(record, encoded.size - PST_RECORD_HEADER);
        return (guint)encoded.size;
    }
    pst_record_set_size(record, PST_OUT_OF_LINE);
    *out_of_line = move_out_of_line(pool, task, &encoded, ok, error);
    return *out_of_line != NULL ? PST_RECORD_HEADER : 0;
}

PstOutOfLine *pst_argument_encode_for_initializer(ProcstartPool *pool, const ProcstartTask *task,
                                                  const void *arg, GError **error) {
    guint8 header[PST_RECORD_HEADER] = {0};
    PstEncoded encoded = {.data = header, .size = sizeof header, .capacity = sizeof header};
    PstCodecFlags flags = FLAGS | pool->launcher->codec_flags |
                          (pst_choice_copies_caller(&pool->choice) ? PST_CODEC_INHERITED : 0);
    gboolean ok = pst_encode(pst_task_get_input(task), arg, flags, pool->launcher->size_limit,
                             &encoded, error);
    PstOutOfLine *value = move_out_of_line(pool, task, &encoded, ok, error);
    if (value != NULL)
        pst_out_of_line_end_loan(value);
    return value;
}
