/* One promise for each trait of bsd-traits.c, which code that is written for Linux alone breaks
 * under that trait. They hold on every POSIX system. */
#include "tests/support/test.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BRIEFLY (10 * G_TIME_SPAN_MILLISECOND)
#define MOST_MESSAGES 100000

static gboolean measure(char *const *text, guint64 *length, G_GNUC_UNUSED GError **error) {
    *length = strlen(*text);
    return TRUE;
}
PROCSTART_DEFINE_TASK(measure, string, uint64);

/* dontwait */
TEST(an_argument_that_fills_a_socket_crosses) {
    g_autofree char *text = g_strnfill(1 << 20, 'x');
    GError *error = NULL;
    guint64 length = 0;

    ASSERT_OK(procstart_call(NULL, measure, &text, &length, &error), error);
    ck_assert_uint_eq(length, 1 << 20);
}

/* Returns how many messages went in before one timed out. */
static int fill(ProcstartChannel *channel, const char *text) {
    GError *error = NULL;
    int sent = 0;

    while (sent < MOST_MESSAGES && procstart_channel_send(channel, string, &text, BRIEFLY, &error))
        sent++;
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    return sent;
}

/* cut */
TEST(a_send_to_a_full_channel_times_out_and_leaves_whole_messages) {
    g_autoptr(ProcstartChannel) ours = NULL;
    g_autoptr(ProcstartChannel) theirs = NULL;
    g_autofree char *text = g_strnfill(20000, 'x');
    GError *error = NULL;

    ASSERT_OK(procstart_channel_new_pair(&ours, &theirs, &error), error);
    for (int left = fill(ours, text); left > 0; left--) {
        g_autofree char *received = NULL;
        ASSERT_OK(procstart_channel_receive(theirs, string, &received, 0, &error), error);
        ck_assert(g_str_equal(received, text));
    }
}

/* emsgsize */
TEST(a_handle_waits_for_room_like_any_message) {
    g_autoptr(ProcstartChannel) ours = NULL;
    g_autoptr(ProcstartChannel) theirs = NULL;
    GError *error = NULL;
    g_autoptr(ProcstartHandle) handle = procstart_handle_new(STDERR_FILENO, &error);

    ASSERT_OK(handle, error);
    ASSERT_OK(procstart_channel_new_pair(&ours, &theirs, &error), error);
    fill(ours, "");
    for (int i = 0; i < MOST_MESSAGES && error == NULL; i++)
        procstart_channel_send(ours, handle, &handle, BRIEFLY, &error);
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
}

/* gc */
TEST(a_channel_end_that_its_sender_has_dropped_arrives_open) {
    ProcstartChannel *ends[5];
    GError *error = NULL;
    int number = 42;

    ASSERT_OK(procstart_channel_new_pair(&ends[0], &ends[1], &error), error);
    ASSERT_OK(procstart_channel_new_pair(&ends[2], &ends[3], &error), error);
    ASSERT_OK(procstart_channel_send(ends[0], channel, &ends[3], -1, &error), error);
    g_clear_pointer(&ends[3], procstart_channel_unref);
    ASSERT_OK(procstart_channel_receive(ends[1], channel, &ends[4], -1, &error), error);

    ASSERT_OK(procstart_channel_send(ends[2], int, &number, -1, &error), error);
    number = 0;
    ASSERT_OK(procstart_channel_receive(ends[4], int, &number, -1, &error), error);
    ck_assert_int_eq(number, 42);
    ck_assert(!procstart_channel_receive(ends[4], int, &number, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    for (gsize i = 0; i < G_N_ELEMENTS(ends); i++)
        g_clear_pointer(&ends[i], procstart_channel_unref);
}

static gboolean send_an_end_and_die(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result,
                                    GError **error) {
    g_autoptr(ProcstartChannel) first = NULL;
    g_autoptr(ProcstartChannel) second = NULL;

    return procstart_channel_new_pair(&first, &second, error) &&
           procstart_channel_send(*channel, channel, &first, -1, error) &&
           procstart_channel_send(*channel, channel, &second, -1, error) && raise(SIGKILL) == 0;
}
PROCSTART_DEFINE_TASK(send_an_end_and_die, channel, none);

/* gc */
TEST(channel_ends_whose_sender_was_killed_arrive_open_and_close_with_their_last_copy) {
    ProcstartChannel *ours, *theirs, *first, *second;
    GError *error = NULL;
    int number = 42;

    ASSERT_OK(procstart_channel_new_pair(&ours, &theirs, &error), error);
    ck_assert(!procstart_call(NULL, send_an_end_and_die, &theirs, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    ASSERT_OK(procstart_channel_receive(ours, channel, &first, -1, &error), error);
    ASSERT_OK(procstart_channel_receive(ours, channel, &second, -1, &error), error);

    ASSERT_OK(procstart_channel_send(first, int, &number, -1, &error), error);
    number = 0;
    ASSERT_OK(procstart_channel_receive(second, int, &number, -1, &error), error);
    ck_assert_int_eq(number, 42);
    procstart_channel_unref(first);
    ck_assert(!procstart_channel_receive(second, int, &number, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
    procstart_channel_unref(second);
    procstart_channel_unref(theirs);
    procstart_channel_unref(ours);
}

/* Once resumed it makes the file, and ends only when that is gone. A SIGCONT that came later could
 * hang LeakSanitizer, which stops the process for its check. */
static gboolean suspend_self(char *const *path, int *result, GError **error) {
    *result = 42;
    if (raise(SIGSTOP) != 0 || !g_file_set_contents(*path, "", 0, error))
        return FALSE;
    while (g_file_test(*path, G_FILE_TEST_EXISTS))
        g_usleep(1000);
    return TRUE;
}
PROCSTART_DEFINE_TASK(suspend_self, string, int);

static gboolean resume(ProcstartProcess *process, const char *path) {
    kill((pid_t)procstart_process_get_pid(process), SIGCONT);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* stopped */
TEST(a_suspended_child_has_not_ended) {
    GError *error = NULL;
    int result = 0;
    const char *path = test_tmp_path("resumed");
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, suspend_self, &path, &error);

    ASSERT_OK(process, error);
    ck_assert(!procstart_process_wait(process, 20 * BRIEFLY, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    WAIT_UNTIL(resume(process, path));
    ck_assert_int_eq(unlink(path), 0);
    ASSERT_OK(procstart_process_join(process, suspend_self, &result, &error), error);
    ck_assert_int_eq(result, 42);
}
