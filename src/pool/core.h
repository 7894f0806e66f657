/* The parent's side of a pool. Everything here is under the driver's lock unless it says otherwise.
 *
 * A future or a map is a job. Its encoded items are in runs, and each run is either in the pool's
 * queue or with one worker, until its items are settled.
 *
 *   pool.c      the pool's life and its API        runs.c      encoding, queueing and settling
 *   workers.c   a worker's life, start to burial   exchange.c  the parent's use of a worker's area
 *   schedule.c  which worker gets what             future.c, map.c  the two kinds of job
 */
#ifndef PST_POOL_CORE_H
#define PST_POOL_CORE_H

#include "area.h"
#include "src/loop/driver.h"
#include "src/start/factory.h"

#include <procstart/pool.h>

/* How often busy workers are sampled, and so how long a finished result can go unseen. */
#define PST_POOL_TICK PST_MILLISECONDS(2)

typedef struct PstJob PstJob;
typedef struct PstWorker PstWorker;

/* Each is called after the job's counts are lowered, on any thread, and may free the job. */
typedef struct {
    void (*take_records)(PstJob *job, gsize first, guint n, const guint8 *records, gsize size);
    void (*take_frame)(PstJob *job, gsize index, PstFrame *frame); /* takes its contents */
    void (*fail)(PstJob *job, gsize first, GError *error);         /* takes it */
} PstJobClass;

struct PstJob {
    const PstJobClass *methods;
    ProcstartPool *pool;
    const ProcstartTask *task;
    guint n_live; /* items that are queued or with a worker */
    gboolean withdrawn;
    guint64 weight; /* roughly their bytes */
};

/* An argument that goes as a frame. It is in a GRcBox, since a worker's outbox may hold it too. */
typedef struct {
    PstEncoded encoded;
    guint8 *lent; /* copies of the loans */
} PstBeside;

/* Consecutive items of one job. One that goes beside the ring has a run to itself. */
typedef struct {
    GList node;
    PstJob *job;
    PstWorker *worker; /* NULL in the queue */
    gsize first;
    guint count;
    guint size;
    guint8 *records;
    gpointer storage; /* a GRcBox that holds the records; NULL if the run is a part of its job */
    PstBeside *beside;
} PstRun;

typedef enum {
    PST_WORKER_ABSENT,
    PST_WORKER_STARTING,
    PST_WORKER_READY,
    PST_WORKER_ENDING, /* it was told to quit, is being killed, or is dying by itself */
} PstWorkerState;

/* A place for a worker. Replacements take it over, and clear all from state on. */
struct PstWorker {
    ProcstartPool *pool;
    guint index;
    guint failures; /* in a row, that no item was to blame for */
    gint64 retry_at;

    PstWorkerState state;
    PstPeer peer;
    PstObject *memory;
    PstArea *area;
    gint64 ready_at;  /* 0 if it never was */
    gint64 kill_at;   /* while it is ending */
    gint64 ending_at; /* when that began */
    GError *verdict;  /* for its running item, if we stopped it */
    gboolean dismissed;
    gboolean corrupt; /* its area is no longer read */
    guint n_defined;  /* tasks that it has been told of */
    GQueue frames;    /* of PstFrame: answers that came beside the ring */

    GQueue runs;
    guint64 done; /* items settled, and so the number of its first outstanding one */
    guint outstanding;
    guint32 request_start; /* the offsets of the outstanding requests */
    guint32 request_end;
    guint32 result_offset;

    guint depth; /* how many items it may have outstanding */
    gint64 progress_at;
    gint64 sample_at;
    guint64 done_at_sample;
    guint64 timed; /* one more than the item that was first seen running at timed_at */
    gint64 timed_at;
};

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

struct ProcstartPool {
    PstDriver driver;
    guint refs; /* the owner's, one for each of its futures, and one for each call under way */

    /* These are fixed, or atomic, and need no lock. */
    ProcstartLauncher *launcher;
    PstFactory factory;
    GError *config_error;
    guint n_workers;
    gint cancel_asked;
    gpointer cancel_flag; /* a PstObject, from the start on */
    gpointer checked_task;

    PstPoolState state;
    gboolean cancelled;
    GError *start_error;
    const ProcstartTask *initializer;
    PstBeside *initializer_arg;
    guint64 max_tasks;
    PstProgress *progress; /* in an atomic GRcBox */

    PstWorker *workers;
    GPtrArray *tasks; /* by their number */
    GQueue queue;
    gsize n_queued; /* items, like the next */
    gsize n_live;
    GSList *mappers; /* the GThread of each map that is under way */
    guint8 *scratch; /* results, copied out of an area before they are looked at */
    gint64 now;

    gsize n_unfinished; /* of the caller's futures */
    GQueue finished;
    PstObject *ready_flag; /* for an event loop */
    gboolean ready_raised;
    gint64 submitted_at;
    gint64 advanced_at;
    guint n_in_burst;
};

/* ---- pool.c ---- */

/* Like the driver's, with a reference. Leaving may free the pool. */
gboolean pst_pool_enter(ProcstartPool *pool, GError **error);
void pst_pool_leave(ProcstartPool *pool);

/* Without the lock: whether the pool's settings are good, and suit the task, which may be NULL. */
gboolean pst_pool_check(ProcstartPool *pool, const ProcstartTask *task, GError **error);

/* CANCELLED or CLOSED unless the pool takes work. */
gboolean pst_pool_is_open(ProcstartPool *pool, GError **error);

/* The same, and starts it if need be. */
gboolean pst_pool_get_running(ProcstartPool *pool, GError **error);

void pst_pool_advance(ProcstartPool *pool);
gboolean pst_pool_wants_workers(const ProcstartPool *pool);

/* Takes the reason why a worker was lost with no item to blame. */
void pst_pool_note_loss(ProcstartPool *pool, GError *reason);

GError *pst_pool_report_cancelled(const ProcstartTask *task);
void pst_progress_unref(PstProgress *progress);

/* ---- runs.c ---- */

/* Without the lock: appends one record, and sets *beside if its value is there instead. */
gboolean pst_pool_encode(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                         PstCodecFlags flags, PstEncoded *records, PstBeside **beside,
                         GError **error);

/* Moves the value that follows the header at start out of the records. NULL if memory is short. */
PstBeside *pst_beside_take(PstEncoded *records, gsize start, GError **error);
void pst_beside_unref(gpointer beside);
guint64 pst_beside_weigh(const PstBeside *beside); /* 0 for NULL */

/* The tag for the task's records, which must be set before they are enqueued. */
guint pst_pool_number_task(ProcstartPool *pool, const ProcstartTask *task);

void pst_pool_enqueue(ProcstartPool *pool, PstRun *run);

/* Puts a run back at the front of the queue, or fails it if its job was withdrawn. */
void pst_pool_requeue(ProcstartPool *pool, PstRun *run);
void pst_pool_dequeue(ProcstartPool *pool, PstRun *run);

/* Fails the queued runs of a job, or of all jobs. With a NULL error they are cancelled. */
void pst_pool_fail_queued(ProcstartPool *pool, const PstJob *job, const GError *error);

/* Returns the items from keep on as a new run. */
PstRun *pst_run_split(PstRun *run, guint keep);

/* Takes a run's first n items off the books. A run that is used up must be in no list. */
void pst_run_consume(PstRun *run, guint n);

/* Fails a whole run that is in no list. It takes the error, and NULL means cancelled. */
void pst_run_fail(PstRun *run, GError *error);

/* Frees what a run holds that was never enqueued, or is used up. */
void pst_run_release(gpointer data);

/* ---- exchange.c ---- */

void pst_area_init(PstArea *area);

/* Gives a ready worker up to n items from the front of the queue. */
void pst_worker_give(PstWorker *worker, guint n);

/* Takes back all but the first keep items, as far as they are unclaimed. */
void pst_worker_take_back(PstWorker *worker, guint keep);

/* The same, for items that are known not to have run, without asking the area. */
void pst_worker_release_items(PstWorker *worker, guint keep);

/* Settles the published results. Returns how many. */
guint pst_worker_harvest(PstWorker *worker);

/* Settles the first outstanding item, with an answer that came beside the ring or else with the
 * error, which it takes either way. */
void pst_worker_settle_one(PstWorker *worker, GError *error);

gboolean pst_worker_is_running_item(PstWorker *worker);

/* Asks for a bell once n more items are done. FALSE if they are done already. */
gboolean pst_worker_set_alarm(PstWorker *worker, guint n);

/* ---- workers.c ---- */

void pst_worker_advance(PstWorker *worker, const PstWaitSet *fired);
void pst_worker_prepare(PstWorker *worker, PstWaitSet *set);
void pst_worker_read_link(PstWorker *worker);

/* Writes what is in its outbox, as far as that goes now. */
void pst_worker_flush(PstWorker *worker);

/* Kills it, and makes sure that it claims nothing more. Takes the verdict, which may be NULL. */
void pst_worker_kill(PstWorker *worker, GError *verdict);

/* Its area holds something impossible. */
void pst_worker_distrust(PstWorker *worker);

/* Whether it has failed so often that it is started only for waiting work. */
gboolean pst_worker_is_hopeless(const PstWorker *worker);

/* The task of its first outstanding item, else the initializer, else a stand-in. */
const char *pst_worker_get_task_name(const PstWorker *worker);

/* ---- schedule.c ---- */

/* Harvests a ready worker, fits its depth to its pace, and holds it to the time limit. */
void pst_worker_supervise(PstWorker *worker);
void pst_worker_prepare_supervision(PstWorker *worker, PstWaitSet *set);

void pst_pool_dispatch(ProcstartPool *pool);

/* Fails those of a job's items that have not begun, and with kill stops the others too. only is the
 * job's single run, or NULL. */
void pst_pool_withdraw(PstJob *job, PstRun *only, gboolean kill);

/* A condition: none of the job's items is left. */
gboolean pst_job_is_settled(gconstpointer job);

#endif
