/* Giving packets to their streams, keeping the heartbeat, and the loop around both. */
#include "relay.h"

#define RUN_TIME PST_MILLISECONDS(2)
#define PULSES_PER_TIMEOUT 8

/* The partners are the ranks from the first up to, but without, the second. */
static guint get_first_partner(const PstRelay *relay) {
    return relay->roll->world.rank == 0 ? 1 : 0;
}

static guint get_end_of_partners(const PstRelay *relay) {
    return relay->roll->world.rank == 0 ? relay->roll->world.size : 1;
}

/* ---- streams ---- */

void pst_relay_add_stream(PstRelay *relay, guint rank, guint32 id, PstObject *link) {
    PstStream *stream = pst_stream_new(relay->post, rank, id, link);
    g_hash_table_insert(relay->streams, GUINT_TO_POINTER(id), stream);
    pst_monitor_mark_ready(&relay->monitor, &stream->entry);
}

gboolean pst_relay_has_stream(const PstRelay *relay, guint32 id) {
    return g_hash_table_contains(relay->streams, GUINT_TO_POINTER(id));
}

static void remove_stream(PstRelay *relay, PstStream *stream) {
    g_hash_table_remove(relay->streams, GUINT_TO_POINTER(stream->id));
    pst_monitor_remove(&relay->monitor, &stream->entry);
    pst_stream_free(stream);
}

void pst_relay_drop_streams(PstRelay *relay, guint rank) {
    GList *streams = g_hash_table_get_values(relay->streams);
    for (GList *node = streams; node != NULL; node = node->next)
        if (((PstStream *)node->data)->rank == rank)
            remove_stream(relay, node->data);
    g_list_free(streams);
}

static void advance_ready_streams(PstRelay *relay) {
    PstWaitSet awaited;
    pst_wait_set_init(&awaited);
    for (PstMonitorEntry *entry; (entry = pst_monitor_take_ready(&relay->monitor)) != NULL;) {
        if (pst_stream_advance(entry->owner, &awaited))
            pst_monitor_update(&relay->monitor, entry, &awaited);
        else
            remove_stream(relay, entry->owner);
    }
}

/* ---- packets ---- */

/* A packet for a stream that is gone was sent before its sender knew that. */
static gboolean give_to_stream(PstRelay *relay, guint rank, guint32 id, PstPacket *packet) {
    PstStream *stream = g_hash_table_lookup(relay->streams, GUINT_TO_POINTER(id));
    if (stream == NULL || stream->rank != rank) {
        pst_packet_free(packet);
        return stream == NULL;
    }
    pst_monitor_mark_ready(&relay->monitor, &stream->entry);
    return pst_stream_receive(stream, packet);
}

static gboolean sort_packet(PstRelay *relay, guint rank, PstPacket *packet) {
    PstPacketHeader header = pst_packet_get_header(packet);
    switch (header.kind) {
    case PST_PACKET_DATA:
    case PST_PACKET_CREDIT:
        return give_to_stream(relay, rank, header.stream, packet);
    case PST_PACKET_CLOSE:
        return give_to_stream(relay, rank, header.stream, packet) &&
               relay->listener(relay->data, rank, header);
    default:
        pst_packet_free(packet);
        return header.kind == PST_PACKET_PULSE || relay->listener(relay->data, rank, header);
    }
}

static void give_up(PstRelay *relay, guint rank, const char *reason) {
    relay->partners[rank].failure = reason;
    pst_relay_drop_streams(relay, rank);
}

static void receive(gpointer data, guint rank, PstPacket *packet) {
    PstRelay *relay = data;
    PstPartner *partner = &relay->partners[rank];
    if (!partner->silence.is_running || partner->failure != NULL) {
        pst_packet_free(packet);
        return;
    }
    partner->is_silent = FALSE;
    pst_countdown_start(&partner->silence, relay->roll->timeout, g_get_monotonic_time());
    if (packet == NULL)
        give_up(relay, rank, "MPI could not exchange a message with it");
    else if (!sort_packet(relay, rank, packet))
        give_up(relay, rank, "its procstart-mpi has sent a malformed message");
}

/* ---- the heartbeat ---- */

/* Pulses do not pile up for a rank that takes nothing. */
static void send_pulses(PstRelay *relay, gint64 now) {
    for (guint rank = get_first_partner(relay); rank < get_end_of_partners(relay); rank++)
        if (relay->partners[rank].failure == NULL && !pst_post_is_sending(relay->post, rank))
            pst_post_tell(relay->post, rank, (PstPacketHeader){.kind = PST_PACKET_PULSE});
    relay->next_pulse = now + relay->roll->timeout / PULSES_PER_TIMEOUT;
}

static void check_for_silence(PstRelay *relay, gint64 now) {
    relay->next_silence_check = relay->next_pulse;
    for (guint rank = get_first_partner(relay); rank < get_end_of_partners(relay); rank++) {
        PstPartner *partner = &relay->partners[rank];
        partner->is_silent = pst_countdown_update(&partner->silence, now);
        if (!partner->is_silent)
            relay->next_silence_check =
                MIN(relay->next_silence_check, pst_countdown_get_deadline(&partner->silence));
    }
}

gboolean pst_relay_has_lost(const PstRelay *relay, guint rank) {
    return relay->partners[rank].is_silent || relay->partners[rank].failure != NULL;
}

char *pst_relay_describe_loss(const PstRelay *relay, guint rank) {
    const PstPartner *partner = &relay->partners[rank];
    if (partner->failure != NULL || !partner->is_silent)
        return g_strdup(partner->failure);
    return g_strdup_printf("it has been silent for %g s",
                           (double)relay->roll->timeout / G_USEC_PER_SEC);
}

/* ---- the loop ---- */

void pst_relay_init(PstRelay *relay, const PstRoll *roll, PstRelayListener listener,
                    gpointer data) {
    gint64 now = g_get_monotonic_time();
    *relay = (PstRelay){.roll = roll, .listener = listener, .data = data, .naps.active_at = now};
    relay->post = pst_post_new(roll->world.size, receive, relay);
    relay->partners = g_new0(PstPartner, roll->world.size);
    relay->streams = g_hash_table_new(NULL, NULL);
    for (guint rank = get_first_partner(relay); rank < get_end_of_partners(relay); rank++)
        pst_countdown_start(&relay->partners[rank].silence, roll->timeout, now);
}

/* Says whether the object is ready. */
static gboolean wait_for_links(PstRelay *relay, PstObject *object, gint64 now) {
    PstWaitSet set;
    pst_wait_set_init(&set);
    pst_wait_set_read(&set, object);
    pst_monitor_prepare(&relay->monitor, &set);
    pst_naps_take(&relay->naps, &set, now);
    pst_monitor_collect(&relay->monitor, &set, now);
    gboolean is_ready = pst_wait_set_fired(&set, object);
    pst_wait_set_clear(&set);
    return is_ready;
}

void pst_relay_run(PstRelay *relay, PstObject *object) {
    gint64 now = g_get_monotonic_time();
    gint64 end = now + RUN_TIME;
    for (gboolean is_ready = FALSE; !is_ready && now < end;) {
        is_ready = wait_for_links(relay, object, now);
        advance_ready_streams(relay);
        PstTraffic traffic = pst_post_advance(relay->post, pst_naps_may_have_mail(&relay->naps));
        advance_ready_streams(relay);
        now = g_get_monotonic_time();
        pst_naps_learn(&relay->naps, traffic, now);
    }
    if (now >= relay->next_pulse)
        send_pulses(relay, now);
    if (now >= relay->next_silence_check)
        check_for_silence(relay, now);
}
