/* Writing and reading the messages. What they hold crosses like any other described value. */
#include "protocol.h"

#include "description.h"

#include "platform/error.h"

#include <string.h>

#define MAX_MESSAGE ((gsize)16 << 20)
#define MAX_DOMAIN ((gsize)1024)
#define FAILURE_OVERHEAD ((gsize)64)

/* The domain goes by name, since a quark's number means nothing in another process. */
typedef struct {
    guint32 stage;
    char *domain;
    gint32 code;
    char *message;
    gint32 errno_value;
} PstFailure;

PROCSTART_DEFINE_STRUCT(PstFailure, PROCSTART_FIELD(PstFailure, stage, uint32),
                        PROCSTART_FIELD(PstFailure, domain, string),
                        PROCSTART_FIELD(PstFailure, code, int32),
                        PROCSTART_FIELD(PstFailure, message, string),
                        PROCSTART_FIELD(PstFailure, errno_value, int32));

void pst_notice_add(PstOutbox *outbox, PstFrameKind kind) {
    pst_outbox_add_copy(outbox, (guint8)kind, NULL, 0);
}

static void free_body(gpointer body) {
    pst_encoded_clear(body);
    g_free(body);
}

void pst_message_add(PstOutbox *outbox, PstFrameKind kind, const ProcstartType *type,
                     const void *value, PstObject *object) {
    PstEncoded *body = g_new0(PstEncoded, 1);
    pst_encode(type, value, 0, G_MAXUINT64, body, NULL);
    if (object != NULL) {
        body->objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
        g_ptr_array_add(body->objects, pst_object_ref(object));
    }
    pst_outbox_add(outbox, (guint8)kind, body, free_body, body);
}

typedef struct {
    PstEncoded encoded;
    GBytes *borrowed;
} BodyAroundBytes;

static void free_body_around_bytes(gpointer data) {
    BodyAroundBytes *body = data;
    pst_encoded_clear(&body->encoded);
    g_clear_pointer(&body->borrowed, g_bytes_unref);
    g_free(body);
}

void pst_message_add_around(PstOutbox *outbox, PstFrameKind kind, const ProcstartType *type,
                            const void *value, GBytes *bytes) {
    BodyAroundBytes *body = g_new0(BodyAroundBytes, 1);
    body->borrowed = bytes != NULL ? g_bytes_ref(bytes) : NULL;
    pst_encode(type, value, bytes != NULL ? PST_CODEC_BORROW : 0, G_MAXUINT64, &body->encoded,
               NULL);
    pst_outbox_add(outbox, (guint8)kind, &body->encoded, free_body_around_bytes, body);
}

void pst_count_add(PstOutbox *outbox, PstFrameKind kind, guint32 count) {
    pst_message_add(outbox, kind, PROCSTART_TYPE(uint64), &(guint64){count}, NULL);
}

guint32 pst_count_read(const PstFrame *frame) {
    guint64 count;
    if (!pst_decode(PROCSTART_TYPE(uint64), &frame->body, 0, &count, NULL))
        return G_MAXUINT32;
    return (guint32)MIN(count, G_MAXUINT32);
}

void pst_description_add(PstOutbox *outbox, GBytes *description) {
    gsize size;
    const void *data = g_bytes_get_data(description, &size);
    pst_outbox_add_copy(outbox, PST_FRAME_TASK, data, size);
}

void pst_task_add(PstOutbox *outbox, const ProcstartTask *task) {
    pst_description_add(outbox, pst_task_describe(task, NULL));
}

gboolean pst_task_takes(const ProcstartTask *task, const void *arg) {
    return arg != NULL || pst_type_get_size(pst_task_get_input(task)) == 0;
}

const char *pst_stage_describe(guint stage) {
    static const char names[][24] = {"starting", "encoding the argument", "decoding the argument",
                                     "running",  "encoding the result",   "decoding the result"};
    return names[stage < G_N_ELEMENTS(names) ? stage : PST_STAGE_RUNNING];
}

static char *copy_at_most(const char *text, gsize most) {
    return text != NULL ? g_strndup(text, MIN(strlen(text), most)) : g_strdup("");
}

void pst_failure_add(PstOutbox *outbox, PstStage stage, const GError *failure) {
    PstFailure body = {stage, copy_at_most(g_quark_to_string(failure->domain), MAX_DOMAIN),
                       failure->code, copy_at_most(failure->message, MAX_MESSAGE),
                       procstart_error_get_errno(failure)};
    pst_message_add(outbox, PST_FRAME_FAILURE, PROCSTART_TYPE(PstFailure), &body, NULL);
    procstart_clear(PstFailure, &body);
}

GError *pst_failure_read(const PstFrame *frame, PstStage *stage) {
    PstFailure body;
    GError *failure = NULL;
    if (pst_decode(PROCSTART_TYPE(PstFailure), &frame->body, 0, &body, NULL) &&
        body.domain != NULL && strlen(body.domain) <= MAX_DOMAIN && body.message != NULL) {
        *stage = (PstStage)MIN(body.stage, PST_STAGE_ENCODING_RESULT);
        procstart_error_quark(); /* our domain must be registered before its name is known */
        failure = g_error_new_literal(g_quark_from_string(body.domain), body.code, body.message);
        pst_error_set_errno(&failure, body.errno_value);
    } else {
        *stage = PST_STAGE_DECODING_RESULT;
        failure = g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                                      "The child's error is malformed.");
    }
    procstart_clear(PstFailure, &body);
    return failure;
}

guint64 pst_frame_limit(guint64 size_limit) {
    return MAX(size_limit, MAX_MESSAGE + MAX_DOMAIN + FAILURE_OVERHEAD);
}
