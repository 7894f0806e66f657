/* How many workers a pool has, and on which nodes. */
#include "nodes/placement.h"
#include "pool.h"

#include "src/config/settings.h"

gboolean pst_pool_spans_nodes(const ProcstartPool *pool) {
    return pool->scheduler.roster.context.transport == &pst_node_transport;
}

static gboolean check_count(guint64 n_workers, GError **error) {
    if (n_workers > PST_MAX_WORKERS)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "%" G_GUINT64_FORMAT " workers are too many. Ask for at most %d.", n_workers,
                    PST_MAX_WORKERS);
    return n_workers <= PST_MAX_WORKERS;
}

static guint count_all_cpus(const ProcstartPool *pool) {
    return pst_pool_spans_nodes(pool) ? (guint)MIN(pst_placement_count(pool->cluster, 0), G_MAXINT)
                                      : pool->scheduler.n_own_cpus;
}

static void place_workers(ProcstartPool *pool, guint n_per_node) {
    GArray **places = &pst_pool_get_context(pool)->setup.places;
    if (!pst_pool_spans_nodes(pool)) {
        g_clear_pointer(places, g_array_unref);
        return;
    }
    if (*places == NULL)
        *places = g_array_new(FALSE, FALSE, sizeof(guint));
    pst_placement_update(*places, pool->cluster, n_per_node);
}

gboolean pst_pool_set_size(ProcstartPool *pool, guint n_workers, guint *size, GError **error) {
    if (!check_count(n_workers, error) ||
        (n_workers == 0 && !pst_setting_get_workers(&n_workers, error)))
        return FALSE;
    guint64 count = pst_pool_spans_nodes(pool) ? pst_placement_count(pool->cluster, n_workers)
                    : n_workers != 0           ? n_workers
                                               : pool->scheduler.n_own_cpus;
    if (!check_count(count, error))
        return FALSE;
    *size = (guint)count;
    pool->n_asked_for = n_workers;
    pool->scheduler.n_cpus = count_all_cpus(pool);
    place_workers(pool, n_workers);
    pst_roster_resize(&pool->scheduler.roster, *size);
    return TRUE;
}

void pst_pool_choose_transport(ProcstartPool *pool, gboolean is_local) {
    const PstTransportClass *transport =
        is_local || pool->cluster == NULL ? &pst_shared_memory_transport : &pst_node_transport;
    pst_pool_get_context(pool)->transport = transport;
    if (pool->launcher != NULL)
        pool->launcher->codec_flags = pst_transport_get_codec_flags(transport);
}
