/* The books of a pool's items: which are queued, in what order, and how many are live. */
#include "queue.h"

GError *pst_report_cancelled(const ProcstartTask *task) {
    if (task == NULL)
        return g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED,
                                   "The pool was cancelled.");
    return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED, "%s() was cancelled.",
                       pst_task_get_name(task));
}

void pst_job_init(PstJob *job, const PstJobClass *methods, PstQueue *queue,
                  const ProcstartTask *task, gint64 time_limit) {
    *job = (PstJob){
        .methods = methods,
        .queue = queue,
        .task = task,
        .thread = g_thread_self(),
        .time_limit = time_limit,
        .held_from = G_MAXUINT64,
        .node.data = job,
    };
}

gboolean pst_job_is_settled(gconstpointer job) {
    return ((const PstJob *)job)->n_live == 0;
}

/* ---- lanes ---- */

static PstLane *get_lane(PstQueue *queue, GThread *thread) {
    for (GList *node = queue->lanes.head; node != NULL; node = node->next)
        if (((PstLane *)node)->thread == thread)
            return (PstLane *)node;
    PstLane *lane = queue->first_lane.thread == NULL ? &queue->first_lane : g_new(PstLane, 1);
    *lane = (PstLane){.node.data = lane, .thread = thread};
    g_queue_push_tail_link(&queue->lanes, &lane->node);
    return lane;
}

static void leave_lane(PstJob *job) {
    PstQueue *queue = job->queue;
    PstLane *lane = get_lane(queue, job->thread);
    g_queue_unlink(&lane->jobs, &job->node);
    if (lane->jobs.length == 0) {
        g_queue_unlink(&queue->lanes, &lane->node);
        lane->thread = NULL;
        if (lane != &queue->first_lane)
            g_free(lane);
    }
}

/* Puts the job into its lane or takes it out, after a change to its batches. */
static void update_offer(PstJob *job, gboolean goes_first) {
    PstQueue *queue = job->queue;
    const PstBatch *next = (const PstBatch *)job->batches.head;
    guint n_offered = next != NULL && next->first < job->held_from ? job->n_queued : 0;
    if (n_offered == 0 && job->n_offered > 0)
        leave_lane(job);
    else if (n_offered > 0 && job->n_offered == 0 && goes_first)
        g_queue_push_head_link(&get_lane(queue, job->thread)->jobs, &job->node);
    else if (n_offered > 0 && job->n_offered == 0)
        g_queue_push_tail_link(&get_lane(queue, job->thread)->jobs, &job->node);
    queue->n_offered = queue->n_offered - job->n_offered + n_offered;
    job->n_offered = n_offered;
    queue->changed = TRUE;
}

void pst_queue_pass_turn(PstQueue *queue) {
    if (queue->lanes.length > 1)
        g_queue_push_tail_link(&queue->lanes, g_queue_pop_head_link(&queue->lanes));
}

void pst_job_hold_back(PstJob *job, guint64 index) {
    job->queue->needs_recall |= index < job->held_from;
    job->held_from = index;
    update_offer(job, TRUE);
}

/* ---- batches ---- */

PstBatch *pst_batch_new(PstJob *job, guint64 first, guint count, gpointer storage, guint8 *records,
                        gsize size) {
    PstBatch *batch = g_new(PstBatch, 1);
    *batch = (PstBatch){.job = job,
                        .first = first,
                        .count = count,
                        .size = (guint)size,
                        .storage = g_rc_box_acquire(storage)};
    batch->records = records;
    return batch;
}

void pst_batch_release(gpointer data) {
    PstBatch *batch = data;
    g_clear_pointer(&batch->out_of_line, pst_out_of_line_unref);
    if (batch->storage != NULL) {
        g_rc_box_release(batch->storage);
        g_free(batch);
    }
}

void pst_batch_enqueue(PstBatch *batch) {
    PstJob *job = batch->job;
    job->n_live += batch->count;
    job->n_queued += batch->count;
    job->weight += batch->size + pst_out_of_line_weigh(batch->out_of_line);
    job->queue->n_live += batch->count;
    batch->node = (GList){.data = batch};
    g_queue_push_tail_link(&job->batches, &batch->node);
    update_offer(job, FALSE);
}

static gboolean is_withdrawn(const PstJob *job) {
    return job->state != PST_JOB_WANTED || job->queue->is_cancelled;
}

gboolean pst_batch_is_unwanted(const PstBatch *batch) {
    return is_withdrawn(batch->job) || batch->first + batch->count > batch->job->held_from;
}

static guint measure_front(const PstBatch *batch, guint n) {
    if (n == batch->count)
        return batch->size;
    if (batch->job->record_length != 0)
        return n * batch->job->record_length;
    guint size = 0;
    for (guint i = 0; i < n; i++)
        size += pst_record_get_length(batch->records + size);
    return size;
}

static void drop_front(PstBatch *batch, guint n, guint size) {
    batch->first += n;
    batch->count -= n;
    batch->records += size;
    batch->size -= size;
}

PstBatch *pst_batch_split(PstBatch *batch, guint keep) {
    guint size = measure_front(batch, keep);
    PstBatch *rest = pst_batch_new(batch->job, batch->first + keep, batch->count - keep,
                                   batch->storage, batch->records + size, batch->size - size);
    rest->node.data = rest;
    batch->count = keep;
    batch->size = size;
    return rest;
}

guint pst_batch_finish_items(PstBatch *batch, guint n) {
    PstJob *job = batch->job;
    guint size = measure_front(batch, n);
    job->n_live -= n;
    job->weight -= size + pst_out_of_line_weigh(batch->out_of_line);
    job->queue->n_live -= n;
    job->queue->changed = TRUE;
    drop_front(batch, n, size);
    if (batch->count == 0)
        pst_batch_release(batch);
    return size;
}

/* The batch is in no list. */
static void fail_batch(PstBatch *batch, const GError *error) {
    PstJob *job = batch->job;
    guint64 first = batch->first;
    guint count = batch->count;
    pst_batch_finish_items(batch, count);
    job->methods->fail(job, first, count,
                       error != NULL ? g_error_copy(error) : pst_report_cancelled(job->task));
}

void pst_batch_requeue(PstBatch *batch) {
    PstJob *job = batch->job;
    if (is_withdrawn(job)) {
        fail_batch(batch, NULL);
        return;
    }
    GList *later = job->batches.head;
    while (later != NULL && ((const PstBatch *)later)->first < batch->first)
        later = later->next;
    g_queue_insert_before_link(&job->batches, later, &batch->node);
    job->n_queued += batch->count;
    update_offer(job, TRUE);
}

/* Takes the first n items of the job's first batch. */
static PstBatch *dequeue(PstJob *job, guint n) {
    PstBatch *batch = (PstBatch *)g_queue_pop_head_link(&job->batches);
    if (n < batch->count)
        g_queue_push_head_link(&job->batches, &pst_batch_split(batch, n)->node);
    job->n_queued -= n;
    update_offer(job, TRUE);
    return batch;
}

static void fail_first_batch(PstJob *job, const GError *error) {
    fail_batch(dequeue(job, ((const PstBatch *)job->batches.head)->count), error);
}

/* The last failure may free the job. */
void pst_job_withdraw(PstJob *job, PstJobState state) {
    job->state = state;
    job->queue->needs_recall |= job->n_live > job->n_queued;
    for (guint n = job->batches.length; n > 0; n--)
        fail_first_batch(job, NULL);
}

static PstJob *get_next_job(const PstQueue *queue) {
    const PstLane *lane = (const PstLane *)queue->lanes.head;
    return lane != NULL ? lane->jobs.head->data : NULL;
}

void pst_queue_fail(PstQueue *queue, const GError *error) {
    for (PstJob *job; (job = get_next_job(queue)) != NULL;)
        fail_first_batch(job, error);
}

/* How many of the batch's first n items fit into that many bytes. */
static guint count_fitting(const PstBatch *batch, guint n, guint room) {
    if (batch->size <= room)
        return n;
    if (batch->job->record_length != 0)
        return MIN(n, room / batch->job->record_length);
    guint count = 0;
    for (guint size = 0; count < n; count++) {
        size += pst_record_get_length(batch->records + size);
        if (size > room)
            break;
    }
    return count;
}

PstBatch *pst_queue_take(PstQueue *queue, guint most_items, guint most_bytes,
                         gboolean allows_out_of_line) {
    PstJob *job = get_next_job(queue);
    if (job == NULL)
        return NULL;
    const PstBatch *batch = (const PstBatch *)job->batches.head;
    if (batch->out_of_line != NULL && !allows_out_of_line)
        return NULL;
    guint n = (guint)MIN(MIN(most_items, batch->count), job->held_from - batch->first);
    n = count_fitting(batch, n, most_bytes);
    return n > 0 ? dequeue(job, n) : NULL;
}
