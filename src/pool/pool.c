/* A pool's life: making it, starting its workers, and winding it up. */
#include "pool.h"

#include "nodes/introduction.h"
#include "platform/cancel.h"
#include "platform/self.h"
#include "src/config/settings.h"
#include "src/start/errors.h"
#include "src/wire/description.h"

static gboolean is_cancel_asked(const ProcstartPool *pool) {
    return g_atomic_int_get(&pool->is_cancel_asked);
}

static gboolean has_start_failed(const ProcstartPool *pool) {
    return pool->state == PST_POOL_STARTING && pool->scheduler.roster.start_error != NULL;
}

static gboolean wants_workers(const ProcstartPool *pool) {
    if (is_cancel_asked(pool) || has_start_failed(pool))
        return FALSE;
    if (pool->state == PST_POOL_CLOSED)
        return pool->scheduler.queue.n_live > 0 || pool->series_threads != NULL;
    return pool->state != PST_POOL_NEW;
}

static void settle_start(ProcstartPool *pool) {
    PstRoster *roster = &pool->scheduler.roster;
    if (has_start_failed(pool) && roster->wants_workers)
        pst_roster_cancel(roster);
    roster->wants_workers = wants_workers(pool);
    if (roster->wants_workers && roster->n_awaited == 0) {
        pool->state = PST_POOL_RUNNING;
    } else if (!roster->wants_workers && roster->n_present == 0) {
        pst_roster_reset(roster);
        pool->state = PST_POOL_NEW;
    }
    pool->driver.changed |= pool->state != PST_POOL_STARTING;
}

static void pass_on_changes(ProcstartPool *pool) {
    pool->driver.changed |= pool->scheduler.queue.changed;
    pool->scheduler.queue.changed = FALSE;
}

/* The factory may hold a template, and the channels in the snapshot's globals. */
static void stop_making_workers(PstWorkerSetup *setup) {
    g_clear_pointer(&setup->nodes, pst_nodes_free);
    g_clear_pointer(&setup->factory, pst_factory_free);
}

static void advance(PstDriver *driver, const PstWaitSet *fired) {
    ProcstartPool *pool = (ProcstartPool *)driver;
    PstScheduler *scheduler = &pool->scheduler;
    PstRoster *roster = &scheduler->roster;
    if (!scheduler->queue.is_cancelled && is_cancel_asked(pool))
        pst_scheduler_cancel(scheduler);

    if (roster->context.setup.nodes != NULL)
        pst_nodes_advance(roster->context.setup.nodes, fired);
    pst_scheduler_collect(scheduler, fired);
    if (pool->state == PST_POOL_STARTING)
        settle_start(pool);
    roster->wants_workers = wants_workers(pool);
    pst_scheduler_dispatch(scheduler);
    if (pool->state == PST_POOL_STARTING)
        settle_start(pool);

    gboolean is_spent = pool->state == PST_POOL_NEW || !wants_workers(pool);
    if (is_spent && roster->n_present == 0)
        stop_making_workers(&roster->context.setup);
    pass_on_changes(pool);
}

void pst_pool_advance(ProcstartPool *pool) {
    advance(&pool->driver, NULL);
}

void pst_pool_leave(ProcstartPool *pool) {
    pass_on_changes(pool);
    pst_driver_leave(&pool->driver);
}

static void prepare(PstDriver *driver, PstWaitSet *set) {
    ProcstartPool *pool = (ProcstartPool *)driver;
    if (!pool->scheduler.queue.is_cancelled)
        pst_wait_set_read(set, g_atomic_pointer_get(&pool->cancel_flag));
    if (pool->scheduler.roster.wants_workers != wants_workers(pool))
        pst_wait_set_wake_by(set, 0);
    pst_scheduler_prepare(&pool->scheduler, set);
    if (pst_pool_get_context(pool)->setup.nodes != NULL)
        pst_nodes_prepare(pst_pool_get_context(pool)->setup.nodes, set);
}

static void destroy(gpointer data) {
    ProcstartPool *pool = data;
    procstart_launcher_free(pool->launcher);
    g_free(pool->choice.chooser);
    g_clear_error(&pool->config_error);
    g_clear_error(&pool->scheduler.roster.start_error);
    g_clear_error(&pool->scheduler.roster.exit_error);
    g_ptr_array_unref(pst_pool_get_context(pool)->setup.tasks);
    g_clear_pointer(&pst_pool_get_context(pool)->setup.places, g_array_unref);
    pst_cluster_free(pool->cluster);
    g_free(pool);
}

static const PstDriverClass pool_class = {advance, prepare, NULL, destroy, TRUE};

/* ---- making ---- */

static gboolean take_launcher(ProcstartPool *pool, const ProcstartLauncher *launcher,
                              GError **error) {
    if (pst_launcher_check(launcher, PST_LAUNCH_POOL, error))
        pool->launcher = pst_launcher_copy(launcher, error);
    if (pool->launcher == NULL ||
        !pst_choice_make(&pool->choice, pool->launcher, PST_LAUNCH_POOL, error))
        return FALSE;
    pst_choice_settle(pool->launcher, "procstart_pool_new");
    pool->launcher->codec_flags =
        pst_transport_get_codec_flags(pst_pool_get_context(pool)->transport);
    return TRUE;
}

static void wake_worker(gpointer roster, guint index) {
    pst_roster_wake(roster, index);
}

/* Only a pool of the default size looks beyond this machine. */
static gboolean find_cluster(ProcstartPool *pool, guint n_workers, GError **error) {
    if (n_workers == 0 && !pst_cluster_find(&pool->cluster, error))
        return FALSE;
    return pool->cluster == NULL ||
           pst_setting_get_node_timeout(&pool->node_context.timeout, error);
}

static gboolean configure(ProcstartPool *pool, const ProcstartLauncher *launcher, guint n_workers,
                          GError **error) {
    guint size;
    gboolean ok = find_cluster(pool, n_workers, error);
    pst_pool_choose_transport(pool, FALSE);
    return ok && pst_pool_set_size(pool, n_workers, &size, error) &&
           take_launcher(pool, launcher, error);
}

ProcstartPool *procstart_pool_new(const ProcstartLauncher *launcher, guint n_workers) {
    ProcstartPool *pool = g_new0(ProcstartPool, 1);
    launcher = pst_launcher_or_default(launcher);
    pst_driver_init(&pool->driver, &pool_class);
    pst_cancel_defer();
    pst_scheduler_init(&pool->scheduler, 0, pst_self_count_cpus());
    if (!configure(pool, launcher, n_workers, &pool->config_error))
        pst_error_refuse(&pool->config_error, NULL, "use the pool", NULL);
    pst_cancel_resume();

    if (launcher->forward_logs || pool->cluster != NULL)
        pool->driver.logs = pst_log_queue_new();
    PstWorkerContext *context = pst_pool_get_context(pool);
    context->choice = &pool->choice;
    context->setup.launcher = pool->launcher;
    context->setup.tasks = g_ptr_array_new();
    context->setup.logs = launcher->forward_logs ? pool->driver.logs : NULL;
    pool->node_context.logs = pool->driver.logs;
    pool->node_context.size_limit = launcher->size_limit;
    pool->node_context.wake_worker = wake_worker;
    pool->node_context.data = &pool->scheduler.roster;
    return pool;
}

gboolean pst_pool_check(ProcstartPool *pool, const ProcstartTask *task, GError **error) {
    if (task != NULL && task == g_atomic_pointer_get(&pool->checked_task))
        return TRUE;
    if (pool->config_error != NULL) {
        g_propagate_error(error, g_error_copy(pool->config_error));
        return FALSE;
    }
    pst_cancel_defer();
    gboolean ok = pst_check_task(pool->launcher, task, error);
    pst_cancel_resume();
    if (ok)
        g_atomic_pointer_set(&pool->checked_task, (gpointer)(guintptr)task);
    else if (task != NULL)
        pst_error_refuse(error, &pool->choice, "start", pst_task_get_name(task));
    else
        pst_error_refuse(error, &pool->choice, "start the pool", NULL);
    return ok;
}

guint pst_pool_number_task(ProcstartPool *pool, const ProcstartTask *task) {
    GPtrArray *tasks = pst_pool_get_context(pool)->setup.tasks;
    GBytes *description = pst_task_describe(task, NULL);
    guint number = 0;
    while (number < tasks->len && g_ptr_array_index(tasks, number) != description)
        number++;
    if (number == tasks->len)
        g_ptr_array_add(tasks, description);
    return number;
}

/* ---- starting ---- */

gboolean pst_pool_is_open(ProcstartPool *pool, GError **error) {
    if (is_cancel_asked(pool))
        g_propagate_error(error, pst_report_cancelled(NULL));
    else if (pool->state == PST_POOL_CLOSED)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                            "The pool is closed, and takes no more work.");
    else
        return TRUE;
    return FALSE;
}

/* The snapshot runs the application's code, and procstart-mpi may be slow to listen, so the pool is
 * left meanwhile. *nodes is set if the pool spans them. */
static PstFactory *make_factory(ProcstartPool *pool, PstNodes **nodes, GError **error) {
    const PstWorkerSetup *setup = &pst_pool_get_context(pool)->setup;
    gboolean spans_nodes = pst_pool_spans_nodes(pool);
    pst_cancel_defer();
    if (spans_nodes && !(pst_introduction_check(setup, &pool->choice, error) &&
                         pst_introduction_share_files(pool->launcher, error))) {
        pst_cancel_resume();
        return NULL;
    }
    pool->driver.refs++;
    pst_pool_leave(pool);
    PstFactory *factory = pst_factory_new(pool->launcher, &pool->choice, PST_LAUNCH_POOL, error);
    if (factory != NULL && spans_nodes &&
        (*nodes = pst_nodes_connect(pool->cluster, pool->node_context.timeout, error)) == NULL)
        g_clear_pointer(&factory, pst_factory_free);
    pst_driver_enter(&pool->driver, NULL);
    pool->driver.refs--;
    pst_cancel_resume();
    return factory;
}

static gboolean get_cancel_flag_and_background(ProcstartPool *pool, GError **error) {
    if (g_atomic_pointer_get(&pool->cancel_flag) == NULL)
        g_atomic_pointer_set(&pool->cancel_flag, pst_flag_new(error));
    return g_atomic_pointer_get(&pool->cancel_flag) != NULL &&
           pst_driver_use_background(&pool->driver, error);
}

static gboolean begin_start(ProcstartPool *pool, GError **error) {
    PstWorkerSetup *setup = &pst_pool_get_context(pool)->setup;
    PstNodes *nodes = NULL;
    PstFactory *factory = make_factory(pool, &nodes, error);
    gboolean is_overtaken = pool->state != PST_POOL_NEW;
    gboolean ok = factory != NULL && (is_overtaken || get_cancel_flag_and_background(pool, error));
    if (!ok)
        pst_error_refuse(error, &pool->choice, "start the pool", NULL);
    if (!ok || is_overtaken) {
        pst_nodes_free(nodes);
        pst_factory_free(factory);
        return ok;
    }

    setup->factory = factory;
    setup->nodes = nodes;
    if (nodes != NULL)
        pst_nodes_set_up(nodes, &pool->node_context, setup, &pool->choice);
    if (setup->scratch == NULL)
        setup->scratch = g_malloc(PST_MAX_OUTSTANDING_BYTES);
    pst_roster_start(&pool->scheduler.roster);
    pool->state = PST_POOL_STARTING;
    return TRUE;
}

static gboolean is_not_starting(gconstpointer pool) {
    return ((const ProcstartPool *)pool)->state != PST_POOL_STARTING;
}

gboolean pst_pool_get_running(ProcstartPool *pool, GError **error) {
    if (!pst_pool_is_open(pool, error))
        return FALSE;
    if (pool->state == PST_POOL_RUNNING)
        return TRUE;
    if (pool->state == PST_POOL_NEW && !begin_start(pool, error))
        return FALSE;

    pst_driver_wait(&pool->driver, is_not_starting, pool, PST_NEVER);
    if (pool->state == PST_POOL_NEW)
        pst_driver_leave_background(&pool->driver);
    if (!pst_pool_is_open(pool, error))
        return FALSE;
    if (pool->state == PST_POOL_NEW)
        g_propagate_error(error, g_error_copy(pool->scheduler.roster.start_error));
    return pool->state == PST_POOL_RUNNING;
}

gboolean procstart_pool_start(ProcstartPool *pool, GError **error) {
    g_return_val_if_fail(pool != NULL, FALSE);
    if (!pst_pool_check(pool, NULL, error) || !pst_driver_enter(&pool->driver, error))
        return FALSE;
    gboolean ok = pst_pool_get_running(pool, error);
    pst_pool_leave(pool);
    return ok;
}

/* ---- ending ---- */

void procstart_pool_cancel(ProcstartPool *pool) {
    if (pool == NULL)
        return; /* a signal may come before the pool is made, and logging is not safe there */
    g_atomic_int_set(&pool->is_cancel_asked, TRUE);
    PstObject *flag = g_atomic_pointer_get(&pool->cancel_flag);
    if (flag != NULL)
        pst_flag_raise(flag);
}

static gboolean is_over(gconstpointer data) {
    const ProcstartPool *pool = data;
    const PstScheduler *scheduler = &pool->scheduler;
    gboolean has_work = scheduler->queue.n_live > 0 || pool->series_threads != NULL;
    return scheduler->roster.n_present == 0 && (!has_work || scheduler->queue.is_cancelled);
}

/* Afterwards the pool holds no process, and of descriptors only its flags. */
static void wind_up(ProcstartPool *pool) {
    PstWorkerSetup *setup = &pst_pool_get_context(pool)->setup;
    pst_driver_wait(&pool->driver, is_not_starting, pool, PST_NEVER);
    pool->state = PST_POOL_CLOSED;
    pool->driver.changed = TRUE;
    pst_driver_wait(&pool->driver, is_over, pool, PST_NEVER);
    pst_driver_leave_background(&pool->driver);
    pst_roster_reset(&pool->scheduler.roster);
    stop_making_workers(setup);
    g_clear_pointer(&setup->initializer_arg, pst_out_of_line_unref);
    g_clear_pointer(&setup->scratch, g_free);
}

gboolean procstart_pool_close(ProcstartPool *pool, GError **error) {
    g_return_val_if_fail(pool != NULL, FALSE);
    if (!pst_driver_enter(&pool->driver, error))
        return FALSE;
    GError *failure = NULL;
    if (g_slist_find(pool->series_threads, g_thread_self()) != NULL) {
        failure =
            g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                                "The pool cannot be closed from inside its own map or stream, "
                                "which it would wait for. Close it afterwards, or cancel it.");
    } else {
        wind_up(pool);
        failure = is_cancel_asked(pool) ? pst_report_cancelled(NULL)
                                        : g_steal_pointer(&pool->scheduler.roster.exit_error);
    }
    pst_pool_leave(pool);
    if (failure != NULL)
        g_propagate_error(error, failure);
    return failure == NULL;
}

static void clear_progress(gpointer data) {
    const PstProgress *progress = data;
    if (progress->destroy != NULL)
        progress->destroy(progress->data);
}

void pst_progress_unref(PstProgress *progress) {
    if (progress != NULL)
        g_atomic_rc_box_release_full(progress, clear_progress);
}

void procstart_pool_free(ProcstartPool *pool) {
    if (pool == NULL || !pst_driver_enter(&pool->driver, NULL)) {
        pst_keep_reachable(pool);
        return;
    }
    pst_cancel_defer();
    procstart_pool_cancel(pool);
    pst_pool_advance(pool);
    wind_up(pool);

    PstObject *flag = g_atomic_pointer_get(&pool->cancel_flag);
    g_atomic_pointer_set(&pool->cancel_flag, NULL);
    pst_object_unref(flag);
    g_clear_pointer(&pool->futures.ready_flag, pst_object_unref);
    if (pool->launcher != NULL)
        g_clear_pointer(&pool->launcher->passed, g_array_unref);
    PstProgress *progress = g_steal_pointer(&pool->progress);
    pool->driver.refs--;
    pst_pool_leave(pool);
    pst_cancel_resume();
    pst_progress_unref(progress);
}
