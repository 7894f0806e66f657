/* A word of shared memory that one process holds at a time. It is 0, or the holder's identity, so
 * the others can take it from a holder that has died. Each call takes the object in which the
 * word lies. */
#ifndef PST_IPC_HOLDER_H
#define PST_IPC_HOLDER_H

#include "platform/atomic.h"
#include "platform/identity.h"

/* Nothing tells a sleeper of a death, so it sleeps in slices and looks after each. Given how long
 * it has waited, this is how long to sleep now: they grow, and end by the deadline. */
gint64 pst_holder_get_slice(gint64 waited, gint64 time_left);

/* For a word that is held only for a moment. FALSE if the deadline passes first. It can be
 * cancelled, and holds nothing then. */
gboolean pst_holder_await(PstObject *memory, guint64 *word, gint64 deadline);

static inline gboolean pst_holder_try(PstObject *memory, guint64 *word) {
    return pst_atomic_replace64(word, 0, pst_identity_get(memory));
}

static inline gboolean pst_holder_take(PstObject *memory, guint64 *word, gint64 deadline) {
    return pst_holder_try(memory, word) || pst_holder_await(memory, word, deadline);
}

static inline void pst_holder_leave(guint64 *word) {
    pst_atomic_release64(word, 0);
}

/* Takes the word if it has a holder, and that is gone. */
gboolean pst_holder_succeed(PstObject *memory, guint64 *word);

#endif
