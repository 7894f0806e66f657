/* Getting rid of a child that nothing supervises, such as a fork server. */
#include "child.h"

#include "cancel.h"
#include "wait.h"

#define SAMPLE_INTERVAL 1000

/* A child that cannot be killed or reaped is left alone after this long. */
#define PATIENCE (3 * G_TIME_SPAN_SECOND)

PstExit pst_child_finish(PstChild *child) {
    PstExit exit = {.kind = PST_EXIT_UNKNOWN};
    gint64 give_up_at = g_get_monotonic_time() + PATIENCE;
    pst_cancel_defer();
    for (gsize n_tries = 0; !pst_child_reap(child, &exit) && g_get_monotonic_time() < give_up_at;
         n_tries++) {
        pst_child_stop(child, PST_STOP_KILL);
        /* Only once, since the watch of a child that a debugger holds is ready all the time. */
        PstWaitItem item = {.object = n_tries == 0 ? pst_child_get_watch(child) : NULL};
        pst_wait(&item, item.object != NULL, item.object != NULL ? PATIENCE / 10 : SAMPLE_INTERVAL);
    }
    pst_child_free(child);
    pst_cancel_resume();
    return exit;
}

void pst_child_discard(PstChild *child) {
    pst_child_finish(child);
}
