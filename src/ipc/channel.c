/* The life of a channel's ends, and what sending and receiving share. */
#include "channel.h"

#include "blocks.h"
#include "holder.h"
#include "platform/cancel.h"
#include "platform/thread.h"
#include "src/codec/codec.h"
#include "src/loop/wait_set.h"

#define WANTED_SIZE PST_QUEUE_REGION_SIZE(PST_QUEUE_MOST_BYTES)
#define LEAST_SIZE PST_QUEUE_REGION_SIZE(PST_QUEUE_LEAST_BYTES)

static ProcstartChannel *channel_new(PstObject *link, PstRegion *region, guint side) {
    ProcstartChannel *channel = g_new0(ProcstartChannel, 1);
    channel->refs = 1;
    channel->side = side;
    channel->fork_count = pst_get_fork_count();
    channel->limit = PST_DEFAULT_SIZE_LIMIT;
    channel->link = pst_object_ref(link);
    channel->region = pst_region_ref(region);
    pst_queue_attach(&channel->in, region, side, link);
    pst_queue_attach(&channel->out, region, !side, link);
    pst_object_publish(link);
    return channel;
}

static gboolean reserve_states(PstRegion *region, GError **error) {
    return region != NULL && pst_region_reserve(region, 0, PST_QUEUE_REGION_SIZE(0), error);
}

gboolean procstart_channel_new_pair(ProcstartChannel **a, ProcstartChannel **b, GError **error) {
    g_return_val_if_fail(a != NULL && b != NULL, FALSE);
    PstObject *links[2] = {NULL, NULL};
    *a = *b = NULL;
    pst_cancel_defer();
    PstRegion *region = pst_region_new(WANTED_SIZE, LEAST_SIZE, error);
    gboolean ok = reserve_states(region, error) && pst_link_new_pair(&links[0], &links[1], error);
    if (ok) {
        *a = channel_new(links[0], region, 0);
        *b = channel_new(links[1], region, 1);
        pst_queue_format(&(*a)->in);
        pst_queue_format(&(*b)->in);
    }
    pst_object_unref(links[0]);
    pst_object_unref(links[1]);
    pst_region_unref(region);
    pst_cancel_resume();
    return ok;
}

ProcstartChannel *procstart_channel_ref(ProcstartChannel *channel) {
    g_return_val_if_fail(channel != NULL, NULL);
    g_atomic_int_inc(&channel->refs);
    return channel;
}

/* Once the other end is gone, nobody reads what this one sent, and nothing more arrives. */
static void discard_what_nobody_needs(ProcstartChannel *channel) {
    if (!pst_channel_check_usable(channel, NULL) || !pst_link_is_closed(channel->link))
        return;
    pst_queue_discard(&channel->out);
    if (!pst_queue_is_staging(&channel->in) && pst_queue_count_used(&channel->in) == 0)
        pst_queue_discard(&channel->in);
}

void procstart_channel_unref(ProcstartChannel *channel) {
    if (channel == NULL || !g_atomic_int_dec_and_test(&channel->refs))
        return;
    pst_cancel_defer();
    discard_what_nobody_needs(channel);
    pst_blocks_forget(&channel->in);
    pst_blocks_forget(&channel->out);
    pst_object_unref(channel->link);

    /* If this was the last copy, the senders learn of it at once. */
    pst_queue_close_batch(&channel->in);
    pst_sleepers_wake(&channel->in.state->room);
    pst_region_unref(channel->region);
    g_free(channel);
    pst_cancel_resume();
}

void procstart_channel_set_size_limit(ProcstartChannel *channel, guint64 bytes) {
    g_return_if_fail(channel != NULL);
    channel->limit = bytes;
}

gboolean procstart_channel_get_pollfd(ProcstartChannel *channel, GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(channel != NULL && pollfd != NULL, FALSE);
    pst_cancel_defer();
    gboolean ok = pst_object_get_pollfd(channel->link, pollfd, error);
    if (ok && pst_queue_mark_polled(&channel->in) &&
        pst_holder_take(channel->region->file, &channel->in.state->receiver, 0)) {
        pst_queue_tidy_link(&channel->in);
        pst_holder_leave(&channel->in.state->receiver);
    }
    pst_cancel_resume();
    return ok;
}

static PstObject *unwrap(gpointer channel) {
    return ((ProcstartChannel *)channel)->link;
}

/* An end's place is its region's, doubled, plus its side. */
static PstObject *get_place(gpointer value, guint32 *place) {
    ProcstartChannel *channel = value;
    *place = channel->region->place * 2 + channel->side;
    return channel->region->file;
}

static gpointer wrap_placed(PstObject *link, PstObject *file, guint32 place, GError **error) {
    if (!pst_link_accept(link, error))
        return NULL;
    PstRegion *region = pst_region_open(file, place / 2, WANTED_SIZE, LEAST_SIZE, error);
    ProcstartChannel *channel =
        reserve_states(region, error) ? channel_new(link, region, place % 2) : NULL;
    pst_region_unref(region);
    return channel;
}

const ProcstartType *procstart__type_channel(void) {
    static const PstObjectClass object_class = {.name = "channel",
                                                .unwrap = unwrap,
                                                .unref = (GDestroyNotify)procstart_channel_unref,
                                                .get_place = get_place,
                                                .wrap_placed = wrap_placed};
    static gpointer type;
    return pst_type_for_objects(&type, &object_class);
}

gboolean pst_channel_check_usable(ProcstartChannel *channel, GError **error) {
    GPollFD ignored;
    return channel->fork_count == pst_get_fork_count() ||
           pst_object_get_pollfd(channel->link, &ignored, error);
}

gboolean pst_channel_judge(PstIo io, const char *awaited, GError **error) {
    if (io == PST_IO_AGAIN)
        pst_fail_timed_out(error, awaited);
    else if (io == PST_IO_CLOSED)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                            "Every copy of the channel's other end is closed.");
    return io == PST_IO_DONE;
}
