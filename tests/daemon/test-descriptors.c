/* A host that holds nothing of the library's closes every descriptor, as a daemon does, and opens
 * files of its own on the same numbers. */
#include "tests/support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/eventfd.h>
#endif

/* The numbers below this that were open at first are the test harness's. */
#define END 256

/* Enough children for the background thread to use a poller. */
#define CROWD 30

typedef enum {
    KIND_FILE,   /* always ready, and a read or write moves its offset */
    KIND_SOCKET, /* never ready, and its other end sees a write */
    KIND_EVENT,  /* has the same inode as the library's own flags */
} Kind;

static gboolean is_harness[END];
static Kind kind;
static int other_end; /* of the socket */

static gboolean twice(const int *number, int *result, G_GNUC_UNUSED GError **error) {
    *result = 2 * *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(twice, int, int);

static gboolean await_file(char *const *path, int *unused, G_GNUC_UNUSED GError **error) {
    for (int i = 0; i < 6000 && access(*path, F_OK) != 0; i++)
        g_usleep(20000);
    *unused = 0;
    return TRUE;
}
PROCSTART_DEFINE_TASK(await_file, string, int);

static void begin(Kind wanted) {
    if (test_is_under("tsan"))
        SKIP("closing another thread's descriptor is a race to ThreadSanitizer");
    kind = wanted;
    for (int fd = 0; fd < END; fd++)
        is_harness[fd] = fd <= STDERR_FILENO || fcntl(fd, F_GETFD) >= 0;
}

static int move_out_of_the_way(int fd) {
    int high = fcntl(fd, F_DUPFD_CLOEXEC, END);
    if (high < 0)
        SKIP("too few descriptors are allowed");
    close(fd);
    return high;
}

static int open_own_file(void) {
    int ends[2];
#ifdef __linux__
    if (kind == KIND_EVENT)
        return move_out_of_the_way(eventfd(1, EFD_NONBLOCK));
#endif
    if (kind == KIND_FILE) {
        ck_assert(g_file_set_contents(test_tmp_path("own"), "the host's own", -1, NULL));
        return move_out_of_the_way(open(test_tmp_path("own"), O_RDWR));
    }
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    other_end = move_out_of_the_way(ends[1]);
    return move_out_of_the_way(ends[0]);
}

static void take_every_number(int own) {
    for (int fd = 0; fd < END; fd++)
        if (!is_harness[fd])
            dup2(own, fd);
}

static gboolean has_every_number(void) {
    for (int fd = 0; fd < END; fd++)
        if (!is_harness[fd] && fcntl(fd, F_GETFD) != 0)
            return FALSE;
    return TRUE;
}

static void assert_untouched(int own) {
    ck_assert(has_every_number());
    guint64 count = 0;
    if (kind == KIND_FILE)
        ck_assert_int_eq(lseek(own, 0, SEEK_CUR), 0);
    else if (kind == KIND_SOCKET)
        ck_assert_int_eq(poll(&(struct pollfd){other_end, POLLIN, 0}, 1, 0), 0);
    else /* qemu-user leaves a duplicate's count in its host's byte order */
        ck_assert(read(own, &count, sizeof count) == sizeof count &&
                  (count == 1 || (test_is_under("qemu") && GUINT64_SWAP_LE_BE(count) == 1)));
    ck_assert_int_eq(fcntl(own, F_GETFL) & O_ASYNC, 0);
}

static void assert_a_fork_keeps_them(void) {
    pid_t pid = fork();
    if (pid == 0)
        _exit(has_every_number() ? 0 : 1);
    int status = -1;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, 0);
}

static void assert_starts_work(void) {
    GError *error = NULL;
    int number = 21, result = 0;
    ASSERT_OK(procstart_call(NULL, twice, &number, &result, &error), error);
    ck_assert_int_eq(result, 42);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    ASSERT_OK(procstart_pool_call(pool, twice, &result, &number, &error), error);
    ck_assert_int_eq(number, 84);
}

static void assert_they_can_be_passed(void) {
    for (int fd = 0, n = 0; n < 8; fd++) {
        if (is_harness[fd])
            continue;
        GError *error = NULL;
        g_autoptr(ProcstartHandle) handle = procstart_handle_new(fd, &error);
        ASSERT_OK(handle, error);
        n++;
    }
}

static gint64 get_cpu_time(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * G_TIME_SPAN_SECOND +
           usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}

static void assert_nothing_spins(void) {
    gint64 before = get_cpu_time();
    g_usleep(300000);
    ck_assert_int_lt(get_cpu_time() - before, 100000 * (gint64)test_slowdown());
}

/* Of each four, one is a task, one has pipes and one has a lifeline. */
static gint64 leave_child(int index) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *path = g_strdup(test_tmp_path("go"));
    procstart_launcher_set_detached(launcher, TRUE);
    procstart_launcher_set_own_group(launcher, index % 4 == 2);
    if (index % 4 == 1) {
        g_autoptr(GBytes) input = g_bytes_new_take(g_malloc0(1 << 20), 1 << 20);
        procstart_launcher_set_input(launcher, input);
        procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    }
    /* It also ends when the test's folder is removed. */
    const char *script = "while [ ! -e \"$0\" ] && [ -d \"${0%/*}\" ]; do sleep 1; done";
    GError *error = NULL;
    g_autoptr(ProcstartProcess) process =
        index % 4 == 0 ? procstart_start(launcher, await_file, &path, &error)
                       : procstart_start_program(launcher, ARGV("sh", "-c", script, path), &error);
    ASSERT_OK(process, error);
    return procstart_process_get_pid(process);
}

static void close_behind_children(Kind wanted, int n) {
    gint64 pids[CROWD];
    begin(wanted);
    int own = open_own_file();
    for (int i = 0; i < n; i++)
        pids[i] = leave_child(i);
    take_every_number(own);

    assert_a_fork_keeps_them();
    assert_they_can_be_passed();
    assert_starts_work();
    assert_nothing_spins();
    for (int i = 0; i < n; i++)
        ck_assert(test_is_running(pids[i]));

    ck_assert(g_file_set_contents(test_tmp_path("go"), "", 0, NULL));
    for (int i = 0; i < n; i++)
        WAIT_UNTIL_GONE(pids[i]);
    WAIT_UNTIL(test_count_zombies() == 0);
    assert_starts_work();
    assert_untouched(own);
}

TEST(freed_children_leave_the_hosts_files_alone) {
    close_behind_children(KIND_FILE, 4);
}

TEST(freed_children_leave_the_hosts_events_alone) {
    close_behind_children(KIND_EVENT, 4);
}

TEST(a_crowd_of_freed_children_is_reaped_though_no_descriptor_gets_ready) {
    close_behind_children(KIND_SOCKET, CROWD);
}

static guint64 count_reads(void) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/io", &text, NULL, NULL) || !strstr(text, "syscr: "))
        SKIP("this system does not count a process's reads");
    return g_ascii_strtoull(strstr(text, "syscr: ") + strlen("syscr: "), NULL, 10);
}

/* A file that the library opened for a moment could be the host's by the time it is closed. */
TEST(no_file_is_read_for_the_usage_of_a_freed_child) {
    if (test_is_under("valgrind"))
        SKIP("Valgrind's threads take turns by reading");
    const gsize size = 32 << 20; /* only the children of a large parent are sampled */
    g_autofree guint8 *ballast = g_malloc(size);
    for (gsize i = 0; i < size; i += 1024)
        ((volatile guint8 *)ballast)[i] = 1;
    gint64 pid = leave_child(1);

    guint64 first = count_reads();
    guint64 second = count_reads();
    g_usleep(200000);
    ck_assert_uint_eq(count_reads() - second, second - first);
    ck_assert(g_file_set_contents(test_tmp_path("go"), "", 0, NULL));
    WAIT_UNTIL_GONE(pid);
}

TEST(a_fork_server_leaves_the_hosts_sockets_alone) {
    begin(KIND_SOCKET);
    int own = open_own_file();
    assert_starts_work();
    take_every_number(own);
    assert_a_fork_keeps_them();
    assert_they_can_be_passed();
    assert_starts_work();
    ck_assert_int_eq(test_count_zombies(), 0);
    assert_untouched(own);
}

TEST(the_library_can_take_its_lost_numbers_again) {
    begin(KIND_FILE);
    gint64 pids[3];
    for (gsize i = 0; i < G_N_ELEMENTS(pids); i++) {
        assert_starts_work();
        pids[i] = leave_child((int)i);
        for (int fd = 0; fd < END; fd++)
            if (!is_harness[fd])
                close(fd);
    }
    ck_assert(g_file_set_contents(test_tmp_path("go"), "", 0, NULL));
    for (gsize i = 0; i < G_N_ELEMENTS(pids); i++)
        WAIT_UNTIL_GONE(pids[i]);
    assert_starts_work();
    WAIT_UNTIL(test_count_zombies() == 0);
}
