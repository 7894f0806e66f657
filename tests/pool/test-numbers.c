/* Items that go from one number to another, which take a quick way of their own. */
#include "tests/pool/fixture.h"

#include <math.h>
#include <string.h>

/* Enough to go round the rings, and for the items' numbers to begin again. */
#define MANY 40000

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_ECHO(name, CType)                                                                   \
    static gboolean echo_##name(const CType *value, CType *result, G_GNUC_UNUSED GError **error) { \
        static const guint8 zeros[sizeof *result];                                                 \
        gboolean was_zeroed = memcmp((void *)result, zeros, sizeof zeros) == 0;                    \
        memcpy(result, value, sizeof *value);                                                      \
        return was_zeroed;                                                                         \
    }                                                                                              \
    PROCSTART_DEFINE_TASK(echo_##name, name, name)

DEFINE_ECHO(int32, gint32);
DEFINE_ECHO(uint32, guint32);
DEFINE_ECHO(int64, gint64);
DEFINE_ECHO(uint64, guint64);
DEFINE_ECHO(double, double);
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct {
    const guint8 *args;
    guint8 *results;
    gsize width, n_produced, n_consumed;
} Copier;

static gboolean produce_copy(void *arg, gpointer data, G_GNUC_UNUSED GError **error) {
    Copier *copier = data;

    if (memcmp(arg, &(guint64){0}, copier->width) != 0 || copier->n_produced == MANY)
        return FALSE;
    memcpy(arg, copier->args + copier->n_produced++ * copier->width, copier->width);
    return TRUE;
}

static gboolean consume_copy(const void *result, const GError *failure, gpointer data,
                             G_GNUC_UNUSED GError **error) {
    Copier *copier = data;

    if (failure == NULL)
        memcpy(copier->results + copier->n_consumed++ * copier->width, result, copier->width);
    return failure == NULL;
}

static void assert_echoed(ProcstartPool *pool, const ProcstartTask *task, const void *samples,
                          gsize size, gsize width) {
    g_autofree guint8 *args = g_malloc(MANY * width);
    g_autofree guint8 *results = g_malloc0(MANY * width);
    Copier copier = {args, results, width, 0, 0};
    GError *error = NULL;

    for (gsize at = 0; at < MANY * width; at++)
        args[at] = ((const guint8 *)samples)[at % size];
    ASSERT_OK(procstart_pool_map_full(pool, task, args, results, MANY, &error), error);
    ck_assert(memcmp(args, results, MANY * width) == 0);
    memset(results, 0, MANY * width);
    ASSERT_OK(procstart_pool_stream_full(pool, task, produce_copy, consume_copy, &copier, &error),
              error);
    ck_assert(memcmp(args, results, MANY * width) == 0);
    memset(results, 0, size);
    for (gsize at = 0; at < size; at += width)
        ASSERT_OK(procstart_pool_call_full(pool, task, args + at, results + at, &error), error);
    ck_assert(memcmp(args, results, size) == 0);
}

#define ASSERT_ECHOED(pool, fn, samples)                                                           \
    assert_echoed(pool, PROCSTART_TASK(fn), samples, sizeof(samples), sizeof(*(samples)))

TEST(numbers_cross_exactly_in_maps_streams_and_calls) {
    static const gint32 int32s[] = {0, -1, 1, 24, -25, G_MININT32, G_MAXINT32};
    static const guint32 uint32s[] = {0, 1, 1U << 31, G_MAXUINT32, 255};
    static const gint64 int64s[] = {0, -1, 1, G_MININT32, G_MAXUINT32, G_MININT64, G_MAXINT64};
    static const guint64 uint64s[] = {0, 1, (guint64)1 << 63, G_MAXUINT64, 65536};
    const double doubles[] = {0.0, -0.0, 0.1, -G_MAXDOUBLE, G_MINDOUBLE / 4, INFINITY, NAN};
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);

    ASSERT_ECHOED(pool, echo_int32, int32s);
    ASSERT_ECHOED(pool, echo_uint32, uint32s);
    ASSERT_ECHOED(pool, echo_int64, int64s);
    ASSERT_ECHOED(pool, echo_uint64, uint64s);
    ASSERT_ECHOED(pool, echo_double, doubles);
}

enum {
    N_STEPS = 12000,
    FAILING = 7001,
    CRASHING = 9002,
    EXITING = 11003,
};

static gboolean halve(const gint32 *id, double *half, GError **error) {
    g_atomic_int_inc(&board->runs[*id]);
    *half = *id / 2.0;
    Action action = *id == FAILING ? ACT_FAIL : *id == CRASHING ? ACT_CRASH : ACT_EXIT;
    return (*id != FAILING && *id != CRASHING && *id != EXITING) || perform(action, *id, error);
}
PROCSTART_DEFINE_TASK(halve, int32, double);

typedef struct {
    gint32 n_produced, n_consumed, n_wrong;
} Tally;

static gboolean produce_id(gint32 *id, gpointer data, G_GNUC_UNUSED GError **error) {
    *id = ((Tally *)data)->n_produced++;
    return *id < N_STEPS;
}

static gboolean check_half(const double *half, const GError *failure, gpointer data,
                           G_GNUC_UNUSED GError **error) {
    Tally *tally = data;
    gint32 id = tally->n_consumed++;

    if (id == FAILING)
        tally->n_wrong += !g_error_matches(failure, ACT_ERROR, ACT_ERROR_CODE);
    else if (id == CRASHING || id == EXITING)
        tally->n_wrong += !g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_DIED) ||
                          strstr(failure->message, "while running") == NULL;
    else
        tally->n_wrong += failure != NULL || (gint32)(*half * 2) != id;
    return TRUE;
}

TEST(a_failure_or_a_death_among_numbers_costs_one_item_and_reruns_none) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    Tally tally = {0};
    GError *error = NULL;

    warm_up(pool);
    ASSERT_OK(procstart_pool_stream(pool, halve, produce_id, check_half, &tally, &error), error);
    ck_assert_int_eq(tally.n_consumed, N_STEPS);
    ck_assert_int_eq(tally.n_wrong, 0);
    for (int id = 0; id < N_STEPS; id++)
        tally.n_wrong += count_runs(id) != 1;
    ck_assert_int_eq(tally.n_wrong, 0);
}

TEST(a_small_number_fits_a_size_limit_below_its_width) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    const gint64 args[] = {1, 2, 3, G_MAXINT64};
    gint64 results[G_N_ELEMENTS(args)];
    GError *error = NULL;

    procstart_launcher_set_size_limit(launcher, 4);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ASSERT_OK(procstart_pool_map(pool, echo_int64, args, results, 3, &error), error);
    ck_assert_int_eq(results[2], 3);
    ck_assert(!procstart_pool_map(pool, echo_int64, args, results, 4, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
}
