/* Windows has no queue that can watch processes and events, so every wait names all its objects. */
#include "platform/poller.h"

PstObject *pst_poller_new(void) {
    return NULL;
}

gboolean pst_poller_change(PstObject *poller, PstObject *member, PstInterest before,
                           PstInterest after) {
    (void)poller;
    (void)member;
    (void)before;
    (void)after;
    return FALSE;
}

gsize pst_poller_list_ready(PstObject *poller, PstObject *ready[PST_POLLER_BATCH]) {
    (void)poller;
    (void)ready;
    return 0;
}
