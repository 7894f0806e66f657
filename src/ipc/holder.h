/* A word of shared memory that one process holds at a time. It is 0, or the holder's identity, so
 * the others can take it from a holder that has died. */
#ifndef PST_IPC_HOLDER_H
#define PST_IPC_HOLDER_H

#include "platform/atomic.h"
#include "platform/identity.h"

/* Nothing tells a sleeper of a death, so it sleeps in slices and looks after each. Given how long
 * it has waited, this is how long to sleep now: they grow, and end by the deadline. */
gint64 pst_holder_get_slice(gint64 waited, gint64 time_left);

/* For a word that is held only for a moment. FALSE if the deadline passes first. It can be
 * cancelled, and holds nothing then. */
gboolean pst_holder_await(guint64 *word, gint64 deadline);

static inline gboolean pst_holder_try(guint64 *word) {
    return pst_atomic_replace64(word, 0, pst_identity_get());
}

static inline gboolean pst_holder_take(guint64 *word, gint64 deadline) {
    return pst_holder_try(word) || pst_holder_await(word, deadline);
}

static inline void pst_holder_leave(guint64 *word) {
    pst_atomic_release64(word, 0);
}

/* Takes the word if its holder is gone, and tells that holder's fate. A word that is free, or that
 * changes hands meanwhile, counts as ALIVE. */
PstFate pst_holder_succeed(guint64 *word);

#endif
