/** # Pools */
#ifndef PROCSTART_POOL_H
#define PROCSTART_POOL_H

#include "launcher.h"
#include "registry.h"

G_BEGIN_DECLS

/** Worker processes that run items. An item runs at most once, and a worker's death fails at most
 * one. Any number of threads may submit and wait. */
typedef struct ProcstartPool ProcstartPool;

/** One submitted item. The caller owns it, and it may outlive its pool. */
typedef struct ProcstartFuture ProcstartFuture;

/** Told how many of a map's items are done. */
typedef void (*ProcstartProgressFunc)(guint64 done, guint64 total, gpointer user_data);

/** Copies the launcher and fixes the method. 0 workers means PROCSTART_WORKERS, else the CPUs that
 * this process may use. Workers start at procstart_pool_start() or first use, which is also where a
 * bad setting is reported. */
PROCSTART_API_ ProcstartPool *procstart_pool_new(const ProcstartLauncher *launcher,
                                                 guint n_workers);

/** The number of workers that the pool keeps, or 0 if PROCSTART_WORKERS is bad. */
PROCSTART_API_ guint procstart_pool_get_n_workers(ProcstartPool *pool);

/** Before the start: fn runs once in each worker, where its argument then lives until the worker
 * exits. Its result is dropped, and the time limit does not hold for it. */
#define procstart_pool_set_initializer(pool, fn, arg, error)                                       \
    procstart_pool_set_initializer_full(pool, PROCSTART_ARG_(fn, arg), error)
PROCSTART_API_ gboolean procstart_pool_set_initializer_full(ProcstartPool *pool,
                                                            const ProcstartTask *task,
                                                            const void *arg, GError **error);

/** Replaces each worker after n items. 0, the default, means never. */
PROCSTART_API_ void procstart_pool_set_max_tasks_per_worker(ProcstartPool *pool, guint64 n);

/** Sets a function that is called inside procstart_pool_map(), on the thread that called it. */
PROCSTART_API_ void procstart_pool_set_progress(ProcstartPool *pool, ProcstartProgressFunc func,
                                                gpointer user_data, GDestroyNotify destroy);

/** Starts the workers and waits for their initializers. If one fails, this returns its error and
 * leaves no child. */
PROCSTART_API_ gboolean procstart_pool_start(ProcstartPool *pool, GError **error);

/** Kills the workers and fails all unfinished work with CANCELLED. It is final, does not wait, and
 * is safe in a signal handler. */
PROCSTART_API_ void procstart_pool_cancel(ProcstartPool *pool);

/** Finishes what was submitted and lets the workers exit. Later use gives CLOSED. */
PROCSTART_API_ gboolean procstart_pool_close(ProcstartPool *pool, GError **error);

/** Stops what is left, whose futures then give CANCELLED. It leaves no child. */
PROCSTART_API_ void procstart_pool_free(ProcstartPool *pool);

/** Runs fn on n arguments and fills n results, in order. The first failure stops the rest, names
 * its index and zeroes all results. Other items may have run. */
#define procstart_pool_map(pool, fn, args, results, n, error)                                      \
    procstart_pool_map_full(pool, PROCSTART_ARG_(fn, args), PROCSTART_RESULT_(fn, results), n,     \
                            error)
PROCSTART_API_ gboolean procstart_pool_map_full(ProcstartPool *pool, const ProcstartTask *task,
                                                const void *args, void *results, gsize n,
                                                GError **error);

/** Queues one item, which succeeds or fails alone. The argument is encoded before this returns. */
#define procstart_pool_submit(pool, fn, arg, error)                                                \
    procstart_pool_submit_full(pool, PROCSTART_ARG_(fn, arg), error)
PROCSTART_API_ ProcstartFuture *procstart_pool_submit_full(ProcstartPool *pool,
                                                           const ProcstartTask *task,
                                                           const void *arg, GError **error);

/** The next of the caller's futures to finish, which the caller still owns. Each comes once, and
 * none after it was joined or freed. NULL with no error when none is left. */
PROCSTART_API_ ProcstartFuture *procstart_pool_wait_next(ProcstartPool *pool, gint64 timeout,
                                                         GError **error);

/** For an event loop: ready while procstart_pool_wait_next() would not block, so also when no
 * future is left. It is valid until the pool is freed. */
PROCSTART_API_ gboolean procstart_pool_get_pollfd(ProcstartPool *pool, GPollFD *pollfd,
                                                  GError **error);

/** Waits for the item, and hands its result over: once. A second join gives CLOSED. */
#define procstart_future_join(future, fn, result, error)                                           \
    procstart_future_join_full(future, PROCSTART_TASK(fn), PROCSTART_RESULT_(fn, result), error)
PROCSTART_API_ gboolean procstart_future_join_full(ProcstartFuture *future,
                                                   const ProcstartTask *task, void *result,
                                                   GError **error);

/** TRUE once the item has finished, however it finished. Otherwise TIMED_OUT. */
PROCSTART_API_ gboolean procstart_future_wait(ProcstartFuture *future, gint64 timeout,
                                              GError **error);

/** On return the item's task is not running; if it was, its worker has been killed. An item that
 * had finished keeps its result. */
PROCSTART_API_ void procstart_future_cancel(ProcstartFuture *future);

/** The caller's own data. It is destroyed when it is replaced or the future is freed. */
PROCSTART_API_ void procstart_future_set_data(ProcstartFuture *future, gpointer data,
                                              GDestroyNotify destroy);
PROCSTART_API_ gpointer procstart_future_get_data(ProcstartFuture *future);

/** Drops the result. The item still runs. */
PROCSTART_API_ void procstart_future_free(ProcstartFuture *future);

/** In a pool worker its index, from 0, which a replacement keeps. -1 anywhere else. */
PROCSTART_API_ int procstart_worker_get_index(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartPool, procstart_pool_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartFuture, procstart_future_free)

G_END_DECLS

#endif
