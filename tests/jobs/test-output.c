/* Reading a capture while the child runs. */
#include "tests/jobs/fixture.h"

#define OUT PROCSTART_STREAM_STDOUT

static void touch(const char *path) {
    ck_assert(g_file_set_contents(path, "", 0, NULL));
}

TEST(output_comes_as_it_is_written_and_counts_only_until_it_is_taken) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    g_autofree char *text = g_strnfill(700, 'x');
    procstart_launcher_set_size_limit(launcher, 1000);
    const char *go = test_tmp_path("go");
    g_autoptr(ProcstartProcess) process =
        start(launcher, AS_PROGRAM, ARGV("say", text, "await", go, "say", text));
    expect_output(process, text);
    ck_assert_ptr_null(procstart_process_read_output(process, OUT, MS(10), &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT, "stdout");
    touch(go);
    ASSERT_OK(finish(process, &error), error);

    GBytes *rest = procstart_process_get_output(process, OUT);
    expect_output(process, text);
    ck_assert_uint_eq(g_bytes_get_size(rest), 700); /* it is still borrowed */
    ck_assert_uint_eq(g_bytes_get_size(procstart_process_get_output(process, OUT)), 0);
    ck_assert_ptr_null(procstart_process_read_output(process, OUT, -1, &error));
    ck_assert_ptr_null(error);
}

TEST(the_pollfd_is_ready_while_a_read_would_not_wait) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    FOR_EACH_PROCESS(role) {
        GPollFD pollfd;
        const char *go = test_tmp_path(role == AS_TASK ? "task" : "program");
        g_autoptr(ProcstartProcess) process = start(launcher, role, ARGV("say", "x", "await", go));
        ASSERT_OK(procstart_process_get_output_pollfd(process, OUT, &pollfd, &error), error);
        ck_assert_int_eq(g_poll(&pollfd, 1, -1), 1);
        expect_output(process, "x");
        ck_assert_int_eq(g_poll(&pollfd, 1, 0), 0);
        touch(go);
        ck_assert_int_eq(g_poll(&pollfd, 1, -1), 1);
        ck_assert_ptr_null(procstart_process_read_output(process, OUT, 0, &error));
        ASSERT_OK(error == NULL && finish(process, &error), error);
    }
}

TEST(a_stream_that_is_not_captured_cannot_be_read) {
    GError *error = NULL;
    GPollFD pollfd;
    g_autoptr(ProcstartProcess) process = start(NULL, AS_PROGRAM, ARGV(FOR_EVER));
    ck_assert_ptr_null(procstart_process_read_output(process, OUT, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "stdout", "not captured");
    ck_assert(
        !procstart_process_get_output_pollfd(process, PROCSTART_STREAM_STDIN, &pollfd, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "stdin");
}

TEST(a_capture_that_passes_the_size_limit_does_not_end_as_a_whole_one) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    procstart_launcher_set_size_limit(launcher, 3);
    g_autoptr(ProcstartProcess) process =
        start(launcher, AS_PROGRAM, ARGV("say", "too long", FOR_EVER));
    expect_output(process, "too");
    ck_assert_ptr_null(procstart_process_read_output(process, OUT, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "stdout");
}
