/* Keeping an argument that goes out of line. */
#include "records.h"

#include "platform/memory.h"

/* Such an argument may hold descriptors, which are scarcer than bytes. */
#define MIN_WEIGHT ((guint64)256 << 10)

static void clear_value(gpointer data) {
    PstOutOfLine *value = data;
    pst_encoded_clear(&value->encoded);
    g_free(value->copies);
}

void pst_out_of_line_unref(gpointer value) {
    if (value != NULL)
        g_rc_box_release_full(value, clear_value);
}

/* The item may have to be sent again after the caller's value is gone. The copies stay separate
 * spans so that the worker still gets them aligned. */
static gboolean copy_borrowed_spans(PstOutOfLine *value) {
    GArray *spans = value->encoded.borrowed;
    guint8 skew;
    guint64 total = pst_encoded_measure(&value->encoded, &skew) - value->encoded.size;
    if (spans == NULL || total == 0)
        return TRUE;
    guint8 *at = value->copies = total <= G_MAXSSIZE ? g_try_malloc((gsize)total) : NULL;
    if (at == NULL)
        return FALSE;
    pst_memory_advise_fill(at, (gsize)total);
    for (guint i = 0; i < spans->len; i++) {
        PstBorrowedSpan *span = &g_array_index(spans, PstBorrowedSpan, i);
        span->offset -= PST_RECORD_HEADER;
        span->data = memcpy(at, span->data, span->size);
        at += span->size;
    }
    return TRUE;
}

PstOutOfLine *pst_out_of_line_new(PstEncoded *record, GError **error) {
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
    if (value->encoded.data != NULL && copy_borrowed_spans(value)) {
        memcpy(value->encoded.data, record->data + PST_RECORD_HEADER, size);
        return value;
    }
    pst_out_of_line_unref(value);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                        "There is not enough memory for a copy of the argument.");
    return NULL;
}

void pst_out_of_line_queue(PstOutOfLine *value, PstOutbox *outbox) {
    pst_outbox_add(outbox, PST_FRAME_VALUE, &value->encoded, pst_out_of_line_unref,
                   g_rc_box_acquire(value));
}

guint64 pst_out_of_line_weigh(const PstOutOfLine *value) {
    if (value == NULL)
        return 0;
    guint8 skew;
    guint64 size = pst_encoded_measure(&value->encoded, &skew);
    return MAX(size, MIN_WEIGHT);
}
