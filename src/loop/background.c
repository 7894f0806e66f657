/* The background thread's loop. PST_MUTEX_BACKGROUND guards a PstBackground and its clients'
 * entries, and is never held while a client is served or the thread sleeps. */
#include "background.h"

/* A wait is not woken when the host closes its descriptors, so the thread looks this often while
 * that may happen. */
#define CHECK_INTERVAL PST_MILLISECONDS(1000)

#define SETTLE_PATIENCE PST_MILLISECONDS(1000)
#define SETTLE_SAMPLE 50

struct PstBackground {
    guint fork_count;
    PstThread *thread; /* NULL once somebody has taken it to join it */
    PstObject *flag;   /* NULL once it is lost */
    gboolean is_flag_raised;
    PstMonitor monitor;
    guint n_clients;
    guint n_abandoned;
    gint64 check_at;
    gboolean is_settled;        /* it has done all that it was woken for */
    gboolean has_missed_client; /* in this round */
};

static PstBackground *current;

static void lock(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_BACKGROUND));
}

static void unlock(void) {
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_BACKGROUND));
}

static void background_free(PstBackground *background) {
    pst_monitor_clear(&background->monitor);
    pst_object_unref(background->flag);
    g_free(background);
}

static void raise_flag(PstBackground *background) {
    if (!background->is_flag_raised && background->flag != NULL)
        pst_flag_raise(background->flag);
    background->is_flag_raised = TRUE;
    background->is_settled = FALSE;
}

/* A thread that cannot be woken sees its clients out, and leaves new ones to another. */
static void check_flag(PstBackground *background) {
    if (background->flag == NULL || !pst_object_is_lost(background->flag))
        return;
    g_clear_pointer(&background->flag, pst_object_unref);
    if (current == background)
        current = NULL;
}

/* After its last client has gone, a background takes no new one, and its thread ends. */
static void forget_client(PstBackgroundClient *client) {
    PstBackground *background = g_steal_pointer(&client->background);
    pst_monitor_remove(&background->monitor, &client->entry);
    background->n_abandoned -= client->is_abandoned != FALSE;
    if (--background->n_clients == 0 && current == background)
        current = NULL;
}

/* Called with the lock, which it gives up meanwhile. The client's mutex keeps it from being
 * removed.
 */
static void serve_client(PstBackground *background, PstBackgroundClient *client) {
    PstWaitSet next;
    pst_wait_set_init(&next);
    if (!pst_mutex_try_lock(client->mutex)) {
        g_atomic_int_set(&client->was_missed, TRUE);
        background->has_missed_client = TRUE;
        pst_wait_set_wake_by(&next, pst_deadline_after(PST_BACKGROUND_TICK));
        pst_monitor_update(&background->monitor, &client->entry, &next);
        return;
    }

    unlock();
    gboolean stays = client->serve(client, &client->entry.awaited, &next);
    lock();
    pst_monitor_update(&background->monitor, &client->entry, &next);
    if (!stays)
        forget_client(client);
    pst_mutex_unlock(client->mutex);
    if (!stays) {
        unlock();
        client->finish(client);
        lock();
    }
}

static void begin_working(void) {
    pst_forks_hold_off();
    lock();
}

static void stop_working(void) {
    unlock();
    pst_forks_allow();
}

/* Those that become ready meanwhile wait for the next round, so that a busy one starves nobody. */
static void serve_ready_clients(PstBackground *background) {
    for (guint n = background->monitor.ready.length; n > 0; n--) {
        PstMonitorEntry *entry = pst_monitor_take_ready(&background->monitor);
        if (entry == NULL)
            return;
        serve_client(background, entry->owner);
        stop_working(); /* a fork may be waiting */
        begin_working();
    }
}

static void watch_for_lost_objects(PstBackground *background, PstWaitSet *set) {
    pst_object_mark_lasting(background->monitor.poller);
    check_flag(background);
    if (g_get_monotonic_time() >= background->check_at) {
        pst_monitor_check_poller(&background->monitor);
        background->check_at = pst_deadline_after(CHECK_INTERVAL);
    }
    pst_wait_set_wake_by(set, background->check_at);
}

static void wait_for_events(PstBackground *background) {
    PstWaitSet set;
    pst_wait_set_init(&set);
    if (background->n_abandoned > 0 || background->flag == NULL)
        watch_for_lost_objects(background, &set);
    background->is_settled = !background->is_flag_raised && !background->has_missed_client;
    background->has_missed_client = FALSE;
    pst_monitor_prepare(&background->monitor, &set);
    pst_wait_set_read(&set, background->flag);
    stop_working();
    pst_wait_set_wait(&set);
    begin_working();

    if (pst_wait_set_fired(&set, background->flag)) {
        pst_flag_lower(background->flag);
        background->is_flag_raised = FALSE;
        check_flag(background);
    }
    pst_monitor_collect(&background->monitor, &set, g_get_monotonic_time());
    pst_wait_set_clear(&set);
}

static void run(gpointer data) {
    PstBackground *background = data;
    begin_working();
    while (background->n_clients > 0) {
        wait_for_events(background);
        serve_ready_clients(background);
    }
    if (background->thread != NULL)
        pst_thread_detach(background->thread);
    background_free(background);
    stop_working();
}

static PstBackground *background_new(GError **error) {
    PstBackground *background = g_new0(PstBackground, 1);
    background->fork_count = pst_get_fork_count();
    background->flag = pst_flag_new(error);
    if (background->flag != NULL)
        background->thread = pst_thread_start(run, background, error);
    if (background->thread == NULL)
        g_clear_pointer(&background, background_free);
    return background;
}

static gboolean has_current(void) {
    return current != NULL && current->fork_count == pst_get_fork_count();
}

gboolean pst_background_add(PstBackgroundClient *client, GError **error) {
    lock();
    if (has_current())
        check_flag(current);
    if (!has_current()) {
        pst_keep_reachable(current);
        current = background_new(error);
    }
    client->background = current;
    if (current != NULL) {
        current->n_clients++;
        pst_monitor_entry_init(&client->entry, client);
    }
    unlock();
    return client->background != NULL;
}

void pst_background_wake(PstBackgroundClient *client) {
    lock();
    pst_monitor_mark_ready(&client->background->monitor, &client->entry);
    raise_flag(client->background);
    unlock();
}

void pst_background_remove(PstBackgroundClient *client) {
    PstBackground *background = client->background;
    lock();
    forget_client(client);
    PstThread *ending = background->n_clients == 0 ? g_steal_pointer(&background->thread) : NULL;
    raise_flag(background); /* its wait may hold the client's objects open */
    unlock();
    if (ending != NULL)
        pst_thread_join(ending);
}

void pst_background_abandon(PstBackgroundClient *client) {
    pst_objects_mark_lasting();
    lock();
    client->is_abandoned = TRUE;
    client->background->n_abandoned++;
    unlock();
    pst_background_wake(client);
}

static gboolean is_unsettled(void) {
    lock();
    gboolean result =
        has_current() && current->n_abandoned == current->n_clients && !current->is_settled;
    unlock();
    return result;
}

void pst_background_settle(void) {
    gint64 give_up_at = pst_deadline_after(SETTLE_PATIENCE);
    while (is_unsettled() && g_get_monotonic_time() < give_up_at)
        g_usleep(SETTLE_SAMPLE);
}
