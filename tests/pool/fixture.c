#include "tests/pool/fixture.h"

#include <stdlib.h>

#ifdef G_OS_WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

PROCSTART_DEFINE_ENUM(Action);
PROCSTART_DEFINE_STRUCT(Step, PROCSTART_FIELD(Step, id, int),
                        PROCSTART_FIELD(Step, action, Action));
PROCSTART_DEFINE_STRUCT(Trace, PROCSTART_FIELD(Trace, id, int), PROCSTART_FIELD(Trace, pid, int),
                        PROCSTART_FIELD(Trace, index, int));

Board *board;

#ifdef TEST_ON_NODES
/* Shared memory cannot be sent to other nodes, but those of a test have this machine's files. */
typedef char *BoardPlace;
#define BOARD_PLACE string

static BoardPlace new_board(void) {
    char *path = g_strdup_printf("%s/board-%d", test_tmp_dir(), (int)getpid());
    return g_file_set_contents(path, "", 0, NULL) && truncate(path, sizeof(Board)) == 0 ? path
                                                                                        : NULL;
}

static Board *map_board(const char *path) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    Board *mapped = mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return mapped;
}
#else
typedef ProcstartShared *BoardPlace;
#define BOARD_PLACE shared

static BoardPlace new_board(void) {
    return procstart_shared_new(sizeof(Board), NULL);
}

static Board *map_board(BoardPlace memory) {
    return procstart_shared_get_data(memory, NULL);
}
#endif

/* So that the name of the type is expanded first. */
#define DEFINE_TASK(...) PROCSTART_DEFINE_TASK(__VA_ARGS__)

static BoardPlace board_place;

static void crash(void) {
#ifdef G_OS_WIN32
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
#else
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
#endif
}

gboolean perform(Action action, int id, GError **error) {
    switch (action) {
    case ACT_RETURN:
        break;
    case ACT_NAP:
        g_usleep(1000);
        break;
    case ACT_HOLD:
        while (!g_atomic_int_get(&board->released[id]))
            g_usleep(1000);
        break;
    case ACT_SPIN:
        while (!g_atomic_int_get(&board->released[id]))
            continue;
        break;
    case ACT_MEET:
        g_atomic_int_inc(&board->arrived);
        while (g_atomic_int_get(&board->arrived) < g_atomic_int_get(&board->expected))
            g_usleep(2000);
        break;
    case ACT_FAIL:
        g_set_error(error, ACT_ERROR, ACT_ERROR_CODE, "told to fail");
        return FALSE;
    case ACT_FAIL_SILENTLY:
        return FALSE;
    case ACT_CRASH:
        crash();
        break;
    case ACT_EXIT:
        _Exit(ACT_EXIT_CODE);
    }
    return TRUE;
}

static gboolean act(const Step *step, Trace *trace, GError **error) {
    *trace = (Trace){step->id, (int)test_get_pid(), procstart_worker_get_index()};
    g_atomic_int_set(&board->runner[step->id], trace->pid);
    g_atomic_int_inc(&board->runs[step->id]);
    return perform(step->action, step->id, error);
}
PROCSTART_DEFINE_TASK(act, Step, Trace);

static gboolean square(const gint64 *number, gint64 *result, G_GNUC_UNUSED GError **error) {
    *result = *number * *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(square, int64, int64);

static gboolean sign_in(const BoardPlace *place, G_GNUC_UNUSED void *result, GError **error) {
    board_place = *place;
    board = map_board(board_place);

    int start = g_atomic_int_add(&board->n_starts, 1) % BOARD_STARTS;
    g_atomic_int_set(&board->started[start], (int)test_get_pid());
#ifndef G_OS_WIN32
    g_atomic_int_set(&board->parents[start], getppid());
#endif
    g_atomic_int_set(&board->workers[procstart_worker_get_index()], (int)test_get_pid());
    return perform((Action)g_atomic_int_get(&board->on_start), 0, error);
}
DEFINE_TASK(sign_in, BOARD_PLACE, none);

ProcstartPool *new_pool(const ProcstartLauncher *launcher, guint n_workers) {
    if (!board_place) {
        board_place = new_board();
        if (!board_place)
            return NULL;
        board = map_board(board_place);
    }
    ProcstartPool *pool = procstart_pool_new(launcher, n_workers);
    if (!procstart_pool_set_initializer(pool, sign_in, &board_place, NULL))
        g_clear_pointer(&pool, procstart_pool_free);
    return pool;
}

ProcstartPool *start_pool(const ProcstartLauncher *launcher, guint n_workers) {
    ProcstartPool *pool = new_pool(launcher, n_workers);
    GError *error = NULL;

    ck_assert_ptr_nonnull(pool);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
    return pool;
}

Step *new_steps(int n, Action action) {
    Step *steps = g_new(Step, n);

    for (int i = 0; i < n; i++)
        steps[i] = (Step){i, action};
    return steps;
}

ProcstartFuture *submit(ProcstartPool *pool, int id, Action action) {
    Step step = {id, action};
    GError *error = NULL;
    ProcstartFuture *future = procstart_pool_submit(pool, act, &step, &error);

    ASSERT_OK(future, error);
    return future;
}

ProcstartFuture *occupy(ProcstartPool *pool, int id, Action action) {
    ProcstartFuture *future = submit(pool, id, action);

    WAIT_UNTIL(count_runs(id) > 0);
    return future;
}

Trace finish(ProcstartFuture *future, int id) {
    GError *error = NULL;
    Trace trace;

    ASSERT_OK(procstart_future_join(future, act, &trace, &error), error);
    if (trace.id != id || count_runs(id) != 1)
        ck_abort_msg("Item %d ran %d times, and got the result of %d", id, count_runs(id),
                     trace.id);
    procstart_future_free(future);
    return trace;
}

GError *finish_badly(ProcstartFuture *future) {
    GError *error = NULL;
    Trace trace = {1, 1, 1};

    ck_assert(!procstart_future_join(future, act, &trace, &error));
    ck_assert(trace.id == 0 && trace.pid == 0 && trace.index == 0);
    procstart_future_free(future);
    return error;
}

void release(int id) {
    g_atomic_int_set(&board->released[id], 1);
}

int count_runs(int id) {
    return g_atomic_int_get(&board->runs[id]);
}

int get_runner(int id) {
    return g_atomic_int_get(&board->runner[id]);
}

int get_worker(int index) {
    return g_atomic_int_get(&board->workers[index]);
}

int count_starts(void) {
    return g_atomic_int_get(&board->n_starts);
}

const char *pid_text(int pid) {
    g_autofree char *text = g_strdup_printf("%d", pid);
    return g_intern_string(text);
}

void warm_up(ProcstartPool *pool) {
    const int n = test_scale(20000);
    g_autofree Step *steps = g_new(Step, n);
    g_autofree Trace *traces = g_new(Trace, n);
    GError *error = NULL;

    for (int i = 0; i < n; i++)
        steps[i] = (Step){BOARD_ITEMS - 1, ACT_RETURN};
    ASSERT_OK(procstart_pool_map(pool, act, steps, traces, n, &error), error);
}

void assert_full_size(ProcstartPool *pool, int n_workers) {
    g_autofree Step *steps = g_new(Step, n_workers);
    g_autofree Trace *traces = g_new(Trace, n_workers);
    GError *error = NULL;

    for (int i = 0; i < n_workers; i++)
        steps[i] = (Step){BOARD_ITEMS - 1, ACT_MEET};
    g_atomic_int_set(&board->arrived, 0);
    g_atomic_int_set(&board->expected, n_workers);
    ASSERT_OK(procstart_pool_map(pool, act, steps, traces, n_workers, &error), error);
}

/* Windows gives a pid out again at once. But there every worker is a child, and counted as one. */
void assert_no_workers(void) {
#ifndef G_OS_WIN32
    for (int i = 0; i < MIN(count_starts(), BOARD_STARTS); i++) {
        int pid = g_atomic_int_get(&board->started[i]);
        ck_assert_msg(!pid || !test_is_running(pid), "Worker %d still runs", pid);
    }
#endif
    ck_assert_int_le(test_count_children(), procstart_get_method() == PROCSTART_METHOD_FORKSERVER);
    ck_assert_int_eq(test_count_zombies(), 0);
}
