/* The parent's half of what area.h describes. */
#include "core.h"

/* A worker moves the claim word once for each item, so it cannot honestly beat us more often. */
#define MAX_SWAPS (2 * PST_MAX_OUTSTANDING)

void pst_area_init(PstArea *area) {
    pst_word_set(&area->claim, pst_claim_make(0, 0));
    pst_word_set(&area->alarm, PST_ALARM_OFF);
}

/* How many outstanding items are claimed. FALSE if the word is not one that the two sides made. */
static gboolean read_claim(PstWorker *worker, guint32 *claim, guint *n_claimed) {
    if (worker->corrupt)
        return FALSE;
    *claim = pst_word_get(&worker->area->claim);
    *n_claimed = pst_items_between((guint32)worker->done, *claim);
    if (*claim == pst_claim_make(*claim, (guint32)worker->done + worker->outstanding) &&
        *n_claimed <= worker->outstanding)
        return TRUE;
    pst_worker_distrust(worker);
    return FALSE;
}

/* Lets the worker go as far as *n items, which is raised to what it has claimed already. */
static gboolean move_limit(PstWorker *worker, guint *n) {
    guint32 claim;
    guint n_claimed;
    for (guint attempt = 0; read_claim(worker, &claim, &n_claimed); attempt++) {
        *n = MAX(*n, n_claimed);
        if (pst_word_swap(&worker->area->claim, claim,
                          pst_claim_make(claim, (guint32)worker->done + *n)))
            return TRUE;
        if (attempt == MAX_SWAPS)
            pst_worker_distrust(worker);
    }
    return FALSE;
}

gboolean pst_worker_is_running_item(PstWorker *worker) {
    guint32 claim;
    guint n_claimed;
    return read_claim(worker, &claim, &n_claimed) && n_claimed > 0;
}

static void wake(PstWorker *worker) {
    if (worker->outstanding > 0 && worker->peer.link != NULL &&
        pst_word_get(&worker->area->sleeping)) {
        pst_word_set(&worker->area->sleeping, FALSE);
        /* Any frame wakes it. */
        if (pst_outbox_is_empty(&worker->peer.outbox))
            pst_outbox_add_copy(&worker->peer.outbox, (PstLabel){.kind = PST_FRAME_BELL}, NULL, 0);
    }
    pst_worker_flush(worker);
}

static void define_tasks(PstWorker *worker) {
    GPtrArray *tasks = worker->pool->tasks;
    while (worker->n_defined < tasks->len)
        pst_task_add(&worker->peer.outbox, g_ptr_array_index(tasks, worker->n_defined++));
}

/* How many of the run's first n items fit into that many bytes. */
static guint count_fitting(const PstRun *run, guint n, guint room) {
    if (run->size <= room)
        return n;
    guint count = 0;
    for (guint size = 0; count < n && (size += pst_record_get_length(run->records + size)) <= room;)
        count++;
    return count;
}

/* Returns how many items it moved from the queue into the ring. */
static guint load_run(PstWorker *worker, guint most, gboolean is_first) {
    ProcstartPool *pool = worker->pool;
    PstRun *run = g_queue_peek_head(&pool->queue);
    /* A frame cannot be taken back, so it goes only to a worker that will run it next. */
    if (run == NULL || (run->beside != NULL && !is_first))
        return 0;
    guint n = count_fitting(run, MIN(most, run->count),
                            PST_RING_SIZE - (worker->request_end - worker->request_start));
    if (n == 0)
        return 0;

    pst_pool_dequeue(pool, run);
    if (n < run->count)
        pst_pool_requeue(pool, pst_run_split(run, n));
    run->worker = worker;
    g_queue_push_tail_link(&worker->runs, &run->node);
    pst_ring_put(worker->area->requests, worker->request_end, run->records, run->size);
    worker->request_end += run->size;
    if (run->beside != NULL) {
        /* The bell makes it claim the item first, so that dying of the frame is that item's fault.
         */
        pst_outbox_add_copy(&worker->peer.outbox, (PstLabel){.kind = PST_FRAME_BELL}, NULL, 0);
        pst_outbox_add(&worker->peer.outbox, (PstLabel){.kind = PST_FRAME_VALUE},
                       &run->beside->encoded, pst_beside_unref, g_rc_box_acquire(run->beside));
    }
    return n;
}

void pst_worker_give(PstWorker *worker, guint n) {
    guint before = worker->outstanding;
    guint after = before;
    define_tasks(worker);
    for (guint loaded = 1; loaded > 0 && after < before + n; after += loaded)
        loaded = load_run(worker, before + n - after, after == 0);
    if (after == before) {
        pst_worker_flush(worker);
        return;
    }

    gboolean offered = move_limit(worker, &after);
    worker->outstanding = after;
    worker->pool->driver.changed = TRUE;
    if (before == 0) {
        worker->progress_at = worker->sample_at = worker->pool->now;
        worker->done_at_sample = worker->done;
    }
    if (offered)
        wake(worker);
    else
        pst_worker_release_items(worker, before);
}

void pst_worker_release_items(PstWorker *worker, guint keep) {
    while (worker->outstanding > keep) {
        PstRun *run = g_queue_peek_tail(&worker->runs);
        guint excess = worker->outstanding - keep;
        if (run->count > excess)
            run = pst_run_split(run, run->count - excess);
        else
            g_queue_unlink(&worker->runs, &run->node);
        worker->outstanding -= run->count;
        worker->request_end -= run->size;
        pst_pool_requeue(worker->pool, run);
    }
}

void pst_worker_take_back(PstWorker *worker, guint keep) {
    if (keep < worker->outstanding && move_limit(worker, &keep))
        pst_worker_release_items(worker, keep);
}

/* Takes the first n items off the worker, and says whose they were. */
static PstJob *finish_items(PstWorker *worker, guint n, gsize *first) {
    PstRun *run = g_queue_peek_head(&worker->runs);
    PstJob *job = run->job;
    *first = run->first;
    if (n == run->count)
        g_queue_unlink(&worker->runs, &run->node);
    pst_run_consume(run, n);
    worker->done += n;
    worker->outstanding -= n;
    return job;
}

void pst_worker_settle_one(PstWorker *worker, GError *error) {
    gsize index;
    PstJob *job = finish_items(worker, 1, &index);
    PstFrame *frame = g_queue_pop_head(&worker->frames);
    if (frame == NULL) {
        job->methods->fail(job, index, error);
        return;
    }

    g_clear_error(&error);
    if (frame->label.kind == PST_FRAME_VALUE) {
        job->methods->take_frame(job, index, frame);
    } else {
        job->methods->fail(
            job, index,
            pst_factory_read_failure(&worker->pool->factory, pst_task_get_name(job->task), frame));
        pst_frame_clear(frame);
    }
    g_free(frame);
}

/* How many of the first n records are whole results in the ring, and in *length their bytes. */
static guint count_inline(const PstWorker *worker, guint n, const guint8 *records, gsize size,
                          gsize *length) {
    guint count = 0;
    gsize at = 0;
    for (; count < n && size - at >= PST_RECORD_HEADER; count++) {
        gsize value = pst_record_get_size(records + at);
        if (value > PST_MAX_INLINE || value > size - at - PST_RECORD_HEADER ||
            pst_record_get_tag(records + at) != ((worker->done + count) & PST_ITEM_MASK))
            break;
        at += PST_RECORD_HEADER + value;
    }
    *length = at;
    return count;
}

/* Settles some of n items, and returns the bytes that it used, or 0 if they make no sense. */
static gsize settle_some(PstWorker *worker, guint n, const guint8 *records, gsize size) {
    const PstRun *run = g_queue_peek_head(&worker->runs);
    gsize length;
    guint count = count_inline(worker, MIN(n, run->count), records, size, &length);
    if (count > 0) {
        gsize first;
        PstJob *job = finish_items(worker, count, &first);
        job->methods->take_records(job, first, count, records, length);
        return length;
    }
    if (size < PST_RECORD_HEADER || pst_record_get_size(records) != PST_BESIDE ||
        pst_record_get_tag(records) != (worker->done & PST_ITEM_MASK) || worker->frames.length == 0)
        return 0;
    pst_worker_settle_one(worker, NULL);
    return PST_RECORD_HEADER;
}

/* Settles as many of n items as the records allow. Returns the bytes used. */
static gsize settle_records(PstWorker *worker, guint n, const guint8 *records, gsize size) {
    guint64 goal = worker->done + n;
    gsize at = 0;
    while (worker->done < goal && worker->outstanding > 0) {
        gsize length = settle_some(worker, (guint)(goal - worker->done), records + at, size - at);
        if (length == 0)
            break;
        at += length;
    }
    return at;
}

guint pst_worker_harvest(PstWorker *worker) {
    if (worker->corrupt)
        return 0;
    guint32 published = pst_word_get(&worker->area->published);
    guint n = pst_items_between((guint32)worker->done, published);
    gsize size = ((published >> 14) - worker->result_offset) & PST_OFFSET_MASK;
    if (n == 0 && size == 0)
        return 0;
    if (n > worker->outstanding || size > PST_RING_SIZE) {
        pst_worker_distrust(worker);
        return 0;
    }

    guint8 *records = worker->pool->scratch;
    guint64 before = worker->done;
    pst_ring_get(worker->area->results, worker->result_offset, records, size);
    gsize used = settle_records(worker, n, records, size);
    /* A frame is written in full before its record is published, so it can be had now. */
    for (guint64 done = G_MAXUINT64; worker->done - before < n && done != worker->done;) {
        done = worker->done;
        pst_worker_read_link(worker);
        used += settle_records(worker, n - (guint)(done - before), records + used, size - used);
    }

    if (worker->done - before < n || used != size) {
        pst_worker_distrust(worker);
    } else {
        worker->result_offset += (guint32)size;
        pst_word_set(&worker->area->consumed, worker->result_offset & PST_OFFSET_MASK);
        wake(worker);
    }
    return (guint)(worker->done - before);
}

gboolean pst_worker_set_alarm(PstWorker *worker, guint n) {
    pst_word_set(&worker->area->alarm,
                 PST_ALARM_TAGS | (((guint32)worker->done + n) & PST_ITEM_MASK));
    return pst_items_between((guint32)worker->done, pst_word_get(&worker->area->published)) < n;
}
