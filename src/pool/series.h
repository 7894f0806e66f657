/* A series is a job of many items that one thread feeds and drains: a map or a stream. That thread
 * encodes a window of items ahead and decodes what has arrived. Both may run the application's
 * code, so they happen on that thread alone, and without the pool's lock. */
#ifndef PST_POOL_SERIES_H
#define PST_POOL_SERIES_H

#include "pool.h"
#include "transport/numbers.h"

/* Records are encoded in chunks of at most so many items, and little more than so many bytes. */
#define PST_CHUNK_ITEMS 2048U
#define PST_CHUNK_SIZE (32U << 10)
#define PST_CHUNK_ROOM (PST_CHUNK_SIZE + PST_MAX_RECORD)

/* The window of items, for each worker. */
#define PST_WINDOW_ITEMS (PST_MAX_OUTSTANDING + 2 * PST_CHUNK_ITEMS)

/* The outcome of consecutive items: their error, the frame of a single one, or else their records.
 */
typedef struct {
    GList node;
    guint64 first;
    guint count;
    GError *error;
    PstFrame frame; /* its kind is 0 if there is none */
    gsize size;
    guint8 records[];
} PstArrival;

typedef struct PstSeries PstSeries;

struct PstSeries {
    PstJob job;
    ProcstartPool *pool;
    guint tag; /* of its records */
    PstNumberLayout arg_layout;
    PstNumberLayout result_layout;
    GQueue arrivals; /* under the lock, like the next */
    GError *failure; /* of the whole */
    GQueue taken;    /* the arrivals that its thread is working on */

    /* Runs the series until it is over. It is called, and must return, with the pool entered. */
    void (*run)(PstSeries *series);
    /* Frees the rest, without the lock. It is also called if the thread is cancelled. */
    void (*clear)(PstSeries *series);
};

/* Checks the pool, runs the series, stops what is left of it, and clears it. */
gboolean pst_series_run(PstSeries *series, ProcstartPool *pool, const ProcstartTask *task,
                        const PstJobClass *methods, GError **error);

/* These are for a sink, and return what they have added to the arrivals. */
PstArrival *pst_series_add_records(PstSeries *series, guint64 first, guint n, const guint8 *records,
                                   gsize size);
PstArrival *pst_series_add_frame(PstSeries *series, guint64 index, PstFrame *frame);

/* Waits until something has arrived or failed, or the pool is cancelled. */
void pst_series_wait(PstSeries *series);

/* Whether it has failed, which it does as soon as its pool is cancelled. */
gboolean pst_series_has_failed(PstSeries *series);

void pst_arrival_free(PstArrival *arrival);

#endif
