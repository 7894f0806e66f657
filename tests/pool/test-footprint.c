/* Memory under a long stream and a large map, and CPU use at rest. */
#include "tests/pool/fixture.h"

#include <string.h>

#ifdef G_OS_WIN32
#include <windows.h>

#include <psapi.h>
#elif !defined(__linux__)
#include <sys/resource.h>
#endif

#ifdef __linux__
/* The number after the label in a status file of /proc. */
static gint64 read_status(const char *path, const char *label) {
    g_autofree char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    const char *line = text ? strstr(text, label) : NULL;
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : -1;
}
#endif

/* The most memory that this process has held, in KiB. */
static gint64 get_peak(void) {
#ifdef G_OS_WIN32
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return (gint64)counters.PeakWorkingSetSize / 1024;
#elif defined(__linux__)
    return read_status("/proc/self/status", "VmHWM:");
#else
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    return usage.ru_maxrss / 1024;
#else
    return usage.ru_maxrss;
#endif
#endif
}

static gboolean report_peak(G_GNUC_UNUSED const void *nothing, gint64 *peak, GError **error) {
    *peak = get_peak();
    return perform(ACT_MEET, 0, error);
}
PROCSTART_DEFINE_TASK(report_peak, none, int64);

/* The peaks of this process and both workers, added up. */
static gint64 sum_peaks(ProcstartPool *pool) {
    GError *error = NULL;
    gint64 peaks[2];

    g_atomic_int_set(&board->arrived, 0);
    g_atomic_int_set(&board->expected, 2);
    ASSERT_OK(procstart_pool_map(pool, report_peak, NULL, peaks, 2, &error), error);
    ck_assert(peaks[0] > 0 && peaks[1] > 0);
    return peaks[0] + peaks[1] + get_peak();
}

static void need_plain_malloc(void) {
    if (test_is_under("asan") || test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("a memory checker holds on to freed memory");
    if (test_is_under("gvisor"))
        SKIP("gVisor does not tell a process's peak");
}

static void stream(ProcstartPool *pool, gint64 n) {
    enum {
        WINDOW = 64
    };
    ProcstartFuture *window[WINDOW];

    for (gint64 i = 0; i < n + WINDOW; i++) {
        ProcstartFuture **place = &window[i % WINDOW];
        gint64 result;

        if (i >= WINDOW) {
            if (!procstart_future_join(*place, square, &result, NULL) ||
                result != (i - WINDOW) * (i - WINDOW))
                ck_abort_msg("Item %d is wrong", (int)(i - WINDOW));
            procstart_future_free(*place);
        }
        if (i < n)
            *place = procstart_pool_submit(pool, square, &i, NULL);
    }
}

static void assert_stream_is_flat(gint64 n) {
    need_plain_malloc();
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);

    stream(pool, n / 10);
    gint64 before = sum_peaks(pool);
    stream(pool, n - n / 10);
    ck_assert_int_lt(sum_peaks(pool) - before, 2048);
}

TEST_WITH_TIMEOUT(a_million_items_through_64_futures_hold_memory_flat, 120) {
    assert_stream_is_flat(test_scale(1000000));
}

SLOW_TEST(ten_million_items_through_64_futures_hold_memory_flat) {
    assert_stream_is_flat(10000000);
}

/* A worker on another node has a backlog of items on their way, which takes a fixed amount more.
 * The map is longer there, so that keeping all of its items would still exceed that. */
#ifdef TEST_ON_NODES
#define KIB_FOR_BACKLOGS 20480
#define LONG_MAP 12000000
#else
#define KIB_FOR_BACKLOGS 0
#define LONG_MAP 3000000
#endif

TEST(a_map_needs_a_fixed_amount_beyond_its_arrays) {
    const int n = LONG_MAP;
    GError *error = NULL;

    need_plain_malloc();
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    g_autofree gint64 *numbers = g_new(gint64, n);
    g_autofree gint64 *squares = g_new(gint64, n);
    for (int i = 0; i < n; i++)
        numbers[i] = squares[i] = i;

    ASSERT_OK(procstart_pool_map(pool, square, numbers, squares, n / 20, &error), error);
    gint64 before = sum_peaks(pool);
    ASSERT_OK(procstart_pool_map(pool, square, numbers, squares, n, &error), error);
    ck_assert_int_lt(sum_peaks(pool) - before, 4096 + KIB_FOR_BACKLOGS);
    ck_assert_int_eq(squares[n - 1], (gint64)(n - 1) * (n - 1));
}

static gboolean measure(const char *const *text, gsize *length, G_GNUC_UNUSED GError **error) {
    *length = strlen(*text);
    return TRUE;
}
PROCSTART_DEFINE_TASK(measure, string, size);

TEST(a_map_of_large_arguments_encodes_only_a_few_at_a_time) {
    enum {
        N = 1000,
        SIZE = 200000
    };
    g_autofree char *text = g_strnfill(SIZE, 't');
    char *texts[N];
    gsize lengths[N];
    GError *error = NULL;

    need_plain_malloc();
    g_autoptr(ProcstartPool) pool = start_pool(NULL, 2);
    for (int i = 0; i < N; i++)
        texts[i] = i < N / 2 ? text + SIZE : text;

    gint64 before = sum_peaks(pool);
    ASSERT_OK(procstart_pool_map(pool, measure, texts, lengths, N, &error), error);
    ck_assert_int_lt(sum_peaks(pool) - before, 16384 + KIB_FOR_BACKLOGS);
    ck_assert_uint_eq(lengths[N - 1], SIZE);
}

#ifdef __linux__

/* Grows whenever a thread of the process, other than the test's own, is given a CPU. */
static gint64 count_switches(int pid) {
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    gint64 switches = 0;

    ck_assert_ptr_nonnull(threads);
    for (const char *name; (name = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(folder, name, "status", NULL);

        if (g_ascii_strtoll(name, NULL, 10) != test_get_pid())
            switches += read_status(path, "\nvoluntary_ctxt_switches:") +
                        read_status(path, "\nnonvoluntary_ctxt_switches:");
    }
    return switches;
}

static gint64 count_all_switches(void) {
    return count_switches((int)test_get_pid()) + count_switches(get_worker(0)) +
           count_switches(get_worker(1)) + count_switches(g_atomic_int_get(&board->parents[0]));
}

static gboolean rests_for(gint64 time) {
    gint64 before = count_all_switches();

    g_usleep((gulong)time);
    return count_all_switches() == before;
}

TEST(an_idle_pool_uses_no_cpu) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GPollFD pollfd;

    if (test_is_under("tsan") || test_is_under("qemu"))
        SKIP("this runs a thread of its own in every process");
    procstart_launcher_set_time_limit(launcher, 400 * G_TIME_SPAN_MILLISECOND * test_slowdown());
    g_autoptr(ProcstartPool) pool = start_pool(launcher, 2);
    ck_assert(procstart_pool_get_pollfd(pool, &pollfd, NULL));
    ASSERT_FAILS(submit(pool, 0, ACT_EXIT), PROCSTART_ERROR_DIED);
    assert_full_size(pool, 2);
    warm_up(pool);

    G_GNUC_UNUSED g_autoptr(ProcstartFuture) unjoined = occupy(pool, 1, ACT_NAP);
    WAIT_UNTIL(rests_for(50 * G_TIME_SPAN_MILLISECOND) &&
               rests_for(1100 * G_TIME_SPAN_MILLISECOND));
}

#else

TEST(an_idle_pool_uses_no_cpu) {
    SKIP("the test counts context switches in /proc");
}

#endif
