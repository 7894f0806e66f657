/* procstart's cases, with default settings. PROCSTART_METHOD picks the method. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <procstart.h>

#include "floor.h"

static GError *failure;
#define TRY(call)                                                                                  \
    ((call) ? (void)0 : bench_fail(failure ? failure->message : #call, __FILE__, __LINE__))

/* ---- Tasks ---- */

static gboolean apply(const gint64 *value, gint64 *result, GError **error) {
    (void)error;
    *result = work_apply(*value);
    return TRUE;
}
PROCSTART_DEFINE_TASK(apply, int64, int64);

static gboolean mix_short(const gint64 *value, gint64 *result, GError **error) {
    (void)error;
    *result = work_mix(*value, SHORT_ROUNDS);
    return TRUE;
}
PROCSTART_DEFINE_TASK(mix_short, int64, int64);

static gboolean mix_long(const gint64 *value, gint64 *result, GError **error) {
    (void)error;
    *result = work_mix(*value, LONG_ROUNDS);
    return TRUE;
}
PROCSTART_DEFINE_TASK(mix_long, int64, int64);

static double cpu_time(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used;
    CHECK(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

/* It takes 0.1 ms of CPU time, however often it has to wait for its turn. */
static gboolean apply_slowly(const gint64 *value, gint64 *result, GError **error) {
    for (double end = cpu_time(0) + 100000; cpu_time(0) < end;)
        for (int i = 0; i < 200; i++)
            apply(value, result, error);
    return apply(value, result, error);
}
PROCSTART_DEFINE_TASK(apply_slowly, int64, int64);

typedef struct {
    guint64 *values;
    gsize n;
} Numbers;
PROCSTART_DEFINE_STRUCT(Numbers, PROCSTART_FIELD_ARRAY(Numbers, values, n, uint64));

static gboolean sum_numbers(const Numbers *numbers, guint64 *sum, GError **error) {
    (void)error;
    *sum = work_sum(numbers->values, numbers->n);
    return TRUE;
}
PROCSTART_DEFINE_TASK(sum_numbers, Numbers, uint64);

static gboolean sum_shared(ProcstartShared *const *memory, guint64 *sum, GError **error) {
    gsize size = 0;
    guint64 *values = procstart_shared_get_data(*memory, &size);
    return sum_numbers(&(Numbers){values, size / sizeof *values}, sum, error);
}
PROCSTART_DEFINE_TASK(sum_shared, shared, uint64);

static gboolean sleep_and_get_pid(const gint64 *microseconds, gint64 *pid, GError **error) {
    (void)error;
    g_usleep((gulong)*microseconds);
    *pid = getpid();
    return TRUE;
}
PROCSTART_DEFINE_TASK(sleep_and_get_pid, int64, int64);

PROCSTART_DEFINE_STRUCT(Record, PROCSTART_FIELD(Record, id, int32),
                        PROCSTART_FIELD(Record, weight, double),
                        PROCSTART_FIELD(Record, name, string),
                        PROCSTART_FIELD_FIXED(Record, samples, double));

/* ---- Processes ---- */

static void finish_program(ProcstartProcess *process) {
    TRY(process && procstart_process_wait(process, -1, &failure));
    TRY(procstart_process_check(process, &failure));
    procstart_process_free(process);
}

static void start_true(void) {
    finish_program(procstart_start_program(NULL, (const char *[]){TRUE_PROGRAM, NULL}, &failure));
}

static void call(void) {
    gint64 argument = work_next_argument();
    gint64 result = 0;
    TRY(procstart_call(NULL, apply, &argument, &result, &failure));
    CHECK(result == work_apply(argument));
}

static void raise_descriptor_limit(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

/* All of the children are alive at once, until their input ends. */
static void keep_children(void) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_PIPE);
    ProcstartProcess **children = g_new0(ProcstartProcess *, bench_size);
    for (gsize i = 0; i < bench_size; i++) {
        children[i] =
            procstart_start_program(launcher, (const char *[]){"/bin/cat", NULL}, &failure);
        TRY(children[i] != NULL);
    }
    for (gsize i = 0; i < bench_size; i++) {
        CHECK(close(procstart_process_take_pipe(children[i], PROCSTART_STREAM_STDIN)) == 0);
        finish_program(children[i]);
    }
    g_free(children);
    procstart_launcher_free(launcher);
}

/* ---- Pools ---- */

#define CROWD 256

static ProcstartPool *pool;
static Numbers large;
static ProcstartShared *large_shared;

static void start_pool(guint n_workers) {
    pool = procstart_pool_new(NULL, n_workers);
    TRY(procstart_pool_start(pool, &failure));
}

static void close_pool(void) {
    TRY(procstart_pool_close(pool, &failure));
    procstart_pool_free(pool);
}

#define RUN_IN_POOL(fn, argument, result)                                                          \
    G_STMT_START {                                                                                 \
        ProcstartFuture *future = procstart_pool_submit(pool, fn, argument, &failure);             \
        TRY(future &&procstart_future_join(future, fn, result, &failure));                         \
        procstart_future_free(future);                                                             \
    }                                                                                              \
    G_STMT_END

static void prepare_items(void) {
    start_pool(N_WORKERS);
    work_prepare_map();
}

static void round_trip(void) {
    gint64 argument = work_next_argument();
    gint64 result = 0;
    RUN_IN_POOL(apply, &argument, &result);
    CHECK(result == work_apply(argument));
}

static void map(void) {
    TRY(procstart_pool_map(pool, apply, work_items, work_results, bench_size, &failure));
    work_check_map();
}

static void prepare_short(void) {
    start_pool(N_WORKERS);
    work_prepare_short();
}

static void map_short(void) {
    TRY(procstart_pool_map(pool, mix_short, work_items, work_results, bench_size, &failure));
    work_check_mixed();
}

static void prepare_long(void) {
    start_pool(N_WORKERS);
    work_prepare_long();
}

static void map_long(void) {
    TRY(procstart_pool_map(pool, mix_long, work_items, work_results, bench_size, &failure));
    work_check_mixed();
}

static gsize n_produced;

static gboolean produce_item(gint64 *item, gpointer n_consumed, GError **error) {
    (void)n_consumed;
    (void)error;
    if (n_produced == bench_size)
        return FALSE;
    *item = work_items[n_produced++];
    return TRUE;
}

static gboolean store_result(const gint64 *result, const GError *item_failure, gpointer n_consumed,
                             GError **error) {
    (void)error;
    if (item_failure == NULL)
        work_results[(*(gsize *)n_consumed)++] = *result;
    return item_failure == NULL;
}

static void stream(void) {
    gsize n_consumed = 0;
    n_produced = 0;
    TRY(procstart_pool_stream(pool, apply, produce_item, store_result, &n_consumed, &failure));
    work_check_map();
}

static void prepare_crowd(void) {
    raise_descriptor_limit();
    start_pool(CROWD);
    work_prepare_map();
}

static void map_slowly(void) {
    TRY(procstart_pool_map(pool, apply_slowly, work_items, work_results, bench_size, &failure));
    work_check_map();
}

static void submit_and_join(void) {
    gsize n = bench_size;
    ProcstartFuture **futures = g_new(ProcstartFuture *, n);
    for (gsize i = 0; i < n; i++) {
        futures[i] = procstart_pool_submit(pool, apply, &work_items[i], &failure);
        TRY(futures[i] != NULL);
    }
    for (gsize i = 0; i < n; i++) {
        TRY(procstart_future_join(futures[i], apply, &work_results[i], &failure));
        procstart_future_free(futures[i]);
    }
    g_free(futures);
    work_check_map();
}

static void live_a_pool(void) {
    start_pool((guint)bench_size);
    map();
    close_pool();
}

static void prepare_argument(void) {
    start_pool(1);
    large = (Numbers){work_new_numbers(), work_count_numbers()};
}

static void send_argument(void) {
    guint64 sum = 0;
    RUN_IN_POOL(sum_numbers, &large, &sum);
    work_check_sum(sum);
}

static void prepare_shared(void) {
    start_pool(1);
    large_shared = procstart_shared_new(bench_size, &failure);
    TRY(large_shared != NULL);
    work_fill_numbers(procstart_shared_get_data(large_shared, NULL));
}

static void send_shared(void) {
    guint64 sum = 0;
    RUN_IN_POOL(sum_shared, &large_shared, &sum);
    work_check_sum(sum);
}

static void code_records(void) {
    for (gsize i = 0; i < bench_size; i++) {
        Record record;
        GBytes *bytes = procstart_encode(Record, &work_record, &failure);
        TRY(bytes && procstart_decode(Record, bytes, &record, &failure));
        work_check_record(&record);
        procstart_clear(Record, &record);
        g_bytes_unref(bytes);
    }
}

/* ---- Memory and CPU, with one worker ---- */

static pid_t worker;
static double parent_before;
static double worker_before;

static pid_t sleep_in_worker(gint64 microseconds) {
    gint64 pid = 0;
    RUN_IN_POOL(sleep_and_get_pid, &microseconds, &pid);
    return (pid_t)pid;
}

static void prepare_copies(void) {
    prepare_argument();
    worker = sleep_in_worker(0);
    parent_before = bench_read_proc(getpid(), "status", "VmRSS:");
    worker_before = bench_read_proc(worker, "status", "VmRSS:");
}

/* To the nearest hundredth, as the kernel's counters are not exact. */
static double count_copies(pid_t pid, double before) {
    send_argument();
    double copies = (bench_read_proc(pid, "status", "VmHWM:") - before) / (double)bench_size;
    return round(copies * 100) / 100;
}

static double count_parent_copies(void) {
    return count_copies(getpid(), parent_before);
}

static double count_worker_copies(void) {
    return count_copies(worker, worker_before);
}

static void prepare_used_worker(void) {
    start_pool(1);
    work_prepare_map();
    map();
    worker = sleep_in_worker(0);
}

static double weigh_idle_worker(void) {
    return bench_private_memory(worker);
}

/* The share of one core that both sides use while an item sleeps, and then while there is none. */
static double watch_waiting(void) {
    double start = bench_now();
    double used = cpu_time(getpid()) + cpu_time(worker);
    sleep_in_worker(50000);
    g_usleep(50000);
    return (cpu_time(getpid()) + cpu_time(worker) - used) / (bench_now() - start);
}

static const Case cases[] = {
    {"true", .run = start_true},
    {"call", .run = call},
    {"call-after-pause", .run = call, .pause_ms = 5},
    {"children", .run = keep_children, .prepare = raise_descriptor_limit},
    {"round-trip", .run = round_trip, .prepare = prepare_items},
    {"map", .run = map, .prepare = prepare_items},
    {"map-short", .run = map_short, .prepare = prepare_short},
    {"map-long", .run = map_long, .prepare = prepare_long},
    {"stream", .run = stream, .prepare = prepare_items},
    {"slow-map", .run = map_slowly, .prepare = prepare_items},
    {"crowded-map", .run = map_slowly, .prepare = prepare_crowd},
    {"futures", .run = submit_and_join, .prepare = prepare_items},
    {"workers", .run = live_a_pool, .prepare = work_prepare_map},
    {"argument", .run = send_argument, .prepare = prepare_argument},
    {"shared", .run = send_shared, .prepare = prepare_shared},
    {"codec", .run = code_records},
    {"parent-copies", .measure = count_parent_copies, .prepare = prepare_copies},
    {"worker-copies", .measure = count_worker_copies, .prepare = prepare_copies},
    {"idle-memory", .measure = weigh_idle_worker, .prepare = prepare_used_worker},
    {"waiting-cpu", .measure = watch_waiting, .prepare = prepare_used_worker},
    {0},
};

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], BARE_START) == 0)
        return 0;
    procstart_init(argc, argv);
    return bench_main(argc, argv, cases, floor_cases);
}
