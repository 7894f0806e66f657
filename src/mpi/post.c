/* The calls of MPI that do not block.
 *
 * A receive is begun only for a message that a probe has found. One that was posted for any source
 * could be matched by a node that is then cut off in mid-message, and would never finish. */
#include "post.h"

#include <mpi.h>

#define TAG 0

/* So that ranks which send as fast as we receive cannot keep us from all else. */
#define MAX_PROBES 64

typedef struct {
    GList node;
    MPI_Request request;
    PstPacket *packet; /* NULL if the transfer could not be begun */
} Transfer;

typedef struct {
    GQueue sends; /* of Transfer, oldest first */
    GQueue receives;
    GList busy_node; /* its data is NULL unless it is in the post's list */
} Route;

struct PstPost {
    guint n_ranks;
    Route *routes; /* one for each rank */
    GQueue busy;   /* the routes that have transfers */
    PstPostReceiver receiver;
    gpointer data;
    PstTraffic traffic;
};

PstPost *pst_post_new(guint n_ranks, PstPostReceiver receiver, gpointer data) {
    PstPost *post = g_new0(PstPost, 1);
    post->n_ranks = n_ranks;
    post->routes = g_new0(Route, n_ranks);
    post->receiver = receiver;
    post->data = data;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    return post;
}

guint pst_post_get_n_ranks(const PstPost *post) {
    return post->n_ranks;
}

static Transfer *add_transfer(PstPost *post, Route *route, GQueue *queue, PstPacket *packet) {
    Transfer *transfer = g_new(Transfer, 1);
    *transfer = (Transfer){{.data = transfer}, MPI_REQUEST_NULL, packet};
    g_queue_push_tail_link(queue, &transfer->node);
    if (route->busy_node.data == NULL) {
        route->busy_node.data = route;
        g_queue_push_tail_link(&post->busy, &route->busy_node);
    }
    return transfer;
}

/* The analyzer expects each request to be waited for in the function that makes it. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
void pst_post_send(PstPost *post, guint rank, PstPacket *packet) {
    Route *route = &post->routes[rank];
    Transfer *transfer = add_transfer(post, route, &route->sends, packet);
    if (MPI_Isend(packet->bytes, (int)(PST_PACKET_HEADER_SIZE + packet->size), MPI_BYTE, (int)rank,
                  TAG, MPI_COMM_WORLD, &transfer->request) != MPI_SUCCESS)
        g_clear_pointer(&transfer->packet, pst_packet_free);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

void pst_post_tell(PstPost *post, guint rank, PstPacketHeader header) {
    PstPacket *packet = pst_packet_new(0);
    pst_packet_set_header(packet, header);
    pst_post_send(post, rank, packet);
}

gboolean pst_post_is_sending(const PstPost *post, guint rank) {
    return post->routes[rank].sends.length > 0;
}

/* A message of a size that no packet has is left unreceived. */
static void begin_receive(PstPost *post, MPI_Message *message, const MPI_Status *status) {
    Route *route = &post->routes[status->MPI_SOURCE];
    Transfer *transfer = add_transfer(post, route, &route->receives, NULL);
    int size = 0;
    if (MPI_Get_count(status, MPI_BYTE, &size) != MPI_SUCCESS || size < PST_PACKET_HEADER_SIZE ||
        (gsize)size > PST_PACKET_HEADER_SIZE + PST_PACKET_MAX_DATA)
        return;
    transfer->packet = pst_packet_new((gsize)size - PST_PACKET_HEADER_SIZE);
    if (MPI_Imrecv(transfer->packet->bytes, size, MPI_BYTE, message, &transfer->request) !=
        MPI_SUCCESS)
        g_clear_pointer(&transfer->packet, pst_packet_free);
}

static gboolean probe(PstPost *post) {
    int is_found = 0;
    MPI_Message message;
    MPI_Status status;
    if (MPI_Improbe(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &is_found, &message, &status) !=
            MPI_SUCCESS ||
        !is_found)
        return FALSE;
    begin_receive(post, &message, &status);
    return TRUE;
}

/* Removes the oldest transfer if it is over. *packet is then NULL if it has failed. */
static gboolean take_finished(PstPost *post, GQueue *queue, PstPacket **packet) {
    Transfer *transfer = g_queue_peek_head(queue);
    int is_done = 0;
    if (transfer == NULL)
        return FALSE;
    if (transfer->packet != NULL &&
        MPI_Test(&transfer->request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        g_clear_pointer(&transfer->packet, pst_packet_free);
    if (transfer->packet != NULL && !is_done)
        return FALSE;

    *packet = transfer->packet;
    if (*packet != NULL && pst_packet_get_header(*packet).kind != PST_PACKET_PULSE)
        post->traffic.has_moved = TRUE;
    g_queue_unlink(queue, &transfer->node);
    g_free(transfer);
    return TRUE;
}

static void advance_route(PstPost *post, Route *route) {
    guint rank = (guint)(route - post->routes);
    PstPacket *packet = NULL;
    while (take_finished(post, &route->receives, &packet)) {
        post->traffic.has_received = TRUE;
        post->receiver(post->data, rank, packet);
    }
    while (take_finished(post, &route->sends, &packet)) {
        if (packet == NULL)
            post->receiver(post->data, rank, NULL);
        pst_packet_free(packet);
    }
    if (route->sends.length == 0 && route->receives.length == 0) {
        g_queue_unlink(&post->busy, &route->busy_node);
        route->busy_node.data = NULL;
    }
}

static void advance_routes(PstPost *post) {
    for (GList *node = post->busy.head, *next; node != NULL; node = next) {
        next = node->next;
        advance_route(post, node->data);
    }
}

PstTraffic pst_post_advance(PstPost *post, gboolean may_have_mail) {
    post->traffic = (PstTraffic){.has_moved = FALSE};
    if (!may_have_mail)
        advance_routes(post);
    if (!may_have_mail && post->busy.length == 0)
        return post->traffic;

    /* A probe looks before it reads from the network, so a first miss says nothing. */
    for (int i = 0; i < MAX_PROBES && (probe(post) || i == 0); i++)
        continue;
    advance_routes(post);
    return post->traffic;
}
