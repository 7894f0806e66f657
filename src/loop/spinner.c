/* A bounded spin, which rests for longer each time that it was in vain. */
#include "spinner.h"

#include "platform/atomic.h"

/* In microseconds. It outlasts the waking of another process, so that two which answer each other
 * come to need no sleep. */
#define SPIN_TIME 50
#define PAUSES_BETWEEN_LOOKS 8
#define MOST_MISSES 8

static gboolean spin(const guint32 *word, guint32 value, gint64 deadline) {
    gint64 end = g_get_monotonic_time() + SPIN_TIME;
    do {
        for (int i = 0; i < PAUSES_BETWEEN_LOOKS; i++)
            pst_atomic_pause();
        if (pst_atomic_load(word) != value)
            return TRUE;
    } while (g_get_monotonic_time() < MIN(end, deadline));
    return FALSE;
}

/* A change that took long to see counts as a miss, since somebody else has kept the CPU. */
static gboolean give_way(const guint32 *word, guint32 value, gint64 deadline) {
    gint64 end = MIN(g_get_monotonic_time() + SPIN_TIME, deadline);
    while (pst_atomic_load(word) == value) {
        g_thread_yield();
        if (g_get_monotonic_time() >= end)
            return FALSE;
    }
    return TRUE;
}

gboolean pst_spinner_may_try(PstSpinner *spinner) {
    guint32 rest = pst_atomic_load(&spinner->rest);
    if (rest > 0)
        pst_atomic_release(&spinner->rest, rest - 1);
    return rest == 0;
}

/* Each miss doubles the rest, so spinning costs next to nothing where it is in vain: with a slow
 * peer, or one that needs this CPU. */
void pst_spinner_learn(PstSpinner *spinner, gboolean has_paid) {
    guint32 misses = has_paid ? 0 : pst_atomic_load(&spinner->misses) + 1;
    misses = MIN(misses, MOST_MISSES);
    pst_atomic_release(&spinner->misses, misses);
    pst_atomic_release(&spinner->rest, (1U << misses) / 2);
}

gboolean pst_spinner_wait(PstSpinner *spinner, const guint32 *word, guint32 value,
                          gint64 deadline) {
    if (!pst_spinner_may_try(spinner))
        return FALSE;
    gboolean changed = (spinner->gives_way ? give_way : spin)(word, value, deadline);
    pst_spinner_learn(spinner, changed);
    return changed;
}
