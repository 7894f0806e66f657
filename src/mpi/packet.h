/* What the ranks say to each other. A packet is one MPI message between rank 0 and another rank.
 *
 *   offset  0     4       8      12       16
 *           kind  stream  count  unused   the bytes of a DATA     (little-endian)
 */
#ifndef PST_MPI_PACKET_H
#define PST_MPI_PACKET_H

#include <glib.h>

#define PST_PACKET_VERSION 2
#define PST_PACKET_HEADER_SIZE 16
#define PST_PACKET_MAX_DATA ((gsize)1 << 20)

typedef enum {
    PST_PACKET_PULSE = 1, /* the sender is alive */
    PST_PACKET_OPEN,      /* from rank 0: start an agent for this new stream */
    PST_PACKET_DATA,
    PST_PACKET_CREDIT,    /* so many of the stream's bytes have been passed on */
    PST_PACKET_CLOSE,     /* after the stream's last bytes */
    PST_PACKET_SIGNALLED, /* to rank 0: this signal has ended the node's agents for good */
    PST_PACKET_END,       /* from rank 0: the program has ended */
    PST_PACKET_ENDED,     /* the answer, once no agent is left */
    PST_PACKET_LEAVE,     /* from rank 0: every node has answered, so all can leave MPI */
    PST_PACKET_ABORT,     /* from rank 0, in place of that: it is about to abort the job */
} PstPacketKind;

typedef struct {
    guint32 kind;
    guint32 stream;
    guint32 count;
} PstPacketHeader;

typedef struct {
    gsize capacity; /* of the data */
    gsize size;     /* of the data */
    guint8 bytes[]; /* the header, and then the data */
} PstPacket;

/* Neither its header nor its data is set. */
PstPacket *pst_packet_new(gsize size);
void pst_packet_free(PstPacket *packet); /* takes NULL */

/* Cuts the data to that size. The packet may move, so that a few bytes do not hold a large block.
 */
PstPacket *pst_packet_shorten(PstPacket *packet, gsize size);

guint8 *pst_packet_get_data(PstPacket *packet);
void pst_packet_set_header(PstPacket *packet, PstPacketHeader header);
PstPacketHeader pst_packet_get_header(const PstPacket *packet);

#endif
