/* Calls, resizing, workers that hold state, and limits for one worker or one item. */
#include "tests/pool/fixture.h"

#include <string.h>

#define LIMIT (100 * G_TIME_SPAN_MILLISECOND * test_slowdown())

TEST(a_call_gives_a_result_or_an_error_and_is_none_of_the_callers_futures) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 2);
    gint64 number = 12;
    GError *error = NULL;
    Trace trace = {1, 1, 1};

    ASSERT_OK(procstart_pool_call(pool, square, &number, &number, &error), error);
    ck_assert_int_eq(number, 144);
    ck_assert(!procstart_pool_call(pool, act, &(Step){0, ACT_CRASH}, &trace, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, CRASH_TEXT);
    ck_assert_int_eq(trace.pid, 0);
    ck_assert_ptr_null(procstart_pool_wait_next(pool, 0, &error));
    ASSERT_OK(procstart_pool_close(pool, &error), error);
    ck_assert(!procstart_pool_call(pool, square, &number, &number, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
}

TEST(a_pool_grows_before_and_after_its_start) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    GError *error = NULL;

    ASSERT_OK(procstart_pool_resize(pool, 2, &error), error);
    ck_assert_int_eq(count_starts(), 0);
    assert_full_size(pool, 2);
    ASSERT_OK(procstart_pool_resize(pool, 5, &error), error);
    ck_assert_int_eq(count_starts(), 5);
    ck_assert_uint_eq(procstart_pool_get_n_workers(pool), 5);
    assert_full_size(pool, 5);
}

TEST(surplus_workers_finish_their_running_item_and_take_no_other) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 3);
    ProcstartFuture *futures[20];
    GError *error = NULL;

    for (int id = 0; id < 20; id++)
        futures[id] = id < 3 ? occupy(pool, id, ACT_HOLD) : submit(pool, id, ACT_RETURN);
    ASSERT_OK(procstart_pool_resize(pool, 1, &error), error);
    for (int id = 0; id < 3; id++)
        release(id);
    for (int id = 0; id < 20; id++)
        ck_assert(finish(futures[id], id).index == 0 || id < 3);
    WAIT_UNTIL_GONE(get_worker(1));
    WAIT_UNTIL_GONE(get_worker(2));
    ck_assert_int_eq(count_starts(), 3);
}

TEST(a_resize_that_fails_leaves_the_pool_as_it_was) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    g_autoptr(ProcstartPool) by_default = procstart_pool_new(NULL, 0);
    GError *error = NULL;

    ck_assert(!procstart_pool_resize(pool, 1 << 20, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "too many");
    g_atomic_int_set(&board->on_start, ACT_FAIL);
    ck_assert(!procstart_pool_resize(pool, 3, &error));
    ASSERT_ERROR_IN(&error, ACT_ERROR, ACT_ERROR_CODE);
    ck_assert_uint_eq(procstart_pool_get_n_workers(pool), 1);
    finish(submit(pool, 0, ACT_RETURN), 0);

    g_atomic_int_set(&board->on_start, ACT_RETURN);
    ASSERT_OK(procstart_pool_resize(pool, 2, &error), error);
    assert_full_size(pool, 2);
    ASSERT_OK(procstart_pool_resize(pool, 0, &error), error);
    ck_assert_uint_eq(procstart_pool_get_n_workers(pool), procstart_pool_get_n_workers(by_default));
    procstart_pool_cancel(pool);
    ck_assert(!procstart_pool_resize(pool, 2, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CANCELLED);
}

TEST(a_lost_worker_is_not_replaced_and_without_workers_every_item_dies) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    GError *error = NULL;

    procstart_pool_set_replace_workers(pool, FALSE);
    ASSERT_FAILS(submit(pool, 0, ACT_EXIT), PROCSTART_ERROR_DIED);
    ProcstartFuture *running = occupy(pool, 1, ACT_HOLD);
    ProcstartFuture *waiting = submit(pool, 2, ACT_RETURN);
    test_kill(get_runner(1));
    ASSERT_FAILS(running, PROCSTART_ERROR_DIED, KILL_TEXT);
    ASSERT_FAILS(waiting, PROCSTART_ERROR_DIED, "not to replace", KILL_TEXT);
    ASSERT_FAILS(submit(pool, 3, ACT_RETURN), PROCSTART_ERROR_DIED, "not to replace");
    ck_assert_int_eq(count_starts(), 2);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}

TEST(a_worker_that_is_killed_between_two_items_is_missed_by_the_second) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);

    procstart_pool_set_replace_workers(pool, FALSE);
    int pid = finish(submit(pool, 0, ACT_RETURN), 0).pid;
    test_kill(pid);
    WAIT_UNTIL_GONE(pid);
    ASSERT_FAILS(submit(pool, 1, ACT_RETURN), PROCSTART_ERROR_DIED);
    procstart_pool_set_replace_workers(pool, TRUE);
    finish(submit(pool, 2, ACT_RETURN), 2);
}

static gboolean count_in_order(const int *number, int *count, G_GNUC_UNUSED GError **error) {
    static int n_seen;

    if (*number % 700 == 0)
        g_usleep(30000); /* long enough for the items behind it to be revoked */
    *count = n_seen++;
    return TRUE;
}
PROCSTART_DEFINE_TASK(count_in_order, int, int);

TEST(a_pool_of_one_runs_a_threads_futures_and_maps_in_their_order) {
    enum {
        N = 1500
    };
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    static ProcstartFuture *futures[N];
    static int numbers[N];
    GError *error = NULL;

    for (int i = 0; i < N; i++) {
        numbers[i] = i;
        futures[i] = procstart_pool_submit(pool, count_in_order, &i, NULL);
    }
    ASSERT_OK(procstart_pool_map(pool, count_in_order, numbers, numbers, N, &error), error);
    for (int i = 0, count; i < N; i++) {
        if (!procstart_future_join(futures[i], count_in_order, &count, NULL) || count != i ||
            numbers[i] != N + i)
            ck_abort_msg("Item %d ran out of turn", i);
        procstart_future_free(futures[i]);
    }
}

static gboolean hoard(const int *mebibytes, int *pid, G_GNUC_UNUSED GError **error) {
    static void *volatile kept;

    if (*mebibytes > 0)
        kept = memset(g_malloc((gsize)*mebibytes << 20), 1, (gsize)*mebibytes << 20);
    *pid = (int)test_get_pid();
    return kept || *mebibytes == 0;
}
PROCSTART_DEFINE_TASK(hoard, int, int);

TEST(a_worker_that_has_grown_too_large_is_replaced_before_its_next_item) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    const int sizes[] = {0, 0, 0, 0, 120, 0, 0, 0};
    int pids[G_N_ELEMENTS(sizes)];
    GError *error = NULL;

    if (test_is_under("valgrind") || test_is_under("tsan") || test_is_under("gvisor"))
        SKIP("here a process is large from the start");
    procstart_pool_set_max_memory_per_worker(pool, 100 << 20);
    ASSERT_OK(procstart_pool_map(pool, hoard, sizes, pids, G_N_ELEMENTS(sizes), &error), error);
    ck_assert_int_eq(pids[0], pids[4]);
    ck_assert_int_ne(pids[4], pids[5]);
    ck_assert_int_eq(pids[5], pids[7]);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}

TEST(a_futures_own_time_limit_stops_it_whether_it_waits_or_runs) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    gint64 start = g_get_monotonic_time();
    ProcstartFuture *running = occupy(pool, 0, ACT_HOLD);
    ProcstartFuture *waiting = submit(pool, 1, ACT_HOLD);
    ProcstartFuture *quick = submit(pool, 2, ACT_RETURN);

    procstart_future_set_time_limit(waiting, LIMIT);
    procstart_future_set_time_limit(running, LIMIT);
    WAIT_UNTIL(count_runs(2) == 1); /* with nobody waiting for the pool */
    ck_assert_int_ge(g_get_monotonic_time() - start, LIMIT + LIMIT / 2);
    ASSERT_FAILS(running, PROCSTART_ERROR_TIME_LIMIT);
    ASSERT_FAILS(waiting, PROCSTART_ERROR_TIME_LIMIT);
    procstart_future_set_time_limit(quick, 1000 * LIMIT);
    finish(quick, 2);
}

TEST(a_futures_own_time_limit_takes_the_place_of_the_launchers) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_time_limit(launcher, 3 * LIMIT);
    g_autoptr(ProcstartPool) pool = start_pool(launcher, 1);
    ProcstartFuture *future = submit(pool, 0, ACT_HOLD);
    procstart_future_set_time_limit(future, -1);
    ck_assert(!procstart_future_wait(future, 5 * LIMIT, NULL));
    release(0);
    finish(future, 0);
}
