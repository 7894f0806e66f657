#include "core.h"

#include "platform/self.h"
#include "src/config/settings.h"

GError *pst_pool_report_cancelled(const ProcstartTask *task) {
    if (task == NULL)
        return g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED,
                                   "The pool was cancelled.");
    return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED, "%s() was cancelled.",
                       pst_task_get_name(task));
}

static guint count_workers(const ProcstartPool *pool, PstWorkerState state) {
    guint count = 0;
    for (guint i = 0; pool->workers != NULL && i < pool->n_workers; i++)
        count += pool->workers[i].state == state;
    return count;
}

static gboolean is_deserted(gconstpointer data) {
    const ProcstartPool *pool = data;
    return pool->workers == NULL || count_workers(pool, PST_WORKER_ABSENT) == pool->n_workers;
}

gboolean pst_pool_wants_workers(const ProcstartPool *pool) {
    if (g_atomic_int_get(&pool->cancel_asked) || pool->start_error != NULL)
        return FALSE;
    return pool->state == PST_POOL_CLOSED ? pool->n_live > 0 || pool->mappers != NULL
                                          : pool->state != PST_POOL_NEW;
}

static void kill_workers(ProcstartPool *pool) {
    for (guint i = 0; pool->workers != NULL && i < pool->n_workers; i++) {
        PstWorker *worker = &pool->workers[i];
        if (worker->state == PST_WORKER_ABSENT)
            continue;
        worker->dismissed = TRUE;
        pst_worker_kill(worker, g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED,
                                                    "was cancelled, with its pool."));
    }
}

void pst_pool_note_loss(ProcstartPool *pool, GError *reason) {
    if (pool->state == PST_POOL_STARTING && pool->start_error == NULL) {
        pool->start_error = reason;
        kill_workers(pool);
        return;
    }
    guint n_hopeless = 0;
    for (guint i = 0; i < pool->n_workers; i++)
        n_hopeless += pst_worker_is_hopeless(&pool->workers[i]) != FALSE;
    if (n_hopeless == pool->n_workers) {
        g_prefix_error(&reason, "The pool has no workers left, and cannot replace them. ");
        pst_pool_fail_queued(pool, NULL, reason);
    }
    g_error_free(reason);
}

static void settle_start(ProcstartPool *pool) {
    if (pool->start_error == NULL && count_workers(pool, PST_WORKER_READY) == pool->n_workers)
        pool->state = PST_POOL_RUNNING;
    else if (!pst_pool_wants_workers(pool) && is_deserted(pool))
        pool->state = PST_POOL_NEW;
    pool->driver.changed |= pool->state != PST_POOL_STARTING;
}

static void advance(PstDriver *driver, const PstWaitSet *fired) {
    ProcstartPool *pool = (ProcstartPool *)driver;
    pool->now = pool->advanced_at = g_get_monotonic_time();
    if (!pool->cancelled && g_atomic_int_get(&pool->cancel_asked)) {
        pool->cancelled = driver->changed = TRUE;
        pst_pool_fail_queued(pool, NULL, NULL);
        kill_workers(pool);
    }
    if (pool->workers == NULL)
        return;

    for (guint i = 0; i < pool->n_workers; i++)
        pst_worker_advance(&pool->workers[i], fired);
    if (pool->state == PST_POOL_STARTING)
        settle_start(pool);
    pst_pool_dispatch(pool);
    if (!pst_pool_wants_workers(pool) && is_deserted(pool))
        pst_factory_thaw(&pool->factory);
}

void pst_pool_advance(ProcstartPool *pool) {
    advance(&pool->driver, NULL);
}

static void prepare(PstDriver *driver, PstWaitSet *set) {
    ProcstartPool *pool = (ProcstartPool *)driver;
    if (!pool->cancelled)
        pst_wait_set_read(set, g_atomic_pointer_get(&pool->cancel_flag));
    for (guint i = 0; pool->workers != NULL && i < pool->n_workers; i++)
        pst_worker_prepare(&pool->workers[i], set);
}

static const PstDriverClass pool_class = {advance, prepare, NULL, NULL, TRUE};

static gboolean configure(ProcstartPool *pool, const ProcstartLauncher *launcher, guint n_workers,
                          GError **error) {
    if (n_workers > PST_MAX_WORKERS) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "%u workers are too many. Ask for at most %d.", n_workers, PST_MAX_WORKERS);
        return FALSE;
    }
    if (n_workers == 0 && !pst_setting_get_workers(&n_workers, error))
        return FALSE;
    pool->n_workers = n_workers != 0 ? n_workers : pst_self_count_cpus();
    if (pst_launcher_check(launcher, PST_LAUNCH_POOL, error))
        pool->launcher = pst_launcher_copy(launcher, error);
    if (pool->launcher == NULL ||
        !pst_factory_init(&pool->factory, pool->launcher, PST_LAUNCH_POOL, error))
        return FALSE;
    pst_factory_commit(&pool->factory, "procstart_pool_new");
    return TRUE;
}

ProcstartPool *procstart_pool_new(const ProcstartLauncher *launcher, guint n_workers) {
    ProcstartPool *pool = g_new0(ProcstartPool, 1);
    pst_driver_init(&pool->driver, &pool_class);
    pool->refs = 1;
    pool->tasks = g_ptr_array_new();
    if (!configure(pool, pst_launcher_or_default(launcher), n_workers, &pool->config_error))
        pst_factory_refuse(NULL, "use the pool", NULL, &pool->config_error);
    return pool;
}

guint procstart_pool_get_n_workers(ProcstartPool *pool) {
    g_return_val_if_fail(pool != NULL, 0);
    return pool->n_workers;
}

gboolean pst_pool_enter(ProcstartPool *pool, GError **error) {
    if (!pst_driver_enter(&pool->driver, error))
        return FALSE;
    pool->refs++;
    return TRUE;
}

void pst_pool_leave(ProcstartPool *pool) {
    gboolean last = --pool->refs == 0;
    pst_driver_leave(&pool->driver);
    if (!last)
        return;
    pst_factory_clear(&pool->factory);
    procstart_launcher_free(pool->launcher);
    g_clear_error(&pool->config_error);
    g_clear_error(&pool->start_error);
    g_ptr_array_unref(pool->tasks);
    pst_driver_clear(&pool->driver);
    g_free(pool);
}

gboolean pst_pool_check(ProcstartPool *pool, const ProcstartTask *task, GError **error) {
    if (task != NULL && task == g_atomic_pointer_get(&pool->checked_task))
        return TRUE;
    if (pool->config_error != NULL) {
        g_propagate_error(error, g_error_copy(pool->config_error));
        return FALSE;
    }
    if (!pst_factory_check(&pool->factory, task, error)) {
        pst_factory_refuse(&pool->factory, task != NULL ? "start" : "start the pool",
                           task != NULL ? pst_task_get_name(task) : NULL, error);
        return FALSE;
    }
    g_atomic_pointer_set(&pool->checked_task, (gpointer)(guintptr)task);
    return TRUE;
}

gboolean pst_pool_is_open(ProcstartPool *pool, GError **error) {
    if (g_atomic_int_get(&pool->cancel_asked))
        g_propagate_error(error, pst_pool_report_cancelled(NULL));
    else if (pool->state == PST_POOL_CLOSED)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                            "The pool is closed, and takes no more work.");
    else
        return TRUE;
    return FALSE;
}

static gboolean begin_start(ProcstartPool *pool, PstSnapshot *snapshot, GError **error) {
    pst_snapshot_unref(pool->factory.snapshot);
    pool->factory.snapshot = pst_snapshot_ref(snapshot);
    if (g_atomic_pointer_get(&pool->cancel_flag) == NULL)
        g_atomic_pointer_set(&pool->cancel_flag, pst_flag_new(error));
    if (g_atomic_pointer_get(&pool->cancel_flag) == NULL ||
        !pst_factory_freeze(&pool->factory, error) || !pst_driver_attend(&pool->driver, error)) {
        pst_factory_thaw(&pool->factory);
        pst_factory_refuse(&pool->factory, "start the pool", NULL, error);
        return FALSE;
    }

    if (pool->workers == NULL) {
        pool->workers = g_new(PstWorker, pool->n_workers);
        pool->scratch = g_malloc(PST_RING_SIZE);
    }
    for (guint i = 0; i < pool->n_workers; i++)
        pool->workers[i] = (PstWorker){.pool = pool, .index = i};
    g_clear_error(&pool->start_error);
    pool->state = PST_POOL_STARTING;
    return TRUE;
}

/* Taking the snapshot leaves the pool, so another thread may start it meanwhile. */
static gboolean start_from_snapshot(ProcstartPool *pool, GError **error) {
    pst_driver_leave(&pool->driver);
    PstSnapshot *snapshot = pst_snapshot_take(pool->launcher, PST_LAUNCH_POOL,
                                              pst_factory_copies(&pool->factory), error);
    pst_driver_enter(&pool->driver, NULL);
    if (snapshot == NULL)
        pst_factory_refuse(&pool->factory, "start the pool", NULL, error);
    gboolean ok =
        snapshot != NULL && (pool->state != PST_POOL_NEW || begin_start(pool, snapshot, error));
    pst_snapshot_unref(snapshot);
    return ok;
}

static gboolean is_not_starting(gconstpointer pool) {
    return ((const ProcstartPool *)pool)->state != PST_POOL_STARTING;
}

gboolean pst_pool_get_running(ProcstartPool *pool, GError **error) {
    if (!pst_pool_is_open(pool, error))
        return FALSE;
    if (pool->state == PST_POOL_RUNNING)
        return TRUE;
    if (pool->state == PST_POOL_NEW && !start_from_snapshot(pool, error))
        return FALSE;

    pst_driver_wait(&pool->driver, is_not_starting, pool, PST_NEVER);
    if (pool->state == PST_POOL_NEW)
        pst_driver_retire(&pool->driver);
    if (!pst_pool_is_open(pool, error))
        return FALSE;
    if (pool->state == PST_POOL_NEW)
        g_propagate_error(error, g_error_copy(pool->start_error));
    return pool->state == PST_POOL_RUNNING;
}

gboolean procstart_pool_start(ProcstartPool *pool, GError **error) {
    g_return_val_if_fail(pool != NULL, FALSE);
    if (!pst_pool_check(pool, NULL, error) || !pst_pool_enter(pool, error))
        return FALSE;
    gboolean ok = pst_pool_get_running(pool, error);
    pst_pool_leave(pool);
    return ok;
}

static gboolean install_initializer(ProcstartPool *pool, const ProcstartTask *task, PstBeside *arg,
                                    GError **error) {
    if (!pst_pool_enter(pool, error))
        return FALSE;
    gboolean ok = pst_pool_is_open(pool, error);
    if (ok && pool->state != PST_POOL_NEW) {
        g_set_error_literal(
            error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
            "The pool has already started. Set its initializer before its first use.");
        ok = FALSE;
    }
    if (ok) {
        g_clear_pointer(&pool->initializer_arg, pst_beside_unref);
        pool->initializer = task;
        pool->initializer_arg = arg;
    }
    pst_pool_leave(pool);
    return ok;
}

gboolean procstart_pool_set_initializer_full(ProcstartPool *pool, const ProcstartTask *task,
                                             const void *arg, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && pst_task_takes(task, arg), FALSE);
    if (!pst_pool_check(pool, task, error))
        return FALSE;
    PstEncoded record = {.data = NULL};
    PstBeside *beside = NULL;
    PstCodecFlags flags = pst_factory_copies(&pool->factory) ? PST_CODEC_INHERITED : 0;
    gboolean ok = pst_pool_encode(pool, task, arg, flags, &record, &beside, error) &&
                  (beside != NULL || (beside = pst_beside_take(&record, 0, error)) != NULL) &&
                  install_initializer(pool, task, beside, error);
    if (!ok && beside != NULL)
        pst_beside_unref(beside);
    pst_encoded_clear(&record);
    return ok;
}

void procstart_pool_set_max_tasks_per_worker(ProcstartPool *pool, guint64 n) {
    g_return_if_fail(pool != NULL);
    if (!pst_pool_enter(pool, NULL))
        return;
    pool->max_tasks = n;
    pool->driver.changed = TRUE;
    pst_pool_leave(pool);
}

static void progress_clear(gpointer data) {
    const PstProgress *progress = data;
    if (progress->destroy != NULL)
        progress->destroy(progress->data);
}

void pst_progress_unref(PstProgress *progress) {
    if (progress != NULL)
        g_atomic_rc_box_release_full(progress, progress_clear);
}

void procstart_pool_set_progress(ProcstartPool *pool, ProcstartProgressFunc func,
                                 gpointer user_data, GDestroyNotify destroy) {
    g_return_if_fail(pool != NULL);
    if (!pst_pool_enter(pool, NULL))
        return;
    PstProgress *old = pool->progress;
    pool->progress = g_atomic_rc_box_new(PstProgress);
    *pool->progress = (PstProgress){func, user_data, destroy};
    pst_pool_leave(pool);
    pst_progress_unref(old);
}

void procstart_pool_cancel(ProcstartPool *pool) {
    if (pool == NULL)
        return; /* a signal may come before the pool is made, and logging is not safe there */
    g_atomic_int_set(&pool->cancel_asked, TRUE);
    PstObject *flag = g_atomic_pointer_get(&pool->cancel_flag);
    if (flag != NULL)
        pst_flag_raise(flag);
}

static gboolean is_over(gconstpointer data) {
    const ProcstartPool *pool = data;
    return pool->n_live == 0 && (pool->mappers == NULL || pool->cancelled) && is_deserted(pool);
}

/* Afterwards the pool holds no process, and of descriptors only its flags. */
static void wind_up(ProcstartPool *pool) {
    pst_driver_wait(&pool->driver, is_not_starting, pool, PST_NEVER);
    pool->state = PST_POOL_CLOSED;
    pool->driver.changed = TRUE;
    pst_driver_wait(&pool->driver, is_over, pool, PST_NEVER);
    pst_driver_retire(&pool->driver);
    pst_factory_thaw(&pool->factory);
    g_clear_pointer(&pool->factory.snapshot, pst_snapshot_unref);
    g_clear_pointer(&pool->initializer_arg, pst_beside_unref);
    g_clear_pointer(&pool->workers, g_free);
    g_clear_pointer(&pool->scratch, g_free);
}

gboolean procstart_pool_close(ProcstartPool *pool, GError **error) {
    g_return_val_if_fail(pool != NULL, FALSE);
    if (!pst_pool_enter(pool, error))
        return FALSE;
    if (pool->mappers != NULL && g_slist_find(pool->mappers, g_thread_self()) != NULL) {
        pst_pool_leave(pool);
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                            "The pool cannot be closed from inside its own map, which it would "
                            "wait for. Close it afterwards, or cancel it.");
        return FALSE;
    }
    wind_up(pool);
    gboolean cancelled = g_atomic_int_get(&pool->cancel_asked);
    pst_pool_leave(pool);
    if (cancelled)
        g_propagate_error(error, pst_pool_report_cancelled(NULL));
    return !cancelled;
}

void procstart_pool_free(ProcstartPool *pool) {
    if (pool == NULL || !pst_pool_enter(pool, NULL)) {
        pst_keep_reachable(pool);
        return;
    }
    procstart_pool_cancel(pool);
    pst_pool_advance(pool);
    wind_up(pool);
    PstObject *flag = g_atomic_pointer_get(&pool->cancel_flag);
    g_atomic_pointer_set(&pool->cancel_flag, NULL);
    pst_object_unref(flag);
    g_clear_pointer(&pool->ready_flag, pst_object_unref);
    if (pool->launcher != NULL)
        g_clear_pointer(&pool->launcher->passed, g_array_unref);
    PstProgress *progress = g_steal_pointer(&pool->progress);
    pool->refs--;
    pst_pool_leave(pool);
    pst_progress_unref(progress);
}
