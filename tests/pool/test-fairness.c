/* No work starves other work, and one failure gives one code from a call and from a pool. Each of
 * these would hang or give another code if that were not so. */
#include "tests/pool/fixture.h"

#include <stdlib.h>

#ifdef __linux__
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

static gpointer map_naps(gpointer pool) {
    enum {
        N = 200000
    };
    g_autofree Step *steps = g_new(Step, N);
    g_autofree Trace *traces = g_new(Trace, N);

    for (int i = 0; i < N; i++)
        steps[i] = (Step){0, ACT_NAP};
    return GINT_TO_POINTER(procstart_pool_map(pool, act, steps, traces, N, NULL));
}

TEST(an_item_takes_its_turn_beside_another_threads_map) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    GThread *mapper = g_thread_new("map", map_naps, pool);

    WAIT_UNTIL(count_runs(0) > 10);
    ProcstartFuture *future = submit(pool, 1, ACT_RETURN);
    int before = count_runs(0);
    finish(future, 1);
    ck_assert_int_lt(count_runs(0) - before, 3000);
    procstart_pool_cancel(pool);
    ck_assert_ptr_null(g_thread_join(mapper));
}

static gpointer submit_naps(gpointer pool) {
    for (int i = 0; i < 100000; i++)
        procstart_future_free(procstart_pool_submit(pool, act, &(Step){0, ACT_NAP}, NULL));
    return NULL;
}

TEST(a_map_takes_its_turn_beside_another_threads_futures) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);

    g_thread_join(g_thread_new("submit", submit_naps, pool));
    assert_full_size(pool, 1);
    ck_assert_int_lt(count_runs(0), 50000);
}

static gboolean make_zeros(const int *mebibytes, GBytes **result, G_GNUC_UNUSED GError **error) {
#ifdef __linux__
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_AS, &limit);
#endif
    *result = g_bytes_new_take(g_malloc0((gsize)*mebibytes << 20), (gsize)*mebibytes << 20);
    return TRUE;
}
PROCSTART_DEFINE_TASK(make_zeros, int, bytes);

TEST(a_large_result_arrives_while_the_caller_only_submits) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    g_autoptr(ProcstartFuture) large = procstart_pool_submit(pool, make_zeros, &(int){16}, NULL);

    procstart_future_free(submit(pool, 0, ACT_RETURN));
    for (int i = 0; count_runs(0) == 0 && i < 100000; i++, g_usleep(200))
        procstart_future_free(procstart_pool_submit(pool, square, &(gint64){0}, NULL));
    ck_assert_int_eq(count_runs(0), 1);
    ck_assert(procstart_future_wait(large, -1, NULL));
}

static gboolean pack_bomb(const int *bomb, int *number, G_GNUC_UNUSED GError **error) {
    *number = *bomb;
    return TRUE;
}

static gboolean is_the_task;

static void clear_bomb(G_GNUC_UNUSED int *bomb) {
    if (is_the_task)
        perform(ACT_CRASH, 0, NULL);
}

PROCSTART_DEFINE_PROXY(Bomb, int, int, pack_bomb, pack_bomb, clear_bomb);

static gboolean make_bomb(const int *number, int *bomb, G_GNUC_UNUSED GError **error) {
    is_the_task = TRUE;
    *bomb = *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(make_bomb, int, Bomb);

TEST(a_crash_in_freeing_a_complete_result_is_a_success_from_a_call_and_from_a_pool) {
    const int numbers[] = {5, 6, 7};
    int results[3];
    GError *error = NULL;

    ASSERT_OK(procstart_call(NULL, make_bomb, numbers, results, &error), error);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    ASSERT_OK(procstart_pool_map(pool, make_bomb, numbers, results, 3, &error), error);
    ck_assert_mem_eq(numbers, results, sizeof numbers);
}

TEST(cancels_in_a_row_are_not_failed_starts) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);

    for (int id = 0; id < 40; id += 2) {
        ProcstartFuture *doomed = occupy(pool, id, ACT_HOLD);
        ProcstartFuture *next = submit(pool, id + 1, ACT_HOLD);

        procstart_future_cancel(doomed);
        procstart_future_cancel(next);
        ASSERT_FAILS(doomed, PROCSTART_ERROR_CANCELLED);
        ASSERT_FAILS(next, PROCSTART_ERROR_CANCELLED);
    }
    finish(submit(pool, 50, ACT_RETURN), 50);
}

#ifdef __linux__

TEST(a_result_that_the_caller_has_no_memory_for_is_too_large_from_both) {
    g_autoptr(GBytes) result = NULL;
    g_autofree char *statm = NULL;
    GError *error = NULL;

    if (test_slowdown() > 1 || test_is_under("asan") || test_is_under("gvisor"))
        SKIP("a limit on the address space does not suit this checker or emulator");
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    ck_assert(g_file_get_contents("/proc/self/statm", &statm, NULL, NULL));
    rlim_t used = g_ascii_strtoull(statm, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){used + (100 << 20), RLIM_INFINITY}), 0);

    ck_assert(!procstart_call(NULL, make_zeros, &(int){300}, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    ck_assert(!procstart_pool_call(pool, make_zeros, &(int){300}, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    finish(submit(pool, 0, ACT_RETURN), 0);
}

/* Until its tracer has waited for it, a killed process cannot be reaped. */
TEST(a_worker_that_cannot_be_reaped_does_not_hang_the_pools_free) {
    if (test_slowdown() > 1 || test_is_under("gvisor"))
        SKIP("the test needs ptrace() on a plain process");
    ProcstartPool *pool = start_pool(NULL, 1);
    ProcstartFuture *future = occupy(pool, 0, ACT_HOLD);
    pid_t tracer = fork();

    if (tracer == 0) {
        g_atomic_int_set(&board->arrived, ptrace(PTRACE_SEIZE, get_runner(0), 0, 0) == 0 ? 1 : -1);
        perform(ACT_HOLD, 1, NULL);
        _exit(0);
    }
    WAIT_UNTIL(g_atomic_int_get(&board->arrived) != 0);
    if (g_atomic_int_get(&board->arrived) < 0)
        SKIP("this user may not trace its own processes");
    procstart_pool_free(pool);
    ASSERT_FAILS(future, PROCSTART_ERROR_CANCELLED);

    release(1);
    ck_assert_int_eq(waitpid(tracer, NULL, 0), tracer);
    WAIT_UNTIL(kill(get_runner(0), 0) < 0);
}

#endif
