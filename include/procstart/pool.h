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

/** Gives a stream its next argument, by filling the zeroed arg, which the library then clears.
 * FALSE ends the input, with an error or without one. Since 0.2.0. */
typedef gboolean (*ProcstartProduceFunc)(void *arg, gpointer user_data, GError **error);

/** Borrows a stream's next result, or gets NULL and borrows that item's failure. FALSE stops the
 * stream. Since 0.2.0. */
typedef gboolean (*ProcstartConsumeFunc)(const void *result, const GError *failure,
                                         gpointer user_data, GError **error);

/** Copies the launcher and fixes the method. 0 workers means PROCSTART_WORKERS, else the CPUs that
 * this process may use. Workers start at procstart_pool_start() or first use, which is also where a
 * bad setting is reported. */
PROCSTART_API_ ProcstartPool *procstart_pool_new(const ProcstartLauncher *launcher,
                                                 guint n_workers);

/** The number of workers that the pool keeps, on all its nodes together, or 0 if PROCSTART_WORKERS
 * is bad. */
PROCSTART_API_ guint procstart_pool_get_n_workers(ProcstartPool *pool);

/** Changes that number, at any time; 0 is the default size. Surplus workers finish their running
 * item and exit, which this does not wait for. In a pool that has started it waits for the
 * initializers of new workers; if one fails, it returns that error and the size stays as it was.
 * In a pool that spans nodes, n_workers is for each node. Since 0.2.0. */
PROCSTART_API_ gboolean procstart_pool_resize(ProcstartPool *pool, guint n_workers, GError **error);

/** Under procstart-mpi, a pool that asks for 0 workers spans every node of the job. Before its
 * start, this keeps it on the machine that runs main(), where it can have handles, channels, shared
 * memory, locks, passed descriptors and fork. It changes nothing for any other pool. Since 0.2.0.
 */
PROCSTART_API_ void procstart_pool_set_local(ProcstartPool *pool, gboolean local);

/** The number of nodes that the pool spans, less those that it has lost. It is 1 for a pool on one
 * machine. Since 0.2.0. */
PROCSTART_API_ guint procstart_pool_get_n_nodes(ProcstartPool *pool);

/** Before the start: fn runs once in each worker, where its argument then lives until the worker
 * exits. Its result is dropped, and the time limit does not hold for it.
 *
 *     procstart_pool_set_initializer(pool, fn, arg, error)
 */
#define procstart_pool_set_initializer(pool, fn, ...)                                              \
    procstart_pool_set_initializer_full(pool, PROCSTART_ARG_1_(fn, __VA_ARGS__))
PROCSTART_API_ gboolean procstart_pool_set_initializer_full(ProcstartPool *pool,
                                                            const ProcstartTask *task,
                                                            const void *arg, GError **error);

/** Replaces each worker after n items. 0, the default, means never. */
PROCSTART_API_ void procstart_pool_set_max_tasks_per_worker(ProcstartPool *pool, guint64 n);

/** Replaces a worker, between items, once it holds more resident memory than this. What a forked
 * worker shares with the caller from the start does not count. 0, the default, means never. Since
 * 0.2.0. */
PROCSTART_API_ void procstart_pool_set_max_memory_per_worker(ProcstartPool *pool, guint64 bytes);

/** For workers that hold state. With FALSE, a worker that dies or is killed for its item is not
 * replaced, and once none is left every unfinished or later item gives DIED. The limits on tasks
 * and memory for each worker still replace one. Since 0.2.0. */
PROCSTART_API_ void procstart_pool_set_replace_workers(ProcstartPool *pool, gboolean replace);

/** Sets a function that is called inside procstart_pool_map(), on the thread that called it. */
PROCSTART_API_ void procstart_pool_set_progress(ProcstartPool *pool, ProcstartProgressFunc func,
                                                gpointer user_data, GDestroyNotify destroy);

/** Starts the workers and waits for their initializers. If one fails, this returns its error and
 * leaves no child. */
PROCSTART_API_ gboolean procstart_pool_start(ProcstartPool *pool, GError **error);

/** Kills the workers and fails all unfinished work with CANCELLED. It is final, does not wait, and
 * is safe in a signal handler. */
PROCSTART_API_ void procstart_pool_cancel(ProcstartPool *pool);

/** Finishes what was submitted and lets the workers exit. Later use gives CLOSED. It also fails
 * if a worker that was let go exited with a code other than 0, as one does that lost output. */
PROCSTART_API_ gboolean procstart_pool_close(ProcstartPool *pool, GError **error);

/** Stops what is left, whose futures then give CANCELLED. It leaves no child. */
PROCSTART_API_ void procstart_pool_free(ProcstartPool *pool);

/** Runs fn on n arguments and fills n results, in order. The first failure stops the rest, names
 * its index and zeroes all results. Other items may have run.
 *
 *     procstart_pool_map(pool, fn, args, results, n, error)
 */
#define procstart_pool_map(pool, fn, ...)                                                          \
    procstart_pool_map_full(pool, PROCSTART_ARG_RESULT_2_(fn, __VA_ARGS__))
PROCSTART_API_ gboolean procstart_pool_map_full(ProcstartPool *pool, const ProcstartTask *task,
                                                const void *args, void *results, gsize n,
                                                GError **error);

/** A map over input of unknown length, in order and in bounded memory. Both functions run on the
 * caller's thread, and get user_data. An item's failure goes to consume, and ends nothing by
 * itself. If produce fails, the items before that are still consumed, and then its error is
 * returned. If consume stops the stream, the rest is dropped, and the result is its error, else the
 * failure that it was given, else TRUE. Since 0.2.0.
 *
 *     gboolean produce(In *arg, gpointer user_data, GError **error)
 *     gboolean consume(const Out *result, const GError *failure, gpointer user_data,
 *                      GError **error)
 */
#define procstart_pool_stream(pool, fn, produce, consume, user_data, error)                        \
    (PROCSTART_REQUIRE_(                                                                           \
         PROCSTART_FITS_(produce, gboolean(*)(procstart__in_##fn *, gpointer, GError **)),         \
         "procstart: the stream's producer has the wrong type"),                                   \
     PROCSTART_REQUIRE_(PROCSTART_TAKES_(consume, gboolean, procstart__out_##fn, const GError *,   \
                                         gpointer, GError **),                                     \
                        "procstart: the stream's consumer has the wrong type"),                    \
     procstart_pool_stream_full(                                                                   \
         pool, PROCSTART_TASK(fn), (ProcstartProduceFunc)PROCSTART_ERASE_(produce),                \
         (ProcstartConsumeFunc)PROCSTART_ERASE_(consume), user_data, error))
PROCSTART_API_ gboolean procstart_pool_stream_full(ProcstartPool *pool, const ProcstartTask *task,
                                                   ProcstartProduceFunc produce,
                                                   ProcstartConsumeFunc consume, gpointer user_data,
                                                   GError **error);

/** Runs one item and waits for it. The result is overwritten, and zeroed on failure; free what it
 * owns with procstart_clear(). Pass NULL for a value of the type none. Since 0.2.0.
 *
 *     procstart_pool_call(pool, fn, arg, result, error)
 */
#define procstart_pool_call(pool, fn, ...)                                                         \
    procstart_pool_call_full(pool, PROCSTART_ARG_RESULT_1_(fn, __VA_ARGS__))
PROCSTART_API_ gboolean procstart_pool_call_full(ProcstartPool *pool, const ProcstartTask *task,
                                                 const void *arg, void *result, GError **error);

/** Queues one item, which succeeds or fails alone. The argument is encoded before this returns.
 *
 *     procstart_pool_submit(pool, fn, arg, error)
 */
#define procstart_pool_submit(pool, fn, ...)                                                       \
    procstart_pool_submit_full(pool, PROCSTART_ARG_1_(fn, __VA_ARGS__))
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

/** Takes the place of the launcher's time limit for this item; -1 means none. It counts from when
 * the item began, even if that was before this call. Since 0.2.0. */
PROCSTART_API_ void procstart_future_set_time_limit(ProcstartFuture *future, gint64 time);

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

/** In a pool's worker, the number of its node, where that of main() is 0. -1 anywhere else. Since
 * 0.2.0. */
PROCSTART_API_ int procstart_worker_get_node(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartPool, procstart_pool_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartFuture, procstart_future_free)

G_END_DECLS

#endif
