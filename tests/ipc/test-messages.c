/* Sending and receiving: order, types, sizes, timeouts and the end of a channel. */
#include "tests/ipc/fixture.h"

#ifndef G_OS_WIN32
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

/* Below, near and far above the size that an OS moves in one piece. */
static const gsize sizes[] = {10, 30000, 200000};

static void assert_receives(ProcstartChannel *channel, gsize size, int serial) {
    g_autoptr(GBytes) message = NULL;
    GError *error = NULL;

    ASSERT_OK(procstart_channel_receive(channel, bytes, &message, -1, &error), error);
    if (!is_message(message, size, serial))
        ck_abort_msg("Message %d of %d bytes is wrong", serial, (int)size);
}

TEST(messages_go_both_ways_in_order) {
    g_auto(Pair) pair = new_pair();

    for (int i = 0; i < 20; i++) {
        send_int(pair.near, i);
        send_int(pair.far, -i);
    }
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(receive_int(pair.far), i);
        ck_assert_int_eq(receive_int(pair.near), -i);
    }
    assert_receive_gives(pair.near, PROCSTART_ERROR_TIMED_OUT);
}

TEST(a_child_answers_until_the_parent_closes_its_end) {
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, count_on, &pair.far, &error);

    ASSERT_OK(child, error);
    for (int i = 0; i < test_scale(1000); i++) {
        send_int(pair.near, i);
        ck_assert_int_eq(receive_int(pair.near), i + 1);
    }
    procstart_clear(channel, &pair.near);
    ASSERT_OK(procstart_process_join(child, count_on, NULL, &error), error);
}

TEST(a_message_may_be_empty) {
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;

    ASSERT_OK(procstart_channel_send(pair.near, none, NULL, 0, &error), error);
    ASSERT_OK(procstart_channel_receive(pair.far, none, NULL, 0, &error), error);
    assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
}

TEST(a_message_of_any_size_is_buffered_with_nobody_reading) {
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;

    for (gsize power = 64; power <= 16 << 20; power *= 2) {
        for (gsize size = power < 1 << 17 ? power - 48 : power; size <= power + 1; size++) {
            g_autoptr(GBytes) message = new_message(size, 0);

            ASSERT_OK(procstart_channel_send(pair.near, bytes, &message, 0, &error), error);
            assert_receives(pair.far, size, 0);
        }
    }
}

TEST(a_receive_waits_as_long_as_it_was_told) {
    g_auto(Pair) pair = new_pair();
    gint64 start = g_get_monotonic_time();
    GError *error = NULL;
    int number = 7;

    ck_assert(!procstart_channel_receive(pair.near, int, &number, 20500, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    ck_assert_int_ge(g_get_monotonic_time() - start, 20500);

    G_GNUC_UNUSED g_autoptr(ProcstartProcess) child = start_flood(&pair, 1, 1);
    g_autoptr(GBytes) message = NULL;
    ASSERT_OK(procstart_channel_receive(pair.near, bytes, &message, G_MAXINT64, &error), error);
}

/* Returns how many messages went before one timed out. */
static int fill(ProcstartChannel *channel, gsize size, int first, gint64 timeout) {
    for (int serial = first;; serial++) {
        g_autoptr(GBytes) message = new_message(size, serial);
        GError *error = NULL;

        if (!procstart_channel_send(channel, bytes, &message, timeout, &error)) {
            ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
            return serial - first;
        }
        if ((guint64)serial * size > 512 << 20)
            ck_abort_msg("The channel took 512 MiB that nobody read");
    }
}

TEST(a_send_that_times_out_sends_nothing) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        int sent = fill(pair.near, sizes[i], 0, 0);

        ck_assert_int_gt(sent, 0);
        assert_receives(pair.far, sizes[i], 0);
        sent += fill(pair.near, sizes[i], sent, 3000);
        for (int serial = 1; serial < sent; serial++)
            assert_receives(pair.far, sizes[i], serial);
        assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
        send_int(pair.near, 5);
        ck_assert_int_eq(receive_int(pair.far), 5);
    }
}

TEST(a_sender_that_nobody_reads_is_held_up_before_it_takes_much_memory) {
    g_auto(Pair) pair = new_pair();
    ck_assert_int_lt(fill(pair.near, 8 << 20, 0, 0), 16);
}

TEST(receives_that_time_out_lose_nothing) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const int count = test_scale(200);
        g_auto(Pair) pair = new_pair();
        G_GNUC_UNUSED g_autoptr(ProcstartProcess) child = start_flood(&pair, sizes[i], count);

        for (int serial = 0, tries = 0; serial < count; tries++) {
            g_autoptr(GBytes) message = NULL;
            GError *error = NULL;

            if (procstart_channel_receive(pair.near, bytes, &message, tries % 2 * 50L, &error))
                ck_assert(is_message(message, sizes[i], serial++));
            else
                ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
        }
    }
}

TEST(messages_outlive_a_sender_that_has_exited_and_then_comes_closed) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        GError *error = NULL;

        send_int(pair.near, 1); /* a message that is never read must not disturb the rest */
        g_autoptr(ProcstartProcess) child = start_flood(&pair, sizes[i], 2);
        ASSERT_OK(procstart_process_join(child, flood, NULL, &error), error);
        assert_receives(pair.near, sizes[i], 0);
        assert_receives(pair.near, sizes[i], 1);
        assert_receive_gives(pair.near, PROCSTART_ERROR_CLOSED);
        assert_receive_gives(pair.near, PROCSTART_ERROR_CLOSED);
    }
}

TEST(a_sender_that_is_killed_leaves_whole_messages_and_then_closed) {
    for (int round = 0; round < MAX(3, test_scale(30)); round++) {
        gsize size = sizes[round % G_N_ELEMENTS(sizes)];
        g_auto(Pair) pair = new_pair();
        g_autoptr(ProcstartProcess) child = start_flood(&pair, size, -1);
        GError *error = NULL;
        GBytes *message;

        for (int serial = 0; procstart_channel_receive(pair.near, bytes, &message, -1, &error);
             serial++) {
            ck_assert(is_message(message, size, serial));
            g_bytes_unref(message);
            if (serial == round)
                test_kill(procstart_process_get_pid(child));
        }
        ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
    }
}

TEST(a_send_to_a_closed_channel_is_closed_and_raises_no_signal) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        GError *error = NULL;

        send_int(pair.far, 9);
        procstart_clear(channel, &pair.far);
        ck_assert(!send_flood(&(Flood){pair.near, sizes[i], 1}, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
        ck_assert_int_eq(receive_int(pair.near), 9);
    }
}

TEST(a_blocked_sender_gets_closed_when_the_reader_goes) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        GError *error = NULL;

        fill(pair.far, sizes[i], 0, 0);
        g_autoptr(ProcstartProcess) child = start_flood(&pair, sizes[i], -1);
        ck_assert(!procstart_process_wait(child, 20000, NULL));
        procstart_clear(channel, &pair.near);
        ck_assert(!procstart_process_join(child, flood, NULL, &error));
        ASSERT_CONTAINS(error->message, "closed");
        ASSERT_ERROR(&error, PROCSTART_ERROR_TASK_FAILED);
    }
}

TEST(closed_comes_only_when_every_copy_of_the_other_end_is_gone) {
    g_auto(Pair) pair = new_pair();
    g_auto(Pair) carrier = new_pair();
    ProcstartChannel *reference = procstart_channel_ref(pair.far), *copy;
    GError *error = NULL;

    procstart_clear(channel, &pair.far);
    assert_receive_gives(pair.near, PROCSTART_ERROR_TIMED_OUT);
    ASSERT_OK(procstart_channel_send(carrier.near, channel, &reference, -1, &error), error);
    procstart_channel_unref(reference);
    assert_receive_gives(pair.near, PROCSTART_ERROR_TIMED_OUT);
    ASSERT_OK(procstart_channel_receive(carrier.far, channel, &copy, -1, &error), error);
    send_int(copy, 3);
    procstart_channel_unref(copy);
    ck_assert_int_eq(receive_int(pair.near), 3);
    assert_receive_gives(pair.near, PROCSTART_ERROR_CLOSED);
}

TEST(a_child_holds_no_end_that_it_was_not_given) {
    g_auto(Pair) unrelated = new_pair();
    g_auto(Pair) pair = new_pair();
    G_GNUC_UNUSED g_autoptr(ProcstartProcess) child =
        procstart_start(NULL, count_on, &pair.far, NULL);

    send_int(pair.near, 1);
    ck_assert_int_eq(receive_int(pair.near), 2);
    procstart_clear(channel, &unrelated.far);
    assert_receive_gives(unrelated.near, PROCSTART_ERROR_CLOSED);
}

static gboolean take_one(ProcstartChannel *const *channel, int *number, GError **error) {
    return procstart_channel_receive(*channel, int, number, 0, error);
}
PROCSTART_DEFINE_TASK(take_one, channel, int);

TEST(copies_of_an_end_take_turns_and_none_reads_ahead) {
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;

    for (int i = 0; i < 4; i++)
        send_int(pair.near, i);
    for (int i = 0, number; i < 4; i += 2) {
        ck_assert_int_eq(receive_int(pair.far), i);
        ASSERT_OK(procstart_call(NULL, take_one, &pair.far, &number, &error), error);
        ck_assert_int_eq(number, i + 1);
    }
}

static gpointer flood_from_thread(gpointer order) {
    return GINT_TO_POINTER(send_flood(order, NULL));
}

TEST(one_thread_sends_on_an_end_while_another_receives) {
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        Flood order = {pair.near, sizes[i], test_scale(200)};
        g_autoptr(ProcstartChannel) far = procstart_channel_ref(pair.far);
        G_GNUC_UNUSED g_autoptr(ProcstartProcess) child =
            start_flood(&pair, order.size, order.count);
        GThread *thread = g_thread_new("sender", flood_from_thread, &order);

        for (int serial = 0; serial < order.count; serial++) {
            assert_receives(pair.near, order.size, serial);
            assert_receives(far, order.size, serial);
        }
        ck_assert(g_thread_join(thread));
    }
}

typedef struct {
    int x, y;
} Point;
PROCSTART_DEFINE_STRUCT(Point, PROCSTART_FIELD(Point, x, int), PROCSTART_FIELD(Point, y, int));

typedef struct {
    int width, height;
} Extent;
PROCSTART_DEFINE_STRUCT(Extent, PROCSTART_FIELD(Extent, width, int),
                        PROCSTART_FIELD(Extent, height, int));

TEST(a_message_of_another_type_is_dropped_with_mismatch) {
    g_auto(Pair) pair = new_pair();
    const Point point = {1, 2};
    Extent extent = {3, 4};
    GError *error = NULL;

    ASSERT_OK(procstart_channel_send(pair.near, Point, &point, -1, &error), error);
    ASSERT_OK(send_flood(&(Flood){pair.near, 1 << 20, 1}, &error), error);
    send_int(pair.near, 8);

    ck_assert(!procstart_channel_receive(pair.far, Extent, &extent, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "Extent");
    ck_assert(extent.width == 0 && extent.height == 0);
    assert_receive_gives(pair.far, PROCSTART_ERROR_MISMATCH);
    ck_assert_int_eq(receive_int(pair.far), 8);
}

typedef struct {
    ProcstartChannel *channel;
    GMutex *lock;
} Guarded;
PROCSTART_DEFINE_LOCAL(Lock, GMutex *, "a lock belongs to one process");
PROCSTART_DEFINE_STRUCT(Guarded, PROCSTART_FIELD(Guarded, channel, channel),
                        PROCSTART_FIELD(Guarded, lock, Lock));

TEST(a_value_that_cannot_be_sent_is_refused_whole) {
    g_auto(Pair) pair = new_pair();
    g_auto(Pair) inner = new_pair();
    static GMutex lock;
    const Guarded guarded = {inner.far, &lock};
    GError *error = NULL;

    ck_assert(!procstart_channel_send(pair.near, Guarded, &guarded, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "Guarded.lock", "belongs to one process");
    procstart_clear(channel, &inner.far);
    assert_receive_gives(inner.near, PROCSTART_ERROR_CLOSED);
    send_int(pair.near, 1);
    ck_assert_int_eq(receive_int(pair.far), 1);
}

#ifndef G_OS_WIN32

static void do_nothing(G_GNUC_UNUSED int number) {
}

TEST(signals_neither_end_a_wait_early_nor_damage_a_message) {
    const struct timeval often = {.tv_usec = 200L * test_slowdown()};
    struct sigaction action = {.sa_handler = do_nothing};
    g_auto(Pair) pair = new_pair();
    gint64 start = g_get_monotonic_time();
    int number;

    ck_assert_int_eq(sigaction(SIGALRM, &action, NULL), 0);
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    ck_assert(!procstart_channel_receive(pair.near, int, &number, 30000, NULL));
    ck_assert_int_ge(g_get_monotonic_time() - start, 30000);
    ck_assert(send_flood(&(Flood){pair.far, 8 << 20, 1}, NULL));
    assert_receives(pair.near, 8 << 20, 0);

    G_GNUC_UNUSED g_autoptr(ProcstartProcess) child = start_flood(&pair, 30000, 100);
    for (int serial = 0; serial < 100; serial++)
        assert_receives(pair.near, 30000, serial);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

TEST(a_channel_works_across_the_hosts_own_fork) {
    g_auto(Pair) pair = new_pair();
    int status;
    pid_t pid = fork();

    if (pid == 0)
        _exit(!send_flood(&(Flood){pair.far, 200000, 1}, NULL));
    procstart_clear(channel, &pair.far);
    assert_receives(pair.near, 200000, 0);
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
    assert_receive_gives(pair.near, PROCSTART_ERROR_CLOSED);
}

#endif
