/* A ProcstartPool is a scheduler under a driver, with the settings and the state of its life. The
 * calls here are made between entering and leaving that driver, unless they say otherwise.
 *
 *   pool.c       making, starting and closing     scheduler.c  who gets which items
 *   options.c    its settings                     roster.c     the set of workers
 *   future.c     a job of one item                worker.c     one worker's items and limits
 *   series.c     what map.c and stream.c share    queue.c      jobs, batches and turns
 *   argument.c   encoding an item                 transport/   the ways to reach a worker
 *   size.c       how many workers, and where      nodes/       the way to other machines
 *   resize.c     the public calls on that
 */
#ifndef PST_POOL_POOL_H
#define PST_POOL_POOL_H

#include "nodes/nodes.h"
#include "scheduler.h"
#include "src/loop/driver.h"

#include <procstart/pool.h>

typedef enum {
    PST_POOL_NEW,
    PST_POOL_STARTING,
    PST_POOL_RUNNING,
    PST_POOL_CLOSED, /* it takes no more work, but may be finishing some */
} PstPoolState;

typedef struct {
    ProcstartProgressFunc func;
    gpointer data;
    GDestroyNotify destroy;
} PstProgress;

/* What future.c keeps for the futures that the caller holds. */
typedef struct {
    gint n_held; /* atomic; while there are any, they have one reference to the driver */
    gsize n_unfinished;
    GQueue finished;       /* for procstart_pool_wait_next() */
    PstObject *ready_flag; /* for an event loop */
    gboolean is_flag_raised;
    gint64 submitted_at;
    guint n_in_burst;
    gpointer spare_tickets; /* a list; empty while no future is held */
    guint n_spare_tickets;
} PstFutures;

struct ProcstartPool {
    PstDriver driver;

    /* These are fixed, or atomic, and need no lock. */
    ProcstartLauncher *launcher;
    PstChoice choice;
    GError *config_error;
    gint is_cancel_asked;
    gpointer cancel_flag; /* a PstObject, from the start on */
    gpointer checked_task;
    PstCluster *cluster; /* NULL unless it may span nodes */

    PstPoolState state;
    PstScheduler scheduler;
    guint n_asked_for; /* workers on each of its nodes, or 0 for one on each CPU */
    PstNodeContext node_context;
    PstProgress *progress;  /* in an atomic GRcBox */
    GSList *series_threads; /* the GThread of each map or stream that is under way */
    PstFutures futures;
};

static inline PstWorkerContext *pst_pool_get_context(ProcstartPool *pool) {
    return &pool->scheduler.roster.context;
}

/* Without the lock. */
static inline guint pst_pool_get_size(ProcstartPool *pool) {
    return (guint)g_atomic_int_get(&pool->scheduler.roster.size);
}

gboolean pst_pool_spans_nodes(const ProcstartPool *pool);

/* Before the start. A size must be set next. */
void pst_pool_choose_transport(ProcstartPool *pool, gboolean is_local);

/* Gives each of its nodes that many workers, where 0 is the default, and says how many that makes.
 * CONFIG if that is too many, or the default is bad. */
gboolean pst_pool_set_size(ProcstartPool *pool, guint n_workers, guint *size, GError **error);

/* Without the lock: whether the pool's settings are good, and suit the task, which may be NULL. */
gboolean pst_pool_check(ProcstartPool *pool, const ProcstartTask *task, GError **error);

/* CANCELLED or CLOSED unless the pool takes work. */
gboolean pst_pool_is_open(ProcstartPool *pool, GError **error);

/* The same, and starts it if need be, which leaves the driver for a while. */
gboolean pst_pool_get_running(ProcstartPool *pool, GError **error);

void pst_pool_advance(ProcstartPool *pool);

/* Leaves the driver, and tells its other waiters of what the scheduler has changed. */
void pst_pool_leave(ProcstartPool *pool);

/* The tag for the task's records, which must be set before they are enqueued. */
guint pst_pool_number_task(ProcstartPool *pool, const ProcstartTask *task);

void pst_progress_unref(PstProgress *progress); /* takes NULL */

#endif
