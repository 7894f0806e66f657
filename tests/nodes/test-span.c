/* Which pools span the nodes, and where their workers are. */
#include "tests/nodes/fixture.h"

#include "src/pool/nodes/cluster.h"

#include <signal.h>

static gboolean square(const gint64 *number, gint64 *result, G_GNUC_UNUSED GError **error) {
    *result = *number * *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(square, int64, int64);

static void assert_each_node_has(ProcstartPool *pool, guint n_per_node) {
    const guint n = n_per_node * N_NODES;
    ck_assert_uint_eq(procstart_pool_get_n_workers(pool), n);
    g_autofree Place *places = find_workers(pool, n);
    guint indexes = 0;
    for (guint i = 0; i < n; i++) {
        ck_assert_int_eq(places[i].node, (int)(i / n_per_node));
        indexes |= 1U << places[i].index;
    }
    ck_assert_uint_eq(indexes, (1U << n) - 1);
}

TEST(a_pool_of_the_default_size_has_a_worker_for_each_cpu_of_each_node) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 0);
    PstCluster *cluster;
    GError *error = NULL;

    ASSERT_OK(pst_cluster_find(&cluster, &error), error);
    guint n = procstart_pool_get_n_workers(pool);
    g_autofree Place *places = find_workers(pool, n);
    guint at = 0;
    for (guint node = 0; node < N_NODES; node++)
        for (guint cpu = 0; cpu < cluster->nodes[node].n_cpus; cpu++)
            ck_assert(at < n && places[at++].node == (int)node);
    ck_assert_uint_eq(at, n);
    ck_assert_int_eq(procstart_worker_get_node(), -1);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
    for (guint i = 0; i < n; i++)
        ck_assert(!test_is_running(places[i].pid));
    WAIT_UNTIL_GONE(places[n - 1].agent);
    pst_cluster_free(cluster);
}

TEST(a_size_counts_for_each_node) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 0);
    GError *error = NULL;

    ASSERT_OK(procstart_pool_start(pool, &error), error);
    static const guint sizes[] = {1, 3, 2};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        ASSERT_OK(procstart_pool_resize(pool, sizes[i], &error), error);
        assert_each_node_has(pool, sizes[i]);
    }
    ck_assert(!procstart_pool_resize(pool, 30000, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "90000 workers are too many");
    assert_each_node_has(pool, 2);
}

TEST(a_pool_with_a_size_of_its_own_stays_on_this_node) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);

    procstart_pool_set_local(pool, FALSE);
    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), 1);
    g_autofree Place *places = find_workers(pool, 2);
    ck_assert_int_eq(places[1].node, 0);
}

TEST(a_pool_is_kept_at_home_only_before_its_start) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 2);

    procstart_pool_set_local(pool, TRUE);
    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), 1);
    ck_assert_uint_eq(procstart_pool_get_n_workers(pool), 2);
    procstart_pool_set_local(pool, FALSE);
    assert_each_node_has(pool, 2);

    test_capture_log();
    procstart_pool_set_local(pool, TRUE);
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "WARNING", "procstart_pool_set_local() has no effect", "already started");
    assert_each_node_has(pool, 2);
}

TEST(several_pools_span_the_nodes_at_once) {
    enum {
        N = 20000
    };
    g_autoptr(ProcstartPool) held = new_pool(NULL, 1);
    g_autoptr(ProcstartPool) busy = new_pool(NULL, 2);
    g_autofree gint64 *numbers = g_new(gint64, N);
    g_autofree gint64 *squares = g_new(gint64, N);
    GError *error = NULL;

    g_autofree Place *before = find_workers(held, N_NODES);
    for (int i = 0; i < N; i++)
        numbers[i] = i;
    ASSERT_OK(procstart_pool_map(busy, square, numbers, squares, N, &error), error);
    for (gint64 i = 0; i < N; i++)
        if (squares[i] != i * i)
            ck_abort_msg("Item %d is wrong", (int)i);
    ASSERT_OK(procstart_pool_close(busy, &error), error);
    g_autofree Place *after = find_workers(held, N_NODES);
    ck_assert_mem_eq(before, after, N_NODES * sizeof *before);
}

static gboolean tell_node(G_GNUC_UNUSED const void *none, int *node, G_GNUC_UNUSED GError **error) {
    *node = procstart_worker_get_node();
    return TRUE;
}
PROCSTART_DEFINE_TASK(tell_node, none, int);

/* Its own node, plus ten times that of its pool's worker, plus a hundred times that pool's nodes.
 */
static gboolean nest(char *const *meeting, int *digits, GError **error) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 0);
    int inner = -1;
    wait_for_others(*meeting);
    gboolean ok = procstart_pool_call(pool, tell_node, NULL, &inner, error);
    *digits =
        procstart_worker_get_node() + 10 * inner + 100 * (int)procstart_pool_get_n_nodes(pool);
    return ok;
}
PROCSTART_DEFINE_TASK(nest, string, int);

TEST(a_pool_inside_a_task_stays_on_that_tasks_node) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    int digits[N_NODES];
    GError *error = NULL;

    ASSERT_OK(procstart_pool_map(pool, nest, meeting, digits, N_NODES, &error), error);
    for (int i = 0; i < N_NODES; i++)
        ck_assert_int_eq(digits[i], 100 + 11 * (digits[i] % 10));
    ck_assert_int_eq(digits[0] + digits[1] + digits[2], 333);
}

SCENARIO(is_on_one_node) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 0);
    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), 1);
}

TEST(a_program_that_this_one_runs_has_no_other_nodes) {
    ck_assert_ptr_nonnull(g_getenv(PST_CLUSTER_VARIABLE));
    ASSERT_SCENARIO(is_on_one_node, NULL);
}

static gboolean abort_on_last_node(char *const *meeting, int *node, G_GNUC_UNUSED GError **error) {
    wait_for_others(*meeting);
    *node = procstart_worker_get_node();
    g_log("far", G_LOG_LEVEL_MESSAGE, "from node %d", *node);
    if (*node == N_NODES - 1)
        g_abort();
    return TRUE;
}
PROCSTART_DEFINE_TASK(abort_on_last_node, string, int);

TEST(a_crash_on_another_node_costs_one_item_and_tells_where_it_was) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_backtrace(launcher, TRUE);
    procstart_launcher_set_forward_logs(launcher, TRUE);
    g_autoptr(ProcstartPool) pool = new_pool(launcher, 1);
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    ProcstartFuture *futures[N_NODES];
    GError *crash = NULL;

    test_capture_log();
    for (int i = 0; i < N_NODES; i++)
        futures[i] = procstart_pool_submit(pool, abort_on_last_node, &meeting[i], NULL);
    int n_succeeded = 0;
    for (int i = 0, node; i < N_NODES; i++) {
        n_succeeded +=
            procstart_future_join(futures[i], abort_on_last_node, &node, crash ? NULL : &crash);
        procstart_future_free(futures[i]);
    }
    ck_assert_int_eq(n_succeeded, N_NODES - 1);
    ck_assert_int_eq(procstart_error_get_signal(crash), SIGABRT);
    ASSERT_CONTAINS(procstart_error_get_backtrace(crash), "test-nodes+0x");
    ASSERT_ERROR(&crash, PROCSTART_ERROR_DIED, "abort_on_last_node() died while running",
                 "That was on node 2 (");
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "far-MESSAGE: from node 0", "from node 1", "from node 2");
    assert_each_node_has(pool, 1);
}

enum {
    CRASH_EVERY = 60000
};

static gboolean square_or_abort(const gint64 *number, gint64 *result, GError **error) {
    if (*number % CRASH_EVERY == CRASH_EVERY - 1)
        g_abort();
    return square(number, result, error);
}
PROCSTART_DEFINE_TASK(square_or_abort, int64, int64);

typedef struct {
    gint64 n, n_made, n_seen;
} Count;

static gboolean count_up(gint64 *number, gpointer data, G_GNUC_UNUSED GError **error) {
    Count *count = data;
    *number = count->n_made++;
    return *number < count->n;
}

static gboolean check_square(const gint64 *result, const GError *failure, gpointer data,
                             G_GNUC_UNUSED GError **error) {
    gint64 number = ((Count *)data)->n_seen++;
    if (number % CRASH_EVERY == CRASH_EVERY - 1 ? failure == NULL
                                                : failure != NULL || *result != number * number)
        ck_abort_msg("Item %d has the wrong outcome", (int)number);
    return TRUE;
}

TEST(a_crash_costs_one_item_even_if_its_agent_holds_thousands_more) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    Count count = {.n = test_is_under("tsan") ? CRASH_EVERY : 5 * CRASH_EVERY};
    GError *error = NULL;

    G_GNUC_UNUSED g_autoptr(ProcstartFuture) at_home = occupy_worker(pool, "held");
    ASSERT_OK(procstart_pool_stream(pool, square_or_abort, count_up, check_square, &count, &error),
              error);
    ck_assert_int_eq(count.n_seen, count.n);
}
