/* A channel as a queue: many senders and receivers, event loops, and what it costs to keep. */
#include "tests/ipc/fixture.h"

enum {
    N_SENDERS = 3,
    N_RECEIVERS = 3
};

/* Some are large, and some of those go in a block. */
typedef struct {
    int sender, serial;
    GBytes *ballast;
} Job;
PROCSTART_DEFINE_STRUCT(Job, PROCSTART_FIELD(Job, sender, int), PROCSTART_FIELD(Job, serial, int),
                        PROCSTART_FIELD(Job, ballast, bytes));

static gsize get_ballast_size(int serial) {
    return serial % 50 == 49 ? (gsize)serial % 3 * 100000 : (gsize)serial % 700;
}

typedef struct {
    ProcstartChannel *channel;
    ProcstartShared *tally; /* an int for each job */
    int sender, count;
    gboolean polls;
} Shift;
PROCSTART_DEFINE_STRUCT(Shift, PROCSTART_FIELD(Shift, channel, channel),
                        PROCSTART_FIELD(Shift, tally, shared), PROCSTART_FIELD(Shift, sender, int),
                        PROCSTART_FIELD(Shift, count, int), PROCSTART_FIELD(Shift, polls, boolean));

static gboolean give_jobs(const Shift *shift, G_GNUC_UNUSED void *result, GError **error) {
    for (int serial = 0; serial < shift->count; serial++) {
        g_autoptr(GBytes) ballast = new_message(get_ballast_size(serial), serial);
        const Job job = {shift->sender, serial, ballast};

        if (!procstart_channel_send(shift->channel, Job, &job, -1, error))
            return FALSE;
    }
    return TRUE;
}
PROCSTART_DEFINE_TASK(give_jobs, Shift, none);

static gboolean receive_job(const Shift *shift, Job *job, GError **error) {
    GPollFD pollfd;

    if (!shift->polls)
        return procstart_channel_receive(shift->channel, Job, job, -1, error);
    while (procstart_channel_get_pollfd(shift->channel, &pollfd, error)) {
        g_poll(&pollfd, 1, -1);
        if (procstart_channel_receive(shift->channel, Job, job, 0, error))
            return TRUE;
        if ((*error)->code != PROCSTART_ERROR_TIMED_OUT)
            break;
        g_clear_error(error);
    }
    return FALSE;
}

/* Fails unless each job is whole and in order, and the last word is CLOSED. */
static gboolean take_jobs(const Shift *shift, G_GNUC_UNUSED void *result,
                          G_GNUC_UNUSED GError **error) {
    int *tally = procstart_shared_get_data(shift->tally, NULL);
    int next[N_SENDERS] = {0};
    g_autoptr(GError) end = NULL;

    for (Job job; receive_job(shift, &job, &end);) {
        g_autoptr(GBytes) ballast = job.ballast;

        if (job.serial < next[job.sender] ||
            !is_message(ballast, get_ballast_size(job.serial), job.serial))
            return FALSE;
        next[job.sender] = job.serial + 1;
        g_atomic_int_inc(&tally[job.sender * shift->count + job.serial]);
    }
    return end->code == PROCSTART_ERROR_CLOSED;
}
PROCSTART_DEFINE_TASK(take_jobs, Shift, none);

static void assert_each_job_was_taken_once(const Shift *shift) {
    const int *tally = procstart_shared_get_data(shift->tally, NULL);

    for (int i = 0; i < N_SENDERS * shift->count; i++)
        if (tally[i] != 1)
            ck_abort_msg("Job %d was taken %d times", i, tally[i]);
}

static void run_in_processes(gboolean polls) {
    const int count = test_scale(3000);
    g_autoptr(ProcstartShared) tally = new_shared(sizeof(int) * N_SENDERS * count);
    ProcstartProcess *senders[N_SENDERS], *receivers[N_RECEIVERS];
    Pair pair = new_pair();
    Shift shift = {pair.far, tally, 0, count, polls};
    GError *error = NULL;

    for (int i = 0; i < N_RECEIVERS; i++)
        ASSERT_OK(receivers[i] = procstart_start(NULL, take_jobs, &shift, &error), error);
    for (shift.channel = pair.near; shift.sender < N_SENDERS; shift.sender++)
        ASSERT_OK(senders[shift.sender] = procstart_start(NULL, give_jobs, &shift, &error), error);
    clear_pair(&pair);
    for (int i = 0; i < N_SENDERS; i++) {
        ASSERT_OK(procstart_process_join(senders[i], give_jobs, NULL, &error), error);
        procstart_process_free(senders[i]);
    }
    for (int i = 0; i < N_RECEIVERS; i++) {
        ASSERT_OK(procstart_process_join(receivers[i], take_jobs, NULL, &error), error);
        procstart_process_free(receivers[i]);
    }
    assert_each_job_was_taken_once(&shift);
}

TEST(each_message_of_many_processes_reaches_one_of_many_in_order) {
    run_in_processes(FALSE);
}

TEST(many_event_loops_share_one_end) {
    run_in_processes(TRUE);
}

static gpointer give_from_thread(gpointer shift) {
    return GINT_TO_POINTER(give_jobs(shift, NULL, NULL));
}

static gpointer take_from_thread(gpointer shift) {
    return GINT_TO_POINTER(take_jobs(shift, NULL, NULL));
}

TEST(each_message_of_many_threads_reaches_one_of_many_in_order) {
    const int count = test_scale(3000);
    g_autoptr(ProcstartShared) tally = new_shared(sizeof(int) * N_SENDERS * count);
    GThread *senders[N_SENDERS], *receivers[N_RECEIVERS];
    g_auto(Pair) pair = new_pair();
    Shift giving[N_SENDERS], taking = {pair.far, tally, 0, count, FALSE};

    for (int i = 0; i < N_RECEIVERS; i++)
        receivers[i] = g_thread_new("receiver", take_from_thread, &taking);
    for (int i = 0; i < N_SENDERS; i++) {
        giving[i] = (Shift){pair.near, NULL, i, count, FALSE};
        senders[i] = g_thread_new("sender", give_from_thread, &giving[i]);
    }
    for (int i = 0; i < N_SENDERS; i++)
        ck_assert(g_thread_join(senders[i]));
    procstart_clear(channel, &pair.near);
    for (int i = 0; i < N_RECEIVERS; i++)
        ck_assert(g_thread_join(receivers[i]));
    assert_each_job_was_taken_once(&taking);
}

TEST(a_channel_holds_seven_messages_of_any_size_and_thousands_of_small_ones) {
    static const gsize sizes[] = {30000, 37200, 37300, 65536, 112000, 168000, 169000, 1 << 20};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_auto(Pair) pair = new_pair();
        g_autoptr(GBytes) message = new_message(sizes[i], 0);

        for (int n = 0; n < 7; n++)
            ASSERT_OK(procstart_channel_send(pair.near, bytes, &message, 0, &error), error);
    }
    g_auto(Pair) pair = new_pair();
    int sent = 0;
    while (procstart_channel_send(pair.near, int, &sent, 0, NULL))
        sent++;
    ck_assert_int_ge(sent, 10000);
}

static gboolean take_one_and_stay(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result,
                                  GError **error) {
    int number;

    if (procstart_channel_receive(*channel, int, &number, -1, error) &&
        procstart_channel_send(*channel, int, &number, -1, error))
        g_usleep(G_USEC_PER_SEC * 600L);
    return FALSE;
}
PROCSTART_DEFINE_TASK(take_one_and_stay, channel, none);

TEST(the_first_send_after_the_last_receiver_was_killed_is_closed) {
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, take_one_and_stay, &pair.far, NULL);
    GError *error = NULL;

    procstart_clear(channel, &pair.far);
    send_int(pair.near, 1);
    ck_assert_int_eq(receive_int(pair.near), 1);
    test_kill(procstart_process_get_pid(child));
    ASSERT_OK(procstart_process_wait(child, -1, &error), error);
    if (test_is_under("wine")) /* it closes a dead process's handles a moment later */
        ck_assert(!procstart_channel_receive(pair.near, none, NULL, -1, NULL));
    ck_assert(!procstart_channel_send(pair.near, int, &(int){2}, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
}

TEST(a_copy_that_arrives_after_the_senders_are_gone_gets_what_they_sent) {
    g_auto(Pair) pair = new_pair();
    g_auto(Pair) carrier = new_pair();
    GError *error = NULL;

    ASSERT_OK(procstart_channel_send(carrier.near, channel, &pair.far, -1, &error), error);
    ASSERT_OK(send_flood(&(Flood){pair.near, 20000, 5}, &error), error);
    procstart_clear(channel, &pair.near);
    procstart_clear(channel, &pair.far);
    ASSERT_OK(procstart_channel_receive(carrier.far, channel, &pair.far, -1, &error), error);
    for (int serial = 0; serial < 5; serial++) {
        g_autoptr(GBytes) message = NULL;

        ASSERT_OK(procstart_channel_receive(pair.far, bytes, &message, 0, &error), error);
        ck_assert(is_message(message, 20000, serial));
    }
    assert_receive_gives(pair.far, PROCSTART_ERROR_CLOSED);
}

#ifndef G_OS_WIN32

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void set_limit(int resource, rlim_t value) {
    if (test_is_under("valgrind"))
        SKIP("valgrind keeps limits of its own");
    ck_assert_int_eq(setrlimit(resource, &(struct rlimit){value, value}), 0);
}

TEST(five_hundred_channels_work_under_a_limit_of_1024_descriptors) {
    enum {
        N = 500
    };
    Pair pairs[N];

    set_limit(RLIMIT_NOFILE, (rlim_t)test_count_descriptors() + 2L * N + 4);
    for (int i = 0; i < N; i++) {
        pairs[i] = new_pair();
        send_int(pairs[i].near, i);
    }
    for (int i = 0; i < N; i++) {
        ck_assert_int_eq(receive_int(pairs[i].far), i);
        clear_pair(&pairs[i]);
    }
}

TEST(a_limit_on_the_size_of_files_makes_channels_smaller) {
    GError *error = NULL;

    set_limit(RLIMIT_FSIZE, 128 << 10);
    for (int i = 0; i < 3; i++) {
        g_auto(Pair) pair = new_pair();
        g_autoptr(GBytes) message = NULL;
        G_GNUC_UNUSED g_autoptr(ProcstartProcess) child = start_flood(&pair, 50000, 1);

        ASSERT_OK(procstart_channel_receive(pair.near, bytes, &message, -1, &error), error);
        ck_assert(is_message(message, 50000, 0));
    }
}

TEST(channels_that_both_sides_of_the_hosts_fork_make_stay_apart) {
    g_auto(Pair) older = new_pair();
    int status;
    pid_t pid = fork();
    g_auto(Pair) pair = new_pair();

    send_int(pair.near, pid);
    send_int(pid == 0 ? older.far : older.near, 0);
    receive_int(pid == 0 ? older.far : older.near);
    gboolean alone =
        receive_int(pair.far) == pid && !procstart_channel_receive(pair.far, int, &status, 0, NULL);
    if (pid == 0)
        _exit(!alone);
    ck_assert(alone && waitpid(pid, &status, 0) == pid && status == 0);
}

static gboolean negate(const int *number, int *result, G_GNUC_UNUSED GError **error) {
    *result = -*number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(negate, int, int);

/* The limit does not hold for root. */
TEST(sends_wait_before_descriptors_in_transit_run_out_and_pools_go_on) {
    g_autoptr(ProcstartHandle) handle = new_file("empty", "");
    Pair pairs[8];
    GError *error = NULL;
    int result;

    if (test_is_under("gvisor"))
        SKIP("gVisor does not limit the descriptors in transit");
    set_limit(RLIMIT_NOFILE, 256);
    if (getuid() == 0 && setuid(54000 + (uid_t)getpid() % 1000) != 0)
        SKIP("cannot become another user");
    if (procstart_get_method() != PROCSTART_METHOD_FORK && access(test_executable(), X_OK) != 0)
        SKIP("another user cannot run this program");
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++) {
        pairs[i] = new_pair();
        while (procstart_channel_send(pairs[i].near, handle, &handle, 0, &error))
            continue;
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    }
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    ASSERT_OK(procstart_pool_map(pool, negate, &(int){4}, &result, 1, &error), error);
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
        clear_pair(&pairs[i]);
}

static void *receive_for_ever(void *channel) {
    for (int number;;)
        procstart_channel_receive((ProcstartChannel *)channel, int, &number, -1, NULL);
    return NULL;
}

static void *send_for_ever(void *data) {
    const Shift *shift = data;
    static const char text[200000];
    static GBytes *message;

    if (!message)
        message = g_bytes_new_static(text, sizeof text);
    while (procstart_channel_send(shift->channel, bytes, &message, -1, NULL))
        continue;
    return NULL;
}

TEST(a_thread_that_waits_on_a_channel_can_be_cancelled) {
    int descriptors = test_count_descriptors();
    Pair pair = new_pair();
    GError *error = NULL;

    cancel_after_a_moment(receive_for_ever, pair.far);
    cancel_after_a_moment(send_for_ever, &(Shift){.channel = pair.near});
    for (GBytes *message; procstart_channel_receive(pair.far, bytes, &message, 0, &error);)
        g_bytes_unref(message);
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    send_int(pair.near, 6);
    ck_assert_int_eq(receive_int(pair.far), 6);
    clear_pair(&pair);
    ck_assert_int_eq(test_count_descriptors(), descriptors);
}

#endif
