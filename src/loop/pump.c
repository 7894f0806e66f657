#include "pump.h"

#include "src/config/debug.h"

/* How often a waiter looks for other threads' changes if it cannot get a flag to be woken by. */
#define BLIND_INTERVAL PST_MILLISECONDS(5)

typedef struct {
    GList node;
    PstObject *flag;
    gboolean woken;
} Waiter;

void pst_pump_init(PstPump *pump, const PstPumpClass *methods) {
    *pump =
        (PstPump){.methods = methods, .lock = pst_mutex_new(), .fork_count = pst_get_fork_count()};
}

void pst_pump_clear(PstPump *pump) {
    pst_object_unref(pump->spare_flag);
    pst_object_unref(pump->background);
    pst_mutex_free(pump->lock);
}

gboolean pst_pump_is_ours(const PstPump *pump, GError **error) {
    if (pump->fork_count == pst_get_fork_count())
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                        "The process or pool belongs to the parent of this forked process.");
    return FALSE;
}

gboolean pst_pump_enter(PstPump *pump, GError **error) {
    if (!pst_pump_is_ours(pump, error))
        return FALSE;
    pst_mutex_lock(pump->lock);
    return TRUE;
}

void pst_pump_wake_waiters(PstPump *pump) {
    for (GList *node = pump->waiters.head; pump->changed && node != NULL; node = node->next) {
        Waiter *waiter = node->data;
        if (!waiter->woken && waiter->flag != NULL)
            pst_flag_raise(waiter->flag);
        waiter->woken = TRUE;
    }
    pump->changed = FALSE;
}

/* A ticking background needs no call, so a busy pump costs one wake-up a tick, not one a visit. */
static void call_background(PstPump *pump) {
    if (pump->background != NULL && pump->mode != PST_BACKGROUND_TICKING) {
        pump->mode = PST_BACKGROUND_TICKING;
        pst_flag_raise(pump->background);
    }
}

void pst_pump_leave(PstPump *pump) {
    pump->visits += pump->changed != FALSE;
    pst_pump_wake_waiters(pump);
    if (pump->waiters.length == 0 &&
        (pump->mode == PST_BACKGROUND_ASLEEP || pump->visits != pump->visits_seen))
        call_background(pump);
    pst_mutex_unlock(pump->lock);
    pst_debug_flush();
}

static void enlist(PstPump *pump, Waiter *waiter, PstObject *flag, PstWaitSet *set) {
    pump->methods->prepare(pump, set);
    pst_pump_wake_waiters(pump);
    *waiter = (Waiter){.node.data = waiter, .flag = flag};
    g_queue_push_tail_link(&pump->waiters, &waiter->node);
    pump->visits++;
    /* It must let go of the objects that it is waiting for, or closing them would be put off. */
    if (pump->mode == PST_BACKGROUND_ATTENDING)
        call_background(pump);
}

static void sleep_on(PstWaitSet *set, PstObject *flag, gint64 deadline) {
    pst_wait_set_read(set, flag);
    pst_wait_set_wake_by(set, deadline);
    if (flag == NULL)
        pst_wait_set_wake_by(set, pst_deadline_after(BLIND_INTERVAL));
    pst_wait_set_wait(set);
}

static gboolean has_passed(gint64 deadline) {
    return deadline != PST_NEVER && g_get_monotonic_time() >= deadline;
}

static void take_turn(PstPump *pump, PstObject *flag, gint64 deadline) {
    PstWaitSet set;
    Waiter waiter;
    pst_wait_set_init(&set);
    enlist(pump, &waiter, flag, &set);
    pst_mutex_unlock(pump->lock);
    sleep_on(&set, flag, deadline);
    pst_mutex_lock(pump->lock);
    g_queue_unlink(&pump->waiters, &waiter.node);
    if (waiter.woken && flag != NULL)
        pst_flag_lower(flag);
    pump->methods->advance(pump, &set);
    pst_wait_set_clear(&set);
}

gboolean pst_pump_wait(PstPump *pump, PstCondition condition, gconstpointer data, gint64 deadline) {
    if (condition(data))
        return TRUE;
    pump->methods->advance(pump, NULL);
    if (condition(data))
        return TRUE;

    PstObject *flag = g_steal_pointer(&pump->spare_flag);
    if (flag == NULL && !has_passed(deadline))
        flag = pst_flag_new(NULL);
    gboolean met;
    do {
        take_turn(pump, flag, deadline);
        met = condition(data);
    } while (!met && !has_passed(deadline));

    if (pump->methods->keeps_flag && pump->background != NULL && pump->spare_flag == NULL)
        pump->spare_flag = flag;
    else
        pst_object_unref(flag);
    return met;
}

/* Returns how many were enlisted: all, or those before the first that meets the condition. */
static gsize enlist_all(PstPump *const *pumps, gsize n, PstCondition condition, Waiter *waiters,
                        PstObject *flag, PstWaitSet *set) {
    for (gsize i = 0; i < n; i++) {
        pst_mutex_lock(pumps[i]->lock);
        gboolean met = condition(pumps[i]);
        if (!met)
            enlist(pumps[i], &waiters[i], flag, set);
        pst_mutex_unlock(pumps[i]->lock);
        if (met)
            return i;
    }
    return n;
}

gsize pst_pumps_wait(PstPump *const *pumps, gsize n, PstCondition condition, gint64 deadline) {
    Waiter *waiters = g_new(Waiter, n);
    PstObject *flag = has_passed(deadline) ? NULL : pst_flag_new(NULL);
    gsize first;
    do {
        PstWaitSet set;
        pst_wait_set_init(&set);
        gsize n_enlisted = enlist_all(pumps, n, condition, waiters, flag, &set);
        if (n_enlisted > 0)
            sleep_on(&set, flag, n_enlisted < n ? 0 : deadline);

        first = n_enlisted;
        for (gsize i = 0; i < n_enlisted; i++) {
            pst_mutex_lock(pumps[i]->lock);
            g_queue_unlink(&pumps[i]->waiters, &waiters[i].node);
            pumps[i]->methods->advance(pumps[i], &set);
            if (i < first && condition(pumps[i]))
                first = i;
            pst_pump_leave(pumps[i]);
        }
        pst_wait_set_clear(&set);
        if (flag != NULL && first == n)
            pst_flag_lower(flag);
    } while (first == n && !has_passed(deadline));
    pst_object_unref(flag);
    g_free(waiters);
    return first;
}
