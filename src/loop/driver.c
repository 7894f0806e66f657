/* Sharing the work on a driver between the threads that wait for it and the background thread. */
#include "driver.h"

#include "platform/cancel.h"
#include "src/config/debug.h"

/* How often a waiter looks for other threads' changes if it cannot get a flag to be woken by. */
#define BLIND_INTERVAL PST_MILLISECONDS(5)

typedef struct {
    GList node;
    PstObject *flag;
    gboolean is_woken;
} Waiter;

/* One thread's wait for one driver or several. */
typedef struct {
    PstDriver *const *drivers;
    Waiter *waiters; /* one for each driver */
    gsize n_enlisted;
    PstObject *flag; /* NULL if there is none */
    PstWaitSet set;
    gint64 deadline;
} Wait;

static void destroy(PstDriver *driver) {
    pst_object_unref(driver->spare_flag);
    pst_log_queue_unref(driver->logs);
    pst_mutex_free(driver->client.mutex);
    driver->methods->destroy(driver);
}

static void wake_waiters(PstDriver *driver) {
    for (GList *node = driver->waiters.head; driver->changed && node != NULL; node = node->next) {
        Waiter *waiter = node->data;
        if (!waiter->is_woken && waiter->flag != NULL)
            pst_flag_raise(waiter->flag);
        waiter->is_woken = TRUE;
    }
    driver->changed = FALSE;
}

/* Does what the driver's objects allow, without sleeping. Returns whether a long message is on its
 * way. */
static gboolean poll_once(PstDriver *driver) {
    PstWaitSet set;
    pst_wait_set_init(&set);
    driver->methods->prepare(driver, &set);
    pst_wait_set_wake_by(&set, 0);
    pst_wait_set_wait(&set);
    driver->methods->advance(driver, &set);
    gboolean is_in_transfer = set.is_in_transfer;
    pst_wait_set_clear(&set);
    return is_in_transfer;
}

/* While the application keeps coming back, the background only looks now and then, so that a busy
 * driver costs one wake-up for each tick and not one for each visit. */
static gboolean serve_in_background(PstBackgroundClient *client, const PstWaitSet *fired,
                                    PstWaitSet *next) {
    PstDriver *driver = (PstDriver *)client;
    gboolean ticks = driver->was_visited && driver->methods->is_visited_often;
    driver->was_visited = FALSE;
    if (driver->waiters.length > 0) {
        driver->mode = ticks ? PST_BACKGROUND_TICKING : PST_BACKGROUND_ASLEEP;
    } else {
        ticks = ticks && !driver->has_event_loop;
        if (ticks)
            ticks = !poll_once(driver);
        else
            driver->methods->advance(driver, fired);
        if (client->is_abandoned && driver->methods->is_finished(driver))
            return FALSE;
        driver->mode = ticks ? PST_BACKGROUND_TICKING : PST_BACKGROUND_WATCHING;
        if (!ticks)
            driver->methods->prepare(driver, next);
        driver->changed = FALSE;
    }
    if (ticks)
        pst_wait_set_wake_by(next, pst_deadline_after(PST_BACKGROUND_TICK));
    return TRUE;
}

static void destroy_abandoned(PstBackgroundClient *client) {
    destroy((PstDriver *)client);
}

void pst_driver_init(PstDriver *driver, const PstDriverClass *methods) {
    procstart_error_quark(); /* so that no fork of ours meets its registration half done */
    *driver = (PstDriver){
        .client = {.mutex = pst_mutex_new(),
                   .serve = serve_in_background,
                   .finish = destroy_abandoned},
        .methods = methods,
        .fork_count = pst_get_fork_count(),
        .refs = 1,
    };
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
    pst_mutex_lock(driver->client.mutex);
    driver->refs++;
    return TRUE;
}

static void call_background(PstDriver *driver) {
    if (driver->mode == PST_BACKGROUND_TICKING)
        return;
    driver->mode = PST_BACKGROUND_TICKING;
    pst_background_wake(&driver->client);
}

/* A thread that enters all the time could keep the background out for good, so it does the work
 * that the background came for. */
static void hand_back_to_background(PstDriver *driver) {
    if (g_atomic_int_get(&driver->client.was_missed)) {
        g_atomic_int_set(&driver->client.was_missed, FALSE);
        if (poll_once(driver))
            driver->mode = PST_BACKGROUND_ASLEEP;
    }
    driver->was_visited |= driver->changed;
    if (driver->mode == PST_BACKGROUND_ASLEEP || driver->was_visited)
        call_background(driver);
}

void pst_driver_leave(PstDriver *driver) {
    if (driver->client.background != NULL && driver->waiters.length == 0)
        hand_back_to_background(driver);
    wake_waiters(driver);
    gboolean is_last = --driver->refs == 0;
    PstLogQueue *logs = driver->logs != NULL ? pst_log_queue_ref(driver->logs) : NULL;
    gboolean is_let_go = is_last || driver->client.is_abandoned;

    pst_mutex_unlock(driver->client.mutex);
    if (!is_let_go && logs == NULL && !pst_debug_has_queued())
        return;
    pst_cancel_defer();
    if (is_last)
        destroy(driver);
    if (is_let_go)
        pst_background_settle();
    pst_log_queue_flush(logs);
    pst_log_queue_unref(logs);
    pst_debug_flush();
    pst_cancel_resume();
}

static void enlist(Wait *wait) {
    PstDriver *driver = wait->drivers[wait->n_enlisted];
    Waiter *waiter = &wait->waiters[wait->n_enlisted++];
    driver->methods->prepare(driver, &wait->set);
    wake_waiters(driver);
    *waiter = (Waiter){.node.data = waiter, .flag = wait->flag};
    g_queue_push_tail_link(&driver->waiters, &waiter->node);
    driver->was_visited = TRUE;
    /* It must let go of the objects that it is waiting for, or closing them would be put off. */
    if (driver->client.background != NULL && driver->mode == PST_BACKGROUND_WATCHING)
        call_background(driver);
    pst_mutex_unlock(driver->client.mutex);
}

static void delist(Wait *wait, gsize index) {
    PstDriver *driver = wait->drivers[index];
    pst_mutex_lock(driver->client.mutex);
    g_queue_unlink(&driver->waiters, &wait->waiters[index].node);
}

static void sleep_on_set(gpointer data) {
    Wait *wait = data;
    for (gsize i = 0; i < wait->n_enlisted; i++)
        pst_log_queue_flush(wait->drivers[i]->logs);
    pst_wait_set_read(&wait->set, wait->flag);
    pst_wait_set_wake_by(&wait->set, wait->deadline);
    if (wait->flag == NULL)
        pst_wait_set_wake_by(&wait->set, pst_deadline_after(BLIND_INTERVAL));
    pst_wait_set_wait(&wait->set);
}

static void leave_after_cancellation(gpointer data) {
    Wait *wait = data;
    pst_wait_set_clear(&wait->set);
    for (gsize i = 0; i < wait->n_enlisted; i++) {
        delist(wait, i);
        pst_driver_leave(wait->drivers[i]);
    }
    pst_object_unref(wait->flag);
}

static gboolean has_passed(gint64 deadline) {
    return deadline != PST_NEVER && g_get_monotonic_time() >= deadline;
}

static void sleep_and_advance(PstDriver *driver, PstObject *flag, gint64 deadline) {
    Waiter waiter;
    Wait wait = {.drivers = &driver, .waiters = &waiter, .flag = flag, .deadline = deadline};
    pst_wait_set_init(&wait.set);
    enlist(&wait);
    pst_call_with_cleanup(sleep_on_set, leave_after_cancellation, &wait);
    delist(&wait, 0);
    if (waiter.is_woken && flag != NULL)
        pst_flag_lower(flag);
    g_atomic_int_set(&driver->client.was_missed, FALSE);
    driver->methods->advance(driver, &wait.set);
    pst_wait_set_clear(&wait.set);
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
    gboolean is_met;
    do {
        sleep_and_advance(driver, flag, deadline);
        is_met = condition(data);
    } while (!is_met && !has_passed(deadline));

    if (driver->methods->is_visited_often && driver->client.background != NULL &&
        driver->spare_flag == NULL)
        driver->spare_flag = flag;
    else
        pst_object_unref(flag);
    return is_met;
}

/* Enlists with all n drivers, or with those before the first that meets the condition. */
static void enlist_with_all(Wait *wait, gsize n, PstCondition condition) {
    for (wait->n_enlisted = 0; wait->n_enlisted < n;) {
        PstDriver *driver = wait->drivers[wait->n_enlisted];
        pst_driver_enter(driver, NULL);
        if (condition(driver)) {
            pst_driver_leave(driver);
            return;
        }
        enlist(wait);
    }
}

/* Returns the index of the first that meets the condition, or else how many there were. */
static gsize advance_all(Wait *wait, PstCondition condition) {
    gsize first = wait->n_enlisted;
    for (gsize i = 0; i < wait->n_enlisted; i++) {
        PstDriver *driver = wait->drivers[i];
        delist(wait, i);
        driver->methods->advance(driver, &wait->set);
        if (i < first && condition(driver))
            first = i;
        pst_driver_leave(driver);
    }
    return first;
}

static void leave_all_after_cancellation(gpointer data) {
    leave_after_cancellation(data);
    g_free(((Wait *)data)->waiters);
}

gsize pst_drivers_wait(PstDriver *const *drivers, gsize n, PstCondition condition,
                       gint64 deadline) {
    Wait wait = {.drivers = drivers, .waiters = g_new(Waiter, n)};
    pst_cancel_defer();
    wait.flag = has_passed(deadline) ? NULL : pst_flag_new(NULL);
    gsize first;
    do {
        pst_wait_set_init(&wait.set);
        enlist_with_all(&wait, n, condition);
        wait.deadline = wait.n_enlisted < n ? 0 : deadline;
        if (wait.n_enlisted > 0) {
            pst_cancel_resume();
            pst_call_with_cleanup(sleep_on_set, leave_all_after_cancellation, &wait);
            pst_cancel_defer();
        }
        first = advance_all(&wait, condition);
        pst_wait_set_clear(&wait.set);
        if (wait.flag != NULL && first == n)
            pst_flag_lower(wait.flag);
    } while (first == n && !has_passed(deadline));
    pst_object_unref(wait.flag);
    g_free(wait.waiters);
    pst_cancel_resume();
    return first;
}

gboolean pst_driver_use_background(PstDriver *driver, GError **error) {
    if (driver->client.background != NULL)
        return TRUE;
    driver->mode = PST_BACKGROUND_ASLEEP; /* so that leaving calls it */
    return pst_background_add(&driver->client, error);
}

void pst_driver_leave_background(PstDriver *driver) {
    g_clear_pointer(&driver->spare_flag, pst_object_unref);
    if (driver->client.background != NULL)
        pst_background_remove(&driver->client);
}

void pst_driver_abandon(PstDriver *driver) {
    pst_background_abandon(&driver->client);
    driver->changed = TRUE;
}
