/* A channel's message is always one atomic write. So a timeout or a killed sender cannot leave half
 * of one, nothing waits in the sender's memory to be lost at its exit, and a readable link means
 * that a receive will not block. A value that is too large for that goes beside the frame, in
 * shared memory.
 *
 * The frame's stamp is the type's fingerprint, its number the sender's generation, and its body the
 * type's name, a NUL, and the value. */
#include "platform/memory.h"
#include "src/config/lineage.h"
#include "src/loop/wait_set.h"
#include "src/wire/frame.h"

#include <procstart/objects.h>
#include <string.h>

#define MAX_BODY (PST_LINK_ATOMIC_SIZE - PST_FRAME_HEADER_SIZE)
#define NAME_ROOM 64

enum {
    KIND_INLINE = 'i',
    KIND_BESIDE = 'b'
};

struct ProcstartChannel {
    gint refs;
    PstObject *link;
    guint64 limit;
    PstInbox inbox;
};

static ProcstartChannel *channel_new(PstObject *link) {
    ProcstartChannel *channel = g_new0(ProcstartChannel, 1);
    channel->refs = 1;
    channel->link = link;
    channel->limit = PST_DEFAULT_SIZE_LIMIT;
    channel->inbox.mode = PST_INBOX_SHARED;
    channel->inbox.limit = MAX_BODY;
    pst_object_publish(link);
    return channel;
}

gboolean procstart_channel_new_pair(ProcstartChannel **a, ProcstartChannel **b, GError **error) {
    g_return_val_if_fail(a != NULL && b != NULL, FALSE);
    PstObject *links[2];
    gboolean ok = pst_link_new_pair(&links[0], &links[1], error);
    *a = ok ? channel_new(links[0]) : NULL;
    *b = ok ? channel_new(links[1]) : NULL;
    return ok;
}

ProcstartChannel *procstart_channel_ref(ProcstartChannel *channel) {
    g_return_val_if_fail(channel != NULL, NULL);
    g_atomic_int_inc(&channel->refs);
    return channel;
}

void procstart_channel_unref(ProcstartChannel *channel) {
    if (channel == NULL || !g_atomic_int_dec_and_test(&channel->refs))
        return;
    pst_inbox_clear(&channel->inbox);
    pst_object_unref(channel->link);
    g_free(channel);
}

void procstart_channel_set_size_limit(ProcstartChannel *channel, guint64 bytes) {
    g_return_if_fail(channel != NULL);
    channel->limit = bytes;
}

gboolean procstart_channel_get_pollfd(ProcstartChannel *channel, GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(channel != NULL && pollfd != NULL, FALSE);
    return pst_object_get_pollfd(channel->link, pollfd, error);
}

static PstObject *unwrap(gpointer channel) {
    return ((ProcstartChannel *)channel)->link;
}

static gpointer wrap(PstObject *link, GError **error) {
    return pst_link_accept(link, error) ? channel_new(pst_object_ref(link)) : NULL;
}

const ProcstartType *procstart__type_channel(void) {
    static const PstObjectClass object_class = {.name = "channel",
                                                .unwrap = unwrap,
                                                .wrap = wrap,
                                                .unref = (GDestroyNotify)procstart_channel_unref};
    static gpointer type;
    return pst_type_for_objects(&type, &object_class);
}

static gboolean judge(PstIo io, const char *awaited, GError **error) {
    if (io == PST_IO_AGAIN)
        pst_fail_timed_out(error, awaited);
    else if (io == PST_IO_CLOSED)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                            "Every copy of the channel's other end is closed.");
    return io == PST_IO_DONE;
}

static void copy_part(PstSpan part, gpointer cursor) {
    guint8 **at = cursor;
    memcpy(*at, part.data, part.size);
    *at += part.size;
}

/* Moves the value into shared memory, the last object. The frame keeps the skew, and is padded, so
 * that a link holds only a few large messages and a slow reader still slows its sender down. */
static gboolean put_beside(const PstEncoded *value, PstEncoded *body, GError **error) {
    guint8 skew;
    guint64 size = pst_encoded_measure(value, &skew);
    PstObject *memory = pst_memory_new((gsize)MIN(size, G_MAXSIZE), error);
    if (memory == NULL)
        return FALSE;
    gsize ignored;
    guint8 *cursor = pst_memory_get_data(memory, &ignored);
    pst_encoded_walk(value, copy_part, &cursor);

    if (body->objects == NULL)
        body->objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    g_ptr_array_add(body->objects, memory);
    memset(body->data + body->size, skew, MAX_BODY - body->size);
    body->size = MAX_BODY;
    return TRUE;
}

static gboolean pack(const ProcstartType *type, PstEncoded *value, PstLabel *label,
                     PstEncoded *body, GError **error) {
    guint8 skew;
    guint64 size = pst_encoded_measure(value, &skew);
    gboolean fits = size <= MAX_BODY - NAME_ROOM;
    *label = (PstLabel){fits ? KIND_INLINE : KIND_BESIDE, pst_get_generation(),
                        pst_type_get_fingerprint(type)};
    *body = (PstEncoded){.data = g_malloc(fits ? NAME_ROOM + (gsize)size : MAX_BODY),
                         .heap = TRUE,
                         .objects = g_steal_pointer(&value->objects)};
    g_strlcpy((char *)body->data, pst_type_get_name(type), NAME_ROOM);
    body->size = strlen((char *)body->data) + 1;
    if (!fits)
        return put_beside(value, body, error);

    guint8 *cursor = body->data + body->size;
    pst_encoded_walk(value, copy_part, &cursor);
    body->size += (gsize)size;
    return TRUE;
}

gboolean procstart_channel_send_full(ProcstartChannel *channel, const ProcstartType *type,
                                     const void *value, gint64 timeout, GError **error) {
    g_return_val_if_fail(channel != NULL && type != NULL, FALSE);
    g_return_val_if_fail(value != NULL || pst_type_get_size(type) == 0, FALSE);

    gint64 deadline = pst_deadline_after(timeout);
    guint8 room[256];
    PstEncoded encoded = {.data = room, .capacity = sizeof room};
    PstEncoded body = {.data = NULL};
    PstLabel label;
    gboolean ok = pst_encode(type, value, PST_CODEC_OBJECTS | PST_CODEC_BORROW, channel->limit,
                             &encoded, error) &&
                  pack(type, &encoded, &label, &body, error);
    pst_encoded_clear(&encoded);
    if (ok) {
        PstOutbox outbox = {.pieces = NULL};
        pst_outbox_add(&outbox, label, &body, NULL, NULL);
        ok = judge(pst_outbox_drain(&outbox, channel->link, deadline, error), "room in the channel",
                   error);
        pst_outbox_clear(&outbox);
    } else {
        g_prefix_error(error, "Cannot send over the channel: ");
    }
    pst_encoded_clear(&body);
    return ok;
}

static gboolean refuse_message(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The channel holds a message that is not a value.");
    return FALSE;
}

static gboolean check_size(const ProcstartChannel *channel, gsize size, GError **error) {
    if (size > channel->limit)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "A message of %" G_GSIZE_FORMAT
                    " bytes is over the channel's limit of %" G_GUINT64_FORMAT
                    ", and was dropped. Raise it with procstart_channel_set_size_limit().",
                    size, channel->limit);
    return size <= channel->limit;
}

/* The value is copied out, since the sender could still change it under the decoder. */
static gboolean take_beside(const ProcstartChannel *channel, PstSource *body, GError **error) {
    if (body->size == 0 || body->objects == NULL)
        return refuse_message(error);
    PstObject *memory = g_ptr_array_index(body->objects, body->objects->len - 1);
    if (!pst_memory_accept(memory, error))
        return FALSE;
    gsize size = 0;
    const void *data = pst_memory_get_data(memory, &size);
    if (!check_size(channel, size, error))
        return FALSE;

    gsize skew = body->data[0] % PST_FRAME_ALIGNMENT;
    guint8 *block = g_try_malloc(size + PST_FRAME_ALIGNMENT);
    if (block == NULL) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "There is not enough memory for a message of %" G_GSIZE_FORMAT " bytes.", size);
        return FALSE;
    }
    pst_memory_advise_fill(block, size);
    memcpy(block + skew, data, size);
    g_ptr_array_remove_index(body->objects, body->objects->len - 1);
    g_bytes_unref(body->owner);
    *body =
        (PstSource){block + skew, size,
                    g_bytes_new_with_free_func(block + skew, size, g_free, block), body->objects};
    return TRUE;
}

static gboolean unpack(const ProcstartChannel *channel, const ProcstartType *type, PstFrame *frame,
                       GError **error) {
    if (frame->failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&frame->failure));
        return FALSE;
    }
    PstSource *body = &frame->body;
    const guint8 *end_of_name = memchr(body->data, '\0', MIN(body->size, NAME_ROOM));
    if (end_of_name == NULL ||
        (frame->label.kind != KIND_INLINE && frame->label.kind != KIND_BESIDE))
        return refuse_message(error);
    if (frame->label.stamp != pst_type_get_fingerprint(type)) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "The channel's next message was a %s as the sender defines it, and not this "
                    "side's %s. It was dropped. Receive the type that was sent.",
                    (const char *)body->data, pst_type_get_name(type));
        return FALSE;
    }
    body->size -= (gsize)(end_of_name + 1 - body->data);
    body->data = end_of_name + 1;
    return frame->label.kind == KIND_BESIDE ? take_beside(channel, body, error)
                                            : check_size(channel, body->size, error);
}

gboolean procstart_channel_receive_full(ProcstartChannel *channel, const ProcstartType *type,
                                        void *value, gint64 timeout, GError **error) {
    g_return_val_if_fail(channel != NULL && type != NULL, FALSE);
    g_return_val_if_fail(value != NULL || pst_type_get_size(type) == 0, FALSE);
    if (value != NULL)
        memset(value, 0, pst_type_get_size(type));
    if (!pst_type_check(type, error))
        return FALSE;

    gint64 deadline = pst_deadline_after(timeout);
    PstFrame frame;
    PstIo io;
    while ((io = pst_inbox_read(&channel->inbox, channel->link, deadline == PST_NEVER, &frame,
                                error)) == PST_IO_AGAIN &&
           pst_wait_for(channel->link, FALSE, deadline))
        continue;
    if (!judge(io, "a message on the channel", error))
        return FALSE;

    PstCodecFlags flags =
        PST_CODEC_OBJECTS | (frame.label.number < pst_get_generation() ? PST_CODEC_LOAD : 0);
    gboolean ok =
        unpack(channel, type, &frame, error) && pst_decode(type, &frame.body, flags, value, error);
    pst_frame_clear(&frame);
    return ok;
}
