/* Measuring a supervised child while it runs: for its CPU limit, and for what the OS would forget.
 */
#include "peer.h"

#include "platform/atomic.h"
#include "platform/cancel.h"
#include "platform/child_control.h"

/* Usage is sampled at a quarter of the child's age, within these bounds. */
#define MIN_INTERVAL PST_MILLISECONDS(10)
#define MAX_INTERVAL PST_MILLISECONDS(1000)

/* The samples of all children together keep a distance, so that thousands cost no more than a few.
 * It is wider after a dear one: under Wine, a sample lists every thread of the system. */
#define MIN_SPACING PST_MILLISECONDS(4)
#define MAX_SPACING PST_MILLISECONDS(250)
#define SPACING_PER_COST 5

static gint64 book_sample(gint64 interval, gint64 last_cost, gint64 now) {
    static guint64 booked_until;
    gint64 spacing = CLAMP(last_cost * SPACING_PER_COST, MIN_SPACING, MAX_SPACING);
    gint64 turn = MAX((gint64)pst_atomic_load64(&booked_until), now) + spacing;
    pst_atomic_release64(&booked_until, (guint64)turn);
    return pst_deadline_round_down(now, MAX(interval, turn - now));
}

gint64 pst_cpu_limit_get_next_look(gint64 left, gint64 now) {
    static gint n_cpus;
    if (g_atomic_int_get(&n_cpus) == 0)
        g_atomic_int_set(&n_cpus, (gint)g_get_num_processors());
    return now + CLAMP(left / g_atomic_int_get(&n_cpus), MIN_INTERVAL, MAX_INTERVAL);
}

void pst_peer_begin_measuring(PstPeer *peer, gint64 now) {
    PstMeter *meter = &peer->meter;
    meter->started_at = now;
    meter->sample_at = meter->is_wanted && pst_child_needs_sampling(peer->child)
                           ? book_sample(MIN_INTERVAL, 0, now)
                           : PST_NEVER;
    meter->cpu_look_at =
        meter->cpu_limit >= 0 ? pst_cpu_limit_get_next_look(meter->cpu_limit, now) : PST_NEVER;
}

void pst_peer_stop_sampling(PstPeer *peer) {
    peer->meter.is_wanted = FALSE;
    peer->meter.sample_at = PST_NEVER;
}

gboolean pst_peer_measure(PstPeer *peer, gint64 now) {
    PstMeter *meter = &peer->meter;
    if (now >= meter->sample_at) {
        gint64 began_at = g_get_monotonic_time();
        pst_child_sample_usage(peer->child);
        gint64 cost = g_get_monotonic_time() - began_at;
        gint64 interval = CLAMP((now - meter->started_at) / 4, MIN_INTERVAL, MAX_INTERVAL);
        meter->sample_at =
            pst_child_needs_sampling(peer->child) ? book_sample(interval, cost, now) : PST_NEVER;
    }
    if (now < meter->cpu_look_at)
        return FALSE;
    gint64 left = meter->cpu_limit - pst_peer_get_cpu_time(peer);
    meter->cpu_look_at = left >= 0 ? pst_cpu_limit_get_next_look(left, now) : PST_NEVER;
    return left < 0;
}

gboolean pst_peer_was_killed_for_cpu_time(PstPeer *peer) {
    gint64 time;
    guint64 memory;
    PstExit exit = peer->death.exit;
    return peer->meter.cpu_limit >= 0 && exit.kind == PST_EXIT_SIGNAL &&
           exit.value == PST_SIGNAL_KILL && !peer->death.was_killed &&
           pst_peer_get_usage(peer, &time, &memory) && time > peer->meter.cpu_limit;
}

gint64 pst_peer_get_cpu_time(const PstPeer *peer) {
    return peer->state == PST_PEER_RUNNING ? pst_child_get_cpu_time(peer->child) : -1;
}

gboolean pst_peer_get_usage(const PstPeer *peer, gint64 *cpu_time, guint64 *peak_memory) {
    return peer->child != NULL && pst_child_get_usage(peer->child, cpu_time, peak_memory);
}

gboolean pst_peer_is_suspended(const PstPeer *peer) {
    pst_cancel_defer();
    gboolean is_suspended = peer->state == PST_PEER_RUNNING && pst_child_is_suspended(peer->child);
    pst_cancel_resume();
    return is_suspended;
}
