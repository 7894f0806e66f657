/* Streams: order, failures, the window, and producers that block. */
#include "tests/pool/fixture.h"

#include <string.h>

typedef struct Flow Flow;

/* What a test's producer and consumer share. */
struct Flow {
    int n;
    int n_produced;
    int n_consumed;
    int n_failed;
    int most_in_flight;
    Action (*choose)(Flow *flow, int id); /* or NULL; it is called as each item is produced */
    int stop_after;                       /* or 0 */
    gboolean stops_with_error;
    gboolean input_fails;
    ProcstartPool *pool;
};

static gboolean produce_step(Step *step, gpointer data, GError **error) {
    Flow *flow = data;

    if (step->id != 0 || step->action != ACT_RETURN)
        ck_abort_msg("The argument was not zeroed");
    if (flow->n_produced == flow->n) {
        if (flow->input_fails)
            g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_IO, "the input broke");
        return FALSE;
    }
    step->action = flow->choose ? flow->choose(flow, flow->n_produced) : ACT_RETURN;
    step->id = flow->n_produced++ % BOARD_ITEMS;
    flow->most_in_flight = MAX(flow->most_in_flight, flow->n_produced - flow->n_consumed);
    return TRUE;
}

static gboolean consume_trace(const Trace *trace, const GError *failure, gpointer data,
                              GError **error) {
    Flow *flow = data;

    if ((trace == NULL) == (failure == NULL) ||
        (trace && trace->id != flow->n_consumed % BOARD_ITEMS))
        ck_abort_msg("Item %d came out of turn", flow->n_consumed);
    flow->n_failed += failure != NULL;
    if (++flow->n_consumed != flow->stop_after)
        return TRUE;
    if (flow->stops_with_error)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, "the output is full");
    return FALSE;
}

static gboolean run_flow(Flow *flow, guint n_workers, GError **error) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, n_workers);

    flow->pool = pool;
    return procstart_pool_stream(pool, act, produce_step, consume_trace, flow, error);
}

TEST(a_stream_hands_over_every_result_in_order) {
    static const int lengths[] = {0, 1, 5, 200000};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        Flow flow = {.n = lengths[i] > 5 ? test_scale(lengths[i]) : lengths[i]};

        ASSERT_OK(run_flow(&flow, 3, &error), error);
        ck_assert_int_eq(flow.n_consumed, flow.n);
        ck_assert_int_eq(flow.n_failed, 0);
    }
}

static Action fail_some(G_GNUC_UNUSED Flow *flow, int id) {
    return id == 100 ? ACT_CRASH : id % 50 == 7 ? ACT_FAIL : ACT_RETURN;
}

TEST(a_failed_item_reaches_the_consumer_in_its_place_and_the_stream_goes_on) {
    Flow flow = {.n = 500, .choose = fail_some};
    GError *error = NULL;

    ASSERT_OK(run_flow(&flow, 2, &error), error);
    ck_assert_int_eq(flow.n_consumed, 500);
    ck_assert_int_eq(flow.n_failed, 11);
    for (int id = 0; id < 500; id++)
        ck_assert_int_eq(count_runs(id), 1);
}

TEST(a_consumer_stops_the_stream_with_its_error_or_the_items_or_none) {
    Flow quietly = {.n = G_MAXINT, .stop_after = 30};
    Flow loudly = {.n = G_MAXINT, .stop_after = 30, .stops_with_error = TRUE};
    Flow at_a_failure = {.n = 90, .stop_after = 8, .choose = fail_some};
    GError *error = NULL;

    ASSERT_OK(run_flow(&quietly, 2, &error), error);
    ck_assert_int_eq(quietly.n_consumed, 30);
    ck_assert(!run_flow(&loudly, 2, &error));
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_NOSPC);
    ck_assert(!run_flow(&at_a_failure, 2, &error));
    ASSERT_ERROR_IN(&error, ACT_ERROR, ACT_ERROR_CODE);
}

TEST(what_was_produced_before_the_input_failed_is_still_consumed) {
    Flow flow = {.n = 77, .input_fails = TRUE};
    GError *error = NULL;

    ck_assert(!run_flow(&flow, 2, &error));
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_IO, "the input broke");
    ck_assert_int_eq(flow.n_consumed, 77);
}

static Action wait_for_the_one_before(G_GNUC_UNUSED Flow *flow, int id) {
    if (id > 0 && (id % 1000 == 0 || id % 1000 == 1))
        WAIT_UNTIL(count_runs(id - 1) == 1);
    return ACT_RETURN;
}

TEST(items_run_while_the_producer_blocks) {
    Flow flow = {.n = 5005, .choose = wait_for_the_one_before};
    GError *error = NULL;

    ASSERT_OK(run_flow(&flow, 2, &error), error);
}

/* In a pool of one, the answer to this call shows that all earlier items have finished. */
static Action catch_up(Flow *flow, int id) {
    gint64 number = 3;

    ck_assert_int_ge(flow->n_consumed, id - 1);
    if (id > 0)
        WAIT_UNTIL(count_runs(id - 1) == 1);
    ck_assert(procstart_pool_call(flow->pool, square, &number, &number, NULL));
    return ACT_RETURN;
}

TEST(ready_results_are_handed_over_before_more_input_is_asked_for) {
    Flow flow = {.n = 30, .choose = catch_up};
    GError *error = NULL;

    ASSERT_OK(run_flow(&flow, 1, &error), error);
}

static Action cancel_midway(Flow *flow, int id) {
    if (id == 40)
        procstart_pool_cancel(flow->pool);
    return id == 3 ? ACT_HOLD : ACT_RETURN;
}

TEST(cancelling_the_pool_ends_a_stream) {
    Flow flow = {.n = G_MAXINT, .choose = cancel_midway};
    GError *error = NULL;

    ck_assert(!run_flow(&flow, 2, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CANCELLED);
    ck_assert_int_le(flow.n_consumed, 3);
}

/* Item 0 waits until the others have stopped coming, and gives how many there were. */
static gboolean grow(const int *size, GBytes **result, G_GNUC_UNUSED GError **error) {
    int seen = -1;

    if (*size > 0)
        g_atomic_int_inc(&board->arrived);
    for (; *size < 0 && (seen <= 0 || seen != g_atomic_int_get(&board->arrived)); g_usleep(200000))
        seen = g_atomic_int_get(&board->arrived);
    if (*size < 0)
        g_atomic_int_set(&board->expected, seen);
    *result = g_bytes_new_take(g_malloc0((gsize)ABS(*size)), (gsize)ABS(*size));
    return TRUE;
}
PROCSTART_DEFINE_TASK(grow, int, bytes);

typedef struct {
    int size, n, n_produced, n_consumed;
} Growth;

static gboolean produce_size(int *size, gpointer data, G_GNUC_UNUSED GError **error) {
    Growth *growth = data;

    *size = growth->n_produced == 0 ? -growth->size : growth->size;
    return growth->n_produced++ < growth->n;
}

static gboolean consume_bytes(GBytes *const *bytes, const GError *failure, gpointer data,
                              G_GNUC_UNUSED GError **error) {
    Growth *growth = data;

    growth->n_consumed++;
    return !failure && (int)g_bytes_get_size(*bytes) == growth->size;
}

static int count_run_behind_a_slow_item(int size, int n) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    Growth growth = {size, n, 0, 0};
    GError *error = NULL;

    g_atomic_int_set(&board->arrived, 0);
    ASSERT_OK(procstart_pool_stream(pool, grow, produce_size, consume_bytes, &growth, &error),
              error);
    ck_assert_int_eq(growth.n_consumed, n);
    return g_atomic_int_get(&board->expected);
}

TEST(the_window_behind_a_slow_item_is_bounded_in_items_and_in_bytes) {
    ck_assert_int_lt(count_run_behind_a_slow_item(1, 40000), 30000);
    ck_assert_int_lt(count_run_behind_a_slow_item(10000, 3000), 1000);
    ck_assert_int_lt(count_run_behind_a_slow_item(1 << 20, 60), 30);
}

static gboolean count_letters(char *const *text, int *length, G_GNUC_UNUSED GError **error) {
    *length = (int)strlen(*text);
    return TRUE;
}
PROCSTART_DEFINE_TASK(count_letters, string, int);

static const int text_lengths[] = {3, 100000, 16380, 300000, 0, 16384, 70000, 300000, 1};

static gboolean produce_text(char **text, gpointer data, G_GNUC_UNUSED GError **error) {
    Growth *growth = data;

    if (growth->n_produced == G_N_ELEMENTS(text_lengths))
        return FALSE;
    *text = g_strnfill((gsize)text_lengths[growth->n_produced++], 'x');
    return TRUE;
}

static gboolean consume_length(const int *length, const GError *failure, gpointer data,
                               G_GNUC_UNUSED GError **error) {
    Growth *growth = data;
    int expected = text_lengths[growth->n_consumed++];

    if (expected > growth->size)
        ck_assert(g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE));
    else
        ck_assert(length && *length == expected);
    return TRUE;
}

TEST(large_arguments_and_ones_that_cannot_cross_keep_their_places) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    Growth growth = {.size = 200000};
    GError *error = NULL;

    procstart_launcher_set_size_limit(launcher, (guint64)growth.size);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 2);
    ASSERT_OK(
        procstart_pool_stream(pool, count_letters, produce_text, consume_length, &growth, &error),
        error);
    ck_assert_int_eq(growth.n_consumed, G_N_ELEMENTS(text_lengths));
}
