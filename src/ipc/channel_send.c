/* Sending a value over a channel. */
#include "channel.h"

#include "blocks.h"
#include "holder.h"
#include "platform/cancel.h"
#include "platform/memory.h"
#include "src/config/lineage.h"
#include "src/loop/wait_set.h"
#include "src/wire/frame.h"

#include <string.h>

/* A ring is counted in shares. A message of up to one share always goes in it. A message in a block
 * takes up one too, so that a slow receiver holds its sender up before that has taken much memory.
 * In between, the ring is faster, but such messages may fill only a part of it, of which two must
 * fit. That leaves room for seven messages of any sizes. */
#define SHARES 14
#define SHARES_FOR_MEDIUM 9

/* With this many messages under way the receiver has work enough. A sender would rather wait for
 * their memory then, for about as long as making a block would take. */
#define ENOUGH_BLOCKS 2
#define FRESH_BYTES_PER_MICROSECOND 1000

/* Above this, the system calls that an offer saves do not show. */
#define LARGEST_OFFERED ((guint64)4 << 20)

typedef struct {
    ProcstartChannel *channel;
    const ProcstartType *type;
    const void *value;
    gint64 deadline;
    GError **error;
    PstIo io;

    PstEncoded encoded;
    guint64 size;
    guint8 skew;
    PstBlock block;
    gboolean offers_block; /* rather than having it as an object */
    gboolean adds_objects; /* other than a block that is used again */
    gint64 waiting_since;  /* or 0 */

    PstRecord record;
    gsize written; /* of the record, or of the block */
} Sending;

static guint32 get_share(const PstQueue *queue) {
    return (queue->capacity / SHARES) & ~(guint32)63;
}

static guint32 get_head(const Sending *sending) {
    return pst_atomic_load(&sending->channel->out.state->head);
}

/* Waits until a receiver has moved the head from there, or for a while. FALSE if the time is up. */
static gboolean await_progress(Sending *sending, guint32 head, gint64 deadline) {
    PstQueueState *state = sending->channel->out.state;
    gint64 now = g_get_monotonic_time();
    if (now >= deadline)
        return FALSE;
    if (sending->waiting_since == 0)
        sending->waiting_since = now;
    if (pst_spinner_wait(&sending->channel->for_room, &state->head, head, deadline))
        return TRUE;
    guint32 round = pst_sleepers_enlist(&state->room);
    if (get_head(sending) == head)
        pst_sleepers_sleep(&state->room, round,
                           pst_holder_get_slice(now - sending->waiting_since, deadline - now));
    return TRUE;
}

static gint64 get_end_of_patience(const Sending *sending) {
    gint64 end = pst_deadline_after((gint64)(sending->size / FRESH_BYTES_PER_MICROSECOND));
    return MIN(end, sending->deadline);
}

static gboolean suits_the_ring(Sending *sending) {
    const PstQueue *queue = &sending->channel->out;
    guint64 span = sending->size + PST_MAX_OVERHEAD;
    guint32 part = get_share(queue) * SHARES_FOR_MEDIUM;
    if (span <= get_share(queue) || span > part / 2)
        return span <= get_share(queue);
    for (gint64 deadline = get_end_of_patience(sending);;) {
        guint32 head = get_head(sending);
        if (pst_queue_count_used(queue) + span <= part)
            return TRUE;
        if (!await_progress(sending, head, deadline))
            return FALSE;
    }
}

static gboolean reuse_block(Sending *sending) {
    gint64 deadline = get_end_of_patience(sending);
    for (;;) {
        guint n_busy;
        guint32 head = get_head(sending);
        if (pst_blocks_reuse(&sending->channel->out, sending->size, &sending->block, &n_busy))
            return TRUE;
        if (n_busy < ENOUGH_BLOCKS || !await_progress(sending, head, deadline))
            return FALSE;
    }
}

static void copy_to_block(PstSpan part, gpointer data) {
    Sending *sending = data;
    guint8 *block = pst_memory_get_data(sending->block.memory, NULL);
    pst_copy(block + sending->written, part.data, part.size);
    sending->written += part.size;
}

static gboolean fill_block(Sending *sending) {
    if (!reuse_block(sending)) {
        pst_cancel_defer();
        gboolean made = pst_block_new(sending->size, &sending->block, sending->error);
        pst_cancel_resume();
        if (!made)
            return FALSE;
        sending->adds_objects = TRUE;
    }
    PstEncoded *encoded = &sending->encoded;
    pst_encoded_walk(encoded, copy_to_block, sending);
    pst_cancel_defer();
    sending->offers_block = (encoded->objects == NULL || encoded->objects->len == 0) &&
                            sending->size <= LARGEST_OFFERED && pst_link_can_peek_objects();
    pst_cancel_resume();
    if (encoded->objects == NULL)
        encoded->objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    g_ptr_array_add(encoded->objects, pst_object_ref(sending->block.memory));
    return TRUE;
}

static void copy_to_record(PstSpan part, gpointer data) {
    Sending *sending = data;
    pst_queue_write(&sending->channel->out, &sending->record, sending->written, part);
    sending->written += part.size;
}

/* Appends the record to the open batch, if that offers its block. */
static gboolean append_under_offer(Sending *sending) {
    PstQueue *queue = &sending->channel->out;
    const PstOffer *offer = &sending->channel->offer;
    guint8 index = 0;
    while (index < offer->n && offer->serials[index] != sending->block.serial)
        index++;
    if (index == offer->n || offer->n_batches != pst_queue_count_batches(queue))
        return FALSE;
    pst_queue_write(queue, &sending->record, offsetof(PstEnvelope, offer), (PstSpan){&index, 1});
    return pst_queue_append(queue, &sending->record);
}

/* A new batch also offers the blocks that are under way, since the next messages will use those. */
static PstIo commit_with_offer(Sending *sending) {
    PstQueue *queue = &sending->channel->out;
    PstOffer offer = {.serials = {sending->block.serial}};
    PstObject *objects[PST_MAX_OFFER] = {sending->block.memory};
    offer.n = 1 + pst_blocks_list_busy(queue, LARGEST_OFFERED, PST_MAX_OFFER - 1, objects + 1,
                                       offer.serials + 1);
    pst_queue_write(queue, &sending->record, offsetof(PstEnvelope, offer), (PstSpan){"", 1});
    PstIo io = pst_queue_commit(queue, &sending->record, objects, offer.n, sending->error);
    offer.n_batches = pst_queue_count_batches(queue);
    if (io == PST_IO_DONE)
        sending->channel->offer = offer;
    for (guint i = 1; i < offer.n; i++)
        pst_object_unref(objects[i]);
    return io;
}

static PstIo commit(Sending *sending) {
    PstQueue *queue = &sending->channel->out;
    const PstRecord *record = &sending->record;
    if (sending->offers_block)
        return append_under_offer(sending) ? PST_IO_DONE : commit_with_offer(sending);
    if (record->n_objects == 0 && pst_queue_append(queue, record))
        return PST_IO_DONE;
    PstObject **objects =
        record->n_objects > 0 ? (PstObject **)sending->encoded.objects->pdata : NULL;
    return pst_queue_commit(queue, record, objects, record->n_objects, sending->error);
}

/* Needs the sender's word. */
static PstIo write_record(Sending *sending) {
    PstQueue *queue = &sending->channel->out;
    const GPtrArray *objects = sending->encoded.objects;
    const char *name = pst_type_get_name(sending->type);
    gsize name_size = strlen(name);
    guint64 fingerprint = pst_type_get_fingerprint(sending->type);
    guint32 generation = pst_get_generation();
    guint64 serial = GUINT64_TO_LE(sending->block.serial);
    PstEnvelope envelope = {.fingerprint = GUINT64_TO_LE(fingerprint),
                            .size = GUINT64_TO_LE(sending->size),
                            .generation = GUINT32_TO_LE(generation),
                            .name_size = (guint8)MIN(name_size, PST_MAX_NAME),
                            .skew = sending->skew,
                            .in_block = sending->block.memory != NULL};

    gsize rest = envelope.in_block ? sizeof serial : (gsize)sending->size;
    sending->record.size = (guint32)(sizeof envelope + envelope.name_size + rest);
    sending->record.n_objects = objects != NULL && !sending->offers_block ? objects->len : 0;
    PstIo io = pst_queue_begin(queue, &sending->record, envelope.in_block ? get_share(queue) : 0,
                               sending->error);
    if (io != PST_IO_DONE)
        return io;

    sending->written = 0;
    copy_to_record((PstSpan){&envelope, sizeof envelope}, sending);
    copy_to_record((PstSpan){name, envelope.name_size}, sending);
    if (envelope.in_block)
        copy_to_record((PstSpan){&serial, sizeof serial}, sending);
    else
        pst_encoded_walk(&sending->encoded, copy_to_record, sending);
    return commit(sending);
}

/* DONE unless the message has to wait for others' descriptors to arrive. */
static PstIo check_transit(const Sending *sending) {
    const GPtrArray *objects = sending->encoded.objects;
    if (!sending->adds_objects ||
        pst_link_has_room_in_transit((PstObject **)objects->pdata, objects->len))
        return PST_IO_DONE;
    return pst_link_is_closed(sending->channel->link) ? PST_IO_CLOSED : PST_IO_AGAIN;
}

static PstIo try_to_send(Sending *sending) {
    guint64 *word = &sending->channel->out.state->sender;
    if (!pst_holder_take(sending->channel->region->file, word, sending->deadline))
        return PST_IO_AGAIN;
    pst_cancel_defer();
    PstIo io = check_transit(sending);
    if (io == PST_IO_DONE)
        io = write_record(sending);
    pst_holder_leave(word);
    pst_cancel_resume();
    return io;
}

static gboolean prepare(Sending *sending) {
    if (!pst_encode(sending->type, sending->value, PST_CODEC_OBJECTS | PST_CODEC_BORROW,
                    sending->channel->limit, &sending->encoded, sending->error)) {
        g_prefix_error(sending->error, "Cannot send over the channel: ");
        return FALSE;
    }
    sending->adds_objects = sending->encoded.objects != NULL && sending->encoded.objects->len > 0;
    sending->size = pst_encoded_measure(&sending->encoded, &sending->skew);
    return suits_the_ring(sending) || fill_block(sending);
}

static void send_message(gpointer data) {
    Sending *sending = data;
    if (!prepare(sending))
        return;

    /* The first try spares the look at the head, which would slow the receiver. */
    sending->io = try_to_send(sending);
    while (sending->io == PST_IO_AGAIN && g_get_monotonic_time() < sending->deadline) {
        guint32 head = get_head(sending);
        sending->io = try_to_send(sending);
        if (sending->io == PST_IO_AGAIN)
            await_progress(sending, head, sending->deadline);
    }
}

static void clear(gpointer data) {
    Sending *sending = data;
    if (sending->block.memory == NULL && sending->encoded.objects == NULL) {
        pst_encoded_clear(&sending->encoded);
        return;
    }
    guint32 end = sending->record.position + sending->record.span;
    pst_cancel_defer();
    if (sending->block.memory != NULL)
        pst_blocks_keep(&sending->channel->out, &sending->block,
                        sending->io == PST_IO_DONE ? &end : NULL);
    pst_encoded_clear(&sending->encoded);
    pst_cancel_resume();
}

gboolean procstart_channel_send_full(ProcstartChannel *channel, const ProcstartType *type,
                                     const void *value, gint64 timeout, GError **error) {
    g_return_val_if_fail(channel != NULL && type != NULL, FALSE);
    g_return_val_if_fail(value != NULL || pst_type_get_size(type) == 0, FALSE);
    pst_cancel_point();
    if (!pst_channel_check_usable(channel, error))
        return FALSE;

    guint8 room[2048];
    Sending sending = {.channel = channel,
                       .type = type,
                       .value = value,
                       .deadline = pst_deadline_after(timeout),
                       .error = error,
                       .io = PST_IO_FAILED,
                       .encoded = {.data = room, .capacity = sizeof room}};
    pst_call_with_cleanup(send_message, clear, &sending);
    clear(&sending);
    return pst_channel_judge(sending.io, "room in the channel", error);
}
