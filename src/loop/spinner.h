/* Spinning briefly on a word of shared memory, to spare both sides a sleep and a wake-up. */
#ifndef PST_LOOP_SPINNER_H
#define PST_LOOP_SPINNER_H

#include "platform/object.h"

/* A word that is expected to change. */
typedef struct {
    PstObject *memory; /* in which it lies; borrowed */
    const guint32 *word;
    guint32 value; /* until then, in the memory's own byte order */
} PstWatch;

/* How well spinning has paid lately. It starts zeroed, but for its last member. Threads may share
 * it, and lose each other's updates. */
typedef struct {
    guint32 misses;     /* in a row */
    guint32 rest;       /* how many more waits go without spinning */
    gboolean gives_way; /* it offers its CPU between looks, for a peer that may be waiting for it */
} PstSpinner;

/* Spins briefly, unless that has not paid of late. TRUE if it soon saw the word lose that value,
 * which is in the memory's own byte order. */
gboolean pst_spinner_wait(PstSpinner *spinner, const guint32 *word, guint32 value, gint64 deadline);

/* For a caller that spins in a way of its own: it asks before, and tells how it went. */
gboolean pst_spinner_may_try(PstSpinner *spinner);
void pst_spinner_learn(PstSpinner *spinner, gboolean has_paid);

#endif
