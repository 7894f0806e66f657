/* The scheduler alone, over a transport that the test drives by hand and that revokes late, as one
 * across a network would. And its policies, which are pure functions. */
#include "src/pool/scheduler.h"
#include "tests/support/test.h"

#define MS PST_MILLISECONDS(1)

typedef struct {
    PstTransport transport;
    guint n_outstanding;
    guint n_revokes;
    PstKillReason kill_reason;
    GQueue events;
    PstDeath death;
} Remote;

static Remote remotes[2];
static PstScheduler scheduler;
static PstJob job;
static guint n_succeeded, n_failed;
static const PstTransportClass remote_class;
static const guint8 empty_records[64 * PST_RECORD_HEADER];

static void tell(Remote *remote, PstEventKind kind, guint count) {
    PstEvent event = {kind, count, empty_records, (gsize)count * PST_RECORD_HEADER,
                      .death = &remote->death};

    if (kind == PST_EVENT_RESULTS)
        remote->n_outstanding -= count;
    else if (kind == PST_EVENT_REVOKED)
        remote->n_outstanding = count;
    g_queue_push_tail(&remote->events, g_memdup2(&event, sizeof event));
}

static PstTransport *open_remote(G_GNUC_UNUSED const PstWorkerSetup *setup, guint index) {
    remotes[index] = (Remote){.transport.methods = &remote_class};
    tell(&remotes[index], PST_EVENT_READY, 0);
    return &remotes[index].transport;
}

static void give(PstTransport *transport, const PstItems *items) {
    ((Remote *)transport)->n_outstanding += items->count;
}

static void revoke_late(PstTransport *transport, G_GNUC_UNUSED guint keep) {
    ((Remote *)transport)->n_revokes++;
}

static gboolean collect(PstTransport *transport, G_GNUC_UNUSED guint most, PstEvent *event) {
    g_autofree PstEvent *next = g_queue_pop_head(&((Remote *)transport)->events);

    if (next)
        *event = *next;
    return next != NULL;
}

static void kill_remote(PstTransport *transport, PstKillReason reason, G_GNUC_UNUSED gint64 limit) {
    ((Remote *)transport)->kill_reason = ((Remote *)transport)->death.reason = reason;
}

static void do_nothing(G_GNUC_UNUSED PstTransport *transport) {
}

static void advance_nothing(G_GNUC_UNUSED PstTransport *transport,
                            G_GNUC_UNUSED const PstWaitSet *fired, G_GNUC_UNUSED gint64 now) {
}

static const PstTransportClass remote_class = {.open = open_remote,
                                               .give = give,
                                               .send = do_nothing,
                                               .revoke = revoke_late,
                                               .advance = advance_nothing,
                                               .collect = collect,
                                               .kill = kill_remote,
                                               .free = do_nothing};

static void count_results(G_GNUC_UNUSED PstJob *of, G_GNUC_UNUSED guint64 first, guint n,
                          G_GNUC_UNUSED const guint8 *records, G_GNUC_UNUSED gsize size) {
    n_succeeded += n;
}

static void count_failures(G_GNUC_UNUSED PstJob *of, G_GNUC_UNUSED guint64 first, guint n,
                           GError *error) {
    n_failed += n;
    ASSERT_ERROR(&error, PROCSTART_ERROR_CANCELLED);
}

static gboolean idle_task(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *result,
                          G_GNUC_UNUSED GError **error) {
    return TRUE;
}
PROCSTART_DEFINE_TASK(idle_task, none, none);

static void advance(void) {
    pst_scheduler_collect(&scheduler, NULL);
    pst_scheduler_dispatch(&scheduler);
}

/* Leaves the one worker with two items, and 61 in the queue. */
static Remote *start_job(void) {
    static const PstJobClass counting = {.take_records = count_results, .fail = count_failures};
    guint8 *records = g_rc_box_alloc0(sizeof empty_records);

    pst_scheduler_init(&scheduler, 1, 1);
    scheduler.roster.context.transport = &remote_class;
    scheduler.roster.context.setup.launcher = pst_launcher_or_default(NULL);
    scheduler.roster.wants_workers = TRUE;
    pst_roster_start(&scheduler.roster);
    pst_job_init(&job, &counting, &scheduler.queue, PROCSTART_TASK(idle_task), -1);
    pst_batch_enqueue(pst_batch_new(&job, 0, 64, records, records, sizeof empty_records));
    g_rc_box_release(records);
    advance();
    tell(remotes, PST_EVENT_RESULTS, 1);
    advance();
    ck_assert_uint_eq(remotes->n_outstanding, 2);
    return remotes;
}

TEST(a_worker_is_killed_for_its_item_only_after_it_has_given_back_the_others) {
    Remote *remote = start_job();

    pst_scheduler_withdraw(&scheduler, &job, PST_JOB_ABORTED);
    advance();
    ck_assert_uint_eq(n_failed, 61);
    ck_assert_uint_eq(remote->n_revokes, 1);
    ck_assert_int_eq(remote->kill_reason, PST_KILL_NO_REASON);

    tell(remote, PST_EVENT_REVOKED, 1);
    advance();
    ck_assert_uint_eq(n_failed, 62);
    ck_assert_int_eq(remote->kill_reason, PST_KILL_CANCELLED);
    tell(remote, PST_EVENT_ENDED, 0);
    advance();
    ck_assert(pst_job_is_settled(&job));
    ck_assert_uint_eq(n_failed + n_succeeded, 64);
}

TEST(items_that_finish_while_a_revoke_is_under_way_count_and_spare_their_worker) {
    Remote *remote = start_job();

    pst_scheduler_withdraw(&scheduler, &job, PST_JOB_ABORTED);
    tell(remote, PST_EVENT_RESULTS, 1);
    tell(remote, PST_EVENT_REVOKED, 0);
    advance();
    ck_assert(pst_job_is_settled(&job));
    ck_assert_uint_eq(n_succeeded, 2);
    ck_assert_int_eq(remote->kill_reason, PST_KILL_NO_REASON);
}

TEST(a_worker_gets_nothing_while_its_answer_to_a_revoke_is_due) {
    Remote *remote = start_job();

    pst_job_hold_back(&job, 2);
    advance();
    pst_job_hold_back(&job, G_MAXUINT64);
    tell(remote, PST_EVENT_RESULTS, 1);
    advance();
    ck_assert_uint_eq(remote->n_outstanding, 1);
    tell(remote, PST_EVENT_REVOKED, 0);
    advance();
    ck_assert_uint_gt(remote->n_outstanding, 0);
    ck_assert_uint_eq(job.n_live, 62);
}

TEST(a_workers_depth_follows_its_pace) {
    static const struct {
        guint depth, n_finished, n_outstanding;
        gint64 elapsed;
        guint expected;
    } cases[] = {
        {1, 1, 0, MS / 10, 2},      /* it doubles while the worker runs dry */
        {64, 10, 50, MS, 64},       /* a short sample never lowers it */
        {64, 100, 20, 2 * MS, 200}, /* two periods' worth */
        {400, 1, 300, 2 * MS, 100}, /* it falls in steps */
        {2, 1, 1, 10 * MS, 2},      /* a slow item still has one behind it */
        {400, 0, 300, 20 * MS, 1},  /* unless it has stalled */
        {8000, 8000, 0, MS, 8000},  /* the most that a transport takes */
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        PstPace pace = {.depth = cases[i].depth};

        pst_pace_update(&pace, cases[i].n_finished, cases[i].n_outstanding, cases[i].elapsed,
                        2 * MS);
        ck_assert_msg(pace.depth == cases[i].expected, "Case %d gives %u", (int)i, pace.depth);
    }
}

TEST(crowded_workers_get_longer_periods_and_fewer_looks) {
    ck_assert_int_eq(pst_pace_get_period(0, 2), PST_POOL_TICK);
    ck_assert_int_eq(pst_pace_get_period(64, 64), PST_POOL_TICK);
    ck_assert_int_eq(pst_pace_get_period(256, 2), 128 * PST_POOL_TICK);
    ck_assert_int_eq(pst_pace_get_look_interval(16), PST_POOL_TICK);
    ck_assert_int_eq(pst_pace_get_look_interval(256), 16 * PST_POOL_TICK);
}

TEST(a_countdown_runs_out_on_time_and_passes_over_a_suspension) {
    PstCountdown countdown;
    gint64 now = 0;

    for (gint64 suspension = 0; suspension <= 3600000 * MS; suspension += 3600000 * MS) {
        gint64 start = now;

        pst_countdown_start(&countdown, 1000 * MS, now);
        for (now += suspension; !pst_countdown_update(&countdown, now);)
            now = pst_countdown_get_deadline(&countdown);
        ck_assert_int_le(now - start - suspension, 1000 * MS);
        ck_assert_int_ge(now - start - suspension, suspension > 0 ? 930 * MS : 1000 * MS);
    }
}
