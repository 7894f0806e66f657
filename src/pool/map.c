/* A map is a job whose own thread encodes a window of items ahead and decodes what has arrived.
 * Both may run the application's code, so they happen on that thread alone, and without the lock.
 */
#include "core.h"

#define CHUNK_ITEMS 2048U
#define CHUNK_SIZE ((gsize)32 << 10)

/* The window, for each worker. */
#define WINDOW_ITEMS (PST_MAX_OUTSTANDING + 2 * CHUNK_ITEMS)
#define WINDOW_WEIGHT ((guint64)512 << 10)

/* After a failure, running items get this long before their workers are killed. */
#define GRACE PST_MILLISECONDS(50)

typedef struct {
    gsize first;
    gsize count;
} Range;

typedef struct {
    Range range;
    PstFrame frame; /* if its kind is 0, the results are the records that follow */
    guint8 records[];
} Arrival;

typedef struct {
    PstJob job;
    const guint8 *args;
    guint8 *results;
    gsize arg_size;
    gsize result_size;
    gsize n;
    guint tag;

    /* Under the lock. */
    GPtrArray *arrivals;
    GError *failure;

    gsize n_encoded;
    gsize n_decoded;
    GArray *decoded; /* of Range, merged. The results are not zeroed first: they may be the args */
    PstEncoded chunk;
} Map;

static void arrival_free(gpointer arrival) {
    pst_frame_clear(&((Arrival *)arrival)->frame);
    g_free(arrival);
}

static Arrival *add_arrival(PstJob *job, Range range, gsize size) {
    Arrival *arrival = g_malloc(sizeof *arrival + size);
    arrival->range = range;
    arrival->frame = (PstFrame){.failure = NULL};
    g_ptr_array_add(((Map *)job)->arrivals, arrival);
    return arrival;
}

static void take_records(PstJob *job, gsize first, guint n, const guint8 *records, gsize size) {
    memcpy(add_arrival(job, (Range){first, n}, size)->records, records, size);
}

static void take_frame(PstJob *job, gsize index, PstFrame *frame) {
    add_arrival(job, (Range){index, 1}, 0)->frame = *frame;
}

static void fail(PstJob *job, gsize index, GError *error) {
    Map *map = (Map *)job;
    if (map->failure != NULL) {
        g_error_free(error);
        return;
    }
    if (!g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED))
        g_prefix_error(&error, "Item %" G_GSIZE_FORMAT " of the map: ", index);
    map->failure = error;
}

static const PstJobClass map_class = {take_records, take_frame, fail};

static void add_run(Map *map, GQueue *runs, Range range, const guint8 *records, gsize size,
                    PstBeside *beside) {
    if (range.count == 0)
        return;
    PstRun *run = g_new(PstRun, 1);
    guint8 *storage = memcpy(g_rc_box_alloc(size), records, size);
    *run = (PstRun){.job = &map->job,
                    .first = range.first,
                    .count = (guint)range.count,
                    .size = (guint)size,
                    .records = storage,
                    .storage = storage,
                    .beside = beside};
    g_queue_push_tail(runs, run);
}

/* Returns the weight of what it added. On failure, n_encoded is the item's index. */
static guint64 encode_chunk(Map *map, GQueue *runs, GError **error) {
    PstEncoded *chunk = &map->chunk;
    PstBeside *beside = NULL;
    gsize first = map->n_encoded;
    gsize end = first + MIN(map->n - first, CHUNK_ITEMS);
    chunk->size = 0;
    for (; map->n_encoded < end && chunk->size < CHUNK_SIZE && beside == NULL; map->n_encoded++) {
        const void *arg = map->args != NULL ? map->args + map->n_encoded * map->arg_size : NULL;
        gsize start = chunk->size;
        if (!pst_pool_encode(map->job.pool, map->job.task, arg, 0, chunk, &beside, error))
            return 0;
        pst_record_set_tag(chunk->data + start, map->tag);
    }

    gsize n_beside = beside != NULL;
    gsize size = chunk->size - n_beside * PST_RECORD_HEADER;
    add_run(map, runs, (Range){first, map->n_encoded - first - n_beside}, chunk->data, size, NULL);
    add_run(map, runs, (Range){map->n_encoded - 1, n_beside}, chunk->data + size, PST_RECORD_HEADER,
            beside);
    return chunk->size + pst_beside_weigh(beside);
}

static gboolean window_has_room(const Map *map, gsize n_live, guint64 weight) {
    gsize n_workers = map->job.pool->n_workers;
    return map->n_encoded < map->n && (n_live <= n_workers || (n_live < n_workers * WINDOW_ITEMS &&
                                                               weight < n_workers * WINDOW_WEIGHT));
}

static void note_decoded(Map *map, Range range) {
    map->n_decoded += range.count;
    for (guint i = map->decoded->len; i-- > 0;) {
        Range other = g_array_index(map->decoded, Range, i);
        if (other.first + other.count == range.first || range.first + range.count == other.first) {
            range = (Range){MIN(range.first, other.first), range.count + other.count};
            g_array_remove_index_fast(map->decoded, i);
        }
    }
    g_array_append_val(map->decoded, range);
}

/* On failure, *index is the item's. */
static GError *decode_arrival(Map *map, Arrival *arrival, gsize *index) {
    const ProcstartType *type = pst_task_get_output(map->job.task);
    gboolean in_records = arrival->frame.label.kind == 0;
    PstSource source = arrival->frame.body;
    const guint8 *record = arrival->records;
    gsize size = map->result_size;
    guint8 *result = size > 0 ? map->results + arrival->range.first * size : NULL;
    GError *failure = g_steal_pointer(&arrival->frame.failure);
    gsize n = 0;
    for (; n < arrival->range.count && failure == NULL; n++) {
        if (in_records) {
            source.data = record + PST_RECORD_HEADER;
            source.size = pst_record_get_size(record);
            record = source.data + source.size;
        }
        if (!pst_decode(type, &source, PST_CODEC_OBJECTS, size > 0 ? result + n * size : NULL,
                        &failure))
            break;
    }
    *index = arrival->range.first + n;
    note_decoded(map, (Range){arrival->range.first, n});
    return failure != NULL
               ? pst_factory_blame_result(&map->job.pool->factory, map->job.task, failure)
               : NULL;
}

static gboolean has_news(gconstpointer data) {
    const Map *map = data;
    return map->arrivals->len > 0 || map->failure != NULL || map->job.pool->cancelled;
}

static gboolean is_over(Map *map) {
    if (map->failure == NULL && g_atomic_int_get(&map->job.pool->cancel_asked) &&
        map->n_decoded < map->n)
        map->failure = pst_pool_report_cancelled(NULL);
    return map->failure != NULL || map->n_decoded == map->n;
}

/* Leaves the pool while it decodes what has arrived and encodes what fits into the window. */
static void work_outside(Map *map, GQueue *runs, const PstProgress *progress) {
    ProcstartPool *pool = map->job.pool;
    GPtrArray *arrivals = map->arrivals;
    gsize n_live = map->job.n_live;
    guint64 weight = map->job.weight;
    map->arrivals = g_ptr_array_new_with_free_func(arrival_free);
    pst_driver_leave(&pool->driver);

    GError *failure = NULL;
    gsize index = 0;
    for (guint i = 0; i < arrivals->len && failure == NULL; i++)
        failure = decode_arrival(map, arrivals->pdata[i], &index);
    if (arrivals->len > 0 && failure == NULL && progress != NULL && progress->func != NULL)
        progress->func(map->n_decoded, map->n, progress->data);
    g_ptr_array_unref(arrivals);

    for (gsize start = map->n_encoded;
         failure == NULL && window_has_room(map, n_live + (map->n_encoded - start), weight);) {
        weight += encode_chunk(map, runs, &failure);
        index = map->n_encoded;
    }
    pst_driver_enter(&pool->driver, NULL);
    if (failure != NULL)
        fail(&map->job, index, failure);
}

static void stop_the_rest(Map *map) {
    ProcstartPool *pool = map->job.pool;
    if (pst_job_is_settled(map))
        return;
    pst_pool_withdraw(&map->job, NULL, FALSE);
    if (pst_driver_wait(&pool->driver, pst_job_is_settled, map, pst_deadline_after(GRACE)))
        return;
    pst_pool_withdraw(&map->job, NULL, TRUE);
    pst_driver_wait(&pool->driver, pst_job_is_settled, map, PST_NEVER);
}

/* The first window is encoded before any worker is started for it. */
static void run_map(Map *map, const PstProgress *progress) {
    ProcstartPool *pool = map->job.pool;
    GQueue runs = G_QUEUE_INIT;
    map->tag = pst_pool_number_task(pool, map->job.task);
    work_outside(map, &runs, progress);
    if (map->failure == NULL && pst_pool_get_running(pool, &map->failure)) {
        pool->mappers = g_slist_prepend(pool->mappers, g_thread_self());
        while (!is_over(map)) {
            while (runs.length > 0)
                pst_pool_enqueue(pool, g_queue_pop_head(&runs));
            pst_pool_advance(pool);
            pst_driver_wait(&pool->driver, has_news, map, PST_NEVER);
            if (!is_over(map))
                work_outside(map, &runs, progress);
        }
        stop_the_rest(map);
        pool->mappers = g_slist_remove(pool->mappers, g_thread_self());
        pool->driver.changed = TRUE;
    }
    g_queue_clear_full(&runs, pst_run_release);
}

static void undo_results(Map *map) {
    const ProcstartType *type = pst_task_get_output(map->job.task);
    for (guint i = 0; map->result_size > 0 && i < map->decoded->len; i++) {
        Range range = g_array_index(map->decoded, Range, i);
        for (gsize index = range.first; index < range.first + range.count; index++)
            procstart_clear_full(type, map->results + index * map->result_size);
    }
    if (map->results != NULL)
        memset(map->results, 0, map->n * map->result_size);
}

gboolean procstart_pool_map_full(ProcstartPool *pool, const ProcstartTask *task, const void *args,
                                 void *results, gsize n, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && (n == 0 || pst_task_takes(task, args)),
                         FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(n == 0 || results != NULL || result_size == 0, FALSE);

    Map map = {
        .job = {.methods = &map_class, .pool = pool, .task = task},
        .args = args,
        .results = results,
        .arg_size = pst_type_get_size(pst_task_get_input(task)),
        .result_size = result_size,
        .n = n,
        .arrivals = g_ptr_array_new_with_free_func(arrival_free),
        .decoded = g_array_new(FALSE, FALSE, sizeof(Range)),
    };
    if (pst_pool_check(pool, task, &map.failure) && pst_pool_enter(pool, &map.failure)) {
        PstProgress *progress =
            pool->progress != NULL ? g_atomic_rc_box_acquire(pool->progress) : NULL;
        if (pst_pool_is_open(pool, &map.failure) && n > 0)
            run_map(&map, progress);
        pst_pool_leave(pool);
        pst_progress_unref(progress);
    }

    gboolean ok = map.failure == NULL;
    if (!ok) {
        undo_results(&map);
        g_propagate_error(error, map.failure);
    }
    g_ptr_array_unref(map.arrivals);
    g_array_unref(map.decoded);
    pst_encoded_clear(&map.chunk);
    return ok;
}
