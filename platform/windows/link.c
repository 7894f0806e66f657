/* A link is two rings in a section. A pipe would not do for the data: it has no write that is both
 * whole and sure not to block, and nothing to wait on for room.
 *
 * Each ring has a mutex, which a killed owner gives up, and two manual-reset events. DATA is set
 * exactly while the ring holds bytes, since it changes only under the mutex. ROOM is reset by a
 * writer that found none. Both are set for good when the other end is gone, which shows in a pipe
 * that carries nothing: the kernel counts its handles, even those of a process that is killed. */
#include "platform/link.h"

#include "broker.h"
#include "io_thread.h"
#include "platform/identity.h"
#include "platform/wait.h"
#include "ring.h"

#define MAGIC G_GUINT64_CONSTANT(0x316b6e696c747370)

/* A mutex is held for one copy into the ring. Whoever holds it this long is broken. */
#define PATIENCE (50 * G_TIME_SPAN_MILLISECOND)

/* A caller that is refused the mutex tries again at once, so it rests after this many refusals. */
#define REFUSALS_FOR_A_REST 16

typedef struct {
    guint64 magic, id;
    guint8 padding[48];
    PstRing rings[2]; /* by the side that reads it */
} Section;

/* Shared by two ends that were made together. By side: the one process that has that end, if known.
 */
typedef struct {
    PstBroker of[2];
} Holders;

typedef struct {
    Section *section;
    Holders *holders;
    PstRing *in, *out;
    guint64 id;
    GQueue tickets;     /* read, and not yet claimed */
    PstTransfer *watch; /* under the I/O thread's lock */
    int watched, peer_gone, n_refusals;
} End;

static void note_peer_gone(PstObject *link) {
    End *end = link->state;
    g_atomic_int_set(&end->peer_gone, TRUE);
    SetEvent(link->readable);
    SetEvent(link->writable);
}

/* Call it after resetting an event, which it sets again if need be. Only a broken peer writes to
 * the pipe. */
static gboolean is_peer_gone(PstObject *link) {
    End *end = link->state;
    DWORD present = 0;
    if (!g_atomic_int_get(&end->peer_gone) &&
        PeekNamedPipe(link->handles[PST_LINK_PEER_LIFE], NULL, 0, NULL, &present, NULL) &&
        present == 0)
        return FALSE;
    note_peer_gone(link);
    return TRUE;
}

static void watch_ended(void *owner, DWORD status, const void *bytes, DWORD size) {
    PstObject *link = owner;
    (void)status, (void)bytes, (void)size;
    ((End *)link->state)->watch = NULL;
    note_peer_gone(link);
}

static gboolean watch_peer(PstObject *link, GError **error) {
    End *end = link->state;
    if (g_atomic_int_get(&end->watched))
        return TRUE;
    if (!pst_io_thread_start(error))
        return FALSE;
    pst_io_thread_lock();
    if (!end->watched) {
        end->watch = pst_io_thread_transfer(link->handles[PST_LINK_PEER_LIFE], NULL, 1, watch_ended,
                                            link, error);
        g_atomic_int_set(&end->watched, end->watch != NULL);
    }
    gboolean ok = end->watched;
    pst_io_thread_unlock();
    /* The I/O thread would find an end that is gone already, but not before the caller's first
     * poll. */
    is_peer_gone(link);
    return ok;
}

static void discard_ticket(gpointer ticket) {
    pst_handle_batch_discard(ticket, NULL);
    g_free(ticket);
}

static void clear_holders(gpointer data) {
    Holders *holders = data;
    for (gsize side = 0; side < G_N_ELEMENTS(holders->of); side++)
        pst_handle_clear(&holders->of[side].process);
}

static void set_holder(PstObject *link, guint64 side, PstBroker holder) {
    holder.process = pst_handle_copy(holder.process, FALSE);
    ((End *)link->state)->holders->of[side] = holder;
}

void pst_link_give_to_child(PstObject *link, HANDLE process) {
    set_holder(link, link->detail, (PstBroker){process, NULL, GetProcessId(process)});
}

void pst_link_lead_to_parent(PstObject *link) {
    PstBroker parent;
    if (pst_broker_get_parent(&parent))
        set_holder(link, !link->detail, parent);
}

static void close_end(PstObject *link) {
    End *end = link->state;
    pst_io_thread_lock();
    pst_io_thread_cancel(&end->watch);
    pst_io_thread_unlock();
    g_queue_clear_full(&end->tickets, discard_ticket);
    pst_handle_clear(&link->handles[PST_LINK_LIFE]);
    pst_broker_sweep(end->id);
    UnmapViewOfFile(end->section);
    g_atomic_rc_box_release_full(end->holders, clear_holders);
    g_free(end);
}

static void open_end(PstObject *link, Section *section) {
    End *end = g_new0(End, 1);
    end->section = section;
    end->holders = g_atomic_rc_box_new0(Holders);
    end->in = &section->rings[link->detail];
    end->out = &section->rings[!link->detail];
    end->id = section->id;
    link->state = end;
    link->readable = link->handles[PST_LINK_IN_DATA];
    link->writable = link->handles[PST_LINK_OUT_ROOM];
    link->prepare_wait = watch_peer;
    link->release = close_end;
}

static Section *map_section(PstObject *link) {
    return pst_section_map(link->handles[PST_LINK_SECTION], sizeof(Section), NULL);
}

gboolean pst_link_accept(PstObject *link, GError **error) {
    if (link->kind == PST_OBJECT_LINK && link->state != NULL)
        return TRUE;
    if (link->kind == PST_OBJECT_LINK && link->detail <= 1) {
        Section *section = map_section(link);
        if (section == NULL && GetLastError() == ERROR_NOT_ENOUGH_MEMORY)
            return pst_fail(error, PROCSTART_ERROR_IO, "map a connection");
        if (section != NULL && section->magic == MAGIC) {
            open_end(link, section);
            return TRUE;
        }
        if (section != NULL)
            UnmapViewOfFile(section);
    }
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The object is not a connection.");
    return FALSE;
}

/* Takes over handle, which may be NULL, and gives the second end a copy. */
static gboolean share(HANDLE handle, HANDLE *first, HANDLE *second) {
    *first = handle;
    *second = handle != NULL ? pst_handle_copy(handle, FALSE) : NULL;
    return *second != NULL;
}

static gboolean connect_direction(HANDLE *from, HANDLE *to, GError **error) {
    if (!share(CreateMutexW(NULL, FALSE, NULL), &from[PST_LINK_OUT_LOCK], &to[PST_LINK_IN_LOCK]) ||
        !share(pst_event_new(FALSE), &from[PST_LINK_OUT_DATA], &to[PST_LINK_IN_DATA]) ||
        !share(pst_event_new(TRUE), &from[PST_LINK_OUT_ROOM], &to[PST_LINK_IN_ROOM]))
        return pst_fail(error, PROCSTART_ERROR_IO, "make a connection");
    return pst_named_pipe_new(PST_FLOW_IN, &to[PST_LINK_PEER_LIFE], &from[PST_LINK_LIFE], error);
}

static gboolean share_section(PstObject *a, PstObject *b, GError **error) {
    Section *section = NULL;
    if (share(pst_section_new(sizeof(Section)), &a->handles[PST_LINK_SECTION],
              &b->handles[PST_LINK_SECTION]))
        section = map_section(a);
    if (section == NULL)
        return pst_fail(error, PROCSTART_ERROR_IO, "make a connection");
    section->magic = MAGIC;
    section->id = pst_random();
    b->detail = 1;
    open_end(a, section);
    if (!pst_link_accept(b, error))
        return FALSE;
    End *first = a->state, *second = b->state;
    g_atomic_rc_box_release(second->holders);
    second->holders = g_atomic_rc_box_acquire(first->holders);
    return TRUE;
}

gboolean pst_link_new_pair(PstObject **a, PstObject **b, GError **error) {
    *a = pst_object_new(PST_OBJECT_LINK, NULL);
    *b = pst_object_new(PST_OBJECT_LINK, NULL);
    if (connect_direction((*a)->handles, (*b)->handles, error) &&
        connect_direction((*b)->handles, (*a)->handles, error) && share_section(*a, *b, error))
        return TRUE;
    g_clear_pointer(a, pst_object_unref);
    g_clear_pointer(b, pst_object_unref);
    return FALSE;
}

/* It does not wait for a rival that is suspended, since the caller may have a deadline. */
static gboolean acquire(End *end, HANDLE mutex, LONG *own_id, LONG *rivals_id) {
    InterlockedExchange(own_id, (LONG)GetCurrentProcessId());
    DWORD result = WaitForSingleObject(mutex, 0);
    gint64 start = result == WAIT_TIMEOUT ? g_get_monotonic_time() : 0;
    while (result == WAIT_TIMEOUT && g_get_monotonic_time() - start < PATIENCE &&
           pst_os_process_is_running((guint32)InterlockedOr(rivals_id, 0)))
        result = WaitForSingleObject(mutex, 1);
    if (result == WAIT_TIMEOUT) {
        gboolean rests = (g_atomic_int_add(&end->n_refusals, 1) + 1) % REFUSALS_FOR_A_REST == 0;
        result = WaitForSingleObject(mutex, rests ? 1 : 0);
    }
    return result == WAIT_OBJECT_0 || result == WAIT_ABANDONED;
}

static PstIo report_garbage(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "Another process has overwritten the connection's memory.");
    return PST_IO_FAILED;
}

/* Needs the mutex. DONE if there is room. */
static PstIo find_room(PstObject *link, PstRingState *state, GError **error) {
    PstRing *ring = ((End *)link->state)->out;
    if (!pst_ring_look(ring, state))
        return report_garbage(error);
    if (!pst_ring_has_room(state)) {
        /* The reader takes no mutex to make room, so look again once it is sure to see the mark. */
        ResetEvent(link->writable);
        InterlockedExchange(&ring->starved, TRUE);
        if (!pst_ring_look(ring, state))
            return report_garbage(error);
        if (!pst_ring_has_room(state))
            return is_peer_gone(link) ? PST_IO_CLOSED : PST_IO_AGAIN;
    }
    /* Another copy of this end may be waiting too. */
    if (InterlockedExchange(&ring->starved, FALSE))
        SetEvent(link->writable);
    return PST_IO_DONE;
}

/* With no spans it only tells whether a write would succeed. */
static PstIo write_bytes(PstObject *link, const PstSpan *spans, gsize n_spans,
                         const PstTicket *ticket, gsize *moved, GError **error) {
    PstRing *ring = ((End *)link->state)->out;
    PstRingState state;
    if (is_peer_gone(link))
        return PST_IO_CLOSED;
    if (!acquire(link->state, link->handles[PST_LINK_OUT_LOCK], &ring->writer, &ring->reader)) {
        SetEvent(link->writable);
        return PST_IO_AGAIN;
    }
    PstIo io = find_room(link, &state, error);
    if (io == PST_IO_DONE && n_spans > 0) {
        *moved = pst_ring_put(ring, &state, spans, n_spans, ticket);
        /* In this order, being killed in between wakes the reader for nothing. In the other it
         * would leave the reader asleep beside a message. */
        SetEvent(link->handles[PST_LINK_OUT_DATA]);
        pst_ring_publish(ring, &state);
    }
    ReleaseMutex(link->handles[PST_LINK_OUT_LOCK]);
    return io;
}

PstIo pst_link_write(PstObject *link, const PstSpan *spans, gsize n_spans,
                     PstObject *const *objects, gsize n_objects, gsize *moved, GError **error) {
    End *end = link->state;
    PstTicket ticket;
    *moved = 0;
    if (n_objects == 0)
        return write_bytes(link, spans, n_spans, NULL, moved, error);

    /* Parking is slow, so it is done outside the mutex, and only if the write looks like working.
     */
    PstIo io = write_bytes(link, NULL, 0, NULL, moved, error);
    if (io != PST_IO_DONE)
        return io;
    const PstBroker *holder = &end->holders->of[!link->detail];
    PstDestination destination = {end->id, link->handles[PST_LINK_PEER_LIFE],
                                  holder->process != NULL ? holder : NULL};
    if (!pst_handle_batch_park(objects, n_objects, &destination, &ticket, error))
        return PST_IO_FAILED;
    io = write_bytes(link, spans, n_spans, &ticket, moved, error);
    if (io != PST_IO_DONE)
        pst_handle_batch_discard(&ticket, destination.holder);
    return io;
}

/* Resets DATA if the ring is empty, and tells whether the other end is gone. */
static gboolean note_drained(PstObject *link) {
    PstRing *ring = ((End *)link->state)->in;
    PstRingState state;
    if (acquire(link->state, link->handles[PST_LINK_IN_LOCK], &ring->reader, &ring->writer)) {
        if (pst_ring_look(ring, &state) && state.n_bytes == 0)
            ResetEvent(link->readable);
        ReleaseMutex(link->handles[PST_LINK_IN_LOCK]);
    }
    return is_peer_gone(link);
}

/* DONE if there is something to read. */
static PstIo find_bytes(PstObject *link, PstRingState *state, GError **error) {
    End *end = link->state;
    if (!pst_ring_look(end->in, state))
        return report_garbage(error);
    if (state->n_bytes > 0)
        return PST_IO_DONE;

    /* The other end may write its last bytes and go between the first look and the check. */
    gboolean gone = note_drained(link);
    if (!pst_ring_look(end->in, state))
        return report_garbage(error);
    if (state->n_bytes > 0)
        return PST_IO_DONE;
    return gone ? PST_IO_CLOSED : PST_IO_AGAIN;
}

PstIo pst_link_peek(PstObject *link, guint8 *byte, GError **error) {
    PstRingState state;
    PstIo io = find_bytes(link, &state, error);
    if (io == PST_IO_DONE)
        *byte = ((End *)link->state)->in->bytes[state.first_byte % PST_RING_BYTES];
    return io;
}

gboolean pst_link_can_peek_objects(void) {
    return FALSE;
}

PstObject *pst_link_peek_object(PstObject *link, guint index, GError **error) {
    (void)link, (void)index;
    report_garbage(error);
    return NULL;
}

gboolean pst_link_is_closed(PstObject *link) {
    return is_peer_gone(link);
}

void pst_link_widen(PstObject *link, gsize size) {
    (void)link, (void)size;
}

gboolean pst_link_has_room_in_transit(PstObject *const *objects, gsize n) {
    (void)objects, (void)n;
    return TRUE;
}

static PstIo read_bytes(PstObject *link, void *data, gsize size, gsize *moved, GError **error) {
    End *end = link->state;
    PstRingState state;
    PstIo io = find_bytes(link, &state, error);
    if (io != PST_IO_DONE)
        return io;
    *moved = pst_ring_take(end->in, &state, data, size, &end->tickets);
    if (pst_ring_has_room(&state) && InterlockedOr(&end->in->starved, 0))
        SetEvent(link->handles[PST_LINK_IN_ROOM]);
    if (state.n_bytes == 0)
        note_drained(link);
    return PST_IO_DONE;
}

PstIo pst_link_read(PstObject *link, void *data, gsize size, gboolean block, gsize *moved,
                    GError **error) {
    *moved = 0;
    for (;;) {
        PstIo io = read_bytes(link, data, size, moved, error);
        if (io != PST_IO_AGAIN || !block)
            return io;
        PstWaitItem item = {.object = link};
        pst_wait(&item, 1, -1);
    }
}

gboolean pst_link_claim(PstObject *link, gsize n, GPtrArray *objects, GError **error) {
    static const PstTicket none;
    if (n == 0)
        return TRUE;
    PstTicket *ticket = g_queue_pop_head(&((End *)link->state)->tickets);
    gboolean ok = pst_handle_batch_claim(ticket != NULL ? ticket : &none, n, objects, error);
    g_free(ticket);
    return ok;
}
