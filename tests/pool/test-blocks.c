/* Large arguments that follow each other, and so go through a worker's block. */
#include "tests/pool/fixture.h"

#include <string.h>

/* The first goes as a frame, and the second with the offer of a block. */
#define N_TO_GET_A_BLOCK 3

typedef struct {
    guint32 *values;
    gsize n;
    Action action;
} Numbers;

PROCSTART_DEFINE_STRUCT(Numbers, PROCSTART_FIELD_ARRAY(Numbers, values, n, uint32),
                        PROCSTART_FIELD(Numbers, action, Action));

/* It uses its argument up, as a task may. */
static gboolean add_up(const Numbers *numbers, guint64 *sum, GError **error) {
    for (gsize i = 0; i < numbers->n; i++)
        *sum += numbers->values[i] * (guint64)(i + 1);
    memset(numbers->values, 0xEE, numbers->n * sizeof *numbers->values);
    return perform(numbers->action, 0, error);
}
PROCSTART_DEFINE_TASK(add_up, Numbers, uint64);

/* The argument is spoilt and freed before this returns. */
static ProcstartFuture *submit_numbers(ProcstartPool *pool, gsize n, guint32 value, Action action) {
    Numbers numbers = {g_new(guint32, n), n, action};
    GError *error = NULL;

    for (gsize i = 0; i < n; i++)
        numbers.values[i] = value;
    ProcstartFuture *future = procstart_pool_submit(pool, add_up, &numbers, &error);
    ASSERT_OK(future, error);
    memset(numbers.values, 0x55, n * sizeof *numbers.values);
    g_free(numbers.values);
    return future;
}

static void assert_sum(ProcstartFuture *future, gsize n, guint32 value) {
    guint64 sum = 0;
    GError *error = NULL;

    ASSERT_OK(procstart_future_join(future, add_up, &sum, &error), error);
    ck_assert_uint_eq(sum, (guint64)n * (n + 1) / 2 * value);
    procstart_future_free(future);
}

static void send_in_a_row(ProcstartPool *pool, gsize n) {
    for (guint32 value = 1; value <= N_TO_GET_A_BLOCK; value++)
        assert_sum(submit_numbers(pool, n, value, ACT_RETURN), n, value);
}

TEST(large_arguments_arrive_whole_as_they_grow_shrink_and_queue_up) {
    static const gsize counts[] = {5000, 16384, 16385, 300000, 20000, 380000, 5000};
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    ProcstartFuture *futures[G_N_ELEMENTS(counts)];

    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
        send_in_a_row(pool, counts[i]);
    for (guint32 i = 0; i < G_N_ELEMENTS(counts); i++)
        futures[i] = submit_numbers(pool, counts[i], i + 7, ACT_RETURN);
    for (guint32 i = 0; i < G_N_ELEMENTS(counts); i++)
        assert_sum(futures[i], counts[i], i + 7);
}

TEST(a_death_costs_only_the_large_argument_that_had_begun) {
    const gsize n = 100000;
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    GError *error = NULL;
    guint64 sum;

    send_in_a_row(pool, n);
    g_autoptr(ProcstartFuture) crashing = submit_numbers(pool, n, 4, ACT_CRASH);
    assert_sum(submit_numbers(pool, n, 5, ACT_RETURN), n, 5);
    ck_assert(!procstart_future_join(crashing, add_up, &sum, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, CRASH_TEXT);

    send_in_a_row(pool, n);
    int idle = get_worker(0);
    test_kill(idle);
    WAIT_UNTIL_GONE(idle);
    assert_sum(submit_numbers(pool, n, 6, ACT_RETURN), n, 6);
}

static gboolean swap_kept(GBytes *const *bytes, GBytes **earlier, G_GNUC_UNUSED GError **error) {
    static GBytes *kept;

    *earlier = kept;
    kept = g_bytes_ref(*bytes);
    return TRUE;
}
PROCSTART_DEFINE_TASK(swap_kept, bytes, bytes);

TEST(bytes_that_a_task_keeps_are_not_overwritten_by_the_next_argument) {
    const gsize size = 200000;
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    g_autoptr(GBytes) before = NULL;
    GError *error = NULL;

    for (int i = 0; i < 2 * N_TO_GET_A_BLOCK; i++) {
        GBytes *bytes = g_bytes_new_take(memset(g_malloc(size), i, size), size);
        g_autoptr(GBytes) earlier = NULL;

        ASSERT_OK(procstart_pool_call(pool, swap_kept, &bytes, &earlier, &error), error);
        ck_assert(i == 0 || g_bytes_equal(earlier, before));
        g_clear_pointer(&before, g_bytes_unref);
        before = bytes;
    }
}

typedef struct {
    guint32 values[40000];
} Table;

PROCSTART_DEFINE_STRUCT(Table, PROCSTART_FIELD_FIXED(Table, values, uint32));

static gboolean count_up(const Table *table, Table *result, G_GNUC_UNUSED GError **error) {
    for (gsize i = 0; i < G_N_ELEMENTS(table->values); i++)
        result->values[i] = table->values[i] + 1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(count_up, Table, Table);

TEST(a_large_argument_may_be_its_own_result) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    g_autofree Table *table = g_new0(Table, 1);
    GError *error = NULL;

    for (guint32 round = 1; round <= 2 * N_TO_GET_A_BLOCK; round++) {
        ASSERT_OK(procstart_pool_call(pool, count_up, table, table, &error), error);
        ck_assert_uint_eq(table->values[0], round);
        ck_assert_uint_eq(table->values[G_N_ELEMENTS(table->values) - 1], round);
    }
}

TEST(a_block_is_given_up_when_large_arguments_stop) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    int before = test_count_descriptors();

    WAIT_UNTIL((send_in_a_row(pool, 50000), test_count_descriptors() > before));
    WAIT_UNTIL(test_count_descriptors() <= before);
    send_in_a_row(pool, 50000);
}
