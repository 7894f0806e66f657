/* Arguments and results in the form in which a pool moves them.
 *
 * A record is a size (2 bytes), a tag (2) and that many bytes of an encoded value, with its numbers
 * little-endian. The tag is the task's number in an argument, and the item's in a result. A value
 * that is large, holds objects or is a failure is out of line: its record is only a header, and the
 * value goes as a frame. */
#ifndef PST_POOL_TRANSPORT_RECORDS_H
#define PST_POOL_TRANSPORT_RECORDS_H

#include "src/wire/protocol.h"

#include <string.h>

#define PST_RECORD_HEADER 4U
#define PST_MAX_INLINE 16384U
#define PST_MAX_RECORD (PST_RECORD_HEADER + PST_MAX_INLINE)
#define PST_OUT_OF_LINE 0xFFFFU /* in place of a size */

static inline guint pst_record_get_size(const guint8 *record) {
    return record[0] | (guint)record[1] << 8;
}

static inline guint pst_record_get_tag(const guint8 *record) {
    return pst_record_get_size(record + 2);
}

static inline void pst_record_set_size(guint8 *record, gsize size) {
    guint16 field = GUINT16_TO_LE((guint16)size);
    memcpy(record, &field, sizeof field);
}

static inline void pst_record_set_tag(guint8 *record, guint tag) {
    pst_record_set_size(record + 2, tag);
}

/* Both numbers as one word. */
static inline guint32 pst_record_make_header(guint size, guint tag) {
    return size | (guint32)tag << 16;
}

static inline guint32 pst_record_get_header(const guint8 *record) {
    guint32 header;
    memcpy(&header, record, sizeof header);
    return GUINT32_FROM_LE(header);
}

static inline void pst_record_set_header(guint8 *record, guint32 header) {
    header = GUINT32_TO_LE(header);
    memcpy(record, &header, sizeof header);
}

/* With its header. */
static inline guint pst_record_get_length(const guint8 *record) {
    guint size = pst_record_get_size(record);
    return PST_RECORD_HEADER + (size == PST_OUT_OF_LINE ? 0 : size);
}

/* For a value that was encoded after room for its header. */
static inline gboolean pst_record_must_go_out_of_line(const PstEncoded *record) {
    return record->borrowed != NULL || record->objects != NULL || record->size > PST_MAX_RECORD;
}

/* An argument that goes out of line. It is counted, since a worker's outbox may hold it too. */
typedef struct {
    PstEncoded encoded;
    guint64 size;        /* with its borrowed spans */
    guint8 *copies;      /* room for those */
    gboolean is_on_loan; /* they still lie in the caller's value */
    PstOutbox *lent_to; /* the one that they were queued in while on loan, until they are written */
    GBytes *owner;      /* of its bytes, if they came in a frame */
} PstOutOfLine;

/* Takes the value that was encoded after room for a header. NULL if memory is short. */
PstOutOfLine *pst_out_of_line_new(PstEncoded *record, GError **error);

/* The same, but it puts off copying the spans. The loan must be ended before they go away. */
PstOutOfLine *pst_out_of_line_new_on_loan(PstEncoded *record, GError **error);

/* Copies the spans, if it is still on loan. */
void pst_out_of_line_end_loan(PstOutOfLine *value);

/* For an item that has begun or finished, and so is never sent again: ends a loan, if it can by
 * emptying the value. */
void pst_out_of_line_forget_loan(PstOutOfLine *value);

/* Whether it is of a kind that can be copied into shared memory; see block.h. */
gboolean pst_out_of_line_suits_block(const PstOutOfLine *value);

/* Takes the bytes of a frame that has no objects. */
PstOutOfLine *pst_out_of_line_adopt(PstFrame *frame);

void pst_out_of_line_unref(gpointer value); /* takes NULL */

/* Queues it as a VALUE frame, which ends a loan. */
void pst_out_of_line_queue(PstOutOfLine *value, PstOutbox *outbox);

/* Roughly its bytes. 0 for NULL. */
guint64 pst_out_of_line_weigh(const PstOutOfLine *value);

#endif
