/* The host cancels a thread that is inside the library, or ends it from a callback. */
#include "tests/process/common.h"

#ifdef G_OS_WIN32

TEST(a_cancelled_thread_leaves_the_library_sound) {
    SKIP("Windows cannot cancel a thread");
}

#else

#include <pthread.h>
#include <string.h>

static char *hang[] = {"hang", NULL};
static char **const hanging = hang;

static ProcstartLauncher *launcher;
static ProcstartProcess *process;
static ProcstartPool *pool;
static ProcstartFuture *future;
static int result;

static void *overwrite_stack(G_GNUC_UNUSED void *unused) {
    static void *(*volatile fill)(void *, int, size_t) = memset;
    char garbage[32768];

    fill(garbage, 0x5a, sizeof garbage);
    return NULL;
}

/* The next thread gets the same stack, so whatever still points into it is then garbage. */
static void cancel_after(void *(*call)(void *), gint64 delay) {
    pthread_t thread;
    void *outcome;

    ck_assert_int_eq(pthread_create(&thread, NULL, call, NULL), 0);
    g_usleep((gulong)delay);
    pthread_cancel(thread);
    ck_assert_int_eq(pthread_join(thread, &outcome), 0);
    ck_assert_ptr_eq(outcome, PTHREAD_CANCELED);
    ck_assert_int_eq(pthread_create(&thread, NULL, overwrite_stack, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}

/* Once before it has got far, and once while it sleeps. */
static void cancel(void *(*call)(void *)) {
    cancel_after(call, 0);
    cancel_after(call, 30 * MILLISECOND * test_slowdown());
}

static int set_up(void) {
    if (test_is_under("asan") || test_is_under("tsan"))
        SKIP("the sanitizers lose track of a stack that a cancellation unwinds");
    launcher = procstart_launcher_new();
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    warm_up();
    return test_count_descriptors();
}

static void assert_nothing_is_left(int descriptors) {
    g_clear_pointer(&future, procstart_future_free);
    g_clear_pointer(&pool, procstart_pool_free);
    g_clear_pointer(&process, procstart_process_free);
    g_clear_pointer(&launcher, procstart_launcher_free);
    ck_assert_int_eq(count_own_children(), 0);
    ck_assert_int_eq(test_count_descriptors(), descriptors);
}

static void *join_process(G_GNUC_UNUSED void *unused) {
    procstart_process_join(process, act, &result, NULL);
    return NULL;
}

static void *wait_for_any(G_GNUC_UNUSED void *unused) {
    procstart_process_wait_any(&process, 1, -1, NULL, NULL);
    return NULL;
}

TEST(a_process_is_still_held_to_its_limit_after_its_waiter_is_cancelled) {
    int descriptors = set_up();

    procstart_launcher_set_time_limit(launcher, G_TIME_SPAN_SECOND * test_slowdown());
    process = start(TASK, launcher, ARGV("hang"));
    cancel(join_process);
    cancel(wait_for_any);
    WAIT_UNTIL_GONE(procstart_process_get_pid(process));
    ASSERT_FAILS(TASK, process, PROCSTART_ERROR_TIME_LIMIT);
    assert_nothing_is_left(descriptors);
}

static void *call_process(G_GNUC_UNUSED void *unused) {
    procstart_call(launcher, act, &hanging, &result, NULL);
    return NULL;
}

TEST(a_cancelled_call_takes_its_child_with_it) {
    int descriptors = set_up();

    cancel(call_process);
    assert_nothing_is_left(descriptors);
}

static void *map_in_pool(G_GNUC_UNUSED void *unused) {
    procstart_pool_map(pool, act, &hanging, &result, 1, NULL);
    return NULL;
}

static void *call_in_pool(G_GNUC_UNUSED void *unused) {
    procstart_pool_call(pool, act, &hanging, &result, NULL);
    return NULL;
}

static gboolean produce_hang(char ***steps, G_GNUC_UNUSED gpointer data,
                             G_GNUC_UNUSED GError **error) {
    *steps = g_strdupv(hang);
    g_usleep(MILLISECOND);
    return TRUE;
}

static gboolean consume_nothing(G_GNUC_UNUSED const int *count, G_GNUC_UNUSED const GError *failure,
                                G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GError **error) {
    return TRUE;
}

static void *stream_in_pool(G_GNUC_UNUSED void *unused) {
    procstart_pool_stream(pool, act, produce_hang, consume_nothing, NULL, NULL);
    return NULL;
}

static void *join_future(G_GNUC_UNUSED void *unused) {
    procstart_future_join(future, act, &result, NULL);
    return NULL;
}

static void assert_pool_works(void) {
    GError *error = NULL;
    gint64 pid;

    ASSERT_OK(procstart_pool_call(pool, get_parent, NULL, &pid, &error), error);
}

TEST(a_pool_goes_on_after_a_thread_is_cancelled_in_any_of_its_waits) {
    int descriptors = set_up();

    pool = procstart_pool_new(launcher, 1);
    cancel(map_in_pool);
    cancel(call_in_pool);
    cancel(stream_in_pool);
    assert_pool_works();
    future = procstart_pool_submit(pool, act, &hanging, NULL);
    cancel(join_future);
    procstart_future_cancel(future);
    assert_pool_works();
    ck_assert(procstart_pool_close(pool, NULL));
    assert_nothing_is_left(descriptors);
}

static void end_thread(G_GNUC_UNUSED guint64 done, G_GNUC_UNUSED guint64 total,
                       G_GNUC_UNUSED gpointer data) {
    pthread_exit(PTHREAD_CANCELED);
}

static void *map_until_progress(G_GNUC_UNUSED void *unused) {
    static GBytes *results[5000];
    static const int sizes[G_N_ELEMENTS(results)];

    procstart_pool_map(pool, make_bytes, sizes, results, G_N_ELEMENTS(results), NULL);
    return NULL;
}

TEST(a_thread_may_exit_from_a_maps_progress_function) {
    int descriptors = set_up();
    pthread_t thread;

    pool = procstart_pool_new(launcher, 1);
    procstart_pool_set_progress(pool, end_thread, NULL, NULL);
    ck_assert_int_eq(pthread_create(&thread, NULL, map_until_progress, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_pool_works();
    ck_assert(procstart_pool_close(pool, NULL));
    assert_nothing_is_left(descriptors);
}

#endif
