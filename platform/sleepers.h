/* Sleeping until another process changes shared memory, with no descriptor.
 *
 * A sleeper enlists, looks once more at what it waits for, and then sleeps. Whoever makes the
 * change wakes them all afterwards. It may be killed first, so no sleep should be long. */
#ifndef PST_PLATFORM_SLEEPERS_H
#define PST_PLATFORM_SLEEPERS_H

#include "atomic.h"
#include "identity.h"

/* It lies in the shared memory. */
typedef struct {
    guint64 name;  /* of the event, on Windows */
    guint32 round; /* little-endian; odd while somebody is enlisted */
    guint32 unused;
} PstSleepers;

/* Returns when the round is over, after the timeout, or earlier. It is a point of cancellation. */
void pst_sleepers_sleep(PstSleepers *sleepers, guint32 round, gint64 timeout);

/* For pst_sleepers_wake(). */
void pst_os_wake_round(PstSleepers *sleepers, guint32 round);

static inline void pst_sleepers_init(PstSleepers *sleepers) {
    sleepers->name = pst_identity_new_serial();
}

/* Returns the round to sleep in. */
static inline guint32 pst_sleepers_enlist(PstSleepers *sleepers) {
    guint32 before = pst_atomic_load(&sleepers->round);
    guint32 round = before | GUINT32_TO_LE(1);
    (void)pst_atomic_replace(&sleepers->round, before, round);
    return round;
}

/* It makes no system call unless somebody is enlisted. */
static inline void pst_sleepers_wake(PstSleepers *sleepers) {
    guint32 round = pst_atomic_load(&sleepers->round);
    guint32 number = GUINT32_FROM_LE(round);
    if (number % 2 == 1 && pst_atomic_replace(&sleepers->round, round, GUINT32_TO_LE(number + 1)))
        pst_os_wake_round(sleepers, round);
}

#endif
