/* A channel's pollable descriptor. */
#include "tests/ipc/fixture.h"

static GPollFD get_pollfd(ProcstartChannel *channel) {
    GError *error = NULL;
    GPollFD pollfd;

    ASSERT_OK(procstart_channel_get_pollfd(channel, &pollfd, &error), error);
    return pollfd;
}

static gboolean is_ready(GPollFD pollfd) {
    return g_poll(&pollfd, 1, 0) == 1;
}

TEST(a_channels_pollfd_is_ready_exactly_while_a_receive_would_not_block) {
    g_auto(Pair) pair = new_pair();

    send_int(pair.far, 1);
    GPollFD pollfd = get_pollfd(pair.near);
    ck_assert(is_ready(pollfd) && is_ready(pollfd));
    send_int(pair.far, 2);
    ck_assert_int_eq(receive_int(pair.near), 1);
    ck_assert(is_ready(pollfd));
    ck_assert_int_eq(receive_int(pair.near), 2);
    ck_assert(!is_ready(pollfd));

    send_int(pair.near, 3);
    ck_assert(!is_ready(pollfd));
    ck_assert(send_flood(&(Flood){pair.far, 1 << 20, 1}, NULL));
    ck_assert(is_ready(pollfd));
    assert_receive_gives(pair.near, PROCSTART_ERROR_MISMATCH);
    ck_assert(!is_ready(pollfd));

    procstart_clear(channel, &pair.far);
    WAIT_UNTIL(is_ready(pollfd));
    assert_receive_gives(pair.near, PROCSTART_ERROR_CLOSED);
    ck_assert(is_ready(pollfd));
}

enum {
    SENDERS = 3,
    MESSAGES = 40
};

typedef struct {
    Pair pair;
    ProcstartProcess *child;
    gsize size;
    int received;
    int *open;
    GMainLoop *loop;
} Sender;

static void start_senders(Sender *senders, int *open) {
    for (int i = 0; i < SENDERS; i++) {
        senders[i] = (Sender){.pair = new_pair(), .size = (gsize)10 << (7 * i), .open = open};
        senders[i].child = start_flood(&senders[i].pair, senders[i].size, MESSAGES);
    }
    *open = SENDERS;
}

/* The channel is ready, so a receive with no time to wait must not time out. */
static gboolean on_ready(gpointer data) {
    Sender *sender = data;
    g_autoptr(GBytes) message = NULL;
    GError *error = NULL;

    if (procstart_channel_receive(sender->pair.near, bytes, &message, 0, &error)) {
        ck_assert(is_message(message, sender->size, sender->received++));
        return G_SOURCE_CONTINUE;
    }
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
    if (--*sender->open == 0 && sender->loop)
        g_main_loop_quit(sender->loop);
    return G_SOURCE_REMOVE;
}

static void finish_senders(Sender *senders) {
    for (int i = 0; i < SENDERS; i++) {
        ck_assert_int_eq(senders[i].received, MESSAGES);
        procstart_process_free(senders[i].child);
        clear_pair(&senders[i].pair);
    }
}

TEST(a_main_loop_reads_several_channels_to_their_end) {
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    Sender senders[SENDERS];
    int open;

    start_senders(senders, &open);
    for (int i = 0; i < SENDERS; i++) {
        GPollFD pollfd = get_pollfd(senders[i].pair.near);
        g_autoptr(GSource) source = procstart_source_new(&pollfd);

        senders[i].loop = loop;
        g_source_set_callback(source, on_ready, &senders[i], NULL);
        g_source_attach(source, NULL);
    }
    g_main_loop_run(loop);
    finish_senders(senders);
}

TEST(a_plain_poll_loop_reads_several_channels_to_their_end) {
    Sender senders[SENDERS], *polled[SENDERS];
    GPollFD pollfds[SENDERS];
    int open;

    start_senders(senders, &open);
    for (int i = 0; i < SENDERS; i++) {
        polled[i] = &senders[i];
        pollfds[i] = get_pollfd(senders[i].pair.near);
    }
    while (open > 0) {
        ck_assert_int_gt(g_poll(pollfds, open, -1), 0);
        for (int i = open - 1; i >= 0; i--) {
            if (pollfds[i].revents && on_ready(polled[i]) == G_SOURCE_REMOVE) {
                polled[i] = polled[open];
                pollfds[i] = pollfds[open];
            }
        }
    }
    finish_senders(senders);
}
