/* Locks. */
#include "tests/ipc/fixture.h"

/* Acquires it without waiting, and tells whether it took a dead holder's place. */
static gboolean acquire_now(ProcstartLock *lock) {
    GError *error = NULL;
    gboolean died = -1;

    ASSERT_OK(procstart_lock_acquire(lock, 0, &died, &error), error);
    return died;
}

static void assert_is_taken(ProcstartLock *lock, gint64 timeout) {
    gint64 start = g_get_monotonic_time();
    GError *error = NULL;
    gboolean died = TRUE;

    ck_assert(!procstart_lock_acquire(lock, timeout, &died, &error) && !died);
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT, "lock");
    ck_assert_int_ge(g_get_monotonic_time() - start, timeout);
}

TEST(a_lock_has_as_many_places_as_it_was_made_with) {
    for (guint n = 1; n <= 1000; n *= 10) {
        g_autoptr(ProcstartLock) lock = new_lock(n);

        for (guint i = 0; i < n; i++)
            ck_assert(!acquire_now(lock));
        assert_is_taken(lock, 0);
        assert_is_taken(lock, 5500);
        procstart_lock_release(lock);
        ck_assert(procstart_lock_acquire(lock, -1, NULL, NULL));
        for (guint i = 0; i < n; i++)
            procstart_lock_release(lock);
    }
}

TEST(a_lock_for_no_holders_or_too_many_is_refused) {
    GError *error = NULL;

    ck_assert_ptr_null(procstart_lock_new(0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "0 holders");
    ck_assert_ptr_null(procstart_lock_new(G_MAXUINT, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG);
}

typedef struct {
    ProcstartLock *lock;
    ProcstartShared *counters; /* those inside now, and the most that ever were */
    int rounds;
} Contest;
PROCSTART_DEFINE_STRUCT(Contest, PROCSTART_FIELD(Contest, lock, lock),
                        PROCSTART_FIELD(Contest, counters, shared),
                        PROCSTART_FIELD(Contest, rounds, int));

static gboolean contend(const Contest *contest, G_GNUC_UNUSED void *result, GError **error) {
    int *counters = procstart_shared_get_data(contest->counters, NULL);
    gboolean died = FALSE;

    for (int i = 0; i < contest->rounds && !died; i++) {
        if (!procstart_lock_acquire(contest->lock, -1, &died, error))
            return FALSE;
        int inside = g_atomic_int_add(&counters[0], 1) + 1;
        for (int most; inside > (most = g_atomic_int_get(&counters[1]));)
            g_atomic_int_compare_and_exchange(&counters[1], most, inside);
        if (i % 50 == 0)
            g_usleep(100);
        g_atomic_int_add(&counters[0], -1);
        procstart_lock_release(contest->lock);
    }
    return !died;
}
PROCSTART_DEFINE_TASK(contend, Contest, none);

TEST(no_more_workers_hold_a_lock_than_it_has_places) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 4);
    GError *error = NULL;

    for (int places = 1; places <= 2; places++) {
        g_autoptr(ProcstartLock) lock = new_lock((guint)places);
        g_autoptr(ProcstartShared) counters = new_shared(2 * sizeof(int));
        const Contest one = {lock, counters, test_scale(2000)}, all[] = {one, one, one, one};

        ASSERT_OK(procstart_pool_map(pool, contend, all, NULL, 4, &error), error);
        ck_assert_int_le(((int *)procstart_shared_get_data(counters, NULL))[1], places);
    }
}

static gboolean hold(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result, GError **error) {
    g_autoptr(ProcstartLock) lock = NULL;

    return procstart_channel_receive(*channel, lock, &lock, -1, error) &&
           procstart_lock_acquire(lock, -1, NULL, error) &&
           procstart_channel_send(*channel, int, &(int){1}, -1, error) &&
           procstart_channel_receive(*channel, none, NULL, -1, error);
}
PROCSTART_DEFINE_TASK(hold, channel, none);

static ProcstartProcess *start_holder(Pair *pair, ProcstartLock *lock) {
    GError *error = NULL;
    ProcstartProcess *child = procstart_start(NULL, hold, &pair->far, &error);

    ASSERT_OK(child, error);
    ASSERT_OK(procstart_channel_send(pair->near, lock, &lock, -1, &error), error);
    receive_int(pair->near);
    assert_is_taken(lock, 3000);
    return child;
}

TEST(a_holder_that_is_killed_gives_the_lock_up_and_one_successor_is_told) {
    g_autoptr(ProcstartLock) lock = new_lock(1);
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child = start_holder(&pair, lock);
    gboolean died;

    test_kill(procstart_process_get_pid(child)); /* it is not reaped meanwhile */
    ck_assert(procstart_lock_acquire(lock, -1, &died, NULL) && died);
    procstart_lock_release(lock);
    ck_assert(!acquire_now(lock));
    procstart_lock_release(lock);
}

TEST(a_holder_that_has_exited_is_succeeded_without_a_wait) {
    g_autoptr(ProcstartLock) lock = new_lock(1);
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child = start_holder(&pair, lock);

    ck_assert(procstart_channel_send(pair.near, none, NULL, -1, NULL));
    ck_assert(procstart_process_wait(child, -1, NULL));
    ck_assert(acquire_now(lock));
    procstart_lock_release(lock);
}

static gpointer acquire_in_thread(gpointer lock) {
    return GINT_TO_POINTER(procstart_lock_acquire(lock, -1, NULL, NULL));
}

static gpointer release_in_thread(gpointer lock) {
    procstart_lock_release(lock);
    return NULL;
}

TEST(a_thread_that_ends_gives_the_lock_up_and_its_successor_is_told) {
    g_autoptr(ProcstartLock) lock = new_lock(1);
    gboolean died;

    ck_assert(g_thread_join(g_thread_new("holder", acquire_in_thread, lock)));
    ck_assert(procstart_lock_acquire(lock, -1, &died, NULL) && died);
    procstart_lock_release(lock);
}

TEST(another_thread_may_release_a_lock_through_another_copy) {
    g_autoptr(ProcstartLock) lock = new_lock(1);
    g_autoptr(ProcstartLock) copy = NULL;
    g_auto(Pair) pair = new_pair();

    ck_assert(procstart_channel_send(pair.near, lock, &lock, -1, NULL));
    ck_assert(procstart_channel_receive(pair.far, lock, &copy, -1, NULL));
    acquire_now(lock);
    assert_is_taken(copy, 0);
    g_thread_join(g_thread_new("releaser", release_in_thread, copy));
    ck_assert(!acquire_now(copy));
    procstart_lock_release(lock);
}

TEST(releasing_a_lock_that_another_process_holds_is_a_critical_and_frees_nothing) {
    g_autoptr(ProcstartLock) lock = new_lock(1);
    g_auto(Pair) pair = new_pair();
    G_GNUC_UNUSED g_autoptr(ProcstartProcess) child = start_holder(&pair, lock);

    test_capture_log();
    procstart_lock_release(lock);
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "CRITICAL", "does not hold");
    assert_is_taken(lock, 0);
}

#ifndef G_OS_WIN32

#include <sys/wait.h>
#include <unistd.h>

TEST(the_child_of_the_hosts_fork_shares_a_lock_and_does_not_hold_it) {
    g_autoptr(ProcstartLock) lock = new_lock(2);
    int status;

    acquire_now(lock);
    pid_t pid = fork();
    if (pid == 0)
        _exit(!procstart_lock_acquire(lock, 0, NULL, NULL) ||
              procstart_lock_acquire(lock, 0, NULL, NULL));
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
    ck_assert(acquire_now(lock));
    assert_is_taken(lock, 0);
    procstart_lock_release(lock);
    procstart_lock_release(lock);
}

TEST(a_thread_that_waits_for_a_lock_can_be_cancelled) {
    g_autoptr(ProcstartLock) lock = new_lock(1);

    acquire_now(lock);
    cancel_after_a_moment(acquire_in_thread, lock);
    procstart_lock_release(lock);
    ck_assert(!acquire_now(lock));
    procstart_lock_release(lock);
}

#endif
