/* Linux sleeps on a futex. POSIX has nothing of the kind that survives a kill and a scribble, so
 * elsewhere a sleeper takes naps, and looks after each. */
#include "platform/sleepers.h"

#include "platform/cancel.h"
#include "shm.h"

#define FIRST_NAP 50
#define LONGEST_NAP 5000

void pst_sleepers_sleep(PstSleepers *sleepers, guint32 round, gint64 timeout) {
    if (!pst_os_sleep_on_word(&sleepers->round, round, timeout)) {
        for (gint64 nap = FIRST_NAP; timeout > 0 && pst_atomic_load(&sleepers->round) == round;
             nap = MIN(2 * nap, LONGEST_NAP)) {
            g_usleep((gulong)MIN(nap, timeout));
            timeout -= nap;
        }
    }
    pst_cancel_point();
}

void pst_os_wake_round(PstSleepers *sleepers, guint32 round) {
    (void)round;
    pst_os_wake_word(&sleepers->round);
}
