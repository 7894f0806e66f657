/* How long to sleep between two looks at MPI, which has no way to wait but to spin.
 *
 * A nap is a fixed share of the time since anything moved, so that a packet waits little compared
 * with the pause before it. Where MPI uses TCP, its sockets end a nap; that is only a hint, on
 * which nothing depends but speed. A packet is often answered at once, and waking an idle CPU takes
 * longer than that. So each is followed by a spell of no naps at all, while the CPU is to spare. */
#ifndef PST_MPI_NAPS_H
#define PST_MPI_NAPS_H

#include "post.h"
#include "src/loop/wait_set.h"

/* It starts zeroed. */
typedef struct {
    gint64 active_at;
    gint64 rests_until;      /* it does not spin before this */
    gboolean has_slept;      /* through the whole of the last nap */
    gboolean was_woken;      /* from the last nap, by a socket */
    gboolean trusts_sockets; /* they announced the last packet */
    guint n_false_alarms;    /* in a row */
    gint64 next_socket_search;
} PstNaps;

/* Waits for the set, for no longer than is due, and marks what has fired. Its deadline is kept only
 * to within a nap. */
void pst_naps_take(PstNaps *naps, PstWaitSet *set, gint64 now);

/* FALSE if the sockets have lately told of every packet, and the nap was ended by something else.
 */
gboolean pst_naps_may_have_mail(const PstNaps *naps);

/* Says what MPI has done after the nap. */
void pst_naps_learn(PstNaps *naps, PstTraffic traffic, gint64 now);

#endif
