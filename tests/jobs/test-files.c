/* Streams that lead to files, and the options that every OS has. */
#include "tests/jobs/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

TEST(a_file_is_emptied_or_appended_to) {
    GError *error = NULL;
    const char *log = test_tmp_path("log é");
    FOR_EACH_ROLE(role) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        ck_assert(g_file_set_contents(log, "an older and longer text", -1, NULL));
        procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, log, FALSE);
        ASSERT_OK(run(launcher, role, ARGV("say", "one"), &error), error);
        procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, log, TRUE);
        ASSERT_OK(run(launcher, role, ARGV("say", "two"), &error), error);
        expect_file(log, "onetwo");
    }
}

TEST(children_that_append_to_one_file_lose_nothing) {
    GError *error = NULL;
    const char *log = test_tmp_path("log"), *go = test_tmp_path("go");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, log, TRUE);
    g_autoptr(ProcstartProcess) late =
        start(launcher, AS_PROGRAM, ARGV("await", go, "say", "late"));
    ASSERT_OK(run(launcher, AS_PROGRAM, ARGV("say", "early ", "create", go), &error), error);
    ASSERT_OK(finish(late, &error), error);
    expect_file(log, "early late");
}

TEST(both_outputs_share_one_file_and_input_comes_from_another) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    ck_assert(g_file_set_contents(test_tmp_path("in"), "in ", -1, NULL));
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN, test_tmp_path("in"),
                                        FALSE);
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDERR,
                                        test_tmp_path("./output"), FALSE);
    FOR_EACH_ROLE(role) {
        g_autofree char *text =
            run_for_output(launcher, role, ARGV("echo", "", "warn", "err ", "say", "out"));
        ck_assert_str_eq(text, "in err out");
    }
}

TEST(a_pool_opens_its_file_once) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, test_tmp_path("log"),
                                        FALSE);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    procstart_pool_set_max_tasks_per_worker(pool, 1);
    for (int i = 0; i < 3; i++)
        ASSERT_OK(finish_item(submit(pool, ARGV("say", "x")), &error), error);
    expect_file(test_tmp_path("log"), "xxx");
}

TEST(the_last_redirection_of_a_stream_holds) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, test_tmp_path("log"),
                                        FALSE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = start(launcher, AS_PROGRAM, ARGV("say", "captured"));
    expect_output(process, "captured");
    ck_assert(!g_file_test(test_tmp_path("log"), G_FILE_TEST_EXISTS));
}

TEST(a_passed_descriptor_in_append_mode_appends) {
    GError *error = NULL;
    const char *log = test_tmp_path("log");
    FOR_EACH_ROLE(role) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        ck_assert(g_file_set_contents(log, "kept ", -1, NULL));
        int fd = g_open(log, (role == AS_TASK ? O_RDWR : O_WRONLY) | O_APPEND, 0);
        procstart_launcher_pass_fd(launcher, fd, 1);
        ASSERT_OK(run(launcher, role, ARGV("say", "one "), &error), error);
        ASSERT_OK(run(launcher, role, ARGV("say", "two"), &error), error);
        g_close(fd, NULL);
        expect_file(log, "kept one two");
    }
}

TEST(a_passed_descriptor_in_another_mode_writes_where_it_is) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    ck_assert(g_file_set_contents(test_tmp_path("log"), "12345", -1, NULL));
    int fd = g_open(test_tmp_path("log"), O_WRONLY, 0);
    procstart_launcher_pass_fd(launcher, fd, 1);
    ASSERT_OK(run(launcher, AS_PROGRAM, ARGV("say", "ab"), &error), error);
    g_close(fd, NULL);
    expect_file(test_tmp_path("log"), "ab345");
}

TEST(a_file_that_cannot_be_opened_fails_the_start) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    FOR_EACH_ROLE(role) {
        procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN,
                                            test_tmp_path("missing"), FALSE);
        ck_assert(!run(launcher, role, ARGV(FOR_EVER), &error));
        ck_assert_int_eq(procstart_error_get_errno(error), ENOENT);
        ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND, "missing");
        procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN, test_tmp_dir(),
                                            FALSE);
        ck_assert(!run(launcher, role, ARGV(FOR_EVER), &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, test_tmp_dir());
    }
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(an_unknown_priority_or_user_fails_the_start) {
    GError *error = NULL;
    FOR_EACH_ROLE(role) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        procstart_launcher_set_priority(launcher, role == AS_TASK ? 20 : -21);
        ck_assert(!run(launcher, role, ARGV(FOR_EVER), &error));
        ck_assert_int_eq(procstart_error_get_errno(error), EINVAL);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "priority", "-20 to 19");
        procstart_launcher_set_priority(launcher, 19);
        procstart_launcher_set_user(launcher, "no-such-user");
        ck_assert(!run(launcher, role, ARGV(FOR_EVER), &error));
        ck_assert_int_ne(procstart_error_get_errno(error), 0);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "no-such-user");
    }
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(argv0_is_for_programs) {
    GError *error = NULL;
    if (test_is_under("valgrind"))
        SKIP("Valgrind gives a program its path as argv[0]");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_argv0(launcher, "-another name/x");
    g_autofree char *text = run_for_output(launcher, AS_PROGRAM, ARGV(NULL));
    ck_assert_str_eq(text, "-another name/x");
    ck_assert(!run(launcher, AS_TASK, ARGV(NULL), &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "argv0", "programs only");
}
