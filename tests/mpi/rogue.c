/* A rank that stands in for procstart-mpi on a node, and breaks its rules in the way that is named.
 * It waits for rank 0's first stream, misbehaves, and stays until the job is aborted. */
#include "src/mpi/post.h"
#include "src/mpi/roll.h"

#include <mpi.h>
#include <string.h>

#define LIFETIME (60 * G_TIME_SPAN_SECOND)

static PstPost *post;
static guint32 stream;

static void receive(gpointer data, guint rank, PstPacket *packet) {
    (void)data;
    (void)rank;
    if (packet != NULL && pst_packet_get_header(packet).kind == PST_PACKET_OPEN)
        stream = pst_packet_get_header(packet).stream;
    pst_packet_free(packet);
}

static void send_packet(PstPacketHeader header, gsize size) {
    PstPacket *packet = pst_packet_new(size);
    memset(pst_packet_get_data(packet), 'x', size);
    pst_packet_set_header(packet, header);
    pst_post_send(post, 0, packet);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void send_zeros(int size) {
    static char zeros[2 * PST_PACKET_MAX_DATA];
    MPI_Request request;
    MPI_Isend(zeros, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Only kinds that a node may send, or the first packet would be the last that is looked at. */
static void send_at_random(void) {
    static const guint32 kinds[] = {PST_PACKET_PULSE, PST_PACKET_DATA,      PST_PACKET_CREDIT,
                                    PST_PACKET_CLOSE, PST_PACKET_SIGNALLED, PST_PACKET_ENDED};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        guint32 kind = kinds[g_rand_int(random) % G_N_ELEMENTS(kinds)];
        guint32 id = i < 1900 ? g_rand_int(random) | 256 : stream;
        send_packet((PstPacketHeader){kind, id, g_rand_int(random)}, g_rand_int(random) % 999);
    }
}

static void misbehave(const char *how) {
    if (strcmp(how, "short") == 0)
        send_zeros(3);
    if (strcmp(how, "long") == 0)
        send_zeros(2 * PST_PACKET_MAX_DATA);
    if (strcmp(how, "credit") == 0)
        send_packet((PstPacketHeader){PST_PACKET_CREDIT, stream, G_MAXUINT32}, 0);
    if (strcmp(how, "theft") == 0)
        send_packet((PstPacketHeader){PST_PACKET_CLOSE, stream - 1, 0}, 0);
    for (int i = 0; strcmp(how, "flood") == 0 && i < 100; i++)
        send_packet((PstPacketHeader){PST_PACKET_DATA, stream, 0}, PST_PACKET_MAX_DATA);
    if (strcmp(how, "random") == 0)
        send_at_random();
    send_packet((PstPacketHeader){PST_PACKET_OPEN, stream, 0}, 0); /* only rank 0 may */
}

static int answer_with_another_version(void) {
    char answer[64 + 256 + 8] = "9.9.9";
    gint64 timeout = 0;
    pst_world_gather(answer, NULL, sizeof answer);
    pst_world_broadcast(&timeout, sizeof timeout);
    return timeout == 0 ? 0 : 1;
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    PstWorld world = pst_world_join();
    PstRoll roll;
    if (strcmp(how, "version") == 0)
        pst_world_leave(answer_with_another_version());
    if (!pst_roll_call(&roll, world))
        return 1;
    post = pst_post_new(world.size, receive, NULL);
    for (gint64 end = g_get_monotonic_time() + LIFETIME; g_get_monotonic_time() < end;) {
        if (!pst_post_advance(post, TRUE).has_moved)
            g_usleep(1000);
        if (stream != 0)
            misbehave(how);
        stream = 0;
    }
    return 1;
}
