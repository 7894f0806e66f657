/* Queueing frames, and writing them to a link in pieces as it takes them. */
#include "frame.h"

#include "src/loop/wait_set.h"

#include <string.h>

/* So that a peer that reads as fast as we write cannot keep us from our deadlines. */
#define MAX_WRITES 64

typedef struct {
    PstSpan span;
    GPtrArray *objects; /* they go with its first byte */
    GDestroyNotify release;
    gpointer owner;
} Piece;

void pst_put_number(guint8 *at, guint64 number, gsize size) {
    number = GUINT64_TO_LE(number);
    memcpy(at, &number, size);
}

guint64 pst_get_number(const guint8 *at, gsize size) {
    guint64 number = 0;
    memcpy(&number, at, size);
    return GUINT64_FROM_LE(number);
}

guint64 pst_encoded_measure(const PstEncoded *body, guint8 *skew) {
    guint64 borrowed = 0;
    gsize largest = 0;
    *skew = 0;
    for (guint i = 0; body->borrowed != NULL && i < body->borrowed->len; i++) {
        const PstBorrowedSpan *span = &g_array_index(body->borrowed, PstBorrowedSpan, i);
        if (span->size > largest) {
            largest = span->size;
            *skew = (guint8)((0 - (span->offset + borrowed)) % PST_FRAME_ALIGNMENT);
        }
        borrowed += span->size;
    }
    return body->size + borrowed;
}

void pst_encoded_walk(const PstEncoded *body, void (*take)(PstSpan part, gpointer data),
                      gpointer data) {
    gsize done = 0;
    for (guint i = 0; body->borrowed != NULL && i < body->borrowed->len; i++) {
        const PstBorrowedSpan *span = &g_array_index(body->borrowed, PstBorrowedSpan, i);
        if (span->offset > done)
            take((PstSpan){body->data + done, span->offset - done}, data);
        take((PstSpan){span->data, span->size}, data);
        done = span->offset;
    }
    if (body->size > done)
        take((PstSpan){body->data + done, body->size - done}, data);
}

static void push(PstOutbox *outbox, Piece piece) {
    if (outbox->pieces == NULL)
        outbox->pieces = g_array_sized_new(FALSE, FALSE, sizeof(Piece), 6);
    g_array_append_val(outbox->pieces, piece);
}

static void push_part(PstSpan part, gpointer outbox) {
    push(outbox, (Piece){.span = part});
}

/* Leaves room for extra bytes after the header. */
static guint8 *push_header(PstOutbox *outbox, guint8 kind, guint64 size, guint8 skew,
                           GPtrArray *objects, gsize extra) {
    guint8 *header = g_malloc(PST_FRAME_HEADER_SIZE + extra);
    memcpy(header, PST_FRAME_MAGIC, sizeof PST_FRAME_MAGIC);
    header[4] = PST_FRAME_VERSION;
    header[5] = kind;
    pst_put_number(header + 6, skew, 2);
    pst_put_number(header + 8, objects != NULL ? objects->len : 0, 4);
    pst_put_number(header + 12, size, 8);
    push(outbox, (Piece){{header, PST_FRAME_HEADER_SIZE + extra},
                         objects != NULL && objects->len > 0 ? objects : NULL,
                         g_free,
                         header});
    return header + PST_FRAME_HEADER_SIZE;
}

void pst_outbox_add(PstOutbox *outbox, guint8 kind, const PstEncoded *body, GDestroyNotify release,
                    gpointer owner) {
    guint8 skew;
    guint64 size = pst_encoded_measure(body, &skew);
    push_header(outbox, kind, size, skew, body->objects, 0);
    pst_encoded_walk(body, push_part, outbox);
    if (release != NULL)
        push(outbox, (Piece){.release = release, .owner = owner});
}

void pst_outbox_add_copy(PstOutbox *outbox, guint8 kind, const void *data, gsize size) {
    guint8 *body = push_header(outbox, kind, size, 0, NULL, size);
    if (size > 0)
        memcpy(body, data, size);
}

/* A body's pieces lie between its header and the piece with its owner. Only those two are released.
 */
void pst_outbox_move_span(PstOutbox *outbox, gconstpointer owner, PstSpan span,
                          const guint8 *copy) {
    Piece *pieces = &g_array_index(outbox->pieces, Piece, 0);
    guint end = outbox->first;
    while (pieces[end].owner != owner)
        end++;
    for (guint i = end; i > outbox->first && pieces[i - 1].release == NULL; i--) {
        PstSpan *piece = &pieces[i - 1].span;
        gsize offset = (guintptr)piece->data - (guintptr)span.data;
        if (offset < span.size && offset + piece->size == span.size)
            piece->data = copy + offset;
    }
}

gboolean pst_outbox_is_empty(const PstOutbox *outbox) {
    return outbox->pieces == NULL || outbox->pieces->len == 0;
}

static void consume(PstOutbox *outbox, guint64 size) {
    for (; outbox->first < outbox->pieces->len; outbox->first++) {
        Piece *piece = &g_array_index(outbox->pieces, Piece, outbox->first);
        if (size < piece->span.size) {
            if (size > 0)
                *piece = (Piece){
                    {(const guint8 *)piece->span.data + size, piece->span.size - (gsize)size},
                    NULL,
                    piece->release,
                    piece->owner};
            outbox->begun = TRUE;
            return;
        }
        size -= piece->span.size;
        if (piece->release != NULL)
            piece->release(piece->owner);
    }
    g_array_set_size(outbox->pieces, 0);
    outbox->first = 0;
    outbox->begun = FALSE;
}

static PstIo write_once(PstOutbox *outbox, PstObject *link, GError **error) {
    const Piece *pieces = &g_array_index(outbox->pieces, Piece, outbox->first);
    PstSpan spans[PST_LINK_MAX_SPANS];
    gsize n = 0;
    for (gsize i = 0; i < outbox->pieces->len - outbox->first && n < PST_LINK_MAX_SPANS; i++) {
        if (i > 0 && pieces[i].objects != NULL)
            break;
        if (pieces[i].span.size > 0)
            spans[n++] = pieces[i].span;
    }
    GPtrArray *objects = pieces[0].objects;
    gsize moved = 0;
    PstIo io = pst_link_write(link, spans, n, objects != NULL ? (PstObject **)objects->pdata : NULL,
                              objects != NULL ? objects->len : 0, &moved, error);
    if (io == PST_IO_DONE)
        consume(outbox, moved);
    return io;
}

PstIo pst_outbox_write(PstOutbox *outbox, PstObject *link, GError **error) {
    for (int i = 0; !pst_outbox_is_empty(outbox); i++) {
        PstIo io = i < MAX_WRITES ? write_once(outbox, link, error) : PST_IO_AGAIN;
        if (io != PST_IO_DONE)
            return io;
    }
    return PST_IO_DONE;
}

PstIo pst_outbox_drain(PstOutbox *outbox, PstObject *link, gint64 deadline, GError **error) {
    PstIo io;
    while ((io = pst_outbox_write(outbox, link, error)) == PST_IO_AGAIN &&
           pst_wait_for(link, TRUE, outbox->begun ? PST_NEVER : deadline))
        continue;
    return io;
}

void pst_outbox_clear(PstOutbox *outbox) {
    if (outbox->pieces == NULL)
        return;
    consume(outbox, G_MAXUINT64);
    g_clear_pointer(&outbox->pieces, g_array_unref);
}
