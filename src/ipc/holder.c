/* Waiting for a word that another thread or process holds. */
#include "holder.h"

#include "src/loop/wait_set.h"

#define SHORTEST_SLICE PST_MILLISECONDS(1)
#define LONGEST_SLICE PST_MILLISECONDS(100)

#define SPINS 200
#define SHORTEST_NAP 50

/* A holder that has only lost its CPU is waited for this long whatever the deadline, so that a
 * timeout of 0 does not fail merely because two calls met. */
#define GRACE PST_MILLISECONDS(50)

gint64 pst_holder_get_slice(gint64 waited, gint64 time_left) {
    return MIN(CLAMP(waited, SHORTEST_SLICE, LONGEST_SLICE), time_left);
}

PstFate pst_holder_succeed(guint64 *word) {
    guint64 holder = pst_atomic_load64(word);
    PstFate fate = holder != 0 ? pst_identity_get_fate(holder) : PST_FATE_ALIVE;
    if (fate == PST_FATE_GONE && !pst_atomic_replace64(word, holder, pst_identity_get()))
        return PST_FATE_ALIVE;
    return fate;
}

static gboolean spin_for(guint64 *word) {
    for (int i = 0; i < SPINS; i++) {
        if (pst_atomic_load64(word) == 0 && pst_holder_try(word))
            return TRUE;
        pst_atomic_pause();
    }
    return FALSE;
}

/* Leaving wakes nobody, which keeps it to one store. So a waiter takes naps. */
gboolean pst_holder_await(guint64 *word, gint64 deadline) {
    if (spin_for(word))
        return TRUE;
    gint64 start = g_get_monotonic_time();
    for (gint64 now = start; !spin_for(word); now = g_get_monotonic_time()) {
        gboolean overdue = now >= deadline;
        PstFate fate =
            overdue || now - start >= SHORTEST_SLICE ? pst_holder_succeed(word) : PST_FATE_ALIVE;
        if (fate == PST_FATE_GONE)
            break;
        if (overdue && (fate == PST_FATE_STOPPED || now - start >= GRACE))
            return FALSE;
        gint64 nap = CLAMP((now - start) / 4, SHORTEST_NAP, LONGEST_SLICE);
        g_usleep((gulong)(overdue ? nap : MIN(nap, deadline - now)));
    }
    return TRUE;
}
