/* Choosing a nap's length, and judging whether MPI's sockets tell of its packets. */
#include "naps.h"

#include "platform/rank.h"

#define SPIN_TIME 400
#define REST_PER_DELAY 8
#define NAP_DIVISOR 32
#define LONGEST_NAP PST_MILLISECONDS(10)

/* Setting a timer costs more than a packet does, so a nap that will be ended anyway is not short.
 */
#define SHORTEST_WATCHED_NAP PST_MILLISECONDS(1)

#define MAX_FALSE_ALARMS 256
#define SOCKET_SEARCH_INTERVAL PST_MILLISECONDS(100)

static gint64 choose_nap(const PstNaps *naps, gint64 now) {
    gint64 idle_time = now - naps->active_at;
    if (idle_time < SPIN_TIME && now >= naps->rests_until)
        return 0;
    return CLAMP(idle_time / NAP_DIVISOR, naps->trusts_sockets ? SHORTEST_WATCHED_NAP : 0,
                 LONGEST_NAP);
}

/* Whoever is to answer may be waiting for this CPU. One who keeps it for long is a busy worker,
 * from which a sleeping rank would get the CPU back sooner. */
static void give_way(PstNaps *naps, gint64 now) {
    g_thread_yield();
    gint64 delay = g_get_monotonic_time() - now;
    if (delay > SPIN_TIME)
        naps->rests_until = now + REST_PER_DELAY * MIN(delay, LONGEST_NAP);
}

void pst_naps_take(PstNaps *naps, PstWaitSet *set, gint64 now) {
    gint64 nap = set->deadline > now ? choose_nap(naps, now) : 0;
    if (nap == 0)
        give_way(naps, now);
    naps->was_woken = pst_rank_nap(set->items, set->n, nap);
    for (gsize i = 0; i < set->n; i++)
        if (set->items[i].fired)
            pst_wait_set_mark(set, set->items[i].object);
    naps->has_slept = nap > 0 && !naps->was_woken && set->n_fired == 0;
    if (set->n_fired > 0)
        naps->active_at = g_get_monotonic_time();
}

gboolean pst_naps_may_have_mail(const PstNaps *naps) {
    return !naps->trusts_sockets || naps->was_woken || naps->has_slept;
}

/* MPI connects when it first has to, and may leave a broken socket readable for ever. */
static void judge_sockets(PstNaps *naps, gboolean has_received, gint64 now) {
    if (has_received && (naps->was_woken || naps->has_slept))
        naps->trusts_sockets = naps->was_woken;
    if (has_received && naps->has_slept && now >= naps->next_socket_search) {
        pst_rank_watch_sockets();
        naps->next_socket_search = now + SOCKET_SEARCH_INTERVAL;
    }
    naps->n_false_alarms = naps->was_woken && !has_received ? naps->n_false_alarms + 1 : 0;
    if (naps->n_false_alarms > MAX_FALSE_ALARMS) {
        pst_rank_forget_sockets();
        naps->trusts_sockets = FALSE;
    }
}

void pst_naps_learn(PstNaps *naps, PstTraffic traffic, gint64 now) {
    judge_sockets(naps, traffic.has_received, now);
    if (traffic.has_moved)
        naps->active_at = now;
}
