/* A time limit that does not count the time in which this process was suspended.
 *
 * Ctrl-Z, or a frozen container, stops a parent and its children alike while the clock runs on. No
 * portable call tells of that, so a countdown asks to be looked at in small steps, and a step that
 * ends far later than it should counts only as long as it should have been. */
#ifndef PST_LOOP_COUNTDOWN_H
#define PST_LOOP_COUNTDOWN_H

#include <glib.h>

/* A zeroed one is stopped. */
typedef struct {
    gboolean is_running;
    gint64 length;
    gint64 left;
    gint64 updated_at;
} PstCountdown;

/* A negative length stops it. */
void pst_countdown_start(PstCountdown *countdown, gint64 length, gint64 now);
void pst_countdown_stop(PstCountdown *countdown);

/* Gives a running countdown another length, and keeps the time that it has counted. */
void pst_countdown_set_length(PstCountdown *countdown, gint64 length);

/* Counts the time up to now, and says whether it has run out. FALSE if it is stopped. */
gboolean pst_countdown_update(PstCountdown *countdown, gint64 now);

/* When it must next be updated. PST_NEVER if it is stopped. */
gint64 pst_countdown_get_deadline(const PstCountdown *countdown);

#endif
