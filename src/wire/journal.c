/* Writing and reading the frames of a journal. */
#include "journal.h"

#include "platform/memory.h"

/* The one byte of a JOURNAL says which objects it holds, in this order. */
#define HAS_LOG_LINK 1U
#define HAS_CRASH_MEMORY 2U

PROCSTART_DEFINE_STRUCT(PstLogMessage, PROCSTART_FIELD(PstLogMessage, domain, string),
                        PROCSTART_FIELD(PstLogMessage, level, uint32),
                        PROCSTART_FIELD(PstLogMessage, text, string));

typedef struct {
    PstEncoded encoded;
    guint8 contents;
} Body;

static void free_body(gpointer body) {
    g_ptr_array_unref(((Body *)body)->encoded.objects);
    g_free(body);
}

static void add_object(Body *body, PstObject *object, guint8 bit) {
    if (object == NULL)
        return;
    g_ptr_array_add(body->encoded.objects, pst_object_ref(object));
    body->contents |= bit;
}

void pst_journal_add(PstOutbox *outbox, PstObject *log_link, PstObject *crash_memory) {
    Body *body = g_new0(Body, 1);
    body->encoded.data = &body->contents;
    body->encoded.size = 1;
    body->encoded.objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    add_object(body, log_link, HAS_LOG_LINK);
    add_object(body, crash_memory, HAS_CRASH_MEMORY);
    pst_outbox_add(outbox, PST_FRAME_JOURNAL, &body->encoded, free_body, body);
}

gboolean pst_journal_read(PstFrame *frame, PstObject **log_link, PstObject **crash_memory,
                          GError **error) {
    *log_link = *crash_memory = NULL;
    if (frame->failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&frame->failure));
        return FALSE;
    }
    const GPtrArray *objects = frame->body.objects;
    if (frame->body.data[0] & HAS_LOG_LINK)
        *log_link = pst_object_ref(g_ptr_array_index(objects, 0));
    if (frame->body.data[0] & HAS_CRASH_MEMORY)
        *crash_memory = pst_object_ref(g_ptr_array_index(objects, objects->len - 1));
    return (*log_link == NULL || pst_link_accept(*log_link, error)) &&
           (*crash_memory == NULL || pst_memory_accept(*crash_memory, error));
}

gboolean pst_log_message_read(const PstFrame *frame, PstLogQueue *queue) {
    PstLogMessage message;
    if (frame->kind != PST_FRAME_LOG ||
        !pst_decode(PROCSTART_TYPE(PstLogMessage), &frame->body, 0, &message, NULL))
        return FALSE;
    pst_log_queue_add(queue, message.domain, message.level,
                      message.text != NULL ? message.text : "");
    procstart_clear(PstLogMessage, &message);
    return TRUE;
}
