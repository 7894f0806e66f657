/* The memory of large messages: how it reaches the receivers, and when it is let go. */
#include "src/ipc/channel.h"
#include "src/ipc/queue_internal.h"
#include "tests/ipc/fixture.h"

#define LARGE ((gsize)200 << 10)

static void send_large(ProcstartChannel *end, gsize size, int serial) {
    g_autoptr(GBytes) message = new_message(size, serial);
    GError *error = NULL;

    ASSERT_OK(procstart_channel_send(end, bytes, &message, 0, &error), error);
}

static void receive_large(ProcstartChannel *end, gsize size, int serial) {
    g_autoptr(GBytes) message = NULL;
    GError *error = NULL;

    ASSERT_OK(procstart_channel_receive(end, bytes, &message, 0, &error), error);
    ck_assert(is_message(message, size, serial));
}

static ProcstartChannel *copy_end(ProcstartChannel *end) {
    g_auto(Pair) carrier = new_pair();
    ProcstartChannel *copy = NULL;

    ck_assert(procstart_channel_send(carrier.near, channel, &end, 0, NULL) &&
              procstart_channel_receive(carrier.far, channel, &copy, 0, NULL));
    return copy;
}

TEST(a_stream_stays_in_one_batch_and_a_new_receiver_finds_its_blocks) {
    g_autoptr(GPtrArray) newcomers =
        g_ptr_array_new_with_free_func((GDestroyNotify)procstart_channel_unref);
    g_auto(Pair) pair = new_pair();
    guint8 token;

    if (!pst_link_can_peek_objects())
        SKIP("each message brings its block here");
    for (int serial = 0; serial < 3; serial++)
        send_large(pair.near, LARGE, serial);
    guint32 n_batches = pst_queue_count_batches(&pair.near->out);
    for (int serial = 0; serial < 12; serial++) {
        g_ptr_array_add(newcomers, copy_end(pair.far));
        receive_large(newcomers->pdata[serial], LARGE, serial);
        send_large(pair.near, LARGE, serial + 3);
    }
    ck_assert_uint_eq(pst_queue_count_batches(&pair.near->out), n_batches);

    /* Nothing stays in transit once all is read. */
    send_int(pair.near, 7);
    for (int serial = 12; serial < 15; serial++)
        receive_large(pair.far, LARGE, serial);
    ck_assert_int_eq(receive_int(pair.far), 7);
    ck_assert_int_eq(pst_link_peek(pair.far->link, &token, NULL), PST_IO_AGAIN);
}

TEST(a_sender_that_dies_before_its_block_is_under_way_loses_only_that_message) {
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    g_auto(Pair) pair = new_pair();
    guint8 token;
    gsize moved;

    send_large(pair.near, LARGE, 0);
    pair.far->in.state->tail = 0;
    ck_assert_int_eq(pst_link_read(pair.far->link, &token, 1, FALSE, &moved, NULL), PST_IO_DONE);
    ck_assert(pst_link_claim(pair.far->link, 1, objects, NULL));
    g_autoptr(ProcstartChannel) successor = copy_end(pair.near);
    send_large(successor, LARGE, 1);
    receive_large(pair.far, LARGE, 1);
    assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
}

TEST(blocks_over_the_budget_go_when_the_channel_is_idle_or_closed) {
    const gsize size = (gsize)65 << 20;

    if (test_is_under("wine") || test_is_under("valgrind"))
        SKIP("descriptors cannot be counted exactly here");
    int at_first = test_count_descriptors();
    Pair pair = new_pair();
    int when_idle = test_count_descriptors();
    send_large(pair.near, size, 0);
    receive_large(pair.far, size, 0);
    WAIT_UNTIL(test_count_descriptors() == when_idle);
    send_large(pair.near, size, 1);
    clear_pair(&pair);
    WAIT_UNTIL(test_count_descriptors() == at_first);
}
