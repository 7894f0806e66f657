/* Measuring a worker's pace, and fitting its depth to it. */
#include "pace.h"

#include "transport/transport.h"

#define MIN_DEPTH 2U
#define PERIODS_HELD 2
#define PERIODS_HELD_FAR_AWAY 4 /* by a worker with a backlog, whose items take long to come */

/* After this many periods on one item, even the single item that waits behind it is revoked. */
#define PERIODS_TO_STALL 10

/* A depth falls to no less than this part of itself at a time, since a sample may be unlucky. */
#define MAX_FALL 4

#define LOOKS_PER_TICK 16

gsize pst_fair_share(gsize n, guint n_sharers) {
    return (n + n_sharers - 1) / n_sharers;
}

gint64 pst_pace_get_period(guint n_busy, guint n_cpus) {
    return PST_POOL_TICK * MAX(n_busy / n_cpus, 1);
}

gint64 pst_pace_get_look_interval(guint n_busy) {
    return PST_POOL_TICK * (gint64)pst_fair_share(MAX(n_busy, 1), LOOKS_PER_TICK);
}

void pst_pace_resume(PstPace *pace, gint64 now) {
    *pace = (PstPace){
        .depth = pace->depth, .backlog = pace->backlog, .progress_at = now, .sample_began_at = now};
}

void pst_pace_update(PstPace *pace, guint n_finished, guint n_outstanding, gint64 now,
                     gint64 period) {
    gint64 elapsed = now - pace->sample_began_at;
    guint64 depth = pace->depth;
    guint64 time_held =
        (guint64)period * (pace->backlog > 0 ? PERIODS_HELD_FAR_AWAY : PERIODS_HELD);
    pace->n_in_sample += n_finished;
    if (n_finished > 0)
        pace->progress_at = now;

    /* A short sample, or one in which the worker ran dry, shows only that it is at least so fast.
     */
    if (elapsed < period)
        depth = MAX(depth, PERIODS_HELD * pace->n_in_sample);
    else if (n_outstanding == 0)
        depth = MAX(depth, PERIODS_HELD * (guint64)n_finished);
    else if (now - pace->progress_at >= PERIODS_TO_STALL * period)
        depth = 1;
    else
        depth =
            MAX(pace->n_in_sample * time_held / (guint64)elapsed, MAX(depth / MAX_FALL, MIN_DEPTH));
    pace->depth = (guint)MIN(depth, (1 + (guint64)pace->backlog) * PST_MAX_OUTSTANDING);

    if (elapsed >= period) {
        pace->sample_began_at = now;
        pace->n_in_sample = 0;
    }
}

gboolean pst_pace_is_overloaded(const PstPace *pace, guint n_outstanding) {
    return n_outstanding > (pace->depth == 1 ? 1 : 2 * pace->depth);
}

gboolean pst_pace_is_hungry(const PstPace *pace, guint n_outstanding) {
    return n_outstanding <= pace->depth / 2;
}

gboolean pst_pace_is_slow(const PstPace *pace, gint64 now, gint64 period) {
    return now - pace->progress_at >= period;
}
