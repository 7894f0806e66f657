/* How many items a worker should hold, and when to look at it. These are pure functions.
 *
 * A worker holds about two periods' worth of items, by its measured pace: thousands of tiny ones,
 * or two slow ones. A guess that proves wrong costs little, because items that have not begun can
 * be revoked. */
#ifndef PST_POOL_PACE_H
#define PST_POOL_PACE_H

#include "src/loop/wait_set.h"

/* How often busy workers are looked at, and so how long a finished result can go unseen. */
#define PST_POOL_TICK PST_MILLISECONDS(2)

typedef struct {
    guint depth;        /* how many items it may have outstanding */
    guint backlog;      /* as in its transport */
    gint64 progress_at; /* when it last finished an item, or got one while it was idle */
    gint64 sample_began_at;
    guint64 n_in_sample;
} PstPace;

/* The time over which a pace is measured. Workers that outnumber the CPUs run in turns, so each
 * seems slow; its period is longer by as much, and it still gets enough for a whole turn. */
gint64 pst_pace_get_period(guint n_busy, guint n_cpus);

/* The time from one look at a worker to the next, such that a tick costs the same in any pool. */
gint64 pst_pace_get_look_interval(guint n_busy);

/* For a worker that gets items while it has none. */
void pst_pace_resume(PstPace *pace, gint64 now);

/* After a look that found n_finished new results, with n_outstanding items left. */
void pst_pace_update(PstPace *pace, guint n_finished, guint n_outstanding, gint64 now,
                     gint64 period);

/* Whether it holds so much more than its depth that the rest should be revoked. */
gboolean pst_pace_is_overloaded(const PstPace *pace, guint n_outstanding);

/* Whether it holds so little that it should get more. */
gboolean pst_pace_is_hungry(const PstPace *pace, guint n_outstanding);

gboolean pst_pace_is_slow(const PstPace *pace, gint64 now, gint64 period);

/* How many of n things each of n_sharers gets, rounded up. */
gsize pst_fair_share(gsize n, guint n_sharers);

#endif
