#include "driver.h"

#include "src/config/debug.h"

/* How often a waiter looks for other threads' changes if it cannot get a flag to be woken by. */
#define BLIND_INTERVAL PST_MILLISECONDS(5)

typedef struct {
    GList node;
    PstObject *flag;
    gboolean woken;
} Waiter;

void pst_driver_init(PstDriver *driver, const PstDriverClass *methods) {
    *driver = (PstDriver){
        .methods = methods, .lock = pst_mutex_new(), .fork_count = pst_get_fork_count()};
}

void pst_driver_clear(PstDriver *driver) {
    pst_object_unref(driver->spare_flag);
    pst_object_unref(driver->background);
    pst_mutex_free(driver->lock);
}

gboolean pst_driver_is_ours(const PstDriver *driver, GError **error) {
    if (driver->fork_count == pst_get_fork_count())
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                        "The process or pool belongs to the parent of this forked process.");
    return FALSE;
}

gboolean pst_driver_enter(PstDriver *driver, GError **error) {
    if (!pst_driver_is_ours(driver, error))
        return FALSE;
    pst_mutex_lock(driver->lock);
    return TRUE;
}

void pst_driver_wake_waiters(PstDriver *driver) {
    for (GList *node = driver->waiters.head; driver->changed && node != NULL; node = node->next) {
        Waiter *waiter = node->data;
        if (!waiter->woken && waiter->flag != NULL)
            pst_flag_raise(waiter->flag);
        waiter->woken = TRUE;
    }
    driver->changed = FALSE;
}

/* A ticking background needs no call, so a busy driver costs one wake-up a tick, not one a visit.
 */
static void call_background(PstDriver *driver) {
    if (driver->background != NULL && driver->mode != PST_BACKGROUND_TICKING) {
        driver->mode = PST_BACKGROUND_TICKING;
        pst_flag_raise(driver->background);
    }
}

void pst_driver_leave(PstDriver *driver) {
    driver->visits += driver->changed != FALSE;
    pst_driver_wake_waiters(driver);
    if (driver->waiters.length == 0 &&
        (driver->mode == PST_BACKGROUND_ASLEEP || driver->visits != driver->visits_seen))
        call_background(driver);
    pst_mutex_unlock(driver->lock);
    pst_debug_flush();
}

static void enlist(PstDriver *driver, Waiter *waiter, PstObject *flag, PstWaitSet *set) {
    driver->methods->prepare(driver, set);
    pst_driver_wake_waiters(driver);
    *waiter = (Waiter){.node.data = waiter, .flag = flag};
    g_queue_push_tail_link(&driver->waiters, &waiter->node);
    driver->visits++;
    /* It must let go of the objects that it is waiting for, or closing them would be put off. */
    if (driver->mode == PST_BACKGROUND_ATTENDING)
        call_background(driver);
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

static void take_turn(PstDriver *driver, PstObject *flag, gint64 deadline) {
    PstWaitSet set;
    Waiter waiter;
    pst_wait_set_init(&set);
    enlist(driver, &waiter, flag, &set);
    pst_mutex_unlock(driver->lock);
    sleep_on(&set, flag, deadline);
    pst_mutex_lock(driver->lock);
    g_queue_unlink(&driver->waiters, &waiter.node);
    if (waiter.woken && flag != NULL)
        pst_flag_lower(flag);
    driver->methods->advance(driver, &set);
    pst_wait_set_clear(&set);
}

gboolean pst_driver_wait(PstDriver *driver, PstCondition condition, gconstpointer data,
                         gint64 deadline) {
    if (condition(data))
        return TRUE;
    driver->methods->advance(driver, NULL);
    if (condition(data))
        return TRUE;

    PstObject *flag = g_steal_pointer(&driver->spare_flag);
    if (flag == NULL && !has_passed(deadline))
        flag = pst_flag_new(NULL);
    gboolean met;
    do {
        take_turn(driver, flag, deadline);
        met = condition(data);
    } while (!met && !has_passed(deadline));

    if (driver->methods->keeps_flag && driver->background != NULL && driver->spare_flag == NULL)
        driver->spare_flag = flag;
    else
        pst_object_unref(flag);
    return met;
}

/* Returns how many were enlisted: all, or those before the first that meets the condition. */
static gsize enlist_all(PstDriver *const *drivers, gsize n, PstCondition condition, Waiter *waiters,
                        PstObject *flag, PstWaitSet *set) {
    for (gsize i = 0; i < n; i++) {
        pst_mutex_lock(drivers[i]->lock);
        gboolean met = condition(drivers[i]);
        if (!met)
            enlist(drivers[i], &waiters[i], flag, set);
        pst_mutex_unlock(drivers[i]->lock);
        if (met)
            return i;
    }
    return n;
}

gsize pst_drivers_wait(PstDriver *const *drivers, gsize n, PstCondition condition,
                       gint64 deadline) {
    Waiter *waiters = g_new(Waiter, n);
    PstObject *flag = has_passed(deadline) ? NULL : pst_flag_new(NULL);
    gsize first;
    do {
        PstWaitSet set;
        pst_wait_set_init(&set);
        gsize n_enlisted = enlist_all(drivers, n, condition, waiters, flag, &set);
        if (n_enlisted > 0)
            sleep_on(&set, flag, n_enlisted < n ? 0 : deadline);

        first = n_enlisted;
        for (gsize i = 0; i < n_enlisted; i++) {
            pst_mutex_lock(drivers[i]->lock);
            g_queue_unlink(&drivers[i]->waiters, &waiters[i].node);
            drivers[i]->methods->advance(drivers[i], &set);
            if (i < first && condition(drivers[i]))
                first = i;
            pst_driver_leave(drivers[i]);
        }
        pst_wait_set_clear(&set);
        if (flag != NULL && first == n)
            pst_flag_lower(flag);
    } while (first == n && !has_passed(deadline));
    pst_object_unref(flag);
    g_free(waiters);
    return first;
}
