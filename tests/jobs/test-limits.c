/* The grace, and the limits on CPU time and on a program's memory. */
#include "tests/jobs/fixture.h"

static gboolean exists(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* A limit on CPU time cannot pass before the child is ready for it, as one on its time could. */
TEST(a_child_that_ends_within_its_grace_has_still_passed_its_limit) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *spin = g_strdup_printf("%d", 25 * test_slowdown() + 100);
    need_requests();
    procstart_launcher_set_cpu_limit(launcher, MS(25) * test_slowdown() + MS(25));
    procstart_launcher_set_grace(launcher, G_TIME_SPAN_HOUR);
    FOR_EACH_ROLE(role) {
        const char *tidy = test_tmp_path(role == AS_TASK ? "a" : role == AS_ITEM ? "b" : "c");
        ck_assert(
            !run(launcher, role,
                 ARGV("catch", "", "sleep", "50", "spin", spin, "await", "request", "create", tidy),
                 &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT, "CPU time limit", "asked to end");
        ck_assert(exists(tidy));
    }
}

TEST(a_child_that_outlasts_its_grace_is_killed) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_time_limit(launcher, MS(150));
    procstart_launcher_set_grace(launcher, MS(50));
    FOR_EACH_ROLE(role) {
        ck_assert(!run(launcher, role, ARGV("catch", "", FOR_EVER, FOR_EVER), &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT, "time limit");
    }
}

TEST(the_kill_comes_only_when_the_grace_is_over) {
    const char *ready = test_tmp_path("ready");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    const gint64 grace = MS(100) * test_slowdown();
    need_requests();
    procstart_launcher_set_grace(launcher, grace);
    g_autoptr(ProcstartProcess) process =
        start(launcher, AS_TASK, ARGV("catch", "", "create", ready, FOR_EVER));
    WAIT_UNTIL(exists(ready));
    gint64 since = g_get_monotonic_time();
    procstart_process_stop(process, grace);
    ck_assert_int_ge(g_get_monotonic_time() - since, grace);
    ck_assert_int_eq(procstart_process_get_signal(process), 9);
}

TEST(a_cancelled_pool_gives_its_items_their_grace) {
    GError *error = NULL;
    const char *ready = test_tmp_path("ready"), *tidy = test_tmp_path("tidy");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    need_requests();
    procstart_launcher_set_grace(launcher, G_TIME_SPAN_HOUR);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 2);
    ProcstartFuture *future =
        submit(pool, ARGV("catch", "", "create", ready, "await", "request", "create", tidy));
    WAIT_UNTIL(exists(ready));
    procstart_pool_cancel(pool);
    ck_assert(!finish_item(future, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CANCELLED);
    WAIT_UNTIL(exists(tidy));
}

TEST(the_cpu_limit_holds_while_nobody_waits_and_leaves_the_usage) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_cpu_limit(launcher, MS(100));
    FOR_EACH_PROCESS(role) {
        gint64 time = 0;
        g_autoptr(ProcstartProcess) process = start(launcher, role, ARGV("spin", "100000"));
        WAIT_UNTIL_GONE(procstart_process_get_pid(process));
        ck_assert(!finish(process, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT, "CPU time limit of 0.1 s");
        ck_assert(procstart_process_get_usage(process, &time, NULL));
        ck_assert_int_ge(time, MS(90));
    }
}

TEST(the_cpu_limit_holds_per_item_and_does_not_count_sleep) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_cpu_limit(launcher, MS(150));
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ProcstartFuture *futures[] = {
        submit(pool, ARGV("spin", "60")),
        submit(pool, ARGV("spin", "60")),
        submit(pool, ARGV("spin", "60", "sleep", "200")),
        submit(pool, ARGV("spin", "100000")),
        submit(pool, ARGV("spin", "1")),
    };
    for (int i = 0; i < 3; i++)
        ASSERT_OK(finish_item(futures[i], &error), error);
    ck_assert(!finish_item(futures[3], &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT, "CPU time limit");
    ASSERT_OK(finish_item(futures[4], &error), error);
}

TEST(a_program_is_held_to_its_memory_limit) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    if (test_is_under("asan") || test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("the checker needs more address space");
    procstart_launcher_set_memory_limit(launcher, MIB(128));
    g_autoptr(ProcstartProcess) process =
        try_start(launcher, AS_PROGRAM, ARGV("take", "8", "say", "then ", "take", "256"), &error);
#ifndef __APPLE__
    if (!test_is_under("wine") && !test_is_under("qemu")) {
        ASSERT_OK(process, error);
        expect_output(process, "then refused");
        return;
    }
#endif
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "memory limit");
}
