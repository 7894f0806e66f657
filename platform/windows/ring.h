/* One direction of a link, in memory that both ends share: a ring of bytes, and a ring of tickets
 * that each belong to one of those bytes. The other process can write anything anywhere in it, so
 * each position is read once and checked. The layout is the same for 32 and 64 bits. */
#ifndef PST_PLATFORM_WINDOWS_RING_H
#define PST_PLATFORM_WINDOWS_RING_H

#include "handle_batch.h"
#include "platform/link.h"

#define PST_RING_BYTES (256 * 1024)
#define PST_RING_LEAST_ROOM (PST_RING_BYTES / 8)
#define PST_RING_TICKETS 512

typedef struct {
    PstTicket ticket;
    guint32 position, unused;
} PstStub;

/* A position counts bytes in its low half and tickets in its high half, so that one store moves
 * both, and a process that is killed has moved both or neither. */
typedef struct {
    LONG64 written;
    LONG starved; /* a writer waits for room */
    LONG writer;  /* the process that last asked for the mutex to write */
    guint8 writer_padding[48];
    LONG64 taken;
    LONG reader;
    guint8 reader_padding[52];
    PstStub stubs[PST_RING_TICKETS];
    guint8 bytes[PST_RING_BYTES];
} PstRing;

/* A private copy of the positions. */
typedef struct {
    guint32 first_byte, n_bytes;
    guint32 first_ticket, n_tickets;
} PstRingState;

/* FALSE if the positions are garbage. */
gboolean pst_ring_look(PstRing *ring, PstRingState *state);

/* Whether a write is worth making. That is the same for every writer, so one event serves all. */
gboolean pst_ring_has_room(const PstRingState *state);

/* Copies in the front of the spans, and the ticket unless it is NULL; returns how many bytes. The
 * reader sees nothing until the state is published. */
gsize pst_ring_put(PstRing *ring, PstRingState *state, const PstSpan *spans, gsize n_spans,
                   const PstTicket *ticket);
void pst_ring_publish(PstRing *ring, const PstRingState *state);

/* Takes up to size bytes, and queues a copy of each ticket that belongs to them. */
gsize pst_ring_take(PstRing *ring, PstRingState *state, void *data, gsize size, GQueue *tickets);

#endif
