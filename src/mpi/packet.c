/* A packet's memory and its header. */
#include "packet.h"

#include "src/wire/frame.h"

#include <string.h>

/* Packets with at least this much data get a block of the full size. Those blocks are used again,
 * since malloc() would return them to the OS and fault each page in anew. */
#define LARGE ((gsize)64 << 10)
#define MAX_SPARES 32

static PstPacket *spares[MAX_SPARES];
static guint n_spares;

PstPacket *pst_packet_new(gsize size) {
    gsize capacity = size >= LARGE ? PST_PACKET_MAX_DATA : size;
    PstPacket *packet = size >= LARGE && n_spares > 0
                            ? spares[--n_spares]
                            : g_malloc(sizeof *packet + PST_PACKET_HEADER_SIZE + capacity);
    packet->capacity = capacity;
    packet->size = size;
    return packet;
}

void pst_packet_free(PstPacket *packet) {
    if (packet != NULL && packet->capacity == PST_PACKET_MAX_DATA && n_spares < MAX_SPARES)
        spares[n_spares++] = packet;
    else
        g_free(packet);
}

PstPacket *pst_packet_shorten(PstPacket *packet, gsize size) {
    packet->size = size;
    if (size >= LARGE || packet->capacity < LARGE)
        return packet;
    PstPacket *copy = pst_packet_new(size);
    memcpy(copy->bytes, packet->bytes, PST_PACKET_HEADER_SIZE + size);
    pst_packet_free(packet);
    return copy;
}

guint8 *pst_packet_get_data(PstPacket *packet) {
    return packet->bytes + PST_PACKET_HEADER_SIZE;
}

void pst_packet_set_header(PstPacket *packet, PstPacketHeader header) {
    pst_put_number(packet->bytes, header.kind, 4);
    pst_put_number(packet->bytes + 4, header.stream, 4);
    pst_put_number(packet->bytes + 8, header.count, 8);
}

PstPacketHeader pst_packet_get_header(const PstPacket *packet) {
    return (PstPacketHeader){(guint32)pst_get_number(packet->bytes, 4),
                             (guint32)pst_get_number(packet->bytes + 4, 4),
                             (guint32)pst_get_number(packet->bytes + 8, 4)};
}
