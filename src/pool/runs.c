#include "core.h"

#include "platform/compiler.h"
#include "platform/memory.h"

/* An argument beside the ring may hold descriptors, which are scarcer than bytes. */
#define MIN_BESIDE_WEIGHT ((guint64)256 << 10)

static void beside_clear(gpointer data) {
    PstBeside *beside = data;
    pst_encoded_clear(&beside->encoded);
    g_free(beside->lent);
}

void pst_beside_unref(gpointer beside) {
    g_rc_box_release_full(beside, beside_clear);
}

/* The item may have to be sent again after the caller's value is gone. The copies stay borrowed so
 * that the worker still gets them aligned. */
static gboolean copy_loans(PstBeside *beside, gsize start) {
    GArray *borrowed = beside->encoded.borrowed;
    guint8 skew;
    guint64 total = pst_encoded_measure(&beside->encoded, &skew) - beside->encoded.size;
    if (borrowed == NULL || total == 0)
        return TRUE;
    guint8 *at = beside->lent = total <= G_MAXSSIZE ? g_try_malloc((gsize)total) : NULL;
    if (at == NULL)
        return FALSE;
    pst_memory_advise_fill(at, (gsize)total);
    for (guint i = 0; i < borrowed->len; i++) {
        PstBorrowedSpan *loan = &g_array_index(borrowed, PstBorrowedSpan, i);
        *loan =
            (PstBorrowedSpan){loan->offset - start, memcpy(at, loan->data, loan->size), loan->size};
        at += loan->size;
    }
    return TRUE;
}

PstBeside *pst_beside_take(PstEncoded *records, gsize start, GError **error) {
    gsize value = start + PST_RECORD_HEADER;
    gsize size = records->size - value;
    PstBeside *beside = g_rc_box_new0(PstBeside);
    beside->encoded = (PstEncoded){g_try_malloc(size + 1),
                                   size,
                                   size + 1,
                                   TRUE,
                                   g_steal_pointer(&records->borrowed),
                                   g_steal_pointer(&records->objects)};
    records->size = value;
    if (beside->encoded.data != NULL && copy_loans(beside, value)) {
        memcpy(beside->encoded.data, records->data + value, size);
        pst_record_set_size(records->data + start, PST_BESIDE);
        return beside;
    }
    pst_beside_unref(beside);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                        "There is not enough memory for a copy of the argument.");
    return NULL;
}

PST_NO_INLINE static gboolean refuse_argument(ProcstartPool *pool, const ProcstartTask *task,
                                              GError **error) {
    if (error != NULL) {
        char *message = (*error)->message;
        (*error)->message =
            g_strconcat(message, g_str_has_suffix(message, ".") ? "" : ".", " It failed while ",
                        pst_stage_describe(PST_STAGE_ENCODING_ARGUMENT), ".", NULL);
        g_free(message);
    }
    pst_factory_refuse(&pool->factory, "send", pst_task_get_name(task), error);
    return FALSE;
}

PST_PER_ITEM gboolean pst_pool_encode(ProcstartPool *pool, const ProcstartTask *task,
                                      const void *arg, PstCodecFlags flags, PstEncoded *records,
                                      PstBeside **beside, GError **error) {
    gsize start = records->size;
    if (records->capacity - start < PST_RECORD_HEADER &&
        !pst_encoded_reserve(records, PST_RECORD_HEADER)) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                            "There is not enough memory for the argument.");
        return refuse_argument(pool, task, error);
    }
    records->size += PST_RECORD_HEADER;
    flags |= PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_BORROW;
    if (!pst_encode(pst_task_get_input(task), arg, flags, pool->launcher->size_limit, records,
                    error))
        return refuse_argument(pool, task, error);

    if (pst_record_is_unfit(records, start))
        return (*beside = pst_beside_take(records, start, error)) != NULL ||
               refuse_argument(pool, task, error);
    pst_record_set_size(records->data + start, records->size - start - PST_RECORD_HEADER);
    return TRUE;
}

guint64 pst_beside_weigh(const PstBeside *beside) {
    if (beside == NULL)
        return 0;
    guint8 skew;
    guint64 size = pst_encoded_measure(&beside->encoded, &skew);
    return MAX(size, MIN_BESIDE_WEIGHT);
}

guint pst_pool_number_task(ProcstartPool *pool, const ProcstartTask *task) {
    guint number = pool->tasks->len;
    while (number > 0)
        if (g_ptr_array_index(pool->tasks, --number) == task)
            return number;
    g_ptr_array_add(pool->tasks, (gpointer)(guintptr)task);
    return pool->tasks->len - 1;
}

void pst_pool_enqueue(ProcstartPool *pool, PstRun *run) {
    run->job->n_live += run->count;
    run->job->weight += run->size + pst_beside_weigh(run->beside);
    pool->n_live += run->count;
    pool->n_queued += run->count;
    run->node = (GList){.data = run};
    g_queue_push_tail_link(&pool->queue, &run->node);
    pool->driver.changed = TRUE;
}

void pst_pool_requeue(ProcstartPool *pool, PstRun *run) {
    run->worker = NULL;
    if (run->job->withdrawn || pool->cancelled) {
        pst_run_fail(run, NULL);
        return;
    }
    pool->n_queued += run->count;
    g_queue_push_head_link(&pool->queue, &run->node);
    pool->driver.changed = TRUE;
}

void pst_pool_dequeue(ProcstartPool *pool, PstRun *run) {
    g_queue_unlink(&pool->queue, &run->node);
    pool->n_queued -= run->count;
}

void pst_pool_fail_queued(ProcstartPool *pool, const PstJob *job, const GError *error) {
    GList *next = NULL;
    for (GList *node = pool->queue.head; node != NULL; node = next) {
        PstRun *run = node->data;
        next = node->next;
        if (job == NULL || run->job == job) {
            pst_pool_dequeue(pool, run);
            pst_run_fail(run, error != NULL ? g_error_copy(error) : NULL);
        }
    }
}

static guint measure_front(const PstRun *run, guint n) {
    if (n == run->count)
        return run->size;
    guint size = 0;
    for (guint i = 0; i < n; i++)
        size += pst_record_get_length(run->records + size);
    return size;
}

static void drop_front(PstRun *run, guint n, guint size) {
    run->first += n;
    run->count -= n;
    run->records += size;
    run->size -= size;
}

PstRun *pst_run_split(PstRun *run, guint keep) {
    guint size = measure_front(run, keep);
    PstRun *rest = g_memdup2(run, sizeof *run);
    rest->node = (GList){.data = rest};
    g_rc_box_acquire(rest->storage);
    drop_front(rest, keep, size);
    run->count = keep;
    run->size = size;
    return rest;
}

void pst_run_release(gpointer data) {
    PstRun *run = data;
    g_clear_pointer(&run->beside, pst_beside_unref);
    if (run->storage != NULL) {
        g_rc_box_release(run->storage);
        g_free(run);
    }
}

void pst_run_consume(PstRun *run, guint n) {
    PstJob *job = run->job;
    guint size = measure_front(run, n);
    job->n_live -= n;
    job->weight -= size + pst_beside_weigh(run->beside);
    job->pool->n_live -= n;
    job->pool->driver.changed = TRUE;
    if (run->worker != NULL)
        run->worker->request_start += size;
    drop_front(run, n, size);
    if (run->count == 0)
        pst_run_release(run);
}

void pst_run_fail(PstRun *run, GError *error) {
    PstJob *job = run->job;
    gsize first = run->first;
    pst_run_consume(run, run->count);
    job->methods->fail(job, first, error != NULL ? error : pst_pool_report_cancelled(job->task));
}
