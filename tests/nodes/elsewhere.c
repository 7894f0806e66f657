/* Has the pool's own tests run with all their workers on other nodes. A pool that asks for n
 * workers is made one that spans the nodes, with n CPUs dealt out to all but this one. */
#include "tests/support/test.h"

#include "src/config/settings.h"
#include "src/pool/pool.h"

/* These are about what only a pool on one machine has: fork, OS objects, and no pulses. */
static const char *const local_tests[] = {
    "every_future_is_answered_when_the_template_dies",
    "an_idle_pool_uses_no_cpu",
    "a_passed_descriptor_reaches_replacements_after_the_caller_closed_it",
    "what_finished_items_printed_survives_a_free_without_a_close",
    "a_fork_pools_replacements_see_the_memory_of_its_start_despite_new_threads",
    "a_fork_pool_is_refused_when_threads_already_run",
    "each_item_of_a_map_gets_and_gives_its_own_objects_even_from_a_recycled_worker",
    "objects_stay_with_their_items_when_a_crash_moves_them_to_another_worker",
    "neither_pool_nor_worker_keeps_an_items_objects",
    "a_block_is_given_up_when_large_arguments_stop",
    NULL,
};

static void deal_out(ProcstartPool *pool, guint n_workers) {
    PstCluster *cluster = pool->cluster;
    guint n_others = cluster->n_nodes - 1;
    cluster->nodes[0].n_cpus = 0;
    for (guint i = 0; i < n_others; i++)
        cluster->nodes[i + 1].n_cpus = (n_workers + n_others - 1 - i) / n_others;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
ProcstartPool *__real_procstart_pool_new(const ProcstartLauncher *launcher, guint n_workers);
ProcstartPool *__wrap_procstart_pool_new(const ProcstartLauncher *launcher, guint n_workers);
gboolean __real_procstart_pool_resize(ProcstartPool *pool, guint n_workers, GError **error);
gboolean __wrap_procstart_pool_resize(ProcstartPool *pool, guint n_workers, GError **error);

/* Another thread may resize at the same time. */
gboolean __wrap_procstart_pool_resize(ProcstartPool *pool, guint n_workers, GError **error) {
    static GMutex dealing;
    if (pool->cluster == NULL || n_workers > PST_MAX_WORKERS)
        return __real_procstart_pool_resize(pool, n_workers, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&dealing);
    deal_out(pool, n_workers != 0 ? n_workers : pool->scheduler.n_own_cpus);
    return __real_procstart_pool_resize(pool, 0, error);
}

ProcstartPool *__wrap_procstart_pool_new(const ProcstartLauncher *launcher, guint n_workers) {
    PstCluster *cluster = NULL;
    gboolean has_nodes = pst_cluster_find(&cluster, NULL) && cluster != NULL;
    pst_cluster_free(cluster);
    if (!has_nodes || n_workers > PST_MAX_WORKERS)
        return __real_procstart_pool_new(launcher, n_workers);
    if (g_strv_contains(local_tests, test_get_name()))
        SKIP("it is about a pool on one machine");
    if (g_str_has_prefix(test_get_name(), "a_million_items") && g_getenv("TEST_SLOW") == NULL)
        SKIP("it is slow across nodes, and runs with scripts/test --slow");

    ProcstartPool *pool = __real_procstart_pool_new(launcher, 0);
    __wrap_procstart_pool_resize(pool, n_workers, NULL);
    return pool;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
