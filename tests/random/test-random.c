/* The tester's rounds. In each, threads share two pools and run children of their own, while one
 * more sends signals. Then nothing may be left, and no item may have run twice. */
#include "random.h"

#include <stdio.h>
#include <stdlib.h>

#define N_THREADS 4
#define N_POOLS 2
#define STEPS_PER_ROUND 12
#define MOST_SECONDS 3600
#define PATIENCE_SECONDS 60

/* Windows opens a few handles of its own as a process first uses one thing or another. */
#ifdef G_OS_WIN32
#define SPARE_DESCRIPTORS 24
#else
#define SPARE_DESCRIPTORS 0
#endif

typedef struct {
    GRand *random;
    Pool *pools;
    Child child;
    GThread *thread;
} Caller;

static guint32 seed;
static int round_number;
static int n_calling;

void fail_with_seed(const char *where, const char *what, const char *detail) {
    ck_abort_msg("TEST_SEED=%u, round %d: %s: %s: %s", seed, round_number, where, what, detail);
    abort();
}

static guint32 read_number(const char *variable, guint32 most, guint32 otherwise) {
    const char *text = g_getenv(variable);
    guint64 number = otherwise;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, most, &number, NULL))
        ck_abort_msg("%s must be a number up to %u, not \"%s\".", variable, most, text);
    return (guint32)number;
}

static gpointer make_calls(gpointer data) {
    Caller *caller = data;
    GRand *random = caller->random;
    int finish_at = pick(random, STEPS_PER_ROUND);
    for (int step = 0; step < STEPS_PER_ROUND; step++) {
        if (step == finish_at)
            child_finish(&caller->child, random);
        /* How many numbers a step draws depends on timing, so each has a generator of its own. */
        g_autoptr(GRand) own = g_rand_new_with_seed(g_rand_int(random));
        int kind = pick(own, 16);
        if (kind == 0)
            use_own_pool(own);
        else if (kind < 4)
            use_processes(own);
        else
            use_shared_pool(&caller->pools[pick(own, N_POOLS)], own);
    }
    g_atomic_int_add(&n_calling, -1);
    return NULL;
}

static void signal_until_done(guint32 signal_seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(signal_seed);
    gint64 give_up_at =
        g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND * test_slowdown();
    while (g_atomic_int_get(&n_calling) > 0) {
        if (g_get_monotonic_time() > give_up_at)
            fail_with_seed(G_STRLOC, "a call hangs", "the round did not end");
        g_usleep((gulong)pick(random, 8000) * (gulong)test_slowdown());
        send_a_signal(random);
    }
}

static void run_round(GRand *random) {
    Pool pools[N_POOLS];
    Caller callers[N_THREADS];
    for (int i = 0; i < N_POOLS; i++)
        pool_open(&pools[i], random, NULL);
    for (int i = 0; i < N_THREADS; i++) {
        callers[i] = (Caller){.random = g_rand_new_with_seed(g_rand_int(random)), .pools = pools};
        child_start(&callers[i].child, random, NULL);
    }
    g_atomic_int_set(&n_calling, N_THREADS);
    for (int i = 0; i < N_THREADS; i++)
        callers[i].thread = g_thread_new("caller", make_calls, &callers[i]);
    signal_until_done(g_rand_int(random));
    for (int i = 0; i < N_THREADS; i++) {
        g_thread_join(callers[i].thread);
        g_rand_free(callers[i].random);
    }
    for (int i = 0; i < N_POOLS; i++)
        pool_finish(&pools[i], random);
}

/* A fork server stays, with its descriptors. */
static void start_what_stays(void) {
    char *answer = NULL;
    Item item = {.id = MAX_ITEMS - 1, .text = g_strdup(""), .board = board_memory};
    REQUIRE(procstart_call(NULL, run_item, &item, &answer, NULL));
    audit_item("call", &item, answer, NULL, 0);
    g_free(item.text);
}

TEST_WITH_TIMEOUT(random_calls_get_right_answers_and_leave_nothing, MOST_SECONDS + 300) {
    seed = read_number("TEST_SEED", G_MAXUINT32, g_random_int());
    guint32 seconds = read_number("TEST_SECONDS", MOST_SECONDS, 2);
    printf("TEST_SEED=%u\n", seed);
    fflush(stdout);

    board_open();
    start_what_stays();
    int n_descriptors = test_count_descriptors();
    int n_children = test_count_children();

    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    gint64 end = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    gint64 n_run = 0;
    do {
        round_number++;
        run_round(random);
        WAIT_UNTIL(test_count_children() <= n_children);
        WAIT_UNTIL(test_count_descriptors() <= n_descriptors + SPARE_DESCRIPTORS);
        n_run += audit_runs();
    } while (g_get_monotonic_time() < end);

    printf("%" G_GINT64_FORMAT " items ran in %d rounds\n", n_run, round_number);
    fflush(stdout);
    ck_assert_int_gt(n_run, 0);
    procstart_shared_unref(board_memory);
}
