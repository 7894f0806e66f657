/* The one background thread. It works under the background lock and sleeps without it, so a fork
 * that takes the lock finds it holding nothing. It only ever tries a pump's lock, so that lock's
 * holder may take the background's. */
#include "pump.h"

/* While the application keeps coming back to a pump, the background only looks at it this often. */
#define TICK PST_MILLISECONDS(2)

/* Even so, the pump's objects are looked at after this many ticks. */
#define MAX_TICKS 8

typedef struct {
    guint fork_count;
    PstThread *thread;
    PstObject *flag;
    GQueue pumps;
    gboolean dismissed; /* somebody is joining it */
} Background;

static Background *current;

static void background_free(Background *background) {
    pst_object_unref(background->flag);
    g_free(background);
}

/* Returns whether the pump is to be destroyed. */
static gboolean serve(PstPump *pump, const PstWaitSet *fired, PstWaitSet *next, gint64 tick) {
    gboolean visited = pump->visits != pump->visits_seen;
    pump->visits_seen = pump->visits;
    if (pump->waiters.length > 0) {
        pump->mode = visited ? PST_BACKGROUND_TICKING : PST_BACKGROUND_ASLEEP;
    } else {
        pump->methods->advance(pump, fired);
        if (pump->abandoned && pump->methods->is_finished(pump))
            return TRUE;
        gboolean ticking = visited && !pump->eager && ++pump->n_ticks % MAX_TICKS != 0;
        pump->mode = ticking ? PST_BACKGROUND_TICKING : PST_BACKGROUND_ATTENDING;
        if (!ticking)
            pump->methods->prepare(pump, next);
        pst_pump_wake_waiters(pump);
    }
    if (pump->mode == PST_BACKGROUND_TICKING)
        pst_wait_set_wake_by(next, tick);
    return FALSE;
}

static void serve_all(Background *background, const PstWaitSet *fired, PstWaitSet *next) {
    gint64 tick = pst_deadline_after(TICK);
    GList *following = NULL;
    for (GList *node = background->pumps.head; node != NULL; node = following) {
        PstPump *pump = node->data;
        following = node->next;
        if (!pst_mutex_try_lock(pump->lock)) {
            pst_wait_set_wake_by(next, tick);
            continue;
        }
        gboolean finished = serve(pump, fired, next, tick);
        pst_mutex_unlock(pump->lock);
        if (finished) {
            g_queue_unlink(&background->pumps, node);
            pump->methods->destroy(pump);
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
        if (background->pumps.length == 0)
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

gboolean pst_pump_attend(PstPump *pump, GError **error) {
    if (pump->background != NULL)
        return TRUE;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    if (current == NULL || current->fork_count != pst_get_fork_count()) {
        pst_keep_reachable(current);
        current = background_new(error);
    }
    if (current != NULL) {
        pump->node = (GList){.data = pump};
        g_queue_push_tail_link(&current->pumps, &pump->node);
        pump->background = pst_object_ref(current->flag);
        pump->mode = PST_BACKGROUND_ASLEEP; /* so that leaving calls it */
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    return pump->background != NULL;
}

void pst_pump_retire(PstPump *pump) {
    g_clear_pointer(&pump->spare_flag, pst_object_unref);
    if (pump->background == NULL)
        return;

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
    Background *background = current;
    g_queue_unlink(&background->pumps, &pump->node);
    gboolean last = background->pumps.length == 0;
    if (last) {
        background->dismissed = TRUE;
        current = NULL;
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));

    pst_flag_raise(pump->background);
    g_clear_pointer(&pump->background, pst_object_unref);
    if (last) {
        pst_thread_join(background->thread);
        background_free(background);
    }
}

void pst_pump_abandon(PstPump *pump) {
    pump->abandoned = pump->eager = pump->changed = TRUE;
    pst_pump_leave(pump);
}
