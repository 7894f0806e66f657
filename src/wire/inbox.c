/* Reading frames from a link, in pieces as they come. */
#include "frame.h"

#include "platform/memory.h"

#include <string.h>

#define FIRST_BLOCK ((gsize)256 << 10)
#define GROWTH 4

/* So that a peer that writes as fast as we read cannot keep us from our deadlines. It is far more
 * than emptying a link takes. */
#define MAX_READS 256

void pst_frame_clear(PstFrame *frame) {
    if (frame->body.owner != NULL)
        g_bytes_unref(frame->body.owner);
    if (frame->body.objects != NULL)
        g_ptr_array_unref(frame->body.objects);
    g_clear_error(&frame->failure);
    *frame = (PstFrame){.failure = NULL};
}

PstEncoded pst_frame_get_body(const PstFrame *frame) {
    const PstSource *body = &frame->body;
    gsize n_unaligned = MIN((0 - (guintptr)body->data) % PST_FRAME_ALIGNMENT, body->size);
    PstBorrowedSpan aligned = {n_unaligned, body->data + n_unaligned, body->size - n_unaligned};
    PstEncoded encoded = {.data = (guint8 *)(guintptr)body->data, .size = n_unaligned};
    encoded.borrowed = g_array_append_val(g_array_new(FALSE, FALSE, sizeof aligned), aligned);
    return encoded;
}

void pst_inbox_clear(PstInbox *inbox) {
    pst_frame_clear(&inbox->frame);
    g_clear_pointer(&inbox->block, g_free);
    g_clear_pointer(&inbox->room, g_bytes_unref);
    inbox->in_body = inbox->is_skipping = FALSE;
    inbox->start = inbox->end = 0;
}

gboolean pst_inbox_has_more(const PstInbox *inbox) {
    return inbox->end > inbox->start;
}

gboolean pst_inbox_has_frame(const PstInbox *inbox) {
    return inbox->end - inbox->start >= PST_FRAME_HEADER_SIZE;
}

/* Checks as much of the opening as has arrived, so that a few stray bytes are noticed at once. */
static gboolean check_opening(const guint8 *header, gsize size, GError **error) {
    if (memcmp(header, PST_FRAME_MAGIC, MIN(size, strlen(PST_FRAME_MAGIC))) != 0) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                            "The connection holds bytes that are not a procstart message.");
        return FALSE;
    }
    if (size > 4 && header[4] != PST_FRAME_VERSION) {
        g_set_error(
            error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
            "The other side speaks version %d of the protocol, and this side %d. Build both "
            "with the same procstart.",
            header[4], PST_FRAME_VERSION);
        return FALSE;
    }
    return TRUE;
}

static gboolean begin_frame(PstInbox *inbox, PstObject *link, GError **error) {
    const guint8 *header = inbox->ahead + inbox->start;
    guint64 size = pst_get_number(header + 12, 8);
    guint64 limit = MIN(inbox->limit, (guint64)G_MAXSSIZE);
    if (size > limit) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "A message of %" G_GUINT64_FORMAT
                    " bytes is over the limit of %" G_GUINT64_FORMAT ".",
                    size, limit);
        return FALSE;
    }

    PstFrame *frame = &inbox->frame;
    frame->kind = header[5];
    frame->body.size = (gsize)size;
    gsize n_objects = (gsize)pst_get_number(header + 8, 4);
    if (n_objects > 0) {
        frame->body.objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
        if (!pst_link_claim(link, n_objects, frame->body.objects, &frame->failure))
            g_ptr_array_set_size(frame->body.objects, 0);
    }
    inbox->skew = header[6] % PST_FRAME_ALIGNMENT;
    if (inbox->room != NULL && g_bytes_get_size(inbox->room) < inbox->skew + size)
        g_clear_pointer(&inbox->room, g_bytes_unref);
    inbox->filled = 0;
    inbox->capacity = inbox->room != NULL ? (gsize)size : 0;
    inbox->start += PST_FRAME_HEADER_SIZE;
    inbox->in_body = TRUE;
    return TRUE;
}

static PstIo read_header(PstInbox *inbox, PstObject *link, gboolean block, GError **error) {
    for (;;) {
        gsize held = inbox->end - inbox->start;
        if (!check_opening(inbox->ahead + inbox->start, held, error))
            return PST_IO_FAILED;
        if (held >= PST_FRAME_HEADER_SIZE)
            return begin_frame(inbox, link, error) ? PST_IO_DONE : PST_IO_FAILED;

        memmove(inbox->ahead, inbox->ahead + inbox->start, held);
        inbox->start = 0;
        inbox->end = held;
        gsize moved = 0;
        PstIo io = pst_link_read(link, inbox->ahead + held, sizeof inbox->ahead - held, block,
                                 &moved, error);
        if (io != PST_IO_DONE)
            return io;
        inbox->end += moved;
    }
}

static gboolean grow(PstInbox *inbox, GError **error) {
    gsize size = inbox->frame.body.size;
    gsize capacity = size;
    if (inbox->mode != PST_INBOX_TRUSTED && size > FIRST_BLOCK && size / GROWTH > inbox->capacity)
        capacity = MAX(inbox->capacity * GROWTH, FIRST_BLOCK);

    guint8 *block = g_try_realloc(inbox->block, inbox->skew + capacity);
    if (block == NULL) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "There is not enough memory for a message of %" G_GSIZE_FORMAT " bytes.", size);
        return FALSE;
    }
    if (capacity > FIRST_BLOCK)
        pst_memory_advise_fill(block, inbox->skew + capacity);
    inbox->block = block;
    inbox->capacity = capacity;
    return TRUE;
}

/* The rest of the body is then read into one small block, again and again. */
static gboolean grow_or_skip(PstInbox *inbox, GError **error) {
    if (!inbox->is_shared || inbox->frame.failure != NULL)
        return grow(inbox, error);
    if (grow(inbox, &inbox->frame.failure))
        return TRUE;
    g_free(inbox->block);
    inbox->block = g_try_malloc(FIRST_BLOCK);
    inbox->is_skipping = inbox->block != NULL;
    inbox->capacity = inbox->frame.body.size;
    if (!inbox->is_skipping)
        g_propagate_error(error, g_steal_pointer(&inbox->frame.failure));
    return inbox->is_skipping;
}

static guint8 *get_block(const PstInbox *inbox) {
    return inbox->room != NULL ? (guint8 *)(guintptr)g_bytes_get_data(inbox->room, NULL)
                               : inbox->block;
}

static PstIo read_body(PstInbox *inbox, PstObject *link, gboolean block, GError **error) {
    for (int i = 0; inbox->filled < inbox->frame.body.size; i++) {
        if (inbox->filled == inbox->capacity && !grow_or_skip(inbox, error))
            return PST_IO_FAILED;
        guint8 *place = get_block(inbox) + (inbox->is_skipping ? 0 : inbox->skew + inbox->filled);
        gsize room =
            MIN(inbox->capacity - inbox->filled, inbox->is_skipping ? FIRST_BLOCK : G_MAXSIZE);
        gsize moved = MIN(room, inbox->end - inbox->start);
        if (moved > 0) {
            memcpy(place, inbox->ahead + inbox->start, moved);
            inbox->start += moved;
        } else {
            PstIo io = block || i < MAX_READS
                           ? pst_link_read(link, place, room, block, &moved, error)
                           : PST_IO_AGAIN;
            if (io != PST_IO_DONE)
                return io;
        }
        inbox->filled += moved;
    }
    return PST_IO_DONE;
}

PstIo pst_inbox_read(PstInbox *inbox, PstObject *link, gboolean block, PstFrame *frame,
                     GError **error) {
    PstIo io = inbox->in_body ? PST_IO_DONE : read_header(inbox, link, block, error);
    if (io == PST_IO_DONE)
        io = read_body(inbox, link, block, error);
    if (io != PST_IO_DONE)
        return io;

    if (inbox->is_skipping) {
        g_clear_pointer(&inbox->block, g_free);
        inbox->frame.body.size = 0;
        inbox->is_skipping = FALSE;
    }
    *frame = inbox->frame;
    frame->body.data = (const guint8 *)"";
    if (inbox->room != NULL) {
        frame->body.data = get_block(inbox) + inbox->skew;
        frame->body.owner = g_bytes_new_from_bytes(inbox->room, inbox->skew, frame->body.size);
        g_clear_pointer(&inbox->room, g_bytes_unref);
    } else if (inbox->block != NULL) {
        frame->body.data = inbox->block + inbox->skew;
        frame->body.owner =
            g_bytes_new_with_free_func(frame->body.data, frame->body.size, g_free, inbox->block);
    }
    inbox->frame = (PstFrame){.failure = NULL};
    inbox->block = NULL;
    inbox->in_body = FALSE;
    return PST_IO_DONE;
}
