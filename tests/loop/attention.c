/* Children that end, and limits that hold, with no attention from the caller. */
#include "tests/process/common.h"

#ifdef G_OS_UNIX
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#endif

TEST(a_task_with_a_large_result_ends_while_nobody_waits) {
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, make_bytes, &(int){4 * MIB}, NULL);
    g_autoptr(GBytes) result = NULL;
    GError *error = NULL;

    WAIT_UNTIL_GONE(procstart_process_get_pid(process));
    ASSERT_OK(procstart_process_join(process, make_bytes, &result, &error), error);
    assert_pattern(result, (gsize)4 * MIB);
}

static void outlive_the_leader(Kind kind, gboolean is_freed) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    gint64 descendant;

    procstart_launcher_set_own_group(launcher, TRUE);
    procstart_launcher_set_detached(launcher, is_freed);
    procstart_launcher_set_time_limit(launcher, G_TIME_SPAN_SECOND * test_slowdown());
    g_autoptr(ProcstartProcess) leader =
        start_until_pid(kind, launcher, ARGV("descendant"), &descendant);
    await(leader);
    if (is_freed)
        g_clear_pointer(&leader, procstart_process_free);
    WAIT_UNTIL_GONE(descendant);
}

TEST(a_time_limit_reaches_a_group_whose_leader_has_gone) {
    outlive_the_leader(TASK, FALSE);
}

TEST(a_time_limit_reaches_such_a_group_after_it_was_detached_and_freed) {
    outlive_the_leader(PROGRAM, TRUE);
}

/* More than the background thread waits for one by one. */
TEST(each_of_many_children_is_held_to_its_own_limit) {
    enum {
        N = 30
    };
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    ProcstartProcess *processes[N];

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    for (int i = 0; i < N; i++) {
        procstart_launcher_set_time_limit(launcher, i % 3 == 0 ? (N - i) * MILLISECOND : AGES);
        processes[i] = start(PROGRAM, launcher, i % 3 == 1 ? ARGV("flood:1:200000") : ARGV("hang"));
    }
    for (int i = 0; i < N; i++)
        if (i % 3 != 2)
            WAIT_UNTIL_GONE(procstart_process_get_pid(processes[i]));
    for (int i = 0; i < N; i++) {
        ck_assert_int_eq(procstart_process_wait(processes[i], i % 3 == 2 ? 0 : -1, NULL),
                         i % 3 != 2);
        procstart_process_free(processes[i]);
    }
}

#ifdef G_OS_UNIX

/* Beside many descriptors a start takes another way, which must give the child the same. */
TEST_BOTH(a_child_gets_only_its_descriptors_from_a_caller_with_hundreds) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *before = run_for_output(kind, launcher, ARGV("fds"));
    int low = open_file_holding("low", "low");
    int fds[200];

    if (kind == TASK && method_is(PROCSTART_METHOD_FORK))
        SKIP("a copy keeps the application's descriptors");
    for (gsize i = 0; i < G_N_ELEMENTS(fds); i++)
        fds[i] = dup(low);
    ASSERT_OUTPUT(kind, launcher, ARGV("fds"), before);
    procstart_launcher_pass_fd(launcher, open_file_holding("high", "high"), 5);
    procstart_launcher_pass_fd(launcher, low, 4);
    ASSERT_OUTPUT(kind, launcher, ARGV("copy:4:1", "copy:5:1"), "lowhigh");
    for (gsize i = 0; i < G_N_ELEMENTS(fds); i++)
        ck_assert_int_eq(close(fds[i]), 0);
}

#define SUSPENDED_LIMIT (1500 * MILLISECOND * test_slowdown())

/* Counts its steps and not the clock, as real work does. */
static gboolean work_a_little(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *result,
                              G_GNUC_UNUSED GError **error) {
    puts("working");
    fflush(stdout);
    for (int i = 0; i < 10; i++)
        g_usleep(20 * MILLISECOND);
    return TRUE;
}
PROCSTART_DEFINE_TASK(work_a_little, none, none);

SCENARIO(work_under_a_limit_in_a_group) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    ck_assert_int_eq(setpgid(0, 0), 0);
    alarm(30U * (unsigned)test_slowdown()); /* the harness no longer reaches it */
    procstart_launcher_set_time_limit(launcher, SUSPENDED_LIMIT);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
    g_autoptr(ProcstartProcess) process = procstart_start(launcher, work_a_little, NULL, NULL);
    ASSERT_OK(procstart_pool_call(pool, work_a_little, NULL, NULL, &error), error);
    ASSERT_OK(procstart_process_join(process, work_a_little, NULL, &error), error);
}

TEST(a_time_limit_does_not_count_a_suspension_of_the_whole_job) {
    g_autoptr(TestRun) run = test_start_scenario("work_under_a_limit_in_a_group", NULL);

    WAIT_UNTIL(test_has_printed(run, "working\nworking"));
    kill(-(pid_t)run->pid, SIGSTOP);
    g_usleep((gulong)(SUSPENDED_LIMIT + 100 * MILLISECOND));
    kill(-(pid_t)run->pid, SIGCONT);
    ASSERT_SUCCEEDS(run);
}

/* A program that is started with this variable does not get past loading while that file exists. */
TEST_CONSTRUCTOR_(load_slowly) {
    const char *gate = g_getenv("TEST_LOADING_GATE");

    for (int i = 0; gate && i < 60000 && g_file_test(gate, G_FILE_TEST_EXISTS); i++)
        g_usleep(MILLISECOND);
}

TEST(a_fork_server_that_is_slow_to_load_holds_up_no_limit_and_no_fork) {
    g_autoptr(ProcstartLauncher) gated = procstart_launcher_new();
    g_autoptr(ProcstartLauncher) limited = procstart_launcher_new();
    GError *error = NULL;
    gint64 server;

    if (!method_is(PROCSTART_METHOD_FORKSERVER))
        SKIP("this is about the fork server");
    procstart_launcher_setenv(gated, "TEST_LOADING_GATE", test_tmp_path("gate"));
    g_autoptr(ProcstartPool) pool = procstart_pool_new(gated, 1);
    ASSERT_OK(procstart_pool_call(pool, get_parent, NULL, &server, &error), error);
    close(create_file("gate"));
    test_kill(server);
    WAIT_UNTIL_GONE(server);
    procstart_pool_set_max_tasks_per_worker(pool, 1);
    g_autoptr(ProcstartFuture) waiting = procstart_pool_submit(pool, get_parent, NULL, NULL);

    procstart_launcher_set_time_limit(limited, 300 * MILLISECOND);
    g_autoptr(ProcstartProcess) process = start(PROGRAM, limited, ARGV("hang"));
    WAIT_UNTIL_GONE(procstart_process_get_pid(process));
    pid_t copy = fork();
    if (copy == 0)
        _exit(0);
    ck_assert_int_eq(waitpid(copy, NULL, 0), copy);
    ck_assert(!procstart_future_wait(waiting, 0, NULL));

    unlink(test_tmp_path("gate"));
    ASSERT_OK(procstart_future_join(waiting, get_parent, &server, &error), error);
}

static char *variable_at_load;

TEST_CONSTRUCTOR_(read_variable_at_load) {
    variable_at_load = g_strdup(g_getenv("TEST_READ_AT_LOAD"));
}

static gboolean get_variable_at_load(G_GNUC_UNUSED const void *none, char **value,
                                     G_GNUC_UNUSED GError **error) {
    *value = g_strdup(variable_at_load);
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_variable_at_load, none, string);

TEST(a_launchers_variables_are_in_force_at_load_and_servers_do_not_pile_up) {
    static const char *const values[] = {NULL, "1", "2", "1", "3", "4", "5", "6", NULL};
    GError *error = NULL;

    if (method_is(PROCSTART_METHOD_FORK))
        SKIP("a copy has loaded its libraries already");
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        g_autofree char *value = NULL;

        if (values[i])
            procstart_launcher_setenv(launcher, "TEST_READ_AT_LOAD", values[i]);
        ASSERT_OK(procstart_call(launcher, get_variable_at_load, NULL, &value, &error), error);
        ck_assert_pstr_eq(value, values[i]);
    }
    ck_assert_int_le(test_count_children(), 4);
}

#endif
