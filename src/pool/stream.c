/* A stream is a series over input of unknown length, whose outcomes are handed over in order.
 *
 * Its thread encodes each item into a chunk and publishes it there, with no lock. Whoever advances
 * the pool pulls the published items into the queue, so none is stranded while the producer blocks.
 */
#include "series.h"

#include "argument.h"
#include "platform/atomic.h"
#include "platform/compiler.h"
#include "src/peer/answer.h"

/* The window holds arguments until they have run, and outcomes until they are consumed. */
#define WINDOW_WEIGHT_PER_WORKER ((guint64)2 << 20)
#define MAX_WINDOW_WEIGHT ((guint64)16 << 20)
#define MAX_WINDOW_ITEMS ((guint64)1 << 18)
#define MIN_WINDOW_ITEMS_PER_WORKER 2U /* however large they are */

/* While turns move this many items, the pool is looked at only this often, in microseconds. Chasing
 * the workers for every few results would slow them down, and leave no time to produce. */
#define BRISK_TURN 64U
#define BRISK_LOOK_INTERVAL 150

/* Enough for a struct of vectors or cache lines. */
#define VALUE_ALIGNMENT 64

typedef struct {
    PstSeries series;
    ProcstartProduceFunc produce;
    ProcstartConsumeFunc consume;
    gpointer user_data;
    guint8 *values; /* room for the next two */
    void *arg;      /* NULL for none, like the result */
    void *result;

    /* Atomic. */
    guint32 published;       /* the chunk's items and bytes, in 16 bits each */
    guint32 needs_attention; /* its thread must enter the pool before it produces again */

    /* Under the lock. */
    guint8 *chunk;  /* a GRcBox */
    guint32 pulled; /* the part of what is published that has been enqueued */
    guint64 n_enqueued;
    guint64 held_weight; /* of the outcomes that have not been consumed */
    guint64 n_consumed_seen;
    gboolean is_holding_back;

    /* For its own thread. */
    guint64 n_produced;
    guint64 n_consumed;
    guint64 released_weight;
    GError *refusal;           /* of an item that could not be encoded */
    PstOutOfLine *out_of_line; /* or one that did not go into the chunk */
    gboolean was_turn_brisk;
    gboolean has_input_ended;
    gboolean is_stopped;
    GError *input_error;
    GError *item_failure; /* while the consumer borrows it */
    GError *stop_error;
} Stream;

G_STATIC_ASSERT(PST_CHUNK_ROOM <= G_MAXUINT16 && PST_CHUNK_ITEMS <= G_MAXUINT16);

static guint get_count(guint32 published) {
    return published >> 16;
}

static guint get_size(guint32 published) {
    return published & G_MAXUINT16;
}

/* ---- the window ---- */

static guint64 get_least_items(const Stream *stream) {
    return (guint64)pst_pool_get_size(stream->series.pool) * MIN_WINDOW_ITEMS_PER_WORKER;
}

static guint64 get_most_weight(const Stream *stream) {
    return MIN(pst_pool_get_size(stream->series.pool) * WINDOW_WEIGHT_PER_WORKER,
               MAX_WINDOW_WEIGHT);
}

/* How many items may be produced now, as far as one chunk goes. */
static guint count_room(const Stream *stream) {
    guint64 most =
        MIN((guint64)pst_pool_get_size(stream->series.pool) * PST_WINDOW_ITEMS, MAX_WINDOW_ITEMS);
    if (stream->series.job.weight + stream->held_weight >= get_most_weight(stream))
        most = 0;
    most = MAX(most, get_least_items(stream));
    guint64 used = stream->n_produced - stream->n_consumed;
    return stream->has_input_ended || used >= most ? 0 : (guint)MIN(most - used, PST_CHUNK_ITEMS);
}

/* Results may be far larger than their arguments. While too many bytes of them wait, only the items
 * that the consumer needs next may run. */
static void hold_back_if_full(Stream *stream) {
    gboolean is_full = stream->held_weight >= get_most_weight(stream);
    if (is_full || stream->is_holding_back)
        pst_job_hold_back(&stream->series.job,
                          is_full ? stream->n_consumed_seen + get_least_items(stream)
                                  : G_MAXUINT64);
    stream->is_holding_back = is_full;
}

static guint64 weigh(const PstArrival *arrival) {
    enum {
        WEIGHT_OF_AN_OBJECT = 256 << 10 /* descriptors are scarcer than bytes */
    };
    const PstSource *body = &arrival->frame.body;
    return sizeof *arrival + arrival->size + body->size +
           (body->objects != NULL ? (guint64)body->objects->len * WEIGHT_OF_AN_OBJECT : 0) +
           (arrival->error != NULL ? strlen(arrival->error->message) : 0);
}

/* ---- its source and sink ---- */

static void note_arrival(Stream *stream, const PstArrival *arrival) {
    stream->held_weight += weigh(arrival);
    hold_back_if_full(stream);
    pst_atomic_store(&stream->needs_attention, TRUE);
}

static void take_records(PstJob *job, guint64 first, guint n, const guint8 *records, gsize size) {
    note_arrival((Stream *)job, pst_series_add_records((PstSeries *)job, first, n, records, size));
}

static void take_frame(PstJob *job, guint64 index, PstFrame *frame) {
    note_arrival((Stream *)job, pst_series_add_frame((PstSeries *)job, index, frame));
}

static void fail(PstJob *job, guint64 first, guint n, GError *error) {
    PstArrival *arrival = pst_series_add_records((PstSeries *)job, first, n, NULL, 0);
    arrival->error = error;
    note_arrival((Stream *)job, arrival);
}

static void enqueue(Stream *stream, guint count, guint size, PstOutOfLine *out_of_line) {
    PstBatch *batch = pst_batch_new(&stream->series.job, stream->n_enqueued, count, stream->chunk,
                                    stream->chunk + get_size(stream->pulled), size);
    batch->out_of_line = out_of_line;
    stream->n_enqueued += count;
    stream->pulled += count << 16 | size;
    pst_batch_enqueue(batch);
}

/* The producer looks at the flag after each item, but spares itself the barrier between the two. */
static gboolean pull(PstJob *job, gboolean wants_call) {
    Stream *stream = (Stream *)job;
    gboolean is_wish_new = wants_call && !pst_atomic_exchange(&stream->needs_attention, TRUE);
    guint32 fresh = pst_atomic_load(&stream->published) - stream->pulled;
    if (fresh != 0)
        enqueue(stream, get_count(fresh), get_size(fresh), NULL);
    return is_wish_new;
}

static const PstJobClass stream_class = {take_records, take_frame, fail, pull};

/* ---- without the lock ---- */

/* Writes the record, clears the argument, and returns the length. That is 0 for an item that cannot
 * simply be published, which is left for take_produced(). */
static guint encode_argument(Stream *stream, guint8 *record) {
    PstSeries *series = &stream->series;
    guint length = pst_argument_encode(series->pool, series->job.task, stream->arg, series->tag,
                                       record, &stream->out_of_line, &stream->refusal);
    if (stream->out_of_line != NULL)
        pst_out_of_line_end_loan(stream->out_of_line);
    if (stream->arg != NULL)
        procstart_clear_full(pst_task_get_input(series->job.task), stream->arg);
    return stream->out_of_line != NULL ? 0 : length;
}

/* FALSE at the end of the input. */
static inline gboolean produce_item(Stream *stream) {
    if (G_UNLIKELY(!stream->produce(stream->arg, stream->user_data, &stream->input_error))) {
        stream->has_input_ended = TRUE;
        if (stream->arg != NULL)
            procstart_clear_full(pst_task_get_input(stream->series.job.task), stream->arg);
        return FALSE;
    }
    if (G_UNLIKELY(stream->input_error != NULL))
        g_clear_error(&stream->input_error);
    return TRUE;
}

/* FALSE if the pool must be entered before the next item. */
static inline gboolean publish(Stream *stream, guint32 published) {
    pst_atomic_release(&stream->published, published);
    return !pst_atomic_load(&stream->needs_attention);
}

static void produce_values(Stream *stream, guint n) {
    guint32 published = stream->published;
    for (; n > 0 && get_size(published) < PST_CHUNK_SIZE && produce_item(stream); n--) {
        stream->n_produced++;
        guint length = encode_argument(stream, stream->chunk + get_size(published));
        published += 1U << 16 | length;
        if (length == 0 || !publish(stream, published))
            return;
    }
}

G_STATIC_ASSERT(PST_MAX_NUMBER_RECORD <= PST_CHUNK_SIZE / PST_CHUNK_ITEMS);

PST_ALWAYS_INLINE static inline void produce_numbers(Stream *stream, PstNumberLayout layout,
                                                     guint n) {
    guint32 published = stream->published;
    guint first = get_count(published);
    while (get_count(published) < first + n && produce_item(stream)) {
        pst_number_record_put(layout, stream->chunk + get_size(published), stream->series.tag,
                              stream->arg);
        pst_store_bits(stream->arg, layout.width, 0);
        published += 1U << 16 | layout.length;
        if (!publish(stream, published))
            break;
    }
    stream->n_produced += get_count(published) - first;
}

PST_NO_INLINE static void produce_some(Stream *stream, guint most) {
    PstNumberLayout layout = stream->series.arg_layout;
    guint n = MIN(most, PST_CHUNK_ITEMS - get_count(stream->published));
    if (layout.width == 8)
        produce_numbers(stream, pst_number_layout_fix(layout, 8), n);
    else if (layout.width == 4)
        produce_numbers(stream, pst_number_layout_fix(layout, 4), n);
    else
        produce_values(stream, n);
}

/* Takes the consumer's error, and the item's failure. Either may be NULL. */
static void take_errors(Stream *stream, GError *error) {
    if (stream->is_stopped)
        stream->stop_error =
            error != NULL ? g_steal_pointer(&error) : g_steal_pointer(&stream->item_failure);
    g_clear_error(&error);
    g_clear_error(&stream->item_failure);
}

/* Takes the failure, which may be NULL. FALSE if the consumer stops the stream. */
static inline gboolean hand_over(Stream *stream, GError *failure) {
    GError *error = NULL;
    if (failure != NULL)
        stream->item_failure = failure;
    gboolean wants_more = stream->consume(failure == NULL ? stream->result : NULL, failure,
                                          stream->user_data, &error);
    if (G_UNLIKELY(!wants_more || error != NULL || failure != NULL)) {
        stream->is_stopped = !wants_more;
        take_errors(stream, error);
    }
    return wants_more;
}

static gboolean is_cancelled(const ProcstartPool *pool) {
    return g_atomic_int_get(&pool->is_cancel_asked);
}

static gboolean goes_on(const Stream *stream) {
    return !stream->is_stopped && !is_cancelled(stream->series.pool);
}

PST_ALWAYS_INLINE static inline guint consume_numbers_of(Stream *stream, PstNumberLayout layout,
                                                         const guint8 *record, guint count) {
    const ProcstartPool *pool = stream->series.pool;
    guint n = 0;
    while (n < count && pst_number_record_try(layout, record, stream->result)) {
        n++;
        record += layout.length;
        if (!hand_over(stream, NULL) || is_cancelled(pool))
            break;
    }
    return n;
}

/* Returns how many of the first records it took. */
PST_NO_INLINE static guint consume_numbers(Stream *stream, const PstArrival *arrival) {
    PstNumberLayout layout = stream->series.result_layout;
    if (layout.width == 0 || arrival->size == 0)
        return 0;
    return layout.width == 8 ? consume_numbers_of(stream, pst_number_layout_fix(layout, 8),
                                                  arrival->records, arrival->count)
                             : consume_numbers_of(stream, pst_number_layout_fix(layout, 4),
                                                  arrival->records, arrival->count);
}

static void consume_arrival(Stream *stream, PstArrival *arrival) {
    const PstChoice *choice = &stream->series.pool->choice;
    const ProcstartTask *task = stream->series.job.task;
    const ProcstartType *type = pst_task_get_output(task);
    guint n_numbers = consume_numbers(stream, arrival);
    stream->n_consumed += n_numbers;
    const guint8 *record =
        arrival->records + (gsize)n_numbers * stream->series.result_layout.length;
    for (guint i = n_numbers; i < arrival->count && goes_on(stream); i++) {
        GError *failure = NULL;
        if (arrival->error != NULL) {
            failure = g_error_copy(arrival->error);
        } else if (arrival->frame.kind != 0) {
            failure = pst_answer_decode(choice, task, &arrival->frame, stream->result);
        } else {
            PstSource source = {.data = record + PST_RECORD_HEADER,
                                .size = pst_record_get_size(record)};
            record = source.data + source.size;
            if (!pst_decode(type, &source, PST_CODEC_OBJECTS, stream->result, &failure))
                failure = pst_answer_blame(choice, task, failure);
        }
        stream->n_consumed++;
        hand_over(stream, failure);
        if (stream->result != NULL)
            procstart_clear_full(type, stream->result);
    }
}

static gboolean can_consume(const Stream *stream) {
    const PstArrival *next = (const PstArrival *)stream->series.taken.head;
    return next != NULL && next->first == stream->n_consumed;
}

static void consume_in_order(Stream *stream) {
    GQueue *taken = &stream->series.taken;
    while (can_consume(stream) && goes_on(stream)) {
        PstArrival *arrival = taken->head->data;
        stream->released_weight += weigh(arrival);
        consume_arrival(stream, arrival);
        g_queue_unlink(taken, &arrival->node);
        pst_arrival_free(arrival);
    }
}

/* ---- under the lock ---- */

/* Most arrivals belong at the end. */
static void sort_in_arrivals(Stream *stream) {
    PstSeries *series = &stream->series;
    for (GList *node; (node = g_queue_pop_head_link(&series->arrivals)) != NULL;) {
        GList *earlier = series->taken.tail;
        while (earlier != NULL &&
               ((const PstArrival *)earlier)->first > ((const PstArrival *)node)->first)
            earlier = earlier->prev;
        g_queue_insert_after_link(&series->taken, earlier, node);
    }
}

static void take_produced(Stream *stream) {
    pull(&stream->series.job, FALSE);
    if (stream->out_of_line != NULL)
        enqueue(stream, 1, PST_RECORD_HEADER, g_steal_pointer(&stream->out_of_line));
    if (stream->refusal != NULL)
        fail(&stream->series.job, stream->n_enqueued++, 1, g_steal_pointer(&stream->refusal));

    if (stream->chunk == NULL || get_count(stream->pulled) >= PST_CHUNK_ITEMS ||
        get_size(stream->pulled) >= PST_CHUNK_SIZE) {
        g_clear_pointer(&stream->chunk, g_rc_box_release);
        stream->chunk = g_rc_box_alloc(PST_CHUNK_ROOM);
        stream->pulled = 0;
    }
    pst_atomic_store(&stream->published, stream->pulled);
}

static void take_consumed(Stream *stream) {
    stream->held_weight -= stream->released_weight;
    stream->released_weight = 0;
    stream->n_consumed_seen = stream->n_consumed;
    hold_back_if_full(stream);
}

static gboolean is_over(Stream *stream) {
    if (stream->is_stopped)
        stream->series.failure = g_steal_pointer(&stream->stop_error);
    else if (stream->has_input_ended && stream->n_consumed == stream->n_produced)
        stream->series.failure = g_steal_pointer(&stream->input_error);
    else
        return pst_series_has_failed(&stream->series);
    return TRUE;
}

static gboolean can_skip_look(Stream *stream) {
    gint64 looked_at = pst_pool_get_context(stream->series.pool)->now;
    return stream->was_turn_brisk && !pst_atomic_load(&stream->needs_attention) &&
           g_get_monotonic_time() - looked_at < BRISK_LOOK_INTERVAL;
}

/* It produces only when all that the last look at the pool found has been handed over. */
static void take_turn(Stream *stream) {
    ProcstartPool *pool = stream->series.pool;
    guint64 n_moved = stream->n_produced + stream->n_consumed;
    if (!can_skip_look(stream))
        pst_pool_advance(pool);
    sort_in_arrivals(stream);
    gboolean consumes = can_consume(stream);
    guint room = count_room(stream);
    if (!consumes && room == 0) {
        pst_series_wait(&stream->series);
        return;
    }

    pst_atomic_store(&stream->needs_attention, FALSE);
    pool->driver.changed =
        TRUE; /* so that somebody looks at the source again, and asks for a call */
    pst_pool_leave(pool);
    if (consumes)
        consume_in_order(stream);
    else
        produce_some(stream, room);
    pst_driver_enter(&pool->driver, NULL);
    take_produced(stream);
    take_consumed(stream);
    stream->was_turn_brisk = stream->n_produced + stream->n_consumed - n_moved >= BRISK_TURN;
}

static void run_stream(PstSeries *series) {
    Stream *stream = (Stream *)series;
    if (!pst_pool_get_running(series->pool, &series->failure))
        return;
    take_produced(stream);
    while (!is_over(stream))
        take_turn(stream);
}

/* By now no batch refers to the chunk. */
static void clear_stream(PstSeries *series) {
    Stream *stream = (Stream *)series;
    if (stream->arg != NULL)
        procstart_clear_full(pst_task_get_input(series->job.task), stream->arg);
    if (stream->result != NULL)
        procstart_clear_full(pst_task_get_output(series->job.task), stream->result);
    g_clear_pointer(&stream->chunk, g_rc_box_release);
    g_clear_error(&stream->input_error);
    g_clear_error(&stream->item_failure);
    g_free(stream->values);
}

/* Returns the next aligned place from *at on, or NULL for a type with no size. */
static void *place_value(guint8 **at, gsize size) {
    guint8 *place = *at + (0 - (guintptr)*at) % VALUE_ALIGNMENT;
    *at = place + size;
    return size > 0 ? place : NULL;
}

gboolean procstart_pool_stream_full(ProcstartPool *pool, const ProcstartTask *task,
                                    ProcstartProduceFunc produce, ProcstartConsumeFunc consume,
                                    gpointer user_data, GError **error) {
    g_return_val_if_fail(pool != NULL && task != NULL && produce != NULL && consume != NULL, FALSE);
    gsize arg_size = pst_type_get_size(pst_task_get_input(task));
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    Stream stream = {
        .series = {.run = run_stream, .clear = clear_stream},
        .produce = produce,
        .consume = consume,
        .user_data = user_data,
        .values = g_malloc0(arg_size + result_size + (gsize)2 * VALUE_ALIGNMENT),
    };
    guint8 *at = stream.values;
    stream.arg = place_value(&at, arg_size);
    stream.result = place_value(&at, result_size);
    return pst_series_run(&stream.series, pool, task, &stream_class, error);
}
