/* Size limits, and values past 2 and 4 GiB. */
#include "tests/ipc/fixture.h"

#include <string.h>

static const gsize limits[] = {1000, 100000};

TEST(a_send_past_the_limit_fails_at_once_and_the_channel_stays_usable) {
    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_auto(Pair) pair = new_pair();
        GError *error = NULL;

        procstart_channel_set_size_limit(pair.near, limits[i]);
        ck_assert(!send_flood(&(Flood){pair.near, limits[i] + 1, 1}, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
        assert_receive_gives(pair.far, PROCSTART_ERROR_TIMED_OUT);
        ASSERT_OK(send_flood(&(Flood){pair.near, limits[i] - 100, 1}, &error), error);
    }
}

TEST(a_message_past_the_receivers_limit_is_dropped_and_the_channel_stays_usable) {
    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_auto(Pair) pair = new_pair();
        g_autoptr(GBytes) message = NULL;
        GError *error = NULL;

        procstart_channel_set_size_limit(pair.far, limits[i]);
        ASSERT_OK(send_flood(&(Flood){pair.near, limits[i] + 1, 1}, &error), error);
        ASSERT_OK(send_flood(&(Flood){pair.near, limits[i] - 100, 1}, &error), error);
        ck_assert(!procstart_channel_receive(pair.far, bytes, &message, 0, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
        ASSERT_OK(procstart_channel_receive(pair.far, bytes, &message, 0, &error), error);
        ck_assert(is_message(message, limits[i] - 100, 0));
    }
}

TEST(sender_and_receiver_agree_on_what_a_limit_allows) {
    g_auto(Pair) pair = new_pair();
    gsize size = 990;

    procstart_channel_set_size_limit(pair.near, 1000);
    procstart_channel_set_size_limit(pair.far, 1000);
    for (; send_flood(&(Flood){pair.near, size, 1}, NULL); size++) {
        g_autoptr(GBytes) message = NULL;
        ck_assert(procstart_channel_receive(pair.far, bytes, &message, 0, NULL));
    }
    ck_assert(size > 990 && size <= 1000);
}

static gboolean grow(GBytes *const *bytes, GBytes **result, G_GNUC_UNUSED GError **error) {
    *result = new_message(2 * g_bytes_get_size(*bytes), 0);
    return TRUE;
}
PROCSTART_DEFINE_TASK(grow, bytes, bytes);

static gboolean call_grow(gsize size, GError **error) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) argument = new_message(size, 0);
    g_autoptr(GBytes) result = NULL;

    procstart_launcher_set_size_limit(launcher, 100000);
    return procstart_call(launcher, grow, &argument, &result, error) &&
           is_message(result, 2 * size, 0);
}

TEST(a_launchers_limit_holds_for_the_argument_and_for_the_result) {
    GError *error = NULL;

    ck_assert(!call_grow(100001, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "grow");
    ck_assert_int_eq(test_count_children(), 0);
    ck_assert(!call_grow(50001, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "grow");
    ASSERT_OK(call_grow(49900, &error), error);
}

TEST(shared_memory_does_not_count_against_a_limit) {
    g_autoptr(ProcstartShared) shared = new_shared(1 << 20);
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;

    procstart_channel_set_size_limit(pair.near, 100);
    ASSERT_OK(procstart_channel_send(pair.near, shared, &shared, 0, &error), error);
}

/* The bytes are never read, so they need not exist. */
TEST(a_value_past_the_default_limit_is_refused_before_it_is_touched) {
    const guint64 limit = G_GUINT64_CONSTANT(1) << (sizeof(gsize) > 4 ? 34 : 30);
    g_autoptr(GBytes) huge = g_bytes_new_static("", (gsize)limit + 1);
    g_autoptr(GBytes) result = NULL;
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;

    ck_assert(!procstart_channel_send(pair.near, bytes, &huge, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    ck_assert(!procstart_call(NULL, grow, &huge, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    send_int(pair.near, 4);
    ck_assert_int_eq(receive_int(pair.far), 4);
}

enum {
    STRIDE = 1000003
};

/* Mostly untouched zeros, which cost no memory until they are copied. */
static GBytes *new_sparse(gsize size) {
    guint8 *data = g_try_malloc0(size);

    if (!data)
        SKIP("there is not enough memory");
    for (gsize i = 0; i < size; i += STRIDE)
        data[i] = (guint8)(i % 255 + 1);
    data[size - 1] = 0xee;
    return g_bytes_new_take(data, size);
}

static gboolean hand_back(GBytes *const *bytes, GBytes **result, G_GNUC_UNUSED GError **error) {
    *result = g_bytes_ref(*bytes);
    return TRUE;
}
PROCSTART_DEFINE_TASK(hand_back, bytes, bytes);

static void assert_same(GBytes *copy, GBytes *original) {
    ck_assert(g_bytes_equal(copy, original));
    g_bytes_unref(copy);
}

static void cross_every_way(guint64 size) {
    if (sizeof(gsize) < 8)
        SKIP("a 32-bit process cannot hold such a value");
    g_autoptr(GBytes) value = new_sparse((gsize)size);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;
    GBytes *copy;

    ASSERT_OK(procstart_call(NULL, hand_back, &value, &copy, &error), error);
    assert_same(copy, value);
    ASSERT_OK(procstart_pool_map(pool, hand_back, &value, &copy, 1, &error), error);
    assert_same(copy, value);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
    ASSERT_OK(procstart_channel_send(pair.near, bytes, &value, -1, &error), error);
    ASSERT_OK(procstart_channel_receive(pair.far, bytes, &copy, -1, &error), error);
    assert_same(copy, value);
}

SLOW_TEST(a_value_of_2_gib_and_one_byte_crosses) {
    cross_every_way((G_GUINT64_CONSTANT(1) << 31) + 1);
}

SLOW_TEST(a_value_of_4_gib_and_one_byte_crosses) {
    cross_every_way((G_GUINT64_CONSTANT(1) << 32) + 1);
}
