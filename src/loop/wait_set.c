/* Gathering objects to wait for, and waiting for them. */
#include "wait_set.h"

#include <string.h>

gint64 pst_deadline_after(gint64 timeout) {
    if (timeout < 0 || timeout > PST_NEVER / 2)
        return PST_NEVER;
    return g_get_monotonic_time() + timeout;
}

static gint64 time_until(gint64 deadline) {
    if (deadline == PST_NEVER)
        return -1;
    gint64 left = deadline - g_get_monotonic_time();
    return MAX(left, 0);
}

gint64 pst_deadline_round_down(gint64 start, gint64 length) {
    gint64 unit = 1;
    while (unit <= length / 4)
        unit *= 2;
    return start + length - (start + length) % unit;
}

void pst_wait_set_init(PstWaitSet *set) {
    set->items = set->few;
    set->n = set->n_fired = 0;
    set->capacity = G_N_ELEMENTS(set->few);
    set->deadline = PST_NEVER;
    set->is_in_transfer = FALSE;
}

void pst_wait_set_clear(PstWaitSet *set) {
    for (gsize i = 0; i < set->n; i++)
        pst_object_unref(set->items[i].object);
    if (set->items != set->few)
        g_free(set->items);
    pst_wait_set_init(set);
}

void pst_wait_set_add(PstWaitSet *set, PstWaitItem item) {
    if (item.object == NULL)
        return;
    if (set->n == set->capacity) {
        PstWaitItem *items = g_new(PstWaitItem, set->capacity *= 4);
        memcpy(items, set->items, set->n * sizeof *items);
        if (set->items != set->few)
            g_free(set->items);
        set->items = items;
    }
    set->items[set->n++] = (PstWaitItem){pst_object_ref(item.object), item.writing, FALSE};
}

void pst_wait_set_read(PstWaitSet *set, PstObject *object) {
    pst_wait_set_add(set, (PstWaitItem){.object = object});
}

void pst_wait_set_write(PstWaitSet *set, PstObject *object) {
    pst_wait_set_add(set, (PstWaitItem){.object = object, .writing = TRUE});
}

void pst_wait_set_wake_by(PstWaitSet *set, gint64 deadline) {
    set->deadline = MIN(set->deadline, deadline);
}

static void move_to_fired(PstWaitSet *set, gsize index) {
    PstWaitItem item = set->items[index];
    set->items[index] = set->items[set->n_fired];
    set->items[set->n_fired++] = item;
}

void pst_wait_set_wait(PstWaitSet *set) {
    pst_wait(set->items, set->n, time_until(set->deadline));
    for (gsize i = 0; i < set->n; i++)
        if (set->items[i].fired)
            move_to_fired(set, i);
}

void pst_wait_set_mark(PstWaitSet *set, const PstObject *object) {
    for (gsize i = set->n_fired; i < set->n; i++)
        if (set->items[i].object == object)
            move_to_fired(set, i);
}

void pst_wait_set_unmark_all(PstWaitSet *set) {
    set->n_fired = 0;
}

gboolean pst_wait_set_fired(const PstWaitSet *set, const PstObject *object) {
    for (gsize i = 0; set != NULL && i < set->n_fired; i++)
        if (set->items[i].object == object)
            return TRUE;
    return FALSE;
}

gboolean pst_wait_for(PstObject *object, gboolean writing, gint64 deadline) {
    PstWaitItem item = {object, writing, FALSE};
    gint64 timeout = time_until(deadline);
    if (timeout != 0)
        pst_wait(&item, 1, timeout);
    return timeout != 0;
}

gboolean pst_fail_timed_out(GError **error, const char *what) {
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TIMED_OUT, "Timed out waiting for %s.",
                what);
    return FALSE;
}
