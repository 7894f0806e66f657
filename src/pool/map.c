/* A map is a series over an array. Each result goes straight to its place, in whatever order they
 * arrive, and the first failure ends it. */
#include "series.h"

#include "argument.h"
#include "platform/cancel.h"
#include "src/peer/answer.h"

/* The window of bytes, for each worker and for each backlog. */
#define WINDOW_WEIGHT ((guint64)512 << 10)

/* This thread could not keep the backlogs of more workers filled. */
#define MAX_BACKLOGS 16

typedef struct {
    gsize first;
    gsize count;
} Range;

typedef struct {
    PstSeries series;
    const guint8 *args;
    guint8 *results;
    gsize arg_size;
    gsize result_size;
    gsize n;
    PstProgress *progress;

    gsize n_encoded;
    gsize n_decoded;
    GArray *decoded; /* of Range, merged. The results are not zeroed first: they may be the args */
    guint8 *chunk;
    GQueue batches; /* encoded, and not yet enqueued */
} Map;

static void take_records(PstJob *job, guint64 first, guint n, const guint8 *records, gsize size) {
    pst_series_add_records((PstSeries *)job, first, n, records, size);
}

static void take_frame(PstJob *job, guint64 index, PstFrame *frame) {
    pst_series_add_frame((PstSeries *)job, index, frame);
}

static void fail(PstJob *job, guint64 first, guint n, GError *error) {
    PstSeries *series = (PstSeries *)job;
    (void)n;
    if (series->failure != NULL) {
        g_error_free(error);
        return;
    }
    if (!g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED))
        g_prefix_error(&error, "Item %" G_GUINT64_FORMAT " of the map: ", first);
    series->failure = error;
}

static const PstJobClass map_class = {take_records, take_frame, fail, NULL};

/* ---- encoding ---- */

static PstBatch *add_batch(Map *map, Range range, guint8 *records, gsize size) {
    guint8 *storage = g_rc_box_dup(size, records);
    PstBatch *batch =
        pst_batch_new(&map->series.job, range.first, (guint)range.count, storage, storage, size);
    g_rc_box_release(storage);
    g_queue_push_tail(&map->batches, batch);
    return batch;
}

/* Returns the weight of what it added. */
static guint64 encode_numbers(Map *map) {
    PstNumberLayout layout = map->series.arg_layout;
    guint tag = map->series.tag;
    guint count = (guint)MIN(map->n - map->n_encoded, PST_CHUNK_ITEMS);
    gsize size = (gsize)count * layout.length;
    guint8 *storage = g_rc_box_alloc(size);
    const guint8 *arg = map->args + map->n_encoded * layout.width;
    for (gsize at = 0; at < size; at += layout.length, arg += layout.width)
        pst_number_record_put(layout, storage + at, tag, arg);

    g_queue_push_tail(&map->batches, pst_batch_new(&map->series.job, map->n_encoded, count, storage,
                                                   storage, size));
    g_rc_box_release(storage);
    map->n_encoded += count;
    return size;
}

/* The same for any type. On failure, n_encoded is the item's index. */
static guint64 encode_chunk(Map *map, GError **error) {
    PstSeries *series = &map->series;
    PstOutOfLine *out_of_line = NULL;
    gsize first = map->n_encoded;
    gsize end = first + MIN(map->n - first, PST_CHUNK_ITEMS);
    gsize index = first;
    gsize size = 0;
    for (; index < end && size < PST_CHUNK_SIZE; index++) {
        const void *arg = map->args != NULL ? map->args + index * map->arg_size : NULL;
        guint length = pst_argument_encode(series->pool, series->job.task, arg, series->tag,
                                           map->chunk + size, &out_of_line, error);
        if (length == 0 || out_of_line != NULL)
            break;
        size += length;
    }

    map->n_encoded = index;
    if (index > first)
        add_batch(map, (Range){first, index - first}, map->chunk, size);
    if (out_of_line != NULL) {
        pst_out_of_line_end_loan(out_of_line);
        add_batch(map, (Range){map->n_encoded++, 1}, map->chunk + size, PST_RECORD_HEADER)
            ->out_of_line = out_of_line;
    }
    return size + pst_out_of_line_weigh(out_of_line);
}

static gboolean window_has_room(const Map *map, gsize n_live, guint64 weight) {
    gsize n_workers = pst_pool_get_size(map->series.pool);
    guint backlog = pst_pool_get_context(map->series.pool)->transport->backlog;
    gsize n_backlogs = backlog > 0 ? MIN(n_workers, MAX_BACKLOGS) : 0;
    gboolean is_small = n_live < (n_workers + n_backlogs * backlog) * PST_WINDOW_ITEMS &&
                        weight < (n_workers + n_backlogs) * WINDOW_WEIGHT;
    return map->n_encoded < map->n && (n_live <= n_workers || is_small);
}

/* On failure, *index is the item's. */
static GError *fill_window(Map *map, gsize n_live, guint64 weight, gsize *index) {
    GError *failure = NULL;
    gsize start = map->n_encoded;
    while (failure == NULL && window_has_room(map, n_live + (map->n_encoded - start), weight))
        weight +=
            map->series.arg_layout.width != 0 ? encode_numbers(map) : encode_chunk(map, &failure);
    *index = map->n_encoded;
    return failure;
}

/* ---- decoding ---- */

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

/* Returns how many of the first records it took. */
static gsize decode_numbers(Map *map, const PstArrival *arrival) {
    PstNumberLayout layout = map->series.result_layout;
    if (layout.width == 0 || arrival->frame.kind != 0)
        return 0;
    const guint8 *record = arrival->records;
    guint8 *result = map->results + arrival->first * layout.width;
    gsize n = 0;
    for (gsize count = arrival->count; n < count && pst_number_record_try(layout, record, result);
         n++) {
        record += layout.length;
        result += layout.width;
    }
    return n;
}

/* On failure, *index is the item's. */
static GError *decode_arrival(Map *map, PstArrival *arrival, gsize *index) {
    const ProcstartTask *task = map->series.job.task;
    const ProcstartType *type = pst_task_get_output(task);
    gboolean is_in_records = arrival->frame.kind == 0;
    PstSource source = arrival->frame.body;
    gsize n = decode_numbers(map, arrival);
    const guint8 *record = arrival->records + n * map->series.result_layout.length;
    gsize first = (gsize)arrival->first;
    gsize size = map->result_size;
    GError *failure = g_steal_pointer(&arrival->frame.failure);
    for (; n < arrival->count && failure == NULL; n++) {
        if (is_in_records) {
            source.data = record + PST_RECORD_HEADER;
            source.size = pst_record_get_size(record);
            record = source.data + source.size;
        }
        if (!pst_decode(type, &source, PST_CODEC_OBJECTS,
                        size > 0 ? map->results + (first + n) * size : NULL, &failure))
            break;
    }
    *index = first + n;
    note_decoded(map, (Range){first, n});
    return failure != NULL ? pst_answer_blame(&map->series.pool->choice, task, failure) : NULL;
}

static GError *decode_taken(Map *map, gsize *index) {
    GError *failure = NULL;
    while (failure == NULL && map->series.taken.length > 0) {
        PstArrival *arrival = g_queue_pop_head_link(&map->series.taken)->data;
        failure = decode_arrival(map, arrival, index);
        pst_arrival_free(arrival);
    }
    return failure;
}

/* ---- running ---- */

/* Leaves the pool while it decodes what has arrived and encodes what fits into the window. */
static void work_outside(Map *map) {
    PstSeries *series = &map->series;
    gsize n_live = series->job.n_live;
    guint64 weight = series->job.weight;
    gboolean has_progress = series->arrivals.length > 0;
    series->taken = series->arrivals;
    g_queue_init(&series->arrivals);
    pst_pool_leave(series->pool);

    gsize index = 0;
    pst_cancel_defer();
    GError *failure = decode_taken(map, &index);
    pst_cancel_resume();
    if (has_progress && failure == NULL && map->progress != NULL && map->progress->func != NULL)
        map->progress->func(map->n_decoded, map->n, map->progress->data);
    pst_cancel_defer();
    if (failure == NULL)
        failure = fill_window(map, n_live, weight, &index);
    pst_cancel_resume();

    pst_driver_enter(&series->pool->driver, NULL);
    if (failure != NULL)
        fail(&series->job, index, 1, failure);
}

static gboolean is_over(Map *map) {
    return map->n_decoded == map->n || pst_series_has_failed(&map->series);
}

/* The first window is encoded before any worker is started for it. */
static void run_map(PstSeries *series) {
    Map *map = (Map *)series;
    ProcstartPool *pool = series->pool;
    if (map->n == 0)
        return;
    map->chunk = g_malloc(PST_CHUNK_ROOM);
    map->progress = pool->progress != NULL ? g_atomic_rc_box_acquire(pool->progress) : NULL;
    work_outside(map);
    if (series->failure != NULL || !pst_pool_get_running(pool, &series->failure))
        return;
    while (!is_over(map)) {
        while (map->batches.length > 0)
            pst_batch_enqueue(g_queue_pop_head(&map->batches));
        pst_pool_advance(pool);
        pst_series_wait(series);
        if (!is_over(map))
            work_outside(map);
    }
}

static void undo_results(Map *map) {
    const ProcstartType *type = pst_task_get_output(map->series.job.task);
    for (guint i = 0; map->result_size > 0 && i < map->decoded->len; i++) {
        Range range = g_array_index(map->decoded, Range, i);
        for (gsize index = range.first; index < range.first + range.count; index++)
            procstart_clear_full(type, map->results + index * map->result_size);
    }
    if (map->results != NULL)
        memset(map->results, 0, map->n * map->result_size);
}

static void clear_map(PstSeries *series) {
    Map *map = (Map *)series;
    if (series->failure != NULL)
        undo_results(map);
    g_queue_clear_full(&map->batches, pst_batch_release);
    g_array_unref(map->decoded);
    g_free(map->chunk);
    pst_progress_unref(map->progress);
}

gboolean procstart_pool_map_full(ProcstartPool *pool, const ProcstartTask *task, const void *args,
                                 void *results, gsize n, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && (n == 0 || pst_task_takes(task, args)),
                         FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(n == 0 || results != NULL || result_size == 0, FALSE);

    Map map = {
        .series = {.run = run_map, .clear = clear_map},
        .args = args,
        .results = results,
        .arg_size = pst_type_get_size(pst_task_get_input(task)),
        .result_size = result_size,
        .n = n,
        .decoded = g_array_new(FALSE, FALSE, sizeof(Range)),
    };
    return pst_series_run(&map.series, pool, task, &map_class, error);
}
