/* A table of watched objects, a sorted list of deadlines, and a queue of ready entries. */
#include "monitor.h"

#include "platform/poller.h"

/* Up to this many objects, waiting for each of them is cheaper than asking a poller afterwards. */
#define MAX_WITHOUT_POLLER 24

typedef struct {
    GSList *readers; /* of PstMonitorEntry */
    GSList *writers;
} Watch;

static PstInterest get_interest(const Watch *watch) {
    return (PstInterest)((watch->readers != NULL ? PST_INTEREST_READ : 0) |
                         (watch->writers != NULL ? PST_INTEREST_WRITE : 0));
}

void pst_monitor_clear(PstMonitor *monitor) {
    g_clear_pointer(&monitor->watches, g_hash_table_unref);
    g_clear_pointer(&monitor->deadlines, g_sequence_free);
    g_clear_pointer(&monitor->poller, pst_object_unref);
    monitor->poller_wanted_at = 0;
}

void pst_monitor_entry_init(PstMonitorEntry *entry, gpointer owner) {
    *entry = (PstMonitorEntry){.owner = owner, .ready_node.data = entry};
    pst_wait_set_init(&entry->awaited);
}

/* A poller only saves time, so after any failure the monitor goes on without one. */
static void tell_poller(PstMonitor *monitor, PstObject *object, PstInterest before,
                        PstInterest after) {
    if (monitor->poller != NULL && before != after &&
        (pst_object_is_lost(monitor->poller) || pst_object_is_lost(object) ||
         !pst_poller_change(monitor->poller, object, before, after)))
        g_clear_pointer(&monitor->poller, pst_object_unref);
}

static gboolean is_lost(gpointer object, gpointer watch, gpointer unused) {
    (void)watch;
    (void)unused;
    return pst_object_is_lost(object);
}

void pst_monitor_check_poller(PstMonitor *monitor) {
    if (monitor->poller != NULL && (pst_object_is_lost(monitor->poller) ||
                                    g_hash_table_find(monitor->watches, is_lost, NULL) != NULL))
        g_clear_pointer(&monitor->poller, pst_object_unref);
}

static void add_to_poller(gpointer object, gpointer watch, gpointer monitor) {
    tell_poller(monitor, object, 0, get_interest(watch));
}

static void use_poller_if_worthwhile(PstMonitor *monitor) {
    guint n_objects = g_hash_table_size(monitor->watches);
    if (monitor->poller != NULL || n_objects <= MAX(monitor->poller_wanted_at, MAX_WITHOUT_POLLER))
        return;
    monitor->poller_wanted_at = 2 * n_objects;
    monitor->poller = pst_poller_new();
    g_hash_table_foreach(monitor->watches, add_to_poller, monitor);
}

static void start_watching(PstMonitor *monitor, PstMonitorEntry *entry, PstWaitItem item) {
    if (monitor->watches == NULL)
        monitor->watches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Watch *watch = g_hash_table_lookup(monitor->watches, item.object);
    if (watch == NULL) {
        watch = g_new0(Watch, 1);
        g_hash_table_insert(monitor->watches, item.object, watch);
    }
    PstInterest before = get_interest(watch);
    GSList **entries = item.writing ? &watch->writers : &watch->readers;
    *entries = g_slist_prepend(*entries, entry);
    tell_poller(monitor, item.object, before, get_interest(watch));
    use_poller_if_worthwhile(monitor);
}

static void stop_watching(PstMonitor *monitor, PstMonitorEntry *entry, PstWaitItem item) {
    Watch *watch = g_hash_table_lookup(monitor->watches, item.object);
    PstInterest before = get_interest(watch);
    GSList **entries = item.writing ? &watch->writers : &watch->readers;
    *entries = g_slist_remove(*entries, entry);
    tell_poller(monitor, item.object, before, get_interest(watch));
    if (get_interest(watch) == 0)
        g_hash_table_remove(monitor->watches, item.object);
}

static gboolean has_item(const PstWaitSet *set, PstWaitItem item) {
    for (gsize i = 0; i < set->n; i++)
        if (set->items[i].object == item.object && set->items[i].writing == item.writing)
            return TRUE;
    return FALSE;
}

static gboolean have_same_items(const PstWaitSet *a, const PstWaitSet *b) {
    gboolean same = a->n == b->n;
    for (gsize i = 0; same && i < a->n; i++)
        same = has_item(b, a->items[i]) && has_item(a, b->items[i]);
    return same;
}

/* The new ones come first, so that an object which is in both never leaves the poller. */
static void replace_items(PstMonitor *monitor, PstMonitorEntry *entry, const PstWaitSet *awaited) {
    for (gsize i = 0; i < awaited->n; i++)
        start_watching(monitor, entry, awaited->items[i]);
    for (gsize i = 0; i < entry->awaited.n; i++)
        stop_watching(monitor, entry, entry->awaited.items[i]);

    pst_wait_set_clear(&entry->awaited);
    for (gsize i = 0; i < awaited->n; i++)
        pst_wait_set_add(&entry->awaited, awaited->items[i]);
}

static int compare_deadlines(gconstpointer a, gconstpointer b, gpointer unused) {
    gint64 first = ((const PstMonitorEntry *)a)->awaited.deadline;
    gint64 second = ((const PstMonitorEntry *)b)->awaited.deadline;
    (void)unused;
    return (first > second) - (first < second);
}

static void replace_deadline(PstMonitor *monitor, PstMonitorEntry *entry, gint64 deadline) {
    gboolean is_unchanged = entry->deadline_node != NULL && deadline == entry->awaited.deadline;
    entry->awaited.deadline = deadline;
    if (is_unchanged && deadline != PST_NEVER)
        return;
    g_clear_pointer(&entry->deadline_node, g_sequence_remove);
    if (deadline == PST_NEVER)
        return;
    if (monitor->deadlines == NULL)
        monitor->deadlines = g_sequence_new(NULL);
    entry->deadline_node =
        g_sequence_insert_sorted(monitor->deadlines, entry, compare_deadlines, NULL);
}

void pst_monitor_update(PstMonitor *monitor, PstMonitorEntry *entry, PstWaitSet *awaited) {
    monitor->n_in_transfer -= entry->awaited.is_in_transfer != FALSE;
    monitor->n_in_transfer += awaited->is_in_transfer != FALSE;
    if (!have_same_items(&entry->awaited, awaited))
        replace_items(monitor, entry, awaited);
    replace_deadline(monitor, entry, awaited->deadline);
    entry->awaited.is_in_transfer = awaited->is_in_transfer;
    pst_wait_set_unmark_all(&entry->awaited);
    pst_wait_set_clear(awaited);
}

void pst_monitor_remove(PstMonitor *monitor, PstMonitorEntry *entry) {
    PstWaitSet nothing;
    pst_wait_set_init(&nothing);
    pst_monitor_update(monitor, entry, &nothing);
    if (entry->is_ready)
        g_queue_unlink(&monitor->ready, &entry->ready_node);
    entry->is_ready = FALSE;
}

static PstMonitorEntry *get_first_due(const PstMonitor *monitor) {
    if (monitor->deadlines == NULL || g_sequence_is_empty(monitor->deadlines))
        return NULL;
    return g_sequence_get(g_sequence_get_begin_iter(monitor->deadlines));
}

static void add_to_wait(gpointer object, gpointer data, gpointer set) {
    const Watch *watch = data;
    if (watch->readers != NULL)
        pst_wait_set_read(set, object);
    if (watch->writers != NULL)
        pst_wait_set_write(set, object);
}

void pst_monitor_prepare(const PstMonitor *monitor, PstWaitSet *set) {
    if (monitor->poller != NULL)
        pst_wait_set_read(set, monitor->poller);
    else if (monitor->watches != NULL)
        g_hash_table_foreach(monitor->watches, add_to_wait, set);

    const PstMonitorEntry *first = get_first_due(monitor);
    if (first != NULL)
        pst_wait_set_wake_by(set, first->awaited.deadline);
    if (monitor->ready.length > 0)
        pst_wait_set_wake_by(set, 0);
    set->is_in_transfer |= monitor->n_in_transfer > 0;
}

void pst_monitor_mark_ready(PstMonitor *monitor, PstMonitorEntry *entry) {
    if (!entry->is_ready)
        g_queue_push_tail_link(&monitor->ready, &entry->ready_node);
    entry->is_ready = TRUE;
}

static void mark_entries(PstMonitor *monitor, const GSList *entries, const PstObject *object) {
    for (; entries != NULL; entries = entries->next) {
        PstMonitorEntry *entry = entries->data;
        pst_wait_set_mark(&entry->awaited, object);
        pst_monitor_mark_ready(monitor, entry);
    }
}

/* The object may be none of ours, or one that nobody waits for any more. */
static void note_fired(PstMonitor *monitor, const PstObject *object) {
    const Watch *watch = g_hash_table_lookup(monitor->watches, object);
    if (watch == NULL)
        return;
    mark_entries(monitor, watch->readers, object);
    mark_entries(monitor, watch->writers, object);
}

void pst_monitor_collect(PstMonitor *monitor, const PstWaitSet *fired, gint64 now) {
    for (gsize i = 0; fired != NULL && monitor->watches != NULL && i < fired->n_fired; i++)
        note_fired(monitor, fired->items[i].object);

    if (pst_wait_set_fired(fired, monitor->poller) && pst_object_is_lost(monitor->poller))
        g_clear_pointer(&monitor->poller, pst_object_unref);
    if (pst_wait_set_fired(fired, monitor->poller)) {
        PstObject *ready[PST_POLLER_BATCH];
        gsize n = pst_poller_list_ready(monitor->poller, ready);
        for (gsize i = 0; i < n; i++)
            note_fired(monitor, ready[i]);
    }

    for (PstMonitorEntry *entry;
         (entry = get_first_due(monitor)) != NULL && entry->awaited.deadline <= now;) {
        replace_deadline(monitor, entry, PST_NEVER);
        pst_monitor_mark_ready(monitor, entry);
    }
}

PstMonitorEntry *pst_monitor_take_ready(PstMonitor *monitor) {
    GList *node = g_queue_pop_head_link(&monitor->ready);
    if (node == NULL)
        return NULL;
    PstMonitorEntry *entry = node->data;
    entry->is_ready = FALSE;
    return entry;
}
