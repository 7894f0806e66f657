/* Spinning on a worker's memory, outside the pool's lock. */
#include "wait.h"

#include "platform/cancel.h"

typedef struct {
    ProcstartPool *pool;
    PstWatch watch;
    gint64 deadline;
} Spin;

/* It is a point of cancellation, like the sleep that it stands in for. */
static void run_spin(gpointer data) {
    Spin *spin = data;
    pst_cancel_point();
    pst_spinner_wait(&spin->pool->scheduler.spinner, spin->watch.word, spin->watch.value,
                     spin->deadline);
}

static void come_back(Spin *spin) {
    pst_driver_enter(&spin->pool->driver, NULL);
    spin->pool->driver.refs--;
    pst_object_unref(spin->watch.memory);
}

static void leave_after_cancellation(gpointer data) {
    Spin *spin = data;
    come_back(spin);
    pst_pool_leave(spin->pool);
}

static void spin_if_worthwhile(ProcstartPool *pool, const PstJob *job, gint64 deadline) {
    Spin spin = {.pool = pool, .deadline = deadline};
    if ((deadline != PST_NEVER && deadline <= g_get_monotonic_time()) ||
        !pst_scheduler_watch(&pool->scheduler, job, &spin.watch))
        return;
    pst_object_ref(spin.watch.memory);
    pool->driver.refs++;
    pst_pool_leave(pool);
    pst_call_with_cleanup(run_spin, leave_after_cancellation, &spin);
    come_back(&spin);
}

gboolean pst_pool_wait(ProcstartPool *pool, const PstJob *job, PstCondition condition,
                       gconstpointer data, gint64 deadline) {
    if (condition(data))
        return TRUE;
    if (pst_scheduler_has_spare_cpus(&pool->scheduler)) {
        if (pool->scheduler.queue.n_offered > 0)
            pst_pool_advance(pool);
        if (!condition(data))
            spin_if_worthwhile(pool, job, deadline);
    }
    return pst_driver_wait(&pool->driver, condition, data, deadline);
}
