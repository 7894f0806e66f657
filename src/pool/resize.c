/* The public calls on a pool's size and its nodes. */
#include "pool.h"

guint procstart_pool_get_n_workers(ProcstartPool *pool) {
    g_return_val_if_fail(pool != NULL, 0);
    return pst_pool_get_size(pool);
}

guint procstart_pool_get_n_nodes(ProcstartPool *pool) {
    g_return_val_if_fail(pool != NULL, 0);
    if (!pst_driver_enter(&pool->driver, NULL))
        return 0;
    guint n = pst_pool_spans_nodes(pool) ? pool->cluster->n_nodes - pool->node_context.n_lost : 1;
    pst_pool_leave(pool);
    return n;
}

/* If the new size is refused the pool keeps the old one, and with it the old transport. */
static const char *set_local(ProcstartPool *pool, gboolean local) {
    gboolean was_local = !pst_pool_spans_nodes(pool);
    guint size;
    if (pool->cluster == NULL || pool->config_error != NULL || !local == !was_local)
        return NULL;
    if (pool->state != PST_POOL_NEW)
        return "the pool has already started. Call it before the pool's first use";
    pst_pool_choose_transport(pool, local);
    if (pst_pool_set_size(pool, pool->n_asked_for, &size, NULL))
        return NULL;
    pst_pool_choose_transport(pool, was_local);
    return "the pool would have too many workers. Resize it first";
}

void procstart_pool_set_local(ProcstartPool *pool, gboolean local) {
    g_return_if_fail(pool != NULL);
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    const char *problem = set_local(pool, local);
    if (problem != NULL) {
        char *warning = g_strdup_printf("procstart_pool_set_local() has no effect: %s.", problem);
        pst_log_queue_add(pool->driver.logs, G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, warning);
        g_free(warning);
    }
    pst_pool_leave(pool);
}

static gboolean has_settled_size(gconstpointer data) {
    const ProcstartPool *pool = data;
    const PstRoster *roster = &pool->scheduler.roster;
    return pool->state != PST_POOL_STARTING &&
           (!roster->wants_workers || pst_roster_has_settled_size(roster));
}

/* A start, or another thread's resize, is waited for first. */
static gboolean resize(ProcstartPool *pool, guint n_workers, GError **error) {
    guint size;
    PstRoster *roster = &pool->scheduler.roster;
    pst_driver_wait(&pool->driver, has_settled_size, pool, PST_NEVER);
    if (!pst_pool_is_open(pool, error) || !pst_pool_set_size(pool, n_workers, &size, error))
        return FALSE;
    pst_pool_advance(pool);
    pst_driver_wait(&pool->driver, has_settled_size, pool, PST_NEVER);
    if (pst_pool_get_size(pool) >= size || roster->start_error == NULL)
        return pst_pool_is_open(pool, error);
    g_propagate_error(error, g_error_copy(roster->start_error));
    return FALSE;
}

gboolean procstart_pool_resize(ProcstartPool *pool, guint n_workers, GError **error) {
    g_return_val_if_fail(pool != NULL, FALSE);
    if (!pst_pool_check(pool, NULL, error) || !pst_driver_enter(&pool->driver, error))
        return FALSE;
    gboolean ok = resize(pool, n_workers, error);
    pst_pool_leave(pool);
    return ok;
}
