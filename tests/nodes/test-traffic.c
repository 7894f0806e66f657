/* What an agent does to carry many small items and large ones cheaply must not show in results. */
#include "tests/nodes/fixture.h"

static gboolean negate_or_abort(const gint64 *number, gint64 *result,
                                G_GNUC_UNUSED GError **error) {
    if (*number < 0)
        g_abort();
    *result = -*number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(negate_or_abort, int64, int64);

TEST(results_that_wait_for_a_fuller_message_keep_their_order_and_come_before_a_death) {
    const gint64 n = test_is_under("tsan") || test_is_under("valgrind") ? 50000 : 600000;
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    G_GNUC_UNUSED g_autoptr(ProcstartFuture) at_home = occupy_worker(pool, "held");
    g_autofree gint64 *numbers = g_new(gint64, (gsize)n);
    g_autofree gint64 *results = g_new(gint64, (gsize)n);
    GError *error = NULL;

    for (gint64 i = 0; i < n; i++)
        numbers[i] = i;
    ASSERT_OK(procstart_pool_map(pool, negate_or_abort, numbers, results, (gsize)n, &error), error);
    for (gint64 i = 0; i < n; i++)
        if (results[i] != -i)
            ck_abort_msg("Item %d is wrong", (int)i);

    numbers[n / 2] = -1;
    g_autofree char *blame = g_strdup_printf("Item %d of the map", (int)(n / 2));
    ck_assert(!procstart_pool_map(pool, negate_or_abort, numbers, results, (gsize)n, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, blame);
}

static gboolean count_descriptors(G_GNUC_UNUSED GBytes *const *load, int *count, GError **error) {
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, error);
    while (folder != NULL && g_dir_read_name(folder) != NULL)
        ++*count;
    return folder != NULL;
}
PROCSTART_DEFINE_TASK(count_descriptors, bytes, int);

static int count_workers_descriptors(ProcstartPool *pool, gsize load_size) {
    g_autoptr(GBytes) load = g_bytes_new_take(g_malloc0(load_size), load_size);
    GError *error = NULL;
    int count = 0;
    ASSERT_OK(procstart_pool_call(pool, count_descriptors, &load, &count, &error), error);
    return count;
}

/* One worker is left free, so every call goes to the same. */
TEST(the_block_that_an_argument_was_received_into_is_given_up_when_no_more_come) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    G_GNUC_UNUSED g_autoptr(ProcstartFuture) at_home = occupy_worker(pool, "held");
    G_GNUC_UNUSED g_autoptr(ProcstartFuture) other = occupy_worker(pool, "also-held");

    int before = count_workers_descriptors(pool, 1);
    ck_assert_int_eq(count_workers_descriptors(pool, 3 << 20), before + 1);
    WAIT_UNTIL(count_workers_descriptors(pool, 1) == before);
    ck_assert_int_eq(count_workers_descriptors(pool, 5 << 20), before + 1);
}
