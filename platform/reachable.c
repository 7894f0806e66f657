/* A list that keeps memory reachable, so that leak checkers do not report it. */
#include "thread.h"

static GSList *kept_reachable; /* atomic, since a caller may hold any lock */

void pst_keep_reachable(gpointer state) {
    if (state == NULL)
        return;
    GSList *node = g_new(GSList, 1); /* not from GSlice, whose lock a fork may have copied */
    node->data = state;
    do
        node->next = g_atomic_pointer_get(&kept_reachable);
    while (!g_atomic_pointer_compare_and_exchange(&kept_reachable, node->next, node));
}
