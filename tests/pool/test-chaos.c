/* Workers are killed, and pools are ended, at random, and every answer is audited. */
#include "tests/pool/fixture.h"

#include <string.h>

enum {
    WORKERS = 4,
    WINDOW = 512,
    SEED = 20240
};

static guint32 mix(guint64 number) {
    return (guint32)((number * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)) >> 32);
}

/* Most results are short. A few are too long for any shared area, and a few items are slow. */
static gsize get_length(guint64 number) {
    return mix(number) % 2048 == 0 ? 400000 : mix(number) % 24;
}

static char *new_answer(guint64 number) {
    g_autofree char *padding = g_strnfill(get_length(number), (char)('a' + number % 26));
    char digits[24];

    g_snprintf(digits, sizeof digits, "%" G_GUINT64_FORMAT, number);
    return g_strconcat(digits, padding, NULL);
}

/* A worker offers its pid once and the killer takes it, so no pid is used after its process ended.
 * Far fewer than BOARD_ITEMS items are open at a time, so their counters are reused in a ring. */
static gboolean answer(const guint64 *number, char **text, G_GNUC_UNUSED GError **error) {
    static gboolean offered;

    g_atomic_int_inc(&board->runs[*number % BOARD_ITEMS]);
    if (!offered)
        g_atomic_int_set(&board->runner[procstart_worker_get_index()], (int)test_get_pid());
    offered = TRUE;
    if (mix(*number) % 512 == 1)
        g_usleep(300);
    *text = new_answer(*number);
    return TRUE;
}
PROCSTART_DEFINE_TASK(answer, uint64, string);

typedef struct {
    int kills;
    int finished;
} Killer;

static gpointer kill_at_random(gpointer data) {
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    Killer *killer = data;

    for (int kills = 0; kills < killer->kills;) {
        int pid =
            (int)g_atomic_int_and((guint *)&board->runner[g_rand_int_range(random, 0, WORKERS)], 0);

        g_usleep(g_rand_int_range(random, 0, 800));
        if (pid) {
            test_kill(pid);
            kills++;
        }
    }
    g_atomic_int_set(&killer->finished, TRUE);
    return NULL;
}

static int take_runs(guint64 number) {
    return (int)g_atomic_int_and((guint *)&board->runs[number % BOARD_ITEMS], 0);
}

static void audit_answer(guint64 number, char *text) {
    g_autofree char *expected = new_answer(number);
    int runs = take_runs(number);

    if (runs != 1 || g_strcmp0(text, expected) != 0)
        ck_abort_msg("Item %d ran %d times, and gave %.30s", (int)number, runs, text);
    g_free(text);
}

/* Returns whether the item died. */
static gboolean audit(ProcstartFuture *future, guint64 number) {
    GError *error = NULL;
    char *text;
    gboolean died = !procstart_future_join(future, answer, &text, &error);

    if (died) {
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "answer", KILL_TEXT);
        ck_assert_int_le(take_runs(number), 1);
    } else {
        audit_answer(number, text);
    }
    procstart_future_free(future);
    return died;
}

static void assert_nothing_ran_late(ProcstartPool *pool) {
    GError *error = NULL;

    ASSERT_OK(procstart_pool_close(pool, &error), error);
    assert_no_workers();
    for (int i = 0; i < BOARD_ITEMS; i++) {
        if (count_runs(i) != 0)
            ck_abort_msg("An item ran after it was answered, in place %d", i);
    }
}

TEST_WITH_TIMEOUT(through_a_thousand_kills_every_item_gets_one_answer_and_runs_at_most_once, 120) {
    g_autoptr(ProcstartPool) pool = start_pool(NULL, WORKERS);
    Killer killer = {.kills = test_scale(1000)};
    GThread *thread = g_thread_new("killer", kill_at_random, &killer);
    ProcstartFuture *window[WINDOW];
    guint64 submitted = 0, audited = 0;
    GError *error = NULL;
    int died = 0;

    do {
        if (submitted - audited == WINDOW || g_atomic_int_get(&killer.finished)) {
            died += audit(window[audited % WINDOW], audited);
            audited++;
        } else if ((window[submitted % WINDOW] =
                        procstart_pool_submit(pool, answer, &submitted, &error))) {
            submitted++;
        } else {
            ck_abort_msg("%s", error->message);
        }
    } while (audited < submitted);
    g_thread_join(thread);
    /* Where the parent is the slow side, a few kills can all hit idle workers. */
    ck_assert(died > 0 || test_slowdown() > 1);
    ck_assert_int_ge(count_starts(), killer.kills);
    ck_assert_int_le(died, killer.kills);
    assert_nothing_ran_late(pool);
}

TEST_WITH_TIMEOUT(through_many_kills_every_map_is_right_or_died, 60) {
    enum {
        N = 300
    };
    g_autoptr(ProcstartPool) pool = start_pool(NULL, WORKERS);
    Killer killer = {.kills = test_scale(200)};
    GThread *thread = g_thread_new("killer", kill_at_random, &killer);
    int died = 0;

    for (guint64 first = 0; !g_atomic_int_get(&killer.finished); first += N) {
        GError *error = NULL;
        guint64 numbers[N];
        char *texts[N];

        for (int i = 0; i < N; i++) {
            numbers[i] = first + i;
            take_runs(numbers[i]); /* of an earlier map that died */
        }
        if (!procstart_pool_map(pool, answer, numbers, texts, N, &error)) {
            ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "answer");
            died++;
            continue;
        }
        for (int i = 0; i < N; i++)
            audit_answer(numbers[i], texts[i]);
    }
    g_thread_join(thread);
    ck_assert_int_le(died, killer.kills);
    assert_full_size(pool, WORKERS);
}

static void assert_outcome(ProcstartFuture *future, int id, Action action, gboolean cancelled) {
    g_autoptr(GError) error = NULL;
    Trace trace = {.id = -1};
    gboolean ok = procstart_future_join(future, act, &trace, &error);

    ck_assert_int_le(count_runs(id), 1);
    if (cancelled && g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED))
        return;
    if (action == ACT_CRASH || action == ACT_EXIT)
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    else if (action == ACT_FAIL)
        ck_assert(g_error_matches(error, ACT_ERROR, ACT_ERROR_CODE));
    else
        ck_assert_msg(ok && trace.id == id, "Item %d: %s", id, ok ? "wrong" : error->message);
}

/* With few items, the pool's start and end are most of its life. */
static void live_a_short_life(GRand *random) {
    enum {
        MOST = 6
    };
    static const Action choices[] = {ACT_RETURN, ACT_NAP, ACT_FAIL, ACT_CRASH, ACT_EXIT};
    g_autoptr(ProcstartPool) pool = new_pool(NULL, g_rand_int_range(random, 1, WORKERS));
    int n = g_rand_int_range(random, 1, MOST + 1);
    ProcstartFuture *futures[MOST];
    Action actions[MOST];
    gboolean cancelled[MOST];

    procstart_pool_set_max_tasks_per_worker(pool, g_rand_int_range(random, 0, 3));
    for (int i = 0; i < n; i++) {
        g_atomic_int_set(&board->runs[i], 0);
        actions[i] = choices[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))];
        futures[i] = submit(pool, i, actions[i]);
    }
    for (int i = 0; i < n; i++) {
        int fate = g_rand_int_range(random, 0, 8);

        cancelled[i] = fate == 0;
        if (fate == 0)
            procstart_future_cancel(futures[i]);
        else if (fate == 1)
            g_clear_pointer(&futures[i], procstart_future_free);
        else if (fate == 2)
            procstart_future_wait(futures[i], g_rand_int_range(random, 0, 2000), NULL);
    }
    gboolean all_cancelled = g_rand_int_range(random, 0, 4) == 0;
    if (all_cancelled)
        procstart_pool_cancel(pool);
    ck_assert_int_eq(procstart_pool_close(pool, NULL), !all_cancelled);
    for (int i = 0; i < n; i++) {
        if (futures[i])
            assert_outcome(futures[i], i, actions[i], cancelled[i] || all_cancelled);
        procstart_future_free(futures[i]);
    }
}

TEST_WITH_TIMEOUT(short_lived_pools_close_whatever_becomes_of_their_items, 60) {
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int i = test_scale(150); i > 0; i--)
        live_a_short_life(random);
    assert_no_workers();
}
