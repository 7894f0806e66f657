/* A pool under procstart-mpi, on two nodes with one worker each. The worker at home is kept busy,
 * so that every item crosses to the other node. */
#include <time.h>
#include <unistd.h>

#include <procstart.h>

#include "warm.h"
#include "work.h"

static GError *failure;
#define TRY(call)                                                                                  \
    ((call) ? (void)0 : bench_fail(failure ? failure->message : #call, __FILE__, __LINE__))

/* ---- Tasks ---- */

static gboolean apply(const gint64 *value, gint64 *result, GError **error) {
    (void)error;
    *result = procstart_worker_get_node() == 1 ? work_apply(*value) : 0;
    return TRUE;
}
PROCSTART_DEFINE_TASK(apply, int64, int64);

typedef struct {
    guint64 *values;
    gsize n;
} Numbers;
PROCSTART_DEFINE_STRUCT(Numbers, PROCSTART_FIELD_ARRAY(Numbers, values, n, uint64));

static gboolean sum_numbers(const Numbers *numbers, guint64 *sum, GError **error) {
    (void)error;
    *sum = procstart_worker_get_node() == 1 ? work_sum(numbers->values, numbers->n) : 0;
    return TRUE;
}
PROCSTART_DEFINE_TASK(sum_numbers, Numbers, uint64);

static gboolean sleep_at_home(const gint64 *seconds, gint64 *result, GError **error) {
    (void)error;
    *result = procstart_worker_get_node();
    if (*result == 0)
        g_usleep((gulong)*seconds * G_USEC_PER_SEC);
    return TRUE;
}
PROCSTART_DEFINE_TASK(sleep_at_home, int64, int64);

static double cpu_time(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used;
    CHECK(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static gboolean get_pid(const gint64 *unused, gint64 *pid, GError **error) {
    (void)unused;
    (void)error;
    *pid = procstart_worker_get_node() == 1 ? getpid() : -1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_pid, int64, int64);

/* ---- Cases ---- */

static ProcstartPool *pool;
static Numbers large;

/* The sleeper is never joined: its worker ends with this program. */
static void start_pool(void) {
    pool = procstart_pool_new(NULL, 0);
    TRY(procstart_pool_start(pool, &failure));
    CHECK(procstart_pool_get_n_nodes(pool) == 2 && procstart_pool_get_n_workers(pool) == 2);
    ProcstartFuture *sleeper =
        procstart_pool_submit(pool, sleep_at_home, &(gint64){3600}, &failure);
    TRY(sleeper != NULL);
    CHECK(!procstart_future_wait(sleeper, 100000, NULL));
}

static void round_trip(void) {
    gint64 argument = work_next_argument();
    gint64 result = 0;
    TRY(procstart_pool_call(pool, apply, &argument, &result, &failure));
    CHECK(result == work_apply(argument));
}

static double time_round_trip(void) {
    return warm_time(round_trip);
}

static double time_first_round_trip(void) {
    round_trip();
    g_usleep(100000);
    double start = bench_now();
    round_trip();
    return bench_now() - start;
}

static void prepare_map(void) {
    start_pool();
    work_prepare_map();
}

static void map(void) {
    TRY(procstart_pool_map(pool, apply, work_items, work_results, bench_size, &failure));
    work_check_map();
}

static double time_map(void) {
    return warm_time(map);
}

static void prepare_argument(void) {
    start_pool();
    large = (Numbers){work_new_numbers(), work_count_numbers()};
}

static void send_argument(void) {
    guint64 sum = 0;
    TRY(procstart_pool_call(pool, sum_numbers, &large, &sum, &failure));
    work_check_sum(sum);
}

static double time_argument(void) {
    return warm_time(send_argument);
}

/* Of the worker, its agent, procstart-mpi and the launcher's daemon, each the parent of the last.
 */
static double count_node_cpu(pid_t pid) {
    double used = 0;
    for (int i = 0; i < 4; i++) {
        used += cpu_time(pid);
        pid = (pid_t)(bench_read_proc(pid, "status", "PPid:") / 1024);
    }
    return used;
}

/* The share of one core that the other node uses, from half a second after its last item. */
static double watch_idle_node(void) {
    gint64 pid = 0;
    TRY(procstart_pool_call(pool, get_pid, &pid, &pid, &failure));
    CHECK(pid > 0);
    g_usleep(500000);
    double start = bench_now();
    double used = count_node_cpu((pid_t)pid);
    g_usleep(500000);
    return (count_node_cpu((pid_t)pid) - used) / (bench_now() - start);
}

static const Case cases[] = {
    {"round-trip", .measure = time_round_trip, .prepare = start_pool},
    {"first-round-trip", .measure = time_first_round_trip, .prepare = start_pool},
    {"map", .measure = time_map, .prepare = prepare_map},
    {"argument", .measure = time_argument, .prepare = prepare_argument},
    {"idle", .measure = watch_idle_node, .prepare = start_pool},
    {0},
};

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    return bench_main(argc, argv, cases, NULL);
}
