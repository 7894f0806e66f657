/* The one background thread. It works under the background lock and sleeps without it, so a fork
 * that takes the lock finds it holding nothing. It only ever tries a driver's lock, so that lock's
 * holder may take the background's. */
#include "driver.h"

/* While the application keeps coming back to a driver, the background only looks at it this often.
 */
#define TICK PST_MILLISECONDS(2)

/* Even so, the driver's objects are looked at after this many ticks. */
#define MAX_TICKS 8

typedef struct {
    guint fork_count;
    PstThread *thread;
    PstObject *flag;
    GQueue drivers;
    gboolean dismissed; /* somebody is joining it */
} Background;

static Background *current;

static void background_free(Background *background) {
    pst_object_unref(background->flag);
    g_free(background);
}

/* Returns whether the driver is to be destroyed. */
static gboolean serve(PstDriver *driver, const PstWaitSet *fired, PstWaitSet *next, gint64 tick) {
    gboolean visited = driver->visits != driver->visits_seen;
    driver->visits_seen = driver->visits;
    if (driver->waiters.length > 0) {
        driver->mode = visited ? PST_BACKGROUND_TICKING : PST_BACKGROUND_ASLEEP;
    } else {
        driver->methods->advance(driver, fired);
        if (driver->abandoned && driver->methods->is_finished(driver))
            return TRUE;
        gboolean ticking = visited && !driver->eager && ++driver->n_ticks % MAX_TICKS != 0;
        driver->mode = ticking ? PST_BACKGROUND_TICKING : PST_BACKGROUND_ATTENDING;
        if (!ticking)
            driver->methods->prepare(driver, next);
        pst_driver_wake_waiters(driver);
    }
    if (driver->mode == PST_BACKGROUND_TICKING)
        pst_wait_set_wake_by(next, tick);
    return FALSE;
}

static void serve_all(Background *background, const PstWaitSet *fired, PstWaitSet *next) {
    gint64 tick = pst_deadline_after(TICK);
    GList *following = NULL;
    for (GList *node = background->drivers.head; node != NULL; node = following) {
        PstDriver *driver = node->data;
        following = node->next;
        if (!pst_mutex_try_lock(driver->lock)) {
            pst_wait_set_wake_by(next, tick);
            continue;
        }
        gboolean finished = serve(driver, fired, next, tick);
        pst_mutex_unlock(driver->lock);
        if (finished) {
            g_queue_unlink(&background->drivers, node);
            driver->methods->destroy(driver);
        }
    }
}

static void run(gpointer data) {
    Background *background = data;
    PstWaitSet sets[2];
    pst_wait_set_init(&sets[0]);
    pst_wait_set_init(&sets[1]);

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    for (int turn = 0;; turn = !turn) {
        if (pst_wait_set_fired(&sets[!turn], background->flag))
            pst_flag_lower(background->flag);
        serve_all(background, &sets[!turn], &sets[turn]);
        pst_wait_set_clear(&sets[!turn]);
        if (background->drivers.length == 0)
            break;
        pst_wait_set_read(&sets[turn], background->flag);
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));
        pst_wait_set_wait(&sets[turn]);
        pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    }
    if (!background->dismissed) {
        current = NULL;
        pst_thread_detach(background->thread);
        background_free(background);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));
}

static Background *background_new(GError **error) {
    Background *background = g_new0(Background, 1);
    background->fork_count = pst_get_fork_count();
    background->flag = pst_flag_new(error);
    if (background->flag != NULL)
        background->thread = pst_thread_start(run, background, error);
    if (background->thread == NULL)
        g_clear_pointer(&background, background_free);
    return background;
}

gboolean pst_driver_attend(PstDriver *driver, GError **error) {
    if (driver->background != NULL)
        return TRUE;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    if (current == NULL || current->fork_count != pst_get_fork_count()) {
        pst_keep_reachable(current);
        current = background_new(error);
    }
    if (current != NULL) {
        driver->node = (GList){.data = driver};
        g_queue_push_tail_link(&current->drivers, &driver->node);
        driver->background = pst_object_ref(current->flag);
        driver->mode = PST_BACKGROUND_ASLEEP; /* so that leaving calls it */
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    return driver->background != NULL;
}

void pst_driver_retire(PstDriver *driver) {
    g_clear_pointer(&driver->spare_flag, pst_object_unref);
    if (driver->background == NULL)
        return;

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    Background *background = current;
    g_queue_unlink(&background->drivers, &driver->node);
    gboolean last = background->drivers.length == 0;
    if (last) {
        background->dismissed = TRUE;
        current = NULL;
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));

    pst_flag_raise(driver->background);
    g_clear_pointer(&driver->background, pst_object_unref);
    if (last) {
        pst_thread_join(background->thread);
        background_free(background);
    }
}

void pst_driver_abandon(PstDriver *driver) {
    driver->abandoned = driver->eager = driver->changed = TRUE;
    pst_driver_leave(driver);
}
