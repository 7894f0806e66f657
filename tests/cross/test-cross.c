/* Tasks in a worker of another word size or byte order. `scripts/matrix cross` builds those workers
 * and names them in CROSS_WORKER_I386 and CROSS_WORKER_S390X. */
#include "tests/cross/tasks.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <glib/gstdio.h>

static GError *error;

static void assert_is_everything(Everything *value, guint32 seed) {
    Everything expected;

    make_everything(seed, &expected);
    ck_assert_pstr_eq(find_difference(value, &expected), NULL);
    procstart_clear(Everything, &expected);
    procstart_clear(Everything, value);
}

static void check_values(const ProcstartLauncher *launcher) {
    for (guint32 seed = 0; seed < 2; seed++) {
        Everything value, next;

        make_everything(seed, &value);
        ASSERT_OK(procstart_call(launcher, advance, &value, &next, &error), error);
        assert_is_everything(&value, seed);
        assert_is_everything(&next, seed + 1);
    }
}

static void check_failures(const ProcstartLauncher *launcher) {
    const char *message = "the disk is full";
    gint64 fatal = -1, result;

    ck_assert(!procstart_call(launcher, refuse, &message, NULL, &error));
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, message);
    ck_assert(!procstart_call(launcher, square, &fatal, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "square", "42");
}

static void check_objects(const ProcstartLauncher *launcher) {
    Store store = {"the store"};
    Objects objects = {.store = &store};
    g_autoptr(ProcstartChannel) channel = NULL;
    g_autoptr(ProcstartShared) answer = NULL;
    Everything value;

    ASSERT_OK(g_file_set_contents(test_tmp_path("file"), "abcd", -1, &error), error);
    int fd = g_open(test_tmp_path("file"), O_RDONLY, 0);
    ASSERT_OK(objects.file = procstart_handle_new(fd, &error), error);
    g_close(fd, NULL);
    ASSERT_OK(objects.memory = procstart_shared_new(5, &error), error);
    ASSERT_OK(procstart_channel_new_pair(&channel, &objects.channel, &error), error);
    g_autoptr(ProcstartProcess) process = procstart_start(launcher, use_objects, &objects, &error);
    ASSERT_OK(process, error);
    g_clear_pointer(&objects.channel, procstart_channel_unref);

    make_everything(1, &value);
    ASSERT_OK(procstart_channel_send(channel, Everything, &value, -1, &error), error);
    procstart_clear(Everything, &value);
    ASSERT_OK(procstart_channel_receive(channel, Everything, &value, -1, &error), error);
    assert_is_everything(&value, 2);
    ASSERT_OK(procstart_process_join(process, use_objects, &answer, &error), error);
    ck_assert_str_eq(procstart_shared_get_data(objects.memory, NULL), "abcd");
    ck_assert_str_eq(procstart_shared_get_data(answer, NULL), "opened the store");
    procstart_clear(Objects, &objects);
}

static void check_pool_values(const ProcstartLauncher *launcher) {
    enum {
        N = 20
    };
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 2);
    Everything values[N], results[N];

    for (guint32 i = 0; i < N; i++)
        make_everything(i, &values[i]);
    ASSERT_OK(procstart_pool_map(pool, advance, values, results, N, &error), error);
    for (guint32 i = 0; i < N; i++) {
        assert_is_everything(&values[i], i);
        assert_is_everything(&results[i], i + 1);
    }
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}

/* Many small items go in batches, whose counters are in memory that both sides share. */
static void check_pool_batches(const ProcstartLauncher *launcher) {
    enum {
        N = 50000,
        FUTURES = 200,
        FATAL = 77
    };
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 2);
    g_autofree gint64 *numbers = g_new(gint64, N), *squares = g_new(gint64, N);
    ProcstartFuture *futures[FUTURES];
    gint64 right = 0;

    for (gint64 i = 0; i < N; i++)
        numbers[i] = i * 10007;
    ASSERT_OK(procstart_pool_map(pool, square, numbers, squares, N, &error), error);
    while (right < N && squares[right] == numbers[right] * numbers[right])
        right++;
    ck_assert_int_eq(right, N);

    numbers[FATAL] = -1;
    for (int i = 0; i < FUTURES; i++)
        ASSERT_OK(futures[i] = procstart_pool_submit(pool, square, &numbers[i], &error), error);
    for (int i = 0; i < FUTURES; i++) {
        gint64 result;

        ck_assert_int_eq(procstart_future_join(futures[i], square, &result, &error), i != FATAL);
        if (i == FATAL)
            ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "square", "42");
        else
            ck_assert_int_eq(result, squares[i]);
        procstart_future_free(futures[i]);
    }
}

/* The sides see other C types behind size_t, gint64 and time_t, and char has another sign. */
static void check_records(const ProcstartLauncher *launcher) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    Record value, next;

    record_generate(&value, 0);
    for (int seed = 1; seed < 40; seed++) {
        ASSERT_OK(procstart_pool_map(pool, advance_record, &value, &next, 1, &error), error);
        procstart_clear(Record, &value);
        record_generate(&value, seed);
        ck_assert_pstr_eq(record_compare(&value, &next), NULL);
        procstart_clear(Record, &next);
    }
    procstart_clear(Record, &value);

    g_autoptr(GBytes) theirs = NULL;
    ASSERT_OK(procstart_call(launcher, store_sample, NULL, &theirs, &error), error);
    record_make_sample(&value);
    g_autoptr(GBytes) ours = procstart_encode_named(Record, &value, NULL);
    ck_assert(g_bytes_equal(ours, theirs));
    procstart_clear(Record, &value);
}

static void check_large_size(const ProcstartLauncher *launcher) {
    gsize size = G_MAXSIZE, result;

    ck_assert(!procstart_call(launcher, echo_size, &size, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "echo_size", "18446744073709551615");

    long number = G_MINLONG, echoed;
    ck_assert(!procstart_call(launcher, echo_long, &number, &echoed, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "echo_long", "-9223372036854775808");
}

static void with_worker(const char *worker, const char *platform,
                        void (*check)(const ProcstartLauncher *)) {
    if (!worker)
        SKIP("scripts/matrix cross builds that worker");

    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *found = NULL;
    procstart_launcher_set_executable(launcher, worker);
    if (platform) {
        ASSERT_OK(procstart_call(launcher, describe_platform, NULL, &found, &error), error);
        ck_assert_str_eq(found, platform);
    }
    check(launcher);
}

#define TEST_EACH_WORKER(name, check)                                                              \
    TEST(name##_with_a_native_worker) {                                                            \
        with_worker(NATIVE_WORKER, NULL, check);                                                   \
    }                                                                                              \
    TEST(name##_with_foreign_workers) {                                                            \
        with_worker(g_getenv("CROSS_WORKER_I386"), "32 little", check);                            \
        with_worker(g_getenv("CROSS_WORKER_S390X"), "64 big", check);                              \
    }

TEST_EACH_WORKER(every_type_crosses_both_ways, check_values)
TEST_EACH_WORKER(deduced_members_and_graphs_cross_both_ways, check_records)
TEST_EACH_WORKER(errors_and_deaths_are_reported, check_failures)
TEST_EACH_WORKER(os_objects_and_resources_cross, check_objects)
TEST_EACH_WORKER(every_type_crosses_through_a_pool, check_pool_values)
TEST_EACH_WORKER(batched_items_succeed_and_fail_alone, check_pool_batches)

TEST(a_size_that_a_32_bit_worker_cannot_hold_is_an_error) {
    with_worker(g_getenv("CROSS_WORKER_I386"), "32 little", check_large_size);
}
