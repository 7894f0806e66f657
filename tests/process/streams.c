/* A child's standard streams, and descriptors that are passed to it. */
#include "tests/process/common.h"

TEST_BOTH(streams_are_captured_apart) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = start(kind, launcher, ARGV("print:out", "say:2:err"));
    finish(process);
    ck_assert_str_eq(captured(process, STDOUT), "out");
    ck_assert_str_eq(captured(process, STDERR), "err");
    ck_assert_ptr_null(procstart_process_get_output(process, STDIN));
    ck_assert_int_eq(procstart_process_take_pipe(process, STDOUT), -1);
}

TEST_BOTH(output_is_null_until_the_end_and_then_may_be_empty) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = start_held(kind, launcher);
    ck_assert_ptr_null(procstart_process_get_output(process, STDOUT));
    release(process);
    finish(process);
    ck_assert_str_eq(captured(process, STDOUT), "");
    ck_assert_ptr_null(procstart_process_get_output(process, STDERR));
}

TEST_BOTH(stderr_can_follow_stdout) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    const char *const *steps = ARGV("say:1:a", "say:2:b", "say:1:c");
    int fd = create_file("both");

    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_STDOUT);
    ASSERT_OUTPUT(kind, launcher, steps, "abc");
    procstart_launcher_pass_fd(launcher, fd, 1);
    run(kind, launcher, steps);
    close(fd);
    ck_assert_str_eq(file_text("both"), "abc");
}

SCENARIO(use_inherited_and_null_streams) {
    for (Kind kind = TASK; kind <= PROGRAM; kind++) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        run(kind, NULL, ARGV("say:1:o", "say:2:e"));
        procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_STDOUT);
        run(kind, launcher, ARGV("say:2:+"));
        for (ProcstartStream stream = STDIN; stream <= STDERR; stream++)
            procstart_launcher_redirect(launcher, stream, PROCSTART_REDIRECT_NULL);
        run(kind, launcher, ARGV("copy:0:1", "say:1:lost", "say:2:lost"));
    }
}

TEST(streams_are_inherited_unless_they_lead_to_null) {
    g_autoptr(TestRun) host =
        ASSERT_SUCCEEDS(test_start_scenario("use_inherited_and_null_streams", NULL));

    ck_assert_str_eq(host->out, "o+o+");
    ck_assert_str_eq(host->err, "ee");
}

TEST_BOTH(pipes_carry_a_conversation) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    int ends[3];
    char reply;

    for (ProcstartStream stream = STDIN; stream <= STDERR; stream++)
        procstart_launcher_redirect(launcher, stream, PROCSTART_REDIRECT_PIPE);
    g_autoptr(ProcstartProcess) process = start(kind, launcher, ARGV("copy:0:1", "say:2:done\n"));
    for (ProcstartStream stream = STDIN; stream <= STDERR; stream++) {
        ends[stream] = procstart_process_take_pipe(process, stream);
        ck_assert_int_ge(ends[stream], 0);
        ck_assert_int_eq(procstart_process_take_pipe(process, stream), -1);
    }
    for (const char *letter = "a\n\r\x1a"; *letter; letter++) {
        ck_assert_int_eq(write(ends[STDIN], letter, 1), 1);
        ck_assert_int_eq(read(ends[STDOUT], &reply, 1), 1);
        ck_assert_int_eq(reply, *letter);
    }
    close(ends[STDIN]);
    finish(process);
    g_clear_pointer(&process, procstart_process_free);
    g_autofree char *out = read_to_end(ends[STDOUT]), *err = read_to_end(ends[STDERR]);
    ck_assert_str_eq(out, "");
    ck_assert_str_eq(err, "done\n");
}

TEST_BOTH(a_later_child_does_not_hold_an_earlier_ones_pipe_open) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(ProcstartProcess) first = start_held(kind, launcher);
    g_autoptr(ProcstartProcess) second = start_held(kind, launcher);

    release(first);
    finish(first);
    ck_assert(!procstart_process_wait(second, 0, NULL));
}

TEST_BOTH(a_taken_pipe_joins_two_children) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_PIPE);
    g_autoptr(ProcstartProcess) producer = start(kind, launcher, ARGV("flood:1:500000"));
    int fd = procstart_process_take_pipe(producer, STDOUT);
    procstart_launcher_pass_fd(launcher, fd, 0);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) consumer = start(kind, launcher, ARGV("copy:0:1"));
    close(fd);
    finish(consumer);
    finish(producer);
    assert_pattern(procstart_process_get_output(consumer, STDOUT), 500000);
}

TEST_BOTH(input_of_any_size_is_fed_and_closed) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    const gsize sizes[] = {0, 1, 65536, 3 * MIB + 1};

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GBytes) input = new_pattern(sizes[i]);
        procstart_launcher_set_input(launcher, input);
        g_autoptr(ProcstartProcess) process = start(kind, launcher, ARGV("copy:0:1"));
        finish(process);
        assert_pattern(procstart_process_get_output(process, STDOUT), sizes[i]);
    }
}

TEST_BOTH(input_that_is_never_read_is_no_failure) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(2 * MIB);

    procstart_launcher_set_input(launcher, input);
    ASSERT_OUTPUT(kind, launcher, ARGV("say:1:unread"), "unread");
    run(kind, launcher, ARGV("close:0", "flood:1:300000"));
}

TEST_BOTH(the_last_setting_of_a_stream_holds) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = g_bytes_new_static("input", 5);
    int fd = open_file_holding("in", "file");

    procstart_launcher_pass_fd(launcher, fd, 0);
    procstart_launcher_set_input(launcher, input);
    ASSERT_OUTPUT(kind, launcher, ARGV("copy:0:1"), "input");
    procstart_launcher_redirect(launcher, STDIN, PROCSTART_REDIRECT_NULL);
    ASSERT_OUTPUT(kind, launcher, ARGV("copy:0:1"), "");
    procstart_launcher_set_input(launcher, input);
    procstart_launcher_pass_fd(launcher, fd, 0);
    ASSERT_OUTPUT(kind, launcher, ARGV("copy:0:1"), "file");
    ck_assert_int_eq(close(fd), 0);
}

/* Nothing calls the library until the child has ended, which it cannot do with a full pipe. */
TEST_BOTH(input_and_capture_go_on_while_the_caller_is_busy) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(2 * MIB);

    procstart_launcher_set_input(launcher, input);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = start(kind, launcher, ARGV("flood:2:999999", "copy:0:1"));
    gint64 pid = procstart_process_get_pid(process);
    WAIT_UNTIL_GONE(pid);
    finish(process);
    assert_pattern(procstart_process_get_output(process, STDOUT), 2 * MIB);
    assert_pattern(procstart_process_get_output(process, STDERR), 999999);
}

static gboolean be_loud(const int *size, GBytes **bytes, G_GNUC_UNUSED GError **error) {
    actor_run(ARGV("flood:1:1048576", "flood:2:1048576"));
    *bytes = new_pattern(*size);
    return TRUE;
}
PROCSTART_DEFINE_TASK(be_loud, int, bytes);

TEST(a_large_result_and_large_output_survive_a_wait_before_the_read) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) result = NULL;
    GError *error = NULL;

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process =
        procstart_start(launcher, be_loud, &(int){64 * MIB}, &error);
    ASSERT_OK(process, error);
    finish(process);
    assert_pattern(procstart_process_get_output(process, STDOUT), MIB);
    assert_pattern(procstart_process_get_output(process, STDERR), MIB);
    ASSERT_OK(procstart_process_join(process, be_loud, &result, &error), error);
    assert_pattern(result, 64 * MIB);
}

TEST_BOTH(descriptors_are_passed_in_any_order_and_overlap) {
    static const int orders[][3] = {{0, 1, 2}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}};
    const char *const names[] = {"a", "b", "c"};
    const char *const expected[] = {"abbc", "baca", "ccab"};
    int fds[3];

    for (int i = 0; i < 3; i++)
        fds[i] = create_file(names[i]);
    for (gsize round = 0; round < G_N_ELEMENTS(orders); round++) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        char steps[3][32];
        for (int i = 2; i >= 0; i--) {
            procstart_launcher_pass_fd(launcher, fds[i], fds[orders[round][i]]);
            g_snprintf(steps[i], sizeof steps[i], "say:%d:%s", fds[i], names[i]);
        }
        run(kind, launcher, ARGV(steps[0], steps[1], steps[2]));
    }
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(close(fds[i]), 0);
        ck_assert_str_eq(file_text(names[i]), expected[i]);
    }
}

/* These are the numbers that the library would take for itself, in the parent and in the child. */
TEST_BOTH(one_descriptor_can_be_passed_under_every_low_number) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    int fd = create_file("shared");

    for (int target = 3; target < 29; target++) {
        g_autofree char *step = g_strdup_printf("say:%d:%c", target, 'a' + target - 3);
        procstart_launcher_pass_fd(launcher, fd, target);
        g_strv_builder_add(builder, step);
    }
    procstart_launcher_pass_fd(launcher, 2, 200);
    procstart_launcher_pass_fd(launcher, fd, 200);
    g_strv_builder_add(builder, "say:200:!");
    g_strv_builder_add(builder, "say:1:out");
    g_auto(GStrv) steps = g_strv_builder_end(builder);
    ASSERT_OUTPUT(kind, launcher, (const char *const *)steps, "out");
    close(fd);
    ck_assert_str_eq(file_text("shared"), "abcdefghijklmnopqrstuvwxyz!");
}

TEST_BOTH(hundreds_of_descriptors_can_be_passed) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    int fd = create_file("shared");

    for (int target = 3; target <= 300; target++)
        procstart_launcher_pass_fd(launcher, fd, target);
    run(kind, launcher, ARGV("say:3:a", "say:256:b", "say:300:c"));
    close(fd);
    ck_assert_str_eq(file_text("shared"), "abc");
}

SCENARIO(swap_stdout_and_stderr) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_pass_fd(launcher, 1, 2);
    procstart_launcher_pass_fd(launcher, 2, 1);
    for (Kind kind = TASK; kind <= PROGRAM; kind++)
        run(kind, launcher, ARGV("say:1:1", "say:2:2"));
}

TEST(the_standard_streams_can_be_swapped) {
    g_autoptr(TestRun) host = ASSERT_SUCCEEDS(test_start_scenario("swap_stdout_and_stderr", NULL));

    ck_assert_str_eq(host->out, "22");
    ck_assert_str_eq(host->err, "11");
}
