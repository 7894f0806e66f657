/* Slots, the lists that they are in, and what follows a worker's end. */
#include "roster.h"

/* Failures in a row are capped, so that a worker which cannot start is not started for ever. One
 * that says why counts for more, since it will hardly pass by itself. */
#define MAX_FAILURES 16U
#define WEIGHT_OF_REFUSAL 6U
#define FIRST_RETRY_DELAY ((gint64)4) /* it doubles with each failure, up to 260 ms */

/* A start takes up to a millisecond, in which the pool does nothing else. */
#define MAX_STARTS_PER_ADVANCE 4

static guint get_size(const PstRoster *roster) {
    return (guint)roster->size;
}

static PstSlot *get_slot(const PstRoster *roster, guint index) {
    return g_ptr_array_index(roster->slots, index);
}

static guint count_slots(const PstRoster *roster) {
    return roster->slots != NULL ? roster->slots->len : 0;
}

/* list may be NULL. A slot that is in it already keeps its place. */
static void move_to_list(PstRoster *roster, PstListing *listing, GQueue *list) {
    if (listing->list == list)
        return;
    if (listing->list != NULL)
        g_queue_unlink(listing->list, &listing->node);
    listing->list = list;
    if (list == &roster->idle && ((const PstSlot *)listing->node.data)->node == 0)
        g_queue_push_head_link(list, &listing->node);
    else if (list != NULL)
        g_queue_push_tail_link(list, &listing->node);
}

static guint get_place(const PstRoster *roster, const PstSlot *slot) {
    return pst_worker_setup_get_place(&roster->context.setup, slot->index);
}

static gboolean is_surplus(const PstRoster *roster, const PstSlot *slot) {
    return slot->index >= get_size(roster) || slot->node != get_place(roster, slot);
}

/* What went wrong on one node says nothing of the next. */
static void follow_place(const PstRoster *roster, PstSlot *slot) {
    if (slot->worker.state != PST_WORKER_ABSENT || slot->node == get_place(roster, slot))
        return;
    slot->node = get_place(roster, slot);
    slot->is_lost = FALSE;
    slot->n_failures = 0;
}

static void stop_awaiting(PstRoster *roster, PstSlot *slot) {
    roster->n_awaited -= slot->is_awaited != FALSE;
    slot->is_awaited = FALSE;
}

static void file_slot(PstRoster *roster, PstSlot *slot) {
    const PstWorker *worker = &slot->worker;
    follow_place(roster, slot);
    gboolean is_wanted = !is_surplus(roster, slot);
    GQueue *list = NULL;
    if (worker->state == PST_WORKER_ABSENT && is_wanted && !slot->is_lost)
        list = &roster->vacant;
    else if (worker->n_outstanding > 0)
        list = &roster->busy;
    else if (is_wanted && pst_worker_is_hungry(worker))
        list = &roster->idle;
    move_to_list(roster, &slot->by_state, list);

    gboolean is_hungry = list == &roster->busy && is_wanted && pst_worker_is_hungry(worker);
    move_to_list(roster, &slot->as_hungry, is_hungry ? &roster->hungry : NULL);
    move_to_list(roster, &slot->as_changed,
                 worker->state != PST_WORKER_ABSENT ? &roster->changed : NULL);
    if (worker->state == PST_WORKER_READY || !is_wanted || slot->is_lost)
        stop_awaiting(roster, slot);
}

PstSlot *pst_roster_take_hungry(PstRoster *roster) {
    PstSlot *slot = g_queue_peek_head(&roster->hungry);
    if (slot != NULL)
        move_to_list(roster, &slot->as_hungry, NULL);
    return slot;
}

/* ---- size ---- */

void pst_roster_init(PstRoster *roster, guint size) {
    *roster = (PstRoster){.size = (gint)size, .replaces_workers = TRUE};
}

void pst_roster_reset(PstRoster *roster) {
    g_clear_pointer(&roster->slots, g_ptr_array_unref);
    g_queue_init(&roster->vacant);
    pst_monitor_clear(&roster->monitor);
    g_clear_error(&roster->no_workers_error);
    roster->n_awaited = 0;
}

static void add_slot(PstRoster *roster) {
    PstSlot *slot = g_new0(PstSlot, 1);
    slot->index = roster->slots->len;
    slot->by_state.node.data = slot->as_hungry.node.data = slot->as_changed.node.data = slot;
    pst_monitor_entry_init(&slot->entry, slot);
    g_ptr_array_add(roster->slots, slot);
}

/* A surplus worker that is still there simply stays. */
static void await_slots_from(PstRoster *roster, guint first) {
    roster->size_to_restore = first;
    g_clear_error(&roster->start_error);
    while (count_slots(roster) < get_size(roster))
        add_slot(roster);
    for (guint index = first; index < get_size(roster); index++) {
        PstSlot *slot = get_slot(roster, index);
        slot->is_awaited = TRUE;
        slot->is_lost = FALSE;
        slot->n_failures = 0;
        slot->retry_at = 0;
        roster->n_awaited++;
        file_slot(roster, slot);
    }
}

void pst_roster_start(PstRoster *roster) {
    roster->slots = g_ptr_array_new_with_free_func(g_free);
    await_slots_from(roster, 0);
}

void pst_roster_review(PstRoster *roster) {
    for (guint index = 0; index < count_slots(roster); index++) {
        PstSlot *slot = get_slot(roster, index);
        file_slot(roster, slot);
        if (slot->worker.state != PST_WORKER_ABSENT)
            pst_monitor_mark_ready(&roster->monitor, &slot->entry);
    }
    roster->context.queue->changed = TRUE;
}

void pst_roster_wake(PstRoster *roster, guint index) {
    pst_monitor_mark_ready(&roster->monitor, &get_slot(roster, index)->entry);
}

static gboolean are_all_lost(const PstRoster *roster) {
    for (guint index = 0; index < get_size(roster); index++)
        if (!get_slot(roster, index)->is_lost)
            return FALSE;
    return TRUE;
}

/* cause may be NULL. */
static void check_for_lost_workers(PstRoster *roster, const GError *cause) {
    if (!are_all_lost(roster))
        g_clear_error(&roster->no_workers_error);
    else if (roster->no_workers_error == NULL)
        roster->no_workers_error = g_error_new(
            PROCSTART_ERROR, PROCSTART_ERROR_DIED,
            "The pool has lost its workers, and was told not to replace them. Make a new pool.%s%s",
            cause != NULL ? " The last one went when " : "", cause != NULL ? cause->message : "");
}

void pst_roster_resize(PstRoster *roster, guint size) {
    guint before = get_size(roster);
    g_atomic_int_set(&roster->size, (gint)size);
    if (roster->slots == NULL)
        return;
    if (size > before)
        await_slots_from(roster, before);
    pst_roster_review(roster);
    check_for_lost_workers(roster, NULL);
}

gboolean pst_roster_has_settled_size(const PstRoster *roster) {
    if (roster->n_awaited > 0)
        return FALSE;
    for (const GList *node = roster->busy.head; node != NULL; node = node->next) {
        const PstSlot *slot = node->data;
        if (is_surplus(roster, slot) && slot->worker.state == PST_WORKER_READY &&
            slot->worker.revoke_state != PST_REVOKE_GOT_ALL)
            return FALSE;
    }
    return TRUE;
}

void pst_roster_set_replaces_workers(PstRoster *roster, gboolean replaces) {
    roster->replaces_workers = replaces;
    if (!replaces)
        return;
    for (guint index = 0; index < count_slots(roster); index++)
        get_slot(roster, index)->is_lost = FALSE;
    g_clear_error(&roster->no_workers_error);
    pst_roster_review(roster);
}

/* ---- a worker's end ---- */

/* Such a slot is filled only while work is waiting. */
static gboolean has_exhausted_restarts(const PstSlot *slot) {
    return slot->n_failures >= MAX_FAILURES && slot->worker.state != PST_WORKER_READY;
}

static gboolean can_get_no_worker(const PstRoster *roster) {
    for (guint index = 0; index < get_size(roster); index++)
        if (!has_exhausted_restarts(get_slot(roster, index)) && !get_slot(roster, index)->is_lost)
            return FALSE;
    return TRUE;
}

static void note_failure(PstRoster *roster, PstSlot *slot, guint weight, GError **report) {
    if (slot->is_awaited && roster->start_error == NULL) {
        roster->start_error = g_steal_pointer(report);
        if (roster->size_to_restore > 0)
            pst_roster_resize(roster, roster->size_to_restore);
        return;
    }
    slot->n_failures = MIN(slot->n_failures + weight, MAX_FAILURES);
    slot->retry_at = roster->context.now + (FIRST_RETRY_DELAY << slot->n_failures);
    if (can_get_no_worker(roster)) {
        g_prefix_error(report, "The pool has no workers left, and cannot replace them. ");
        pst_queue_fail(roster->context.queue, *report);
    }
}

static void handle_end(PstRoster *roster, PstSlot *slot) {
    PstWorkerEnd end = slot->worker.end;
    GError *report = g_steal_pointer(&slot->worker.end_report);
    gboolean was_ready = slot->worker.ready_at != 0;
    pst_monitor_remove(&roster->monitor, &slot->entry);
    pst_worker_clear(&slot->worker);
    roster->n_present--;

    if (end == PST_END_DISMISSED || end == PST_END_LOST)
        slot->n_failures = 0;
    if (end == PST_END_DISMISSED && roster->exit_error == NULL) {
        roster->exit_error = g_steal_pointer(&report);
    } else if (end == PST_END_DISMISSED || end == PST_END_CANCELLED || is_surplus(roster, slot)) {
        /* Nobody misses it. */
    } else if (g_error_matches(report, PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST) ||
               (was_ready && !roster->replaces_workers && !slot->is_awaited)) {
        slot->is_lost = TRUE;
        check_for_lost_workers(roster, report);
    } else if (end != PST_END_LOST) {
        note_failure(roster, slot, end == PST_END_REFUSED_WORK ? WEIGHT_OF_REFUSAL : 1, &report);
    }
    g_clear_error(&report);
}

static gboolean should_be_dismissed(const PstRoster *roster, const PstSlot *slot) {
    const PstWorker *worker = &slot->worker;
    return worker->state == PST_WORKER_READY && worker->n_outstanding == 0 &&
           (!roster->wants_workers || is_surplus(roster, slot) || pst_worker_is_worn_out(worker));
}

/* The failure of one that nobody wants must not be taken for that of the slot's next start. */
static gboolean is_starting_or_failing_to(const PstWorker *worker) {
    return worker->state == PST_WORKER_STARTING ||
           (worker->state == PST_WORKER_LEAVING && worker->ready_at == 0 &&
            worker->end != PST_END_CANCELLED);
}

void pst_roster_update(PstRoster *roster, PstSlot *slot) {
    PstWorker *worker = &slot->worker;
    if (is_surplus(roster, slot) && is_starting_or_failing_to(worker))
        pst_worker_cancel(worker);
    else if (is_surplus(roster, slot))
        pst_worker_revoke(worker, 0);
    if (should_be_dismissed(roster, slot))
        pst_worker_dismiss(worker);
    if (worker->state == PST_WORKER_ENDED)
        handle_end(roster, slot);
    file_slot(roster, slot);
}

void pst_roster_cancel(PstRoster *roster) {
    for (guint index = 0; index < count_slots(roster); index++) {
        PstSlot *slot = get_slot(roster, index);
        if (slot->worker.state == PST_WORKER_ABSENT)
            continue;
        pst_worker_cancel(&slot->worker);
        pst_roster_update(roster, slot);
    }
}

/* ---- advancing ---- */

void pst_roster_advance(PstRoster *roster, const PstWaitSet *fired) {
    pst_monitor_collect(&roster->monitor, fired, roster->context.now);
    for (PstMonitorEntry *entry; (entry = pst_monitor_take_ready(&roster->monitor)) != NULL;) {
        PstSlot *slot = entry->owner;
        pst_worker_advance(&slot->worker, &entry->awaited);
        pst_wait_set_unmark_all(&entry->awaited);
        pst_roster_update(roster, slot);
    }
}

/* The time from which a vacant slot is to be filled, or PST_NEVER. */
static gint64 get_start_time(const PstRoster *roster, const PstSlot *slot) {
    return !has_exhausted_restarts(slot) || roster->context.queue->n_offered > 0 ? slot->retry_at
                                                                                 : PST_NEVER;
}

static gboolean may_start(const PstRoster *roster) {
    const PstFactory *factory = roster->context.setup.factory;
    gboolean has_start_failed = roster->start_error != NULL && roster->size_to_restore == 0;
    return roster->wants_workers && !has_start_failed &&
           (factory == NULL || !pst_factory_is_loading(factory));
}

static PstSlot *find_slot_to_fill(const PstRoster *roster) {
    for (const GList *node = roster->vacant.head; node != NULL; node = node->next)
        if (get_start_time(roster, node->data) <= roster->context.now)
            return node->data;
    return NULL;
}

void pst_roster_staff(PstRoster *roster) {
    if (roster->no_workers_error != NULL)
        pst_queue_fail(roster->context.queue, roster->no_workers_error);
    while (!roster->wants_workers && roster->idle.length > 0)
        pst_roster_update(roster, g_queue_peek_head(&roster->idle));

    for (guint i = 0; i < MAX_STARTS_PER_ADVANCE && roster->vacant.length > 0 && may_start(roster);
         i++) {
        PstSlot *slot = find_slot_to_fill(roster);
        if (slot == NULL)
            break;
        roster->n_present++;
        pst_worker_start(&slot->worker, &roster->context, slot->index);
        pst_roster_update(roster, slot);
    }
}

void pst_roster_prepare(PstRoster *roster, PstWaitSet *set) {
    for (PstSlot *slot; (slot = g_queue_peek_head(&roster->changed)) != NULL;) {
        PstWaitSet awaited;
        pst_wait_set_init(&awaited);
        pst_worker_prepare(&slot->worker, &awaited);
        pst_monitor_update(&roster->monitor, &slot->entry, &awaited);
        move_to_list(roster, &slot->as_changed, NULL);
    }
    pst_monitor_prepare(&roster->monitor, set);

    const GList *node = may_start(roster) ? roster->vacant.head : NULL;
    for (; node != NULL && set->deadline > roster->context.now; node = node->next)
        pst_wait_set_wake_by(set, get_start_time(roster, node->data));
}
