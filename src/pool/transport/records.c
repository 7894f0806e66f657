/* Keeping an argument that goes out of line. */
#include "records.h"

#include "platform/memory.h"

/* Such an argument may hold descriptors, which are scarcer than bytes. */
#define MIN_WEIGHT ((guint64)256 << 10)

/* A block is filled under the pool's lock, and its pages stay in use between items. */
#define MAX_SIZE_IN_BLOCK ((guint64)32 << 20)

static void clear_value(gpointer data) {
    PstOutOfLine *value = data;
    pst_encoded_clear(&value->encoded);
    g_free(value->copies);
    g_clear_pointer(&value->owner, g_bytes_unref);
}

void pst_out_of_line_unref(gpointer value) {
    if (value != NULL)
        g_rc_box_release_full(value, clear_value);
}

/* The item may have to be sent again after the caller's value is gone. The copies stay separate
 * spans so that the worker still gets them aligned. */
void pst_out_of_line_end_loan(PstOutOfLine *value) {
    if (!value->is_on_loan)
        return;
    GArray *spans = value->encoded.borrowed;
    guint8 *at = value->copies;
    pst_memory_advise_fill(at, (gsize)(value->size - value->encoded.size));
    for (guint i = 0; i < spans->len; i++) {
        PstBorrowedSpan *span = &g_array_index(spans, PstBorrowedSpan, i);
        if (value->lent_to != NULL)
            pst_outbox_move_span(value->lent_to, value, (PstSpan){span->data, span->size}, at);
        span->data = memcpy(at, span->data, span->size);
        at += span->size;
    }
    value->is_on_loan = FALSE;
}

/* A worker that lies could still have it sent again, and the next one then fails to decode it. */
void pst_out_of_line_forget_loan(PstOutOfLine *value) {
    if (value->lent_to != NULL)
        pst_out_of_line_end_loan(value);
    if (!value->is_on_loan)
        return;
    g_clear_pointer(&value->encoded.borrowed, g_array_unref);
    g_clear_pointer(&value->copies, g_free);
    value->encoded.size = 0;
    value->is_on_loan = FALSE;
}

static gboolean make_room_for_spans(PstOutOfLine *value) {
    GArray *spans = value->encoded.borrowed;
    guint8 skew;
    for (guint i = 0; spans != NULL && i < spans->len; i++)
        g_array_index(spans, PstBorrowedSpan, i).offset -= PST_RECORD_HEADER;
    value->size = pst_encoded_measure(&value->encoded, &skew);
    guint64 total = value->size - value->encoded.size;
    value->is_on_loan = total > 0;
    value->copies = total <= G_MAXSSIZE ? g_try_malloc((gsize)total) : NULL;
    return value->copies != NULL || total == 0;
}

PstOutOfLine *pst_out_of_line_new_on_loan(PstEncoded *record, GError **error) {
    gsize size = record->size - PST_RECORD_HEADER;
    PstOutOfLine *value = g_rc_box_new0(PstOutOfLine);
    value->encoded = (PstEncoded){
        .data = g_try_malloc(size + 1),
        .size = size,
        .capacity = size + 1,
        .heap = TRUE,
        .borrowed = g_steal_pointer(&record->borrowed),
        .objects = g_steal_pointer(&record->objects),
    };
    if (value->encoded.data != NULL && make_room_for_spans(value)) {
        memcpy(value->encoded.data, record->data + PST_RECORD_HEADER, size);
        return value;
    }
    pst_out_of_line_unref(value);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                        "There is not enough memory for a copy of the argument.");
    return NULL;
}

PstOutOfLine *pst_out_of_line_new(PstEncoded *record, GError **error) {
    PstOutOfLine *value = pst_out_of_line_new_on_loan(record, error);
    if (value != NULL)
        pst_out_of_line_end_loan(value);
    return value;
}

gboolean pst_out_of_line_suits_block(const PstOutOfLine *value) {
    return value->encoded.objects == NULL && value->size <= MAX_SIZE_IN_BLOCK;
}

PstOutOfLine *pst_out_of_line_adopt(PstFrame *frame) {
    PstOutOfLine *value = g_rc_box_new0(PstOutOfLine);
    value->encoded = pst_frame_get_body(frame);
    value->size = frame->body.size;
    value->owner = g_steal_pointer(&frame->body.owner);
    return value;
}

static void take_back_from_outbox(gpointer value) {
    ((PstOutOfLine *)value)->lent_to = NULL;
    pst_out_of_line_unref(value);
}

void pst_out_of_line_queue(PstOutOfLine *value, PstOutbox *outbox) {
    if (value->lent_to != NULL)
        pst_out_of_line_end_loan(value);
    if (value->is_on_loan)
        value->lent_to = outbox;
    pst_outbox_add(outbox, PST_FRAME_VALUE, &value->encoded,
                   value->is_on_loan ? take_back_from_outbox : pst_out_of_line_unref,
                   g_rc_box_acquire(value));
}

guint64 pst_out_of_line_weigh(const PstOutOfLine *value) {
    return value != NULL ? MAX(value->size, MIN_WEIGHT) : 0;
}
