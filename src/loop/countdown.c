/* Counting down in steps. */
#include "countdown.h"

#include "wait_set.h"

/* A suspension costs at most one step and the allowance for a late wake-up. */
#define N_STEPS 32
#define MIN_STEP PST_MILLISECONDS(10)
#define LATENESS_ALLOWED PST_MILLISECONDS(30)

static gint64 get_step(const PstCountdown *countdown) {
    return MAX(countdown->length / N_STEPS, MIN_STEP);
}

void pst_countdown_start(PstCountdown *countdown, gint64 length, gint64 now) {
    *countdown = (PstCountdown){length >= 0, length, length, now};
}

void pst_countdown_stop(PstCountdown *countdown) {
    countdown->is_running = FALSE;
}

void pst_countdown_set_length(PstCountdown *countdown, gint64 length) {
    countdown->left += length - countdown->length;
    countdown->length = length;
}

gboolean pst_countdown_update(PstCountdown *countdown, gint64 now) {
    if (!countdown->is_running)
        return FALSE;
    if (now > countdown->updated_at) {
        countdown->left -= MIN(now - countdown->updated_at, get_step(countdown) + LATENESS_ALLOWED);
        countdown->updated_at = now;
    }
    return countdown->left <= 0;
}

gint64 pst_countdown_get_deadline(const PstCountdown *countdown) {
    if (!countdown->is_running)
        return PST_NEVER;
    gint64 step = get_step(countdown);
    if (countdown->left <= step)
        return countdown->updated_at + MAX(countdown->left, 0);
    return pst_deadline_round_down(countdown->updated_at, step);
}
