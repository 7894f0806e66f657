/* Workers that write over their shared area or their connection. */
#include "tests/pool/fixture.h"

#ifndef __linux__

TEST(a_worker_that_scribbles_is_treated_as_dead) {
    SKIP("the test finds the worker's area and connection in ways that only Linux has");
}

#else

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    RANDOM = -1,
    SPARSE = -2
};

/* It tells the board from the area. A forked worker has the board twice, at two addresses. */
enum {
    BOARD_MARK = 0x626f6172
};

typedef struct {
    int pattern; /* a byte, RANDOM or SPARSE */
    guint seed;
    int caller;
    Action then;
} Scribble;

PROCSTART_DEFINE_STRUCT(Scribble, PROCSTART_FIELD(Scribble, pattern, int),
                        PROCSTART_FIELD(Scribble, seed, uint),
                        PROCSTART_FIELD(Scribble, caller, int),
                        PROCSTART_FIELD(Scribble, then, Action));

static void fill(guint8 *data, gsize size, const Scribble *scribble) {
    g_autoptr(GRand) random = g_rand_new_with_seed(scribble->seed);

    if (scribble->pattern == SPARSE) {
        /* Counters live at the front, and a small change to one is the hardest to notice. */
        for (int i = 0; i < 3; i++)
            data[g_rand_int_range(random, 0, 256)] += (guint8)g_rand_int_range(random, 1, 4);
    } else if (scribble->pattern == RANDOM) {
        for (gsize i = 0; i < MIN(size, 65536); i++)
            data[i] = (guint8)g_rand_int(random);
    } else {
        memset(data, scribble->pattern, size);
    }
}

static gboolean scribble_on_area(const Scribble *scribble, G_GNUC_UNUSED void *result,
                                 GError **error) {
    g_autofree char *maps = NULL;

    if (!g_file_get_contents("/proc/self/maps", &maps, NULL, error))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *rest;
        guint64 start = g_ascii_strtoull(*line, &rest, 16);

        if (!strstr(*line, "rw-s") || !strstr(*line, "procstart") ||
            g_atomic_int_get((int *)GSIZE_TO_POINTER(start)) == BOARD_MARK)
            continue;
        g_atomic_int_inc(&board->arrived);
        fill(GSIZE_TO_POINTER(start), (gsize)(g_ascii_strtoull(rest + 1, NULL, 16) - start),
             scribble);
    }
    return perform(scribble->then, 0, error);
}
PROCSTART_DEFINE_TASK(scribble_on_area, Scribble, none);

/* A socket that the test's process made, and so not one that it inherited. On another node the
 * agent made it, which leads the worker's group. */
static gboolean is_connection(int fd, int caller) {
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (procstart_worker_get_node() > 0)
        caller = getpgrp();
    /* gVisor names whoever asks as the peer. */
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.pid == caller || test_is_under("gvisor"));
}

static gboolean scribble_on_connection(const Scribble *scribble, G_GNUC_UNUSED void *result,
                                       GError **error) {
    guint8 garbage[512] = {0};

    fill(garbage, sizeof garbage, scribble);
    for (int fd = 3; fd < 256; fd++) {
        if (is_connection(fd, scribble->caller)) {
            g_atomic_int_inc(&board->arrived); /* first, since the kill can come at once */
            send(fd, garbage, sizeof garbage, MSG_NOSIGNAL);
        }
    }
    return perform(scribble->then, 0, error);
}
PROCSTART_DEFINE_TASK(scribble_on_connection, Scribble, none);

static gboolean hang_up(const Scribble *scribble, G_GNUC_UNUSED void *result, GError **error) {
    for (int fd = 3; fd < 256; fd++) {
        if (is_connection(fd, scribble->caller)) {
            g_atomic_int_inc(&board->arrived);
            close(fd);
        }
    }
    return perform(scribble->then, 0, error);
}
PROCSTART_DEFINE_TASK(hang_up, Scribble, none);

/* Every item around the scribbler must be answered, having run at most once, and the pool must
 * recover. Returns the scribbler's own error, if any. */
static GError *survive(const ProcstartTask *task, Scribble scribble) {
    enum {
        N = 40
    };
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 1);
    g_autoptr(ProcstartFuture) scribbler = NULL;
    ProcstartFuture *futures[N];
    GError *error = NULL;

    memset(board->runs, 0, sizeof board->runs);
    g_atomic_int_set(&board->mark, BOARD_MARK);
    g_atomic_int_set(&board->arrived, 0);
    g_atomic_int_set(&board->released[N], 0);
    scribble.caller = (int)test_get_pid();
    procstart_future_free(occupy(pool, N, ACT_HOLD));
    for (int i = 0; i < N; i++) {
        if (i == N / 2)
            scribbler = procstart_pool_submit_full(pool, task, &scribble, NULL);
        futures[i] = submit(pool, i, ACT_RETURN);
    }
    release(N);
    for (int i = 0; i < N; i++) {
        g_autoptr(GError) failure = NULL;
        Trace trace;

        if (procstart_future_join(futures[i], act, &trace, &failure) && scribble.pattern != SPARSE)
            ck_assert_int_eq(trace.id, i);
        procstart_future_free(futures[i]);
    }
    procstart_future_join_full(scribbler, task, NULL, &error);
    ck_assert_int_gt(g_atomic_int_get(&board->arrived), 0);
    for (int i = 0; i < N && scribble.pattern != SPARSE; i++)
        ck_assert_msg(count_runs(i) <= 1, "Pattern %d: item %d ran twice", scribble.pattern, i);
    finish(submit(pool, N + 1, ACT_RETURN), N + 1);
    return error;
}

static const int patterns[] = {0x00, 0x01, 0x7f, 0xff, RANDOM};

TEST(a_worker_that_scribbles_on_its_area_and_goes_on_costs_only_its_batch) {
    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++) {
        GError *error =
            survive(PROCSTART_TASK(scribble_on_area), (Scribble){patterns[i], 1, 0, ACT_RETURN});

        if (error)
            ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    }
}

TEST(a_worker_that_scribbles_on_its_area_and_crashes_is_dead) {
    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++) {
        GError *error =
            survive(PROCSTART_TASK(scribble_on_area), (Scribble){patterns[i], 2, 0, ACT_CRASH});
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    }
}

TEST(small_changes_to_a_workers_area_neither_crash_nor_hang_the_parent) {
    for (guint seed = 0; seed < (guint)test_scale(100); seed++) {
        Scribble scribble = {SPARSE, seed, 0, seed % 3 ? ACT_RETURN : ACT_EXIT};
        G_GNUC_UNUSED g_autoptr(GError) error = survive(PROCSTART_TASK(scribble_on_area), scribble);
    }
    assert_no_workers();
}

TEST(a_worker_that_scribbles_on_its_connection_is_dead) {
    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++) {
        GError *error = survive(PROCSTART_TASK(scribble_on_connection),
                                (Scribble){patterns[i], 3, 0, ACT_HOLD});
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    }
}

TEST(a_worker_that_closes_its_connection_and_lives_on_is_dead) {
    GError *error = survive(PROCSTART_TASK(hang_up), (Scribble){0, 0, 0, ACT_HOLD});
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
}

#endif
