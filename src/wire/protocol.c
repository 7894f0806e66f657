#include "protocol.h"

#include <string.h>

#define MAX_MESSAGE ((gsize)16 << 20)
#define MAX_DOMAIN ((gsize)1024)

void pst_task_add(PstOutbox *outbox, const ProcstartTask *task) {
    gsize size;
    const void *description = g_bytes_get_data(pst_task_describe(task, NULL), &size);
    pst_outbox_add_copy(outbox, (PstLabel){.kind = PST_FRAME_TASK}, description, size);
}

gboolean pst_task_takes(const ProcstartTask *task, const void *arg) {
    return arg != NULL || pst_type_get_size(pst_task_get_input(task)) == 0;
}

const char *pst_stage_describe(guint stage) {
    static const char names[][24] = {"starting", "encoding the argument", "decoding the argument",
                                     "running",  "encoding the result",   "decoding the result"};
    return names[stage < G_N_ELEMENTS(names) ? stage : PST_STAGE_RUNNING];
}

/* A FAILURE's number is the stage, its stamp the code, and its body the domain, a NUL and the
 * message. A quark's number means nothing in another process. */
void pst_failure_add(PstOutbox *outbox, PstStage stage, const GError *failure) {
    const char *domain = g_quark_to_string(failure->domain);
    const char *message = failure->message != NULL ? failure->message : "";
    GString *body = g_string_truncate(g_string_new(domain), MAX_DOMAIN);
    g_string_append_len(g_string_append_c(body, '\0'), message,
                        (gssize)MIN(strlen(message), MAX_MESSAGE));
    pst_outbox_add_copy(outbox, (PstLabel){PST_FRAME_FAILURE, stage, (guint32)failure->code},
                        body->str, body->len);
    g_string_free(body, TRUE);
}

GError *pst_failure_read(const PstFrame *frame, PstStage *stage) {
    const char *domain = (const char *)frame->body.data;
    const char *end = memchr(domain, '\0', MIN(frame->body.size, MAX_DOMAIN + 1));
    *stage = (PstStage)MIN(frame->label.number, PST_STAGE_ENCODING_RESULT);
    if (end == NULL) {
        *stage = PST_STAGE_DECODING_RESULT;
        return g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                                   "The child's error is malformed.");
    }
    char *message = g_strndup(end + 1, frame->body.size - (gsize)(end + 1 - domain));
    GError *failure = g_error_new_literal(g_quark_from_string(domain),
                                          (gint32)(guint32)frame->label.stamp, message);
    g_free(message);
    return failure;
}

guint64 pst_frame_limit(guint64 size_limit) {
    return MAX(size_limit, MAX_MESSAGE + MAX_DOMAIN + 1);
}
