/* Random calls on pools and futures. */
#include "random.h"

#define MOST_WORKERS 4
#define MOST_FUTURES 12
#define MOST_MAPPED 100

static guint get_codes(Pool *pool) {
    return (guint)g_atomic_int_get(&pool->codes);
}

static void count_progress(guint64 done, guint64 total, G_GNUC_UNUSED gpointer data) {
    REQUIRE(done <= total && total <= MOST_MAPPED);
}

static void start(Pool *pool) {
    GError *error = NULL;
    gboolean ok = procstart_pool_start(pool->pool, &error);
    audit_error("pool_start", ok, error, get_codes(pool));
}

void pool_open(Pool *pool, GRand *random, const ProcstartLauncher *launcher) {
    *pool = (Pool){.pool = procstart_pool_new(launcher, 1 + (guint)pick(random, MOST_WORKERS))};
    pool->is_target = pick(random, 2);
    pool->may_end_early = pick(random, 3) == 0;
    board_give_to(pool->pool);
    procstart_pool_set_progress(pool->pool, count_progress, NULL, NULL);
    if (pick(random, 3) == 0)
        procstart_pool_set_max_tasks_per_worker(pool->pool, 20 + (guint64)pick(random, 200));
    if (pick(random, 2) || procstart_get_method() == PROCSTART_METHOD_FORK)
        start(pool);
}

static void cancel(Pool *pool) {
    g_atomic_int_or(&pool->codes, CODE(CANCELLED));
    procstart_pool_cancel(pool->pool);
}

static void close_pool(Pool *pool) {
    GError *error = NULL;
    g_atomic_int_or(&pool->codes, CODE(CLOSED));
    gboolean ok = procstart_pool_close(pool->pool, &error);
    audit_error("pool_close", ok, error, get_codes(pool));
}

void pool_finish(Pool *pool, GRand *random) {
    int way = pick(random, 3);
    if (way == 0)
        close_pool(pool);
    else if (way == 1)
        cancel(pool);
    g_atomic_int_or(&pool->codes, CODE(CANCELLED));
    g_clear_pointer(&pool->pool, procstart_pool_free);
}

static void call(Pool *pool, GRand *random) {
    Item item = item_new(random, 20, pool->is_target);
    GError *error = NULL;
    char *answer = NULL;
    gboolean ok = procstart_pool_call(pool->pool, run_item, &item, &answer, &error);
    REQUIRE(ok == (answer != NULL));
    audit_item("pool_call", &item, answer, error, get_codes(pool));
    g_free(item.text);
}

static void map(Pool *pool, GRand *random) {
    Item items[MOST_MAPPED];
    char *answers[MOST_MAPPED];
    int n = pick(random, MOST_MAPPED + 1);
    guint codes = 0;
    for (int i = 0; i < n; i++) {
        items[i] = item_new(random, 300, pool->is_target);
        codes |= item_get_codes(&items[i]);
    }
    GError *error = NULL;
    gboolean ok = procstart_pool_map(pool->pool, run_item, items, answers, (gsize)n, &error);
    audit_error("pool_map", ok, error, codes | get_codes(pool));
    for (int i = 0; i < n; i++) {
        REQUIRE(ok == (answers[i] != NULL));
        if (ok)
            audit_item("pool_map", &items[i], answers[i], NULL, 0);
        g_free(items[i].text);
    }
}

typedef struct {
    Pool *pool;
    Item items[MOST_MAPPED];
    int n, n_produced, n_consumed;
    int stop_after;
} Stream;

static gboolean produce(Item *item, gpointer data, G_GNUC_UNUSED GError **error) {
    Stream *stream = data;
    if (stream->n_produced == stream->n)
        return FALSE;
    *item = stream->items[stream->n_produced++];
    item->text = g_strdup(item->text);
    return TRUE;
}

static gboolean consume(char *const *answer, const GError *failure, gpointer data, GError **error) {
    Stream *stream = data;
    REQUIRE(stream->n_consumed < stream->n_produced);
    audit_item("pool_stream", &stream->items[stream->n_consumed++],
               answer != NULL ? g_strdup(*answer) : NULL,
               failure != NULL ? g_error_copy(failure) : NULL, get_codes(stream->pool));
    if (stream->n_consumed != stream->stop_after)
        return TRUE;
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, "enough");
    return FALSE;
}

static void run_stream(Pool *pool, GRand *random) {
    Stream stream = {.pool = pool, .n = pick(random, MOST_MAPPED + 1)};
    stream.stop_after = 1 + pick(random, 3 * MOST_MAPPED);
    for (int i = 0; i < stream.n; i++)
        stream.items[i] = item_new(random, 100, pool->is_target);
    GError *error = NULL;
    gboolean ok = procstart_pool_stream(pool->pool, run_item, produce, consume, &stream, &error);
    if (stream.n_consumed == stream.stop_after) {
        REQUIRE(!ok && g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC));
        g_error_free(error);
    } else {
        audit_error("pool_stream", ok, error, get_codes(pool));
        REQUIRE(!ok || stream.n_consumed == stream.n);
    }
    for (int i = 0; i < stream.n; i++)
        g_free(stream.items[i].text);
}

typedef struct {
    Item item;
    ProcstartFuture *future; /* NULL if it was refused, or has been joined */
    guint codes;
} Pending;

static void submit(Pool *pool, Pending *pending, GRand *random) {
    *pending = (Pending){.item = item_new(random, 40, pool->is_target)};
    if (pick(random, 40) == 0)
        pending->item.fate = FATE_HANG;
    GError *error = NULL;
    pending->future = procstart_pool_submit(pool->pool, run_item, &pending->item, &error);
    audit_error("pool_submit", pending->future != NULL, error, get_codes(pool));
    if (pending->future == NULL)
        return;
    procstart_future_set_data(pending->future, pending, NULL);
    if (pending->item.fate != FATE_HANG && pick(random, 30) != 0)
        return;

    g_usleep((gulong)pick(random, 2000));
    pending->codes = pick(random, 2) ? CODE(CANCELLED) : CODE(TIME_LIMIT);
    if (pending->codes == CODE(CANCELLED))
        procstart_future_cancel(pending->future);
    else
        procstart_future_set_time_limit(pending->future, 1 + pick(random, 5000));
}

static void join(Pool *pool, Pending *pending) {
    GError *error = NULL;
    char *answer = NULL;
    gboolean ok = procstart_future_join(pending->future, run_item, &answer, &error);
    REQUIRE(ok == (answer != NULL));
    /* Closing finishes what was submitted. */
    audit_item("future_join", &pending->item, answer, error,
               pending->codes | (get_codes(pool) & ~CODE(CLOSED)));

    error = NULL;
    REQUIRE(!procstart_future_join(pending->future, run_item, &answer, &error));
    audit_error("a second future_join", FALSE, error, CODE(CLOSED));
    g_clear_pointer(&pending->future, procstart_future_free);
}

static void finish_pending(Pool *pool, Pending *pending, GRand *random) {
    if (pending->future != NULL && pick(random, 3) == 0) {
        GError *error = NULL;
        gboolean ok = procstart_future_wait(pending->future, pick(random, 500), &error);
        audit_error("future_wait", ok, error, CODE(TIMED_OUT));
    }
    if (pending->future != NULL && (pending->item.fate == FATE_HANG || pick(random, 8) != 0))
        join(pool, pending);
    procstart_future_free(pending->future);
    g_free(pending->item.text);
}

static void use_futures(Pool *pool, GRand *random) {
    Pending pending[MOST_FUTURES];
    int n = 1 + pick(random, MOST_FUTURES);
    for (int i = 0; i < n; i++)
        submit(pool, &pending[i], random);
    for (int i = 0, first = pick(random, n); i < n; i++)
        finish_pending(pool, &pending[(first + i) % n], random);
}

static void resize(Pool *pool, GRand *random) {
    GError *error = NULL;
    gboolean ok = procstart_pool_resize(pool->pool, 1 + (guint)pick(random, MOST_WORKERS), &error);
    audit_error("pool_resize", ok, error, get_codes(pool));
    guint n_workers = procstart_pool_get_n_workers(pool->pool);
    REQUIRE(n_workers >= 1 && n_workers <= MOST_WORKERS);
}

static void start_or_end(Pool *pool, GRand *random) {
    int way = pool->may_end_early ? pick(random, 4) : -1;
    if (way == 0)
        cancel(pool);
    else if (way == 1)
        close_pool(pool);
    else
        start(pool);
}

void use_shared_pool(Pool *pool, GRand *random) {
    static void (*const uses[])(Pool *, GRand *) = {
        call, call, map, map, run_stream, use_futures, use_futures, resize, start_or_end};
    uses[pick(random, G_N_ELEMENTS(uses))](pool, random);
}

/* Returns whether any future was left. */
static gboolean join_next(Pool *pool, GRand *random) {
    GError *error = NULL;
    gint64 timeout = pick(random, 2) ? -1 : pick(random, 500);
    if (pick(random, 4) == 0) {
        GPollFD pollfd;
        REQUIRE(procstart_pool_get_pollfd(pool->pool, &pollfd, NULL));
        while (g_poll(&pollfd, 1, -1) != 1)
            continue;
    }
    ProcstartFuture *future = procstart_pool_wait_next(pool->pool, timeout, &error);
    if (future == NULL && error == NULL)
        return FALSE;
    audit_error("pool_wait_next", future != NULL, error, timeout >= 0 ? CODE(TIMED_OUT) : 0);
    if (future != NULL) {
        Pending *pending = procstart_future_get_data(future);
        REQUIRE(pending->future == future);
        join(pool, pending);
    }
    return TRUE;
}

/* The next future of a shared pool could be another thread's. Some futures outlive this pool. */
void use_own_pool(GRand *random) {
    g_autoptr(ProcstartLauncher) launcher = new_launcher_for_threads();
    Pending pending[MOST_FUTURES];
    Pool pool;
    pool_open(&pool, random, launcher);
    for (int i = 0; i < MOST_FUTURES; i++)
        submit(&pool, &pending[i], random);
    gboolean any_left = TRUE;
    for (int turns = pick(random, 3 * MOST_FUTURES); turns > 0 && any_left; turns--)
        any_left = join_next(&pool, random);
    pool_finish(&pool, random);
    for (int i = 0; i < MOST_FUTURES; i++) {
        REQUIRE(any_left || pending[i].future == NULL);
        finish_pending(&pool, &pending[i], random);
    }
}
