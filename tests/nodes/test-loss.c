/* A node that dies or falls silent costs its own unanswered items, and no others. */
#include "tests/nodes/fixture.h"

#include "src/pool/pool.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#define SHORT_TIMEOUT (G_TIME_SPAN_SECOND * test_slowdown())

/* One item on each node, by node. */
typedef struct {
    ProcstartFuture *future;
    const char *path;
    Place place;
} Held;

static Held occupy_a_worker(ProcstartPool *pool, int number) {
    g_autofree char *path = g_strdup_printf("%s/held-%d", test_tmp_dir(), number);
    g_autofree char *contents = NULL;
    Held item = {procstart_pool_submit(pool, hold, &path, NULL), g_intern_string(path), {0}};
    WAIT_UNTIL(g_file_get_contents(path, &contents, NULL, NULL));
    memcpy(&item.place, contents, sizeof item.place);
    return item;
}

static void occupy_every_node(ProcstartPool *pool, Held *held) {
    for (int i = 0; i < N_NODES; i++) {
        Held item = occupy_a_worker(pool, i);
        held[item.place.node] = item;
    }
}

static void assert_only_node_1_is_lost(ProcstartPool *pool, Held *held, const char *reason) {
    Place place;
    GError *error = NULL;

    ck_assert(!procstart_future_join(held[1].future, hold, &place, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NODE_LOST, "hold() may or may not have run", "node 1 (",
                 reason);
    for (int node = 0; node < N_NODES; node++) {
        ck_assert_int_eq(g_remove(held[node].path), 0);
        if (node != 1)
            ASSERT_OK(procstart_future_join(held[node].future, hold, &place, &error), error);
        procstart_future_free(held[node].future);
    }
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "WARNING: A pool goes on without node 1 (", reason);
    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), N_NODES - 1);

    ASSERT_OK(procstart_pool_resize(pool, 2, &error), error);
    g_autofree Place *places = find_workers(pool, 4);
    ck_assert(places[1].node == 0 && places[2].node == 2);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}

TEST(a_killed_agent_costs_its_node_and_the_next_pool_has_that_again) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    Held held[N_NODES];

    test_capture_log();
    occupy_every_node(pool, held);
    test_kill(held[1].place.agent);
    WAIT_UNTIL_GONE(held[1].place.pid);
    assert_only_node_1_is_lost(pool, held, "its agent has ended");

    g_autoptr(ProcstartPool) next = new_pool(NULL, 1);
    g_autofree Place *places = find_workers(next, N_NODES);
    ck_assert_int_eq(places[1].node, 1);
}

TEST(a_silent_node_is_lost_and_one_that_is_only_busy_or_idle_is_not) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_autoptr(ProcstartPool) idle = new_pool(NULL, 1);
    Held held[N_NODES];

    test_capture_log();
    pool->node_context.timeout = 2 * SHORT_TIMEOUT;
    idle->node_context.timeout = 2 * SHORT_TIMEOUT;
    ck_assert(procstart_pool_start(idle, NULL));
    occupy_every_node(pool, held);
    g_usleep((gulong)SHORT_TIMEOUT / 2);
    ck_assert_int_eq(kill(held[1].place.agent, SIGSTOP), 0);
    assert_only_node_1_is_lost(pool, held, "silent for");
    ck_assert_uint_eq(procstart_pool_get_n_nodes(idle), N_NODES);
    test_kill(held[1].place.agent);
}

/* Until its agent has answered, a surplus worker could still begin an item that it holds. */
TEST(a_resize_returns_once_a_surplus_workers_node_has_answered_or_is_lost) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 2);
    Held held[N_NODES] = {{.future = NULL}};
    GError *error = NULL;

    test_capture_log();
    pool->node_context.timeout = 2 * SHORT_TIMEOUT;
    for (int i = 0; i < 2 * N_NODES; i++) {
        Held item = occupy_a_worker(pool, i);
        procstart_future_free(item.future);
        held[item.place.node] = item;
    }
    ck_assert_int_gt(held[1].place.agent, 0);
    ck_assert_int_eq(kill(held[1].place.agent, SIGSTOP), 0);
    ASSERT_OK(procstart_pool_resize(pool, 1, &error), error);
    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), N_NODES - 1);
    test_kill(held[1].place.agent);
}

TEST(freeing_a_pool_does_not_wait_for_a_silent_node_for_ever) {
    ProcstartPool *pool = new_pool(NULL, 1);
    Held held[N_NODES];
    Place place;
    GError *error = NULL;

    test_capture_log();
    pool->node_context.timeout = 2 * SHORT_TIMEOUT;
    occupy_every_node(pool, held);
    ck_assert_int_eq(kill(held[1].place.agent, SIGSTOP), 0);
    procstart_pool_free(pool);
    for (int node = 0; node < N_NODES; node++) {
        ck_assert(!procstart_future_join(held[node].future, hold, &place, &error));
        ASSERT_ERROR(&error, node == 1 ? PROCSTART_ERROR_NODE_LOST : PROCSTART_ERROR_CANCELLED);
        procstart_future_free(held[node].future);
    }
    test_kill(held[1].place.agent);
}

static gboolean measure(GBytes *const *bytes, int *node, G_GNUC_UNUSED GError **error) {
    *node = g_bytes_get_size(*bytes) > 0 ? procstart_worker_get_node() : -1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(measure, bytes, int);

TEST(an_argument_that_an_agent_has_no_memory_for_fails_alone) {
    enum {
        SIZE = 200 << 20
    };
    if (test_is_under("asan") || test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("these tools cannot live with a limit on the address space");
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_autoptr(GBytes) large = g_bytes_new_take(g_malloc0(SIZE), SIZE);
    g_autoptr(GBytes) small = g_bytes_new_static("x", 1);
    Held held[N_NODES];
    GError *error = NULL;
    int node;

    occupy_every_node(pool, held);
    ck_assert_int_eq(prlimit(held[1].place.agent, RLIMIT_AS, &(struct rlimit){SIZE, SIZE}, NULL),
                     0);
    ck_assert_int_eq(g_remove(held[1].path), 0);
    ck_assert(procstart_future_wait(held[1].future, -1, NULL));
    ck_assert(!procstart_pool_call(pool, measure, &large, &node, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "not enough memory");
    ASSERT_OK(procstart_pool_call(pool, measure, &small, &node, &error), error);
    ck_assert_int_eq(node, 1);
    for (int i = 0; i < N_NODES; i++)
        procstart_future_free(held[i].future);
}

/* Appends its number to a file. */
static gboolean count_run(const int *number, int *node, G_GNUC_UNUSED GError **error) {
    FILE *file = fopen(g_getenv("RUNS"), "a");
    *node = procstart_worker_get_node();
    g_usleep(100);
    return file != NULL && fwrite(number, sizeof *number, 1, file) == 1 && fclose(file) == 0;
}
PROCSTART_DEFINE_TASK(count_run, int, int);

TEST(no_item_runs_twice_or_goes_unanswered_while_workers_and_a_node_are_killed) {
    enum {
        N = 3000,
        N_WORKERS = 2 * N_NODES
    };
    g_setenv("RUNS", test_tmp_path("runs"), TRUE);
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 2);
    g_autofree Place *places = find_workers(pool, N_WORKERS);
    ProcstartFuture *futures[N];
    gboolean succeeded[N];
    int n_died = 0;

    test_capture_log();
    for (int i = 0; i < N; i++)
        futures[i] = procstart_pool_submit(pool, count_run, &i, NULL);
    for (int i = 0, node; i < N; i++) {
        g_autoptr(GError) error = NULL;
        if (i % 100 == 0 && i / 100 < N_WORKERS)
            test_kill(places[i / 100].pid);
        if (i == N / 3)
            test_kill(places[N_WORKERS - 1].agent);
        succeeded[i] = procstart_future_join(futures[i], count_run, &node, &error);
        n_died += g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_DIED);
        if (error != NULL && error->code != PROCSTART_ERROR_DIED)
            ASSERT_ERROR(&error, PROCSTART_ERROR_NODE_LOST, "node 2 (");
        procstart_future_free(futures[i]);
    }
    ck_assert_int_le(n_died, N_WORKERS);

    g_autofree int *runs = NULL;
    gsize size;
    int n_runs[N] = {0};
    ck_assert(g_file_get_contents(g_getenv("RUNS"), (char **)&runs, &size, NULL));
    for (gsize i = 0; i < size / sizeof *runs; i++)
        n_runs[runs[i]]++;
    for (int i = 0; i < N; i++)
        if (n_runs[i] > 1 || n_runs[i] < succeeded[i])
            ck_abort_msg("Item %d ran %d times", i, n_runs[i]);
}
