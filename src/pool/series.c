/* What a map and a stream have in common: arrivals, and a safe way in and out of the pool. */
#include "series.h"

#include "platform/cancel.h"
#include "wait.h"

/* After a failure, running items get this long before their workers are killed. */
#define GRACE PST_MILLISECONDS(50)

void pst_arrival_free(PstArrival *arrival) {
    pst_frame_clear(&arrival->frame);
    g_clear_error(&arrival->error);
    g_free(arrival);
}

static void free_arrivals(GQueue *arrivals) {
    for (GList *node; (node = g_queue_pop_head_link(arrivals)) != NULL;)
        pst_arrival_free(node->data);
}

PstArrival *pst_series_add_records(PstSeries *series, guint64 first, guint n, const guint8 *records,
                                   gsize size) {
    PstArrival *arrival = g_malloc(sizeof *arrival + size);
    *arrival = (PstArrival){.node.data = arrival, .first = first, .count = n, .size = size};
    if (size > 0)
        memcpy(arrival->records, records, size);
    g_queue_push_tail_link(&series->arrivals, &arrival->node);
    return arrival;
}

PstArrival *pst_series_add_frame(PstSeries *series, guint64 index, PstFrame *frame) {
    PstArrival *arrival = pst_series_add_records(series, index, 1, NULL, 0);
    arrival->frame = *frame;
    return arrival;
}

static gboolean has_news(gconstpointer data) {
    const PstSeries *series = data;
    return series->arrivals.length > 0 || series->failure != NULL ||
           series->job.queue->is_cancelled;
}

void pst_series_wait(PstSeries *series) {
    pst_pool_wait(series->pool, &series->job, has_news, series, PST_NEVER);
}

gboolean pst_series_has_failed(PstSeries *series) {
    if (series->failure == NULL && g_atomic_int_get(&series->pool->is_cancel_asked))
        series->failure = pst_report_cancelled(NULL);
    return series->failure != NULL;
}

static void stop_the_rest(PstSeries *series) {
    ProcstartPool *pool = series->pool;
    if (pst_job_is_settled(series))
        return;
    pst_scheduler_withdraw(&pool->scheduler, &series->job, PST_JOB_WITHDRAWN);
    if (pst_driver_wait(&pool->driver, pst_job_is_settled, series, pst_deadline_after(GRACE)))
        return;
    pst_scheduler_withdraw(&pool->scheduler, &series->job, PST_JOB_ABORTED);
    pst_driver_wait(&pool->driver, pst_job_is_settled, series, PST_NEVER);
}

static void choose_layouts(PstSeries *series) {
    const ProcstartTask *task = series->job.task;
    guint64 size_limit = series->pool->launcher->size_limit;
    series->arg_layout = pst_number_layout_for(pst_task_get_input(task), size_limit);
    series->result_layout = pst_number_layout_for(pst_task_get_output(task), size_limit);
    series->job.record_length = series->arg_layout.length;
}

static void enter_pool(PstSeries *series) {
    ProcstartPool *pool = series->pool;
    PstQueue *queue = &pool->scheduler.queue;
    pool->driver.refs++; /* for the times in which its thread has left the pool */
    pool->series_threads = g_slist_prepend(pool->series_threads, series->job.thread);
    if (series->job.methods->pull != NULL)
        queue->sources = g_slist_prepend(queue->sources, series);
    series->tag = pst_pool_number_task(pool, series->job.task);
}

static void leave_pool(PstSeries *series) {
    ProcstartPool *pool = series->pool;
    PstQueue *queue = &pool->scheduler.queue;
    pst_cancel_defer();
    queue->sources = g_slist_remove(queue->sources, series);
    stop_the_rest(series);
    pool->series_threads = g_slist_remove(pool->series_threads, series->job.thread);
    pool->driver.changed = TRUE;
    pool->driver.refs--;
    free_arrivals(&series->arrivals);
    free_arrivals(&series->taken);
    pst_pool_leave(pool);
    pst_cancel_resume();
}

static void run_series(gpointer data) {
    PstSeries *series = data;
    series->run(series);
}

/* Wherever the thread can be cancelled, it has left the pool. */
static void end_after_cancellation(gpointer data) {
    PstSeries *series = data;
    pst_driver_enter(&series->pool->driver, NULL);
    if (series->failure == NULL)
        series->failure = pst_report_cancelled(NULL);
    leave_pool(series);
    series->clear(series);
    g_error_free(series->failure);
}

gboolean pst_series_run(PstSeries *series, ProcstartPool *pool, const ProcstartTask *task,
                        const PstJobClass *methods, GError **error) {
    series->pool = pool;
    pst_job_init(&series->job, methods, &pool->scheduler.queue, task, -1);
    if (pst_pool_check(pool, task, &series->failure) &&
        pst_driver_enter(&pool->driver, &series->failure)) {
        series->job.time_limit = pool->launcher->time_limit;
        choose_layouts(series);
        enter_pool(series);
        if (pst_pool_is_open(pool, &series->failure))
            pst_call_with_cleanup(run_series, end_after_cancellation, series);
        leave_pool(series);
    }
    series->clear(series);
    if (series->failure != NULL)
        g_propagate_error(error, series->failure);
    return series->failure == NULL;
}
