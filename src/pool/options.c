/* A pool's settings. */
#include "argument.h"

#include "src/wire/description.h"

static gboolean is_open_and_new(ProcstartPool *pool, GError **error) {
    if (!pst_pool_is_open(pool, error))
        return FALSE;
    if (pool->state != PST_POOL_NEW)
        g_set_error_literal(
            error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
            "The pool has already started. Set its initializer before its first use.");
    return pool->state == PST_POOL_NEW;
}

gboolean procstart_pool_set_initializer_full(ProcstartPool *pool, const ProcstartTask *task,
                                             const void *arg, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), FALSE);
    PstOutOfLine *value = pst_pool_check(pool, task, error)
                              ? pst_argument_encode_for_initializer(pool, task, arg, error)
                              : NULL;
    if (value == NULL || !pst_driver_enter(&pool->driver, error)) {
        pst_out_of_line_unref(value);
        return FALSE;
    }
    PstWorkerSetup *setup = &pst_pool_get_context(pool)->setup;
    gboolean ok = is_open_and_new(pool, error);
    pst_out_of_line_unref(ok ? setup->initializer_arg : value);
    if (ok) {
        setup->initializer = pst_task_describe(task, NULL);
        setup->initializer_name = pst_task_get_name(task);
        setup->initializer_arg = value;
    }
    pst_pool_leave(pool);
    return ok;
}

void procstart_pool_set_progress(ProcstartPool *pool, ProcstartProgressFunc func,
                                 gpointer user_data, GDestroyNotify destroy) {
    g_return_if_fail(pool != NULL);
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    PstProgress *old = pool->progress;
    pool->progress = g_atomic_rc_box_new(PstProgress);
    *pool->progress = (PstProgress){func, user_data, destroy};
    pst_pool_leave(pool);
    pst_progress_unref(old);
}

void procstart_pool_set_max_tasks_per_worker(ProcstartPool *pool, guint64 n) {
    g_return_if_fail(pool != NULL);
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    pst_pool_get_context(pool)->max_tasks = n;
    pst_roster_review(&pool->scheduler.roster);
    pst_pool_advance(pool);
    pst_pool_leave(pool);
}

void procstart_pool_set_max_memory_per_worker(ProcstartPool *pool, guint64 bytes) {
    g_return_if_fail(pool != NULL);
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    pst_pool_get_context(pool)->setup.max_memory = bytes;
    pst_roster_review(&pool->scheduler.roster);
    pst_pool_advance(pool);
    pst_pool_leave(pool);
}

void procstart_pool_set_replace_workers(ProcstartPool *pool, gboolean replace) {
    g_return_if_fail(pool != NULL);
    if (!pst_driver_enter(&pool->driver, NULL))
        return;
    pst_roster_set_replaces_workers(&pool->scheduler.roster, replace);
    pst_pool_leave(pool);
}
