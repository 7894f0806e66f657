/* Who gets which items. An advance costs what is ready or due, and a few looks at busy workers,
 * however many there are. Everything here is under the pool's lock. */
#ifndef PST_POOL_SCHEDULER_H
#define PST_POOL_SCHEDULER_H

#include "roster.h"

typedef struct {
    PstQueue queue;
    PstRoster roster;
    guint n_cpus;         /* on all of the pool's nodes */
    guint n_own_cpus;     /* on this one */
    gint64 pull_again_at; /* see PstJobClass */
    PstSpinner spinner;   /* of those who wait for items; it needs no lock */
} PstScheduler;

/* The caller fills in the rest of the roster's context. */
void pst_scheduler_init(PstScheduler *scheduler, guint n_workers, guint n_cpus);

/* Takes in what the workers have done. */
void pst_scheduler_collect(PstScheduler *scheduler, const PstWaitSet *fired);

/* After that: starts the workers that are missing, and hands out items. */
void pst_scheduler_dispatch(PstScheduler *scheduler);

void pst_scheduler_prepare(PstScheduler *scheduler, PstWaitSet *set);

/* Whether there is a CPU for each live item, and another for a thread that waits for it. */
gboolean pst_scheduler_has_spare_cpus(const PstScheduler *scheduler);

/* Finds a word to spin on for the job's next result, or with NULL for any result. */
gboolean pst_scheduler_watch(PstScheduler *scheduler, const PstJob *job, PstWatch *watch);

/* Cancels a job's items, as far as the state says. Those that a worker holds may be settled later.
 */
void pst_scheduler_withdraw(PstScheduler *scheduler, PstJob *job, PstJobState state);

/* It also holds for an item that is running. */
void pst_scheduler_set_time_limit(PstScheduler *scheduler, PstJob *job, gint64 time_limit);

/* Cancels all items, and kills all workers. */
void pst_scheduler_cancel(PstScheduler *scheduler);

#endif
