/* Handing items out, and moving them from workers that hold too many to those that have none. */
#include "scheduler.h"

/* A look at a worker needs no system call, so each advance has a few to spare for workers that have
 * not asked for one. In a small pool that is all of them. */
#define LOOKS_PER_ADVANCE 8

/* Moving items that will be done in a moment anyway would only cost wake-ups. */
#define PART_NOT_WORTH_MOVING 8

void pst_scheduler_init(PstScheduler *scheduler, guint n_workers, guint n_cpus) {
    *scheduler = (PstScheduler){.n_cpus = n_cpus, .n_own_cpus = n_cpus};
    pst_roster_init(&scheduler->roster, n_workers);
    scheduler->roster.context.queue = &scheduler->queue;
}

static void update_clock(PstScheduler *scheduler) {
    PstWorkerContext *context = &scheduler->roster.context;
    guint n_busy = scheduler->roster.busy.length;
    context->now = g_get_monotonic_time();
    context->period = pst_pace_get_period(n_busy, scheduler->n_cpus);
    context->look_interval = pst_pace_get_look_interval(n_busy);
}

/* The busy workers take turns, so n calls in a row give n different ones. */
static PstSlot *get_next_busy(PstRoster *roster) {
    GList *node = g_queue_pop_head_link(&roster->busy);
    if (node == NULL)
        return NULL;
    g_queue_push_tail_link(&roster->busy, node);
    return node->data;
}

typedef void (*Visit)(PstScheduler *scheduler, PstWorker *worker, gconstpointer data);

static void visit_busy(PstScheduler *scheduler, guint most, Visit visit, gconstpointer data) {
    PstRoster *roster = &scheduler->roster;
    for (guint n = MIN(most, roster->busy.length); n > 0; n--) {
        PstSlot *slot = get_next_busy(roster);
        if (slot == NULL)
            return;
        visit(scheduler, &slot->worker, data);
        pst_roster_update(roster, slot);
    }
}

static void look_at(PstScheduler *scheduler, PstWorker *worker, gconstpointer unused) {
    (void)scheduler;
    (void)unused;
    pst_worker_advance(worker, NULL);
}

static void recall_from(PstScheduler *scheduler, PstWorker *worker, gconstpointer unused) {
    if (!pst_worker_holds_unwanted(worker))
        return;
    pst_worker_revoke(worker, 0);
    if (worker->state != PST_WORKER_ENDED)
        look_at(scheduler, worker, unused);
}

static void recall_unwanted(PstScheduler *scheduler) {
    while (scheduler->queue.needs_recall) {
        scheduler->queue.needs_recall = FALSE;
        visit_busy(scheduler, G_MAXUINT, recall_from, NULL);
    }
}

static void pull_from_sources(PstScheduler *scheduler, gboolean wants_call) {
    for (const GSList *node = scheduler->queue.sources; node != NULL; node = node->next) {
        PstJob *job = node->data;
        if (job->methods->pull(job, wants_call))
            scheduler->pull_again_at = pst_deadline_after(PST_POOL_TICK);
    }
}

void pst_scheduler_collect(PstScheduler *scheduler, const PstWaitSet *fired) {
    update_clock(scheduler);
    pst_roster_advance(&scheduler->roster, fired);
    visit_busy(scheduler, LOOKS_PER_ADVANCE, look_at, NULL);
    recall_unwanted(scheduler);
    pull_from_sources(scheduler, FALSE);
}

static guint count_working(const PstRoster *roster) {
    return MAX(roster->idle.length + roster->busy.length, 1);
}

static void take_surplus(PstScheduler *scheduler, PstWorker *worker, gconstpointer unused) {
    const PstRoster *roster = &scheduler->roster;
    gsize level = MAX(scheduler->queue.n_live / count_working(roster), 1);
    (void)unused;
    if (pst_pace_is_slow(&worker->pace, roster->context.now, roster->context.period) ||
        worker->n_outstanding > worker->pace.depth / PART_NOT_WORTH_MOVING)
        pst_worker_revoke(worker, (guint)MIN(level, G_MAXUINT));
}

/* They get no more than leaves some for the other idle ones. */
static void fill_idle_workers(PstScheduler *scheduler, gsize level) {
    PstRoster *roster = &scheduler->roster;
    for (guint n = roster->idle.length;
         n > 0 && roster->idle.length > 0 && scheduler->queue.n_offered > 0; n--) {
        PstSlot *slot = g_queue_peek_head(&roster->idle);
        gsize share = pst_fair_share(scheduler->queue.n_offered, roster->idle.length);
        pst_worker_fill(&slot->worker, MIN(level, share));
        pst_roster_update(roster, slot);
    }
}

/* One that cannot be given anything now stays off the list until it is next looked at. */
static void fill_hungry_workers(PstScheduler *scheduler, gsize level) {
    PstRoster *roster = &scheduler->roster;
    for (guint n = roster->hungry.length;
         n > 0 && roster->hungry.length > 0 && scheduler->queue.n_offered > 0; n--) {
        PstSlot *slot = pst_roster_take_hungry(roster);
        guint before = slot->worker.n_outstanding;
        pst_worker_fill(&slot->worker, level);
        if (slot->worker.n_outstanding != before || slot->worker.state != PST_WORKER_READY)
            pst_roster_update(roster, slot);
    }
}

gboolean pst_scheduler_has_spare_cpus(const PstScheduler *scheduler) {
    return scheduler->queue.n_live <= scheduler->n_own_cpus / 2;
}

gboolean pst_scheduler_watch(PstScheduler *scheduler, const PstJob *job, PstWatch *watch) {
    const GQueue *busy = &scheduler->roster.busy;
    for (const GList *node = busy->head; node != NULL; node = node->next) {
        const PstWorker *worker = &((const PstSlot *)node->data)->worker;
        const PstBatch *first = (const PstBatch *)worker->batches.head;
        PstTransport *transport = worker->transport;
        if (worker->state == PST_WORKER_READY && transport->methods->watch != NULL &&
            (job != NULL ? first->job == job : busy->length == 1)) {
            transport->methods->watch(transport, watch);
            return TRUE;
        }
    }
    return FALSE;
}

void pst_scheduler_dispatch(PstScheduler *scheduler) {
    PstRoster *roster = &scheduler->roster;
    roster->context.setup.has_spare_cpus = pst_scheduler_has_spare_cpus(scheduler);
    pst_roster_staff(roster);
    if (roster->idle.length > scheduler->queue.n_offered)
        visit_busy(scheduler, LOOKS_PER_ADVANCE, take_surplus, NULL);

    gsize level = pst_fair_share(scheduler->queue.n_live, count_working(roster));
    fill_idle_workers(scheduler, level);
    fill_hungry_workers(scheduler, level);
}

/* While every worker is busy, the end of an item will have the sources asked again. */
void pst_scheduler_prepare(PstScheduler *scheduler, PstWaitSet *set) {
    const PstQueue *queue = &scheduler->queue;
    PstRoster *roster = &scheduler->roster;
    if (queue->sources != NULL && roster->busy.length < (guint)roster->size) {
        gsize n_before = queue->n_live;
        pull_from_sources(scheduler, TRUE);
        if (queue->n_live > n_before)
            pst_wait_set_wake_by(set, 0);
    }
    if (queue->sources != NULL && scheduler->pull_again_at > roster->context.now)
        pst_wait_set_wake_by(set, scheduler->pull_again_at);
    if (queue->needs_recall ||
        (queue->n_offered > 0 && (roster->idle.length > 0 || roster->no_workers_error != NULL)))
        pst_wait_set_wake_by(set, 0);
    pst_roster_prepare(roster, set);
}

void pst_scheduler_withdraw(PstScheduler *scheduler, PstJob *job, PstJobState state) {
    pst_job_withdraw(job, state);
    if (scheduler->queue.needs_recall)
        update_clock(scheduler);
    recall_unwanted(scheduler);
}

static void apply_time_limit(PstScheduler *scheduler, PstWorker *worker, gconstpointer job) {
    (void)scheduler;
    pst_worker_apply_late_limit(worker, job);
}

void pst_scheduler_set_time_limit(PstScheduler *scheduler, PstJob *job, gint64 time_limit) {
    job->time_limit = time_limit;
    if (job->n_live == job->n_queued)
        return;
    update_clock(scheduler);
    visit_busy(scheduler, G_MAXUINT, apply_time_limit, job);
    pst_roster_review(&scheduler->roster);
}

void pst_scheduler_cancel(PstScheduler *scheduler) {
    update_clock(scheduler);
    scheduler->queue.is_cancelled = TRUE;
    scheduler->queue.changed = TRUE;
    pst_queue_fail(&scheduler->queue, NULL);
    pst_roster_cancel(&scheduler->roster);
}
