/* Waiting for a word that another thread or process holds. */
#include "holder.h"

#include "src/loop/wait_set.h"

#define SHORTEST_SLICE PST_MILLISECONDS(1)
#define LONGEST_SLICE PST_MILLISECONDS(100)

#define SPINS 200
#define SHORTEST_NAP 50

/* A holder that is known to run, or only to have lost its CPU, is waited for this long whatever the
 * deadline, so that a timeout of 0 does not fail merely because two calls met. */
#define GRACE PST_MILLISECONDS(50)

gint64 pst_holder_get_slice(gint64 waited, gint64 time_left) {
    return MIN(CLAMP(waited, SHORTEST_SLICE, LONGEST_SLICE), time_left);
}

gboolean pst_holder_succeed(PstObject *memory, guint64 *word) {
    guint64 holder = pst_atomic_load64(word);
    return holder != 0 && pst_identity_is_gone(memory, holder) &&
           pst_atomic_replace64(word, holder, pst_identity_get(memory));
}

static gboolean spin_for(PstObject *memory, guint64 *word) {
    for (int i = 0; i < SPINS; i++) {
        if (pst_atomic_load64(word) == 0 && pst_holder_try(memory, word))
            return TRUE;
        pst_atomic_pause();
    }
    return FALSE;
}

/* One that has gone to sleep has left the word before that. */
static gboolean is_about_to_leave(guint64 *word) {
    guint64 holder = pst_atomic_load64(word);
    return holder == 0 || pst_identity_is_running(holder) || pst_atomic_load64(word) != holder;
}

/* Leaving wakes nobody, which keeps it to one store. So a waiter takes naps. */
gboolean pst_holder_await(PstObject *memory, guint64 *word, gint64 deadline) {
    if (spin_for(memory, word))
        return TRUE;
    gint64 start = g_get_monotonic_time();
    for (gint64 now = start; !spin_for(memory, word); now = g_get_monotonic_time()) {
        gboolean overdue = now >= deadline;
        if ((overdue || now - start >= SHORTEST_SLICE) && pst_holder_succeed(memory, word))
            break;
        if (overdue && (now - start >= GRACE || !is_about_to_leave(word)))
            return spin_for(memory, word);
        gint64 nap = CLAMP((now - start) / 4, SHORTEST_NAP, LONGEST_SLICE);
        g_usleep((gulong)(overdue ? MIN(nap, SHORTEST_SLICE) : MIN(nap, deadline - now)));
    }
    return TRUE;
}
