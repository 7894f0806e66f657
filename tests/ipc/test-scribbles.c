/* What a stray write, or a process that dies at the worst moment, leaves in a channel's memory. */
#include "src/ipc/channel.h"
#include "src/ipc/holder.h"
#include "src/ipc/queue_internal.h"
#include "tests/ipc/fixture.h"
#include "tests/ipc/scribble.h"

#ifdef G_OS_WIN32
#include "platform/windows/internal.h"
#undef near
#undef far

static void suspend(gint64 pid) {
    HANDLE process = OpenProcess(PROCESS_SUSPEND_RESUME, FALSE, (DWORD)pid);
    ck_assert_int_eq(((LONG(WINAPI *)(HANDLE))pst_find_in_ntdll("NtSuspendProcess"))(process), 0);
    CloseHandle(process);
}
#else
#include <signal.h>

static void suspend(gint64 pid) {
    ck_assert_int_eq(kill((pid_t)pid, SIGSTOP), 0);
}
#endif

TEST(random_stray_writes_give_errors_and_nothing_worse) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refusals = 0;

    for (int round = 0; round < MAX(test_scale(600), 30); round++) {
        guint8 script[8 * 40];

        for (gsize i = 0; i < sizeof script; i++)
            script[i] = (guint8)g_rand_int(random);
        for (gsize i = 0; i < (gsize)round % 32; i++) /* some honest steps come first */
            script[8 * i] %= 5;
        refusals += play_scribbles(script, sizeof script);
    }
    ck_assert_int_gt(refusals, 0);
}

TEST(a_channel_that_is_overwritten_whole_fails_calls_that_would_wait_for_ever) {
    static const int patterns[] = {0x00, 0x01, 0x55, 0xff};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_auto(Pair) pair = new_pair();
        PstRegion *region = pair.near->region;
        int number;

        send_int(pair.near, 1);
        ASSERT_OK(pst_region_reserve(region, 0, region->size, &error), error);
        memset(region->data, patterns[i], region->size);
        ck_assert(!procstart_channel_receive(pair.far, int, &number, -1, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "overwritten");
        ck_assert(!procstart_channel_send(pair.near, int, &number, -1, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "overwritten");
    }
}

static gpointer receive_error(gpointer channel) {
    GError *error = NULL;

    procstart_channel_receive((ProcstartChannel *)channel, none, NULL, -1, &error);
    return error;
}

TEST(a_sender_that_finds_damage_wakes_the_receivers_to_it) {
    g_auto(Pair) pair = new_pair();
    GThread *receiver = g_thread_new("receiver", receive_error, pair.far);

    g_usleep(10000);
    pst_word_release(&pair.far->in.state->tail, PST_BATCH_OPEN | PST_POSITION_MASK / 2);
    ck_assert(!procstart_channel_send(pair.near, none, NULL, -1, NULL));
    GError *error = g_thread_join(receiver);
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "overwritten");
}

TEST(a_word_that_names_no_living_process_holds_nobody_up) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Pair) pair = new_pair();

    for (int i = 0; i < 20; i++) {
        guint64 garbage = (guint64)g_rand_int(random) << 32 | g_rand_int(random);

        pair.far->in.state->sender = pair.far->in.state->receiver = garbage;
        send_int(pair.near, i);
        ck_assert_int_eq(receive_int(pair.far), i);
    }
}

static gboolean take_both_words(ProcstartChannel *receiving_end) {
    PstObject *file = receiving_end->region->file;
    PstQueueState *state = receiving_end->in.state;
    return pst_holder_try(file, &state->sender) && pst_holder_try(file, &state->receiver);
}

TEST(a_living_holder_is_not_robbed_and_lets_timeouts_end) {
    g_auto(Pair) pair = new_pair();
    PstQueueState *state = pair.far->in.state;
    GError *error = NULL;

    send_int(pair.near, 1);
    ck_assert(take_both_words(pair.far));
    ck_assert(!procstart_channel_send(pair.near, int, &(int){2}, 1000, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
    pst_holder_leave(&state->receiver);
    ck_assert_int_eq(receive_int(pair.far), 1);
}

static gboolean hold_words_and_sleep(ProcstartChannel *const *end, G_GNUC_UNUSED void *result,
                                     G_GNUC_UNUSED GError **error) {
    if (take_both_words(*end))
        g_usleep(600L * G_USEC_PER_SEC);
    return FALSE;
}
PROCSTART_DEFINE_TASK(hold_words_and_sleep, channel, none);

static gboolean hold_words_and_spin(ProcstartChannel *const *end, G_GNUC_UNUSED void *result,
                                    G_GNUC_UNUSED GError **error) {
    if (take_both_words(*end))
        while (pst_atomic_load64(&(*end)->in.state->sender) != 0)
            continue;
    return TRUE;
}
PROCSTART_DEFINE_TASK(hold_words_and_spin, channel, none);

/* Only a holder that counts as running is waited for past a deadline. */
TEST(a_holder_counts_as_running_until_it_is_suspended) {
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, hold_words_and_spin, &pair.far, NULL);
    guint64 *word = &pair.far->in.state->receiver;
    GError *error = NULL;

    WAIT_UNTIL(pst_identity_is_running(pst_atomic_load64(word)));
    suspend(procstart_process_get_pid(child));
    WAIT_UNTIL(!pst_identity_is_running(pst_atomic_load64(word)));
    ck_assert(!procstart_channel_send(pair.near, int, &(int){2}, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
}

/* That is all that shows of a frozen cgroup. */
TEST(on_linux_a_holder_that_sleeps_does_not_count_as_running) {
#ifndef __linux__
    SKIP("only Linux freezes a process without suspending it");
#endif
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child =
        procstart_start(NULL, hold_words_and_sleep, &pair.far, NULL);
    guint64 *word = &pair.far->in.state->receiver;

    ck_assert_ptr_nonnull(child);
    WAIT_UNTIL(pst_atomic_load64(word) != 0 && !pst_identity_is_running(pst_atomic_load64(word)));
}

/* Makes a send that began a batch look as if its sender had died before it moved the tail, and
 * perhaps before it wrote the token. */
static void undo_end_of_send(Pair *pair, guint32 tail, gboolean token_too) {
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    guint8 token;
    gsize moved;

    pair->far->in.state->tail = tail;
    if (token_too) {
        ck_assert_int_eq(pst_link_read(pair->far->link, &token, 1, FALSE, &moved, NULL),
                         PST_IO_DONE);
        ck_assert(!(token & PST_TOKEN_OBJECTS) ||
                  pst_link_claim(pair->far->link, 1, objects, NULL));
    }
}

TEST(a_sender_that_dies_around_its_token_loses_at_most_its_own_message) {
    g_autoptr(ProcstartShared) shared = new_shared(1);

    for (int variant = 0; variant < 8; variant++) {
        gboolean token_lost = variant & 1, with_object = variant & 2, receiver_first = variant & 4;
        g_autoptr(ProcstartShared) object = with_object ? procstart_shared_ref(shared) : NULL;
        g_auto(Pair) pair = new_pair();

        ck_assert(procstart_channel_send(pair.near, shared, &object, 0, NULL));
        procstart_clear(shared, &object);
        undo_end_of_send(&pair, 0, token_lost);
        gboolean came =
            receiver_first && procstart_channel_receive(pair.far, shared, &object, 0, NULL);
        ck_assert_int_eq(came, receiver_first && !token_lost);
        send_int(pair.near, 7);
        if (!came && !(token_lost && with_object))
            ck_assert(procstart_channel_receive(pair.far, shared, &object, 0, NULL));
        ck_assert_int_eq(object != NULL, with_object && !token_lost);
        ck_assert_int_eq(receive_int(pair.far), 7);
        assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
    }
}

TEST(a_receiver_that_dies_with_a_record_open_loses_at_most_that_one) {
    for (int with_object = 0; with_object < 2; with_object++) {
        g_autoptr(ProcstartShared) object = with_object ? new_shared(1) : NULL;
        g_autoptr(GPtrArray) objects = NULL;
        g_auto(Pair) pair = new_pair();
        PstRecord record;

        ck_assert(procstart_channel_send(pair.near, shared, &object, 0, NULL));
        send_int(pair.near, 7);
        ck_assert_int_eq(pst_queue_open(&pair.far->in, TRUE, &record, &objects, NULL), PST_IO_DONE);
        ck_assert(with_object || procstart_channel_receive(pair.far, shared, &object, 0, NULL));
        ck_assert_int_eq(receive_int(pair.far), 7);
    }
}
