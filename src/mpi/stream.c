/* Moving a stream's bytes, and keeping its account of credit. */
#include "stream.h"

#include "platform/link.h"
#include "src/pool/nodes/cluster.h"

/* Rank 0 may have to hold the windows of all nodes at once, so in a large job they are narrow. */
#define ALL_WINDOWS ((gsize)256 << 20)
#define MIN_WINDOW (2 * PST_PACKET_MAX_DATA)
#define MAX_WINDOW (16 * PST_PACKET_MAX_DATA)
#define CREDITS_PER_WINDOW 4

/* A link whose other end is gone is read to its end without credit, or a pool could never close the
 * stream of an agent that has stopped reading. No link holds more than this. */
#define LAST_BYTES (16 * PST_CLUSTER_LINK_WIDTH)

/* A link that is not being read cannot be waited for, so it is asked this often about a hang-up. */
#define HANG_UP_INTERVAL PST_MILLISECONDS(100)

PstStream *pst_stream_new(PstPost *post, guint rank, guint32 id, PstObject *link) {
    PstStream *stream = g_new(PstStream, 1);
    *stream = (PstStream){.id = id, .rank = rank, .post = post, .link = link};
    stream->window = CLAMP(ALL_WINDOWS / pst_post_get_n_ranks(post), MIN_WINDOW, MAX_WINDOW);
    stream->credit = stream->window;
    pst_monitor_entry_init(&stream->entry, stream);
    pst_link_widen(link, PST_CLUSTER_LINK_WIDTH);
    return stream;
}

void pst_stream_free(PstStream *stream) {
    g_queue_clear_full(&stream->arrived, (GDestroyNotify)pst_packet_free);
    pst_object_unref(stream->link);
    g_free(stream);
}

static void tell(PstStream *stream, PstPacketKind kind, gsize count) {
    pst_post_tell(stream->post, stream->rank, (PstPacketHeader){kind, stream->id, (guint32)count});
}

static gboolean take_data(PstStream *stream, PstPacket *packet) {
    gboolean ok = packet->size > 0 && !stream->is_closing &&
                  stream->n_uncredited + packet->size <= stream->window + LAST_BYTES;
    if (!ok) {
        pst_packet_free(packet);
        return FALSE;
    }
    stream->n_uncredited += packet->size;
    g_queue_push_tail(&stream->arrived, packet);
    return TRUE;
}

gboolean pst_stream_receive(PstStream *stream, PstPacket *packet) {
    PstPacketHeader header = pst_packet_get_header(packet);
    if (header.kind == PST_PACKET_DATA)
        return take_data(stream, packet);
    pst_packet_free(packet);
    if (header.kind == PST_PACKET_CLOSE) {
        stream->is_closing = TRUE;
        return TRUE;
    }
    if (stream->has_hung_up)
        return TRUE;
    if (header.count > stream->window - stream->credit)
        return FALSE;
    stream->credit += header.count;
    return TRUE;
}

/* FALSE if the link is full. What a closed link will not take is dropped. */
static gboolean write_first_packet(PstStream *stream) {
    PstPacket *packet = g_queue_peek_head(&stream->arrived);
    PstSpan rest = {pst_packet_get_data(packet) + stream->n_written,
                    packet->size - stream->n_written};
    gsize moved = 0;
    PstIo io = pst_link_write(stream->link, &rest, 1, NULL, 0, &moved, NULL);
    if (io == PST_IO_AGAIN)
        return FALSE;
    stream->n_written += io == PST_IO_DONE ? moved : rest.size;
    if (stream->n_written < packet->size)
        return FALSE;
    stream->n_passed += packet->size;
    stream->n_written = 0;
    pst_packet_free(g_queue_pop_head(&stream->arrived));
    return TRUE;
}

static void pass_on_arrivals(PstStream *stream) {
    while (stream->arrived.length > 0 && write_first_packet(stream))
        continue;
    if (stream->n_passed < stream->window / CREDITS_PER_WINDOW || stream->is_closing)
        return;
    tell(stream, PST_PACKET_CREDIT, stream->n_passed);
    stream->n_uncredited -= stream->n_passed;
    stream->n_passed = 0;
}

/* Sends one packet's worth, so that streams take turns. FALSE at the link's end. Once the other
 * rank has closed, the bytes are dropped: their writer may not read until it is rid of them. */
static gboolean forward_from_link(PstStream *stream) {
    gsize most =
        stream->is_closing ? PST_PACKET_MAX_DATA : MIN(stream->credit, PST_PACKET_MAX_DATA);
    PstPacket *packet = pst_packet_new(most);
    gsize moved = 0;
    PstIo io = pst_link_read(stream->link, pst_packet_get_data(packet), most, FALSE, &moved, NULL);
    if (io != PST_IO_DONE || stream->is_closing) {
        pst_packet_free(packet);
        return io == PST_IO_DONE || io == PST_IO_AGAIN;
    }
    stream->credit -= moved;
    pst_packet_set_header(packet, (PstPacketHeader){PST_PACKET_DATA, stream->id, 0});
    pst_post_send(stream->post, stream->rank, pst_packet_shorten(packet, moved));
    return TRUE;
}

static gboolean may_read(const PstStream *stream) {
    return stream->credit > 0 || stream->is_closing;
}

/* FALSE once no more will come from the link. */
static gboolean read_link(PstStream *stream) {
    if (may_read(stream))
        return !pst_wait_set_fired(&stream->entry.awaited, stream->link) ||
               forward_from_link(stream);
    if (stream->has_hung_up)
        return FALSE;
    stream->has_hung_up = pst_link_is_closed(stream->link);
    stream->credit = stream->has_hung_up ? LAST_BYTES : 0;
    return TRUE;
}

gboolean pst_stream_advance(PstStream *stream, PstWaitSet *awaited) {
    pass_on_arrivals(stream);
    gboolean is_open = read_link(stream);
    if (!is_open && !stream->is_closing)
        tell(stream, PST_PACKET_CLOSE, 0);
    if (!is_open || (stream->is_closing && stream->arrived.length == 0))
        return FALSE;

    if (stream->arrived.length > 0)
        pst_wait_set_write(awaited, stream->link);
    if (may_read(stream))
        pst_wait_set_read(awaited, stream->link);
    else
        pst_wait_set_wake_by(awaited, pst_deadline_after(HANG_UP_INTERVAL));
    return TRUE;
}
