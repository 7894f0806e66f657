/* Objects to wait for, and a deadline. A deadline is a monotonic time, or PST_NEVER. */
#ifndef PST_LOOP_WAIT_SET_H
#define PST_LOOP_WAIT_SET_H

#include "platform/wait.h"

#define PST_NEVER G_MAXINT64
#define PST_MILLISECONDS(n) ((gint64)(n)*1000)

/* Any negative timeout means never. */
gint64 pst_deadline_after(gint64 timeout);

/* start + length, or up to half of the length earlier. It is a round time, so that one wake-up
 * serves all the deadlines of about this length. */
gint64 pst_deadline_round_down(gint64 start, gint64 length);

/* The set holds a reference to each object, so another thread may drop its own during the wait. */
typedef struct {
    PstWaitItem *items;
    gsize n;
    gsize n_fired; /* after a wait, these come first */
    gsize capacity;
    gint64 deadline;
    gboolean is_in_transfer; /* a long message stalls whenever nobody waits for these objects */
    PstWaitItem few[8];
} PstWaitSet;

void pst_wait_set_init(PstWaitSet *set);
void pst_wait_set_clear(PstWaitSet *set); /* it can be used again */

/* All three take a NULL object, and leave it out. */
void pst_wait_set_add(PstWaitSet *set, PstWaitItem item);
void pst_wait_set_read(PstWaitSet *set, PstObject *object);
void pst_wait_set_write(PstWaitSet *set, PstObject *object);

void pst_wait_set_wake_by(PstWaitSet *set, gint64 deadline);
void pst_wait_set_wait(PstWaitSet *set);

/* Marks an object of the set as fired, as a wait would. */
void pst_wait_set_mark(PstWaitSet *set, const PstObject *object);
void pst_wait_set_unmark_all(PstWaitSet *set);

/* FALSE if the set or the object is NULL. */
gboolean pst_wait_set_fired(const PstWaitSet *set, const PstObject *object);

/* Waits for one object. FALSE, without waiting, if the deadline has passed. */
gboolean pst_wait_for(PstObject *object, gboolean writing, gint64 deadline);

/* Sets TIMED_OUT and returns FALSE. */
gboolean pst_fail_timed_out(GError **error, const char *what);

#endif
