/* Waiting for a pool's items, with a short spin first if that is likely to spare a sleep. */
#ifndef PST_POOL_WAIT_H
#define PST_POOL_WAIT_H

#include "pool.h"

/* Like pst_driver_wait(). job is the one that the condition depends on, or NULL for any. */
gboolean pst_pool_wait(ProcstartPool *pool, const PstJob *job, PstCondition condition,
                       gconstpointer data, gint64 deadline);

#endif
