/* Receiving a value from a channel. It is copied out of shared memory before it is decoded, since
 * another process could change it under the decoder. */
#include "channel.h"

#include "blocks.h"
#include "holder.h"
#include "platform/cancel.h"
#include "platform/memory.h"
#include "src/codec/codec.h"
#include "src/config/lineage.h"
#include "src/loop/wait_set.h"

#include <string.h>

#define ON_STACK 2048

/* Each sender that dies can leave one record whose block never came. */
#define MAX_LOST_IN_A_ROW 64

/* A sender is given this many microseconds to get ahead, if its lead is less than so many bytes.
 * That has paid if it sends a few small messages meanwhile. */
#define TIME_FOR_LEAD 3
#define ENOUGH_LEAD 1024
#define LEAST_GAIN 192

typedef struct {
    ProcstartChannel *channel;
    const ProcstartType *type;
    gboolean thorough;
    gboolean is_lost; /* the record's sender died before its block was under way */
    PstRecord record;
    PstEnvelope envelope; /* in this machine's byte order */
    PstSource source;
    guint8 *room; /* ON_STACK bytes */
} Receiving;

static gboolean refuse_message(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The channel held a message that is not a value. It was dropped.");
    return FALSE;
}

static void read_record(const Receiving *receiving, gsize offset, void *data, gsize size) {
    pst_queue_read(&receiving->channel->in, &receiving->record, offset, data, size);
}

static gboolean read_envelope(Receiving *receiving, GError **error) {
    PstEnvelope *envelope = &receiving->envelope;
    if (receiving->record.size < sizeof *envelope)
        return refuse_message(error);
    read_record(receiving, 0, envelope, sizeof *envelope);
    envelope->fingerprint = GUINT64_FROM_LE(envelope->fingerprint);
    envelope->size = GUINT64_FROM_LE(envelope->size);
    envelope->generation = GUINT32_FROM_LE(envelope->generation);

    gsize rest = receiving->record.size - sizeof *envelope;
    guint64 expected = envelope->in_block ? sizeof(guint64) : envelope->size;
    if (envelope->name_size > MIN(rest, PST_MAX_NAME) || rest - envelope->name_size != expected)
        return refuse_message(error);
    return TRUE;
}

static gboolean check_type(const Receiving *receiving, GError **error) {
    if (receiving->envelope.fingerprint == pst_type_get_fingerprint(receiving->type))
        return TRUE;
    char name[PST_MAX_NAME + 1] = "";
    read_record(receiving, sizeof(PstEnvelope), name, receiving->envelope.name_size);
    char *printable = g_utf8_make_valid(name, -1);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                "The channel's next message was a %s as the sender defines it, and not this "
                "side's %s. It was dropped. Receive the type that was sent.",
                printable, pst_type_get_name(receiving->type));
    g_free(printable);
    return FALSE;
}

static gboolean check_size(const Receiving *receiving, GError **error) {
    if (receiving->envelope.size <= receiving->channel->limit)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                "A message of %" G_GUINT64_FORMAT
                " bytes is over the channel's limit of %" G_GUINT64_FORMAT
                ", and was dropped. Raise it with procstart_channel_set_size_limit().",
                receiving->envelope.size, receiving->channel->limit);
    return FALSE;
}

/* Where to copy the value to. Its size has been checked against memory that exists. */
static guint8 *make_room(Receiving *receiving, GError **error) {
    PstSource *source = &receiving->source;
    source->size = (gsize)receiving->envelope.size;
    source->data = receiving->room;
    if (source->size <= ON_STACK)
        return receiving->room;

    gsize size = source->size + PST_VALUE_ALIGNMENT;
    gboolean is_large = receiving->envelope.in_block;
    guint8 *block = is_large ? pst_copy_buffer_new(size) : g_try_malloc(size);
    if (block == NULL) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "There is not enough memory for a message of %" G_GSIZE_FORMAT " bytes.",
                    source->size);
        return NULL;
    }
    guint8 *start = block + receiving->envelope.skew % PST_VALUE_ALIGNMENT;
    source->data = start;
    source->owner = g_bytes_new_with_free_func(start, source->size,
                                               is_large ? pst_copy_buffer_free : g_free, block);
    return start;
}

static PstObject *take_block_memory(Receiving *receiving, GError **error) {
    GPtrArray *objects = receiving->source.objects;
    GError *failure = NULL;
    PstObject *memory = objects != NULL
                            ? pst_object_ref(objects->pdata[objects->len - 1])
                            : pst_queue_take_offer(&receiving->channel->in, &receiving->record,
                                                   receiving->envelope.offer, &failure);
    receiving->is_lost = memory == NULL && failure == NULL;
    if (failure != NULL)
        g_propagate_error(error, failure);
    if (memory != NULL && !pst_memory_accept(memory, error))
        g_clear_pointer(&memory, pst_object_unref);
    return memory;
}

static gboolean copy_from_block(Receiving *receiving, guint64 serial, GError **error) {
    PstQueue *queue = &receiving->channel->in;
    GPtrArray *objects = receiving->source.objects;
    PstBlock block;
    if (!pst_blocks_find(queue, serial, &block))
        block = (PstBlock){take_block_memory(receiving, error), serial};
    if (block.memory == NULL)
        return FALSE;
    if (objects != NULL)
        g_ptr_array_remove_index(objects, objects->len - 1);

    gsize size;
    const void *data = pst_memory_get_data(block.memory, &size);
    guint8 *room = NULL;
    if (receiving->envelope.size > size)
        refuse_message(error);
    else if ((room = make_room(receiving, error)) != NULL)
        pst_copy(room, data, receiving->source.size);
    pst_blocks_keep(queue, &block, NULL);
    return room != NULL;
}

static gboolean copy_value(Receiving *receiving, GError **error) {
    gsize offset = sizeof(PstEnvelope) + receiving->envelope.name_size;
    if (receiving->envelope.in_block) {
        guint64 serial;
        read_record(receiving, offset, &serial, sizeof serial);
        return copy_from_block(receiving, GUINT64_FROM_LE(serial), error);
    }
    guint8 *room = make_room(receiving, error);
    if (room != NULL)
        read_record(receiving, offset, room, receiving->source.size);
    return room != NULL;
}

static PstIo take_record(Receiving *receiving, GError **error) {
    PstQueue *queue = &receiving->channel->in;
    receiving->is_lost = FALSE;
    PstIo io = pst_queue_open(queue, receiving->thorough, &receiving->record,
                              &receiving->source.objects, error);
    if (io != PST_IO_DONE)
        return io;
    gboolean ok = read_envelope(receiving, error) && check_type(receiving, error) &&
                  check_size(receiving, error) && copy_value(receiving, error);
    pst_queue_finish(queue, &receiving->record);

    /* Small messages may have followed the one that began the offer. */
    if (receiving->envelope.in_block && receiving->record.n_objects == 0)
        receiving->channel->has_seen_offer = TRUE;
    if (receiving->channel->has_seen_offer && pst_queue_end_offer(queue))
        receiving->channel->has_seen_offer = FALSE;
    return ok ? PST_IO_DONE : PST_IO_FAILED;
}

/* Needs the receiver's word. */
static PstIo take_message(Receiving *receiving, GError **error) {
    for (int turn = 0; turn < MAX_LOST_IN_A_ROW; turn++) {
        PstIo io = take_record(receiving, error);
        if (!receiving->is_lost)
            return io;
    }
    refuse_message(error);
    return PST_IO_FAILED;
}

static gboolean decode(const Receiving *receiving, void *value, GError **error) {
    gboolean from_elder = receiving->envelope.generation < pst_get_generation();
    return pst_decode(receiving->type, &receiving->source,
                      PST_CODEC_OBJECTS | (from_elder ? PST_CODEC_LOAD : 0), value, error);
}

static PstIo try_to_receive(Receiving *receiving, void *value, gint64 deadline, GError **error) {
    guint64 *word = &receiving->channel->in.state->receiver;
    if (!pst_holder_take(receiving->channel->region->file, word, deadline)) {
        receiving->thorough = TRUE; /* the time is up, so there is no second try */
        return PST_IO_AGAIN;
    }
    pst_cancel_defer();
    PstIo io = take_message(receiving, error);
    pst_holder_leave(word);
    if (io == PST_IO_DONE && !decode(receiving, value, error))
        io = PST_IO_FAILED;
    g_clear_pointer(&receiving->source.owner, g_bytes_unref);
    g_clear_pointer(&receiving->source.objects, g_ptr_array_unref);
    pst_cancel_resume();
    return io;
}

/* A receiver that is right behind a fast sender takes the tail's cache line from it for every
 * message, which slows both several times over. */
static void let_sender_get_ahead(ProcstartChannel *channel) {
    guint32 lead = pst_queue_count_used(&channel->in);
    if (lead == 0 || lead >= ENOUGH_LEAD || !pst_spinner_may_try(&channel->for_lead))
        return;
    for (gint64 end = g_get_monotonic_time() + TIME_FOR_LEAD; g_get_monotonic_time() < end;)
        pst_atomic_pause();
    pst_spinner_learn(&channel->for_lead, pst_queue_count_used(&channel->in) >= lead + LEAST_GAIN);
}

/* While a receiver spins the batch stays open, so a message then costs no system call at all. */
static void spin_while_empty(ProcstartChannel *channel, gint64 deadline) {
    PstQueue *queue = &channel->in;
    if (pst_queue_has_known_record(queue))
        return;
    guint32 tail = pst_atomic_load(&queue->state->tail);
    if (pst_queue_count_used(queue) == 0)
        pst_spinner_wait(&channel->for_messages, &queue->state->tail, tail, deadline);
    let_sender_get_ahead(channel);
}

gboolean procstart_channel_receive_full(ProcstartChannel *channel, const ProcstartType *type,
                                        void *value, gint64 timeout, GError **error) {
    g_return_val_if_fail(channel != NULL && type != NULL, FALSE);
    g_return_val_if_fail(value != NULL || pst_type_get_size(type) == 0, FALSE);
    if (value != NULL)
        memset(value, 0, pst_type_get_size(type));
    pst_cancel_point();
    if (!pst_type_check(type, error) || !pst_channel_check_usable(channel, error))
        return FALSE;

    gint64 deadline = pst_deadline_after(timeout);
    guint8 room[ON_STACK];
    Receiving receiving = {
        .channel = channel, .type = type, .thorough = timeout == 0, .room = room};
    if (timeout != 0)
        spin_while_empty(channel, deadline);
    PstIo io;
    while ((io = try_to_receive(&receiving, value, deadline, error)) == PST_IO_AGAIN &&
           (pst_wait_for(channel->link, FALSE, deadline) || !receiving.thorough))
        receiving.thorough = TRUE;
    return pst_channel_judge(io, "a message on the channel", error);
}
