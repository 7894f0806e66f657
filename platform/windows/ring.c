/* Copying bytes and tickets into and out of one direction of a link. */
#include "ring.h"

#include <string.h>

/* The reader empties one half while the writer fills the other. */
#define LARGEST_WRITE (PST_RING_BYTES / 2)

static guint64 load(LONG64 *position) {
    return (guint64)InterlockedCompareExchange64(position, 0, 0);
}

static void store(LONG64 *position, guint32 bytes, guint32 tickets) {
    InterlockedExchange64(position, (LONG64)((guint64)tickets << 32 | bytes));
}

gboolean pst_ring_look(PstRing *ring, PstRingState *state) {
    /* Each caller holds one of the two positions still, so they make a pair in either order. */
    guint64 taken = load(&ring->taken), written = load(&ring->written);
    state->first_byte = (guint32)taken;
    state->first_ticket = (guint32)(taken >> 32);
    state->n_bytes = (guint32)written - state->first_byte;
    state->n_tickets = (guint32)(written >> 32) - state->first_ticket;
    return state->n_bytes <= PST_RING_BYTES && state->n_tickets <= PST_RING_TICKETS;
}

gboolean pst_ring_has_room(const PstRingState *state) {
    return state->n_bytes <= PST_RING_BYTES - PST_RING_LEAST_ROOM &&
           state->n_tickets < PST_RING_TICKETS;
}

static void append(PstRing *ring, PstRingState *state, const guint8 *data, gsize size) {
    gsize at = (state->first_byte + state->n_bytes) % PST_RING_BYTES;
    gsize before_end = MIN(size, PST_RING_BYTES - at);
    memcpy(ring->bytes + at, data, before_end);
    memcpy(ring->bytes, data + before_end, size - before_end);
    state->n_bytes += (guint32)size;
}

gsize pst_ring_put(PstRing *ring, PstRingState *state, const PstSpan *spans, gsize n_spans,
                   const PstTicket *ticket) {
    gsize room = MIN(PST_RING_BYTES - state->n_bytes, LARGEST_WRITE), moved = 0;
    if (ticket != NULL)
        ring->stubs[(state->first_ticket + state->n_tickets++) % PST_RING_TICKETS] =
            (PstStub){.ticket = *ticket, .position = state->first_byte + state->n_bytes};
    for (gsize i = 0; i < n_spans; i++) {
        gsize size = MIN(spans[i].size, room - moved);
        if (size > 0)
            append(ring, state, spans[i].data, size);
        moved += size;
    }
    return moved;
}

void pst_ring_publish(PstRing *ring, const PstRingState *state) {
    store(&ring->written, state->first_byte + state->n_bytes,
          state->first_ticket + state->n_tickets);
}

gsize pst_ring_take(PstRing *ring, PstRingState *state, void *data, gsize size, GQueue *tickets) {
    guint32 moved = (guint32)MIN(size, state->n_bytes);
    gsize at = state->first_byte % PST_RING_BYTES;
    gsize before_end = MIN(moved, PST_RING_BYTES - at);
    memcpy(data, ring->bytes + at, before_end);
    memcpy((guint8 *)data + before_end, ring->bytes, moved - before_end);

    /* An honest writer has at most one ticket for each byte. */
    for (guint32 n = 0; n < moved && state->n_tickets > 0; n++) {
        PstStub stub = ring->stubs[state->first_ticket % PST_RING_TICKETS];
        if (stub.position - state->first_byte >= moved)
            break;
        g_queue_push_tail(tickets, g_memdup2(&stub.ticket, sizeof stub.ticket));
        state->first_ticket++;
        state->n_tickets--;
    }
    state->first_byte += moved;
    state->n_bytes -= moved;
    store(&ring->taken, state->first_byte, state->first_ticket);
    return moved;
}
