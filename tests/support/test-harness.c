/* A harness that reported a failure as a pass would hide every other fault. */
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#ifdef __linux__
#include <unistd.h>
#endif

#define MISBEHAVE "TEST_HARNESS_MISBEHAVE"

SCENARIO(misbehave) {
    const char *how = g_getenv(MISBEHAVE);

    if (g_strcmp0(how, "fail") == 0)
        ASSERT_CONTAINS("haystack", "hay", "needle");
    if (g_strcmp0(how, "skip") == 0)
        SKIP("reason %d", 7);
    if (g_strcmp0(how, "critical") == 0)
        g_critical("a caller's bug");
#ifdef __linux__
    if (g_strcmp0(how, "stray") == 0) {
        pid_t stray = fork();
        if (stray == 0) {
            pause();
            _exit(0);
        }
        ck_assert_int_eq(setpgid(stray, stray), 0);
        printf("%d\n", (int)stray);
        fflush(stdout);
    }
#endif
    if (g_strcmp0(how, "hang") == 0) {
        puts("hanging");
        fflush(stdout);
        g_usleep(G_MAXINT);
    }
}

TEST_WITH_TIMEOUT(the_environment_asks_for_no_misbehaviour, 1) {
    test_body_misbehave();
    ck_assert_ptr_null(g_getenv(MISBEHAVE));
}

static void assert_outcome(const char *setting, int exit_code, const char *text) {
    TestRun *run = test_start(ARGV(test_executable(), "the_environment_*"), ARGV(setting));

    ck_assert_int_eq(test_finish(run)->exit_code, exit_code);
    ASSERT_CONTAINS(run->out, text);
    test_run_free(run);
}

TEST(each_outcome_of_a_test_is_reported) {
    assert_outcome(MISBEHAVE, 0, "1 passed, 0 failed, 0 skipped");
    assert_outcome(MISBEHAVE "=fail", 1, "\"needle\" is not in: haystack");
    assert_outcome(MISBEHAVE "=skip", 77, "no_misbehaviour: reason 7");
    assert_outcome(MISBEHAVE "=critical", 1, "0 passed, 1 failed, 0 skipped");
}

TEST(a_test_that_hangs_fails) {
    if (test_slowdown() > 1)
        SKIP("its time limit is long here");
    assert_outcome(MISBEHAVE "=hang", 1, "0 passed, 1 failed, 0 skipped");
}

#ifdef __linux__
TEST(a_process_that_a_test_leaves_behind_is_killed) {
    if (test_is_under("qemu") || test_is_under("gvisor"))
        SKIP("this emulator lets no process adopt orphans");
    TestRun *run =
        test_start(ARGV(test_executable(), "the_environment_*"), ARGV(MISBEHAVE "=stray"));
    gint64 stray = g_ascii_strtoll(test_finish(run)->out, NULL, 10);

    ck_assert_int_gt(stray, 1);
    ck_assert(!test_is_running(stray));
    test_run_free(run);
}
#endif

TEST(a_failed_scenario_exits_with_its_message) {
    TestRun *run = test_finish(test_start_scenario("misbehave", ARGV(MISBEHAVE "=fail")));

    ck_assert_int_eq(run->exit_code, 1);
    ASSERT_CONTAINS(run->err, "needle");
    test_run_free(run);
    ASSERT_SCENARIO(misbehave, NULL);
}

TEST(children_are_counted) {
    TestRun *run = test_start_scenario("misbehave", ARGV(MISBEHAVE "=hang"));

    WAIT_UNTIL(test_has_printed(run, "hanging"));
    ck_assert(test_is_running(run->pid));
    ck_assert_int_eq(test_count_children(), 1);
    ck_assert_int_eq(test_count_zombies(), 0);
    test_kill(run->pid);
    WAIT_UNTIL_GONE(run->pid);
#ifdef G_OS_UNIX
    ck_assert_int_eq(test_count_zombies(), 1);
#endif
    test_run_free(run);
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(descriptors_are_counted) {
    const char *path = test_tmp_path("file");
    int before = test_count_descriptors();
    FILE *file = fopen(path, "w");

    ck_assert_int_eq(test_count_descriptors(), before + 1);
    fclose(file);
    ck_assert_int_eq(test_count_descriptors(), before);
}
