#include "thread.h"

static GSList *leftovers; /* atomic, since a caller may hold any lock */

void pst_leave_over(gpointer state) {
    if (state == NULL)
        return;
    GSList *node = g_new(GSList, 1); /* not from GSlice, whose lock a fork may have copied */
    node->data = state;
    do
        node->next = g_atomic_pointer_get(&leftovers);
    while (!g_atomic_pointer_compare_and_exchange(&leftovers, node->next, node));
}
