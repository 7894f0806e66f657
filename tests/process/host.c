/* Whatever a POSIX host has done to its descriptors and signals, the library works and leaves it.
 */
#include "tests/process/common.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>

static void do_nothing(G_GNUC_UNUSED int number) {
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};

    ck_assert_int_eq(sigaction(number, &action, NULL), 0);
}

static void mask(int how, int number) {
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, NULL);
}

/* Input that is partly unread, capture, a time limit and a stop. */
static void exercise(Kind kind) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(MIB);

    procstart_launcher_set_input(launcher, input);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) echo = start(kind, launcher, ARGV("copy:0:1"));
    finish(echo);
    assert_pattern(procstart_process_get_output(echo, STDOUT), MIB);
    run(kind, launcher, ARGV("close:0", "flood:1:200000"));

    g_autoptr(ProcstartProcess) stopped = start(kind, launcher, ARGV("hang"));
    procstart_process_stop(stopped, AGES);
    g_autoptr(ProcstartProcess) slow = start_on_short_time(kind, launcher, ARGV("hang"));
    ASSERT_FAILS(kind, slow, PROCSTART_ERROR_TIME_LIMIT);
}

TEST_BOTH(the_hosts_signal_state_is_left_alone) {
    g_autofree char *before = NULL, *after = NULL;
    sigset_t pending;

    handle(SIGUSR1, do_nothing);
    mask(SIG_BLOCK, SIGTERM);
    mask(SIG_BLOCK, SIGPIPE);
    before = actor_list_signals();
    exercise(kind);
    after = actor_list_signals();
    ck_assert_str_eq(after, before);
    sigpending(&pending);
    ck_assert(!sigismember(&pending, SIGPIPE));
}

TEST_BOTH(a_child_has_an_empty_mask_and_the_default_sigpipe_but_keeps_nohup) {
    const char *own = kind == TASK && !os_ends_orphans() ? "IO:handled " : "";
    g_autofree char *nohup = g_strconcat("HUP:ignored ", own, NULL);

    signal(SIGHUP, SIG_DFL);
    ASSERT_OUTPUT(kind, NULL, ARGV("signals"), own);
    mask(SIG_BLOCK, SIGTERM);
    handle(SIGUSR1, do_nothing);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    ASSERT_OUTPUT(kind, NULL, ARGV("signals"), nohup);
    signal(SIGHUP, do_nothing);
    ASSERT_OUTPUT(kind, NULL, ARGV("signals"), own);
}

TEST_BOTH(a_host_with_every_signal_blocked_works) {
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    exercise(kind);
}

/* A thread that left it unblocked would take the signal, and that would end the process. */
TEST(the_background_thread_takes_none_of_the_hosts_signals) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    sigset_t wanted;
    int number;

    procstart_launcher_set_time_limit(launcher, AGES);
    g_autoptr(ProcstartProcess) process = start(TASK, launcher, ARGV("hang"));
    exercise(PROGRAM);
    mask(SIG_BLOCK, SIGUSR2);
    kill(getpid(), SIGUSR2);
    exercise(PROGRAM);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    ck_assert_int_eq(sigwait(&wanted, &number), 0);
    ck_assert(!procstart_process_wait(process, 0, NULL));
}

TEST_BOTH(signals_that_interrupt_system_calls_disturb_nothing) {
    const struct timeval often = {0, 300 * test_slowdown()};
    GError *error = NULL;

    handle(SIGALRM, do_nothing);
    handle(SIGCHLD, do_nothing);
    setitimer(ITIMER_REAL, &(struct itimerval){often, often}, NULL);
    for (int i = 0; i < 3; i++) {
        g_autoptr(GBytes) result = NULL;
        exercise(kind);
        ASSERT_OK(procstart_call(NULL, make_bytes, &(int){4 * MIB}, &result, &error), error);
        assert_pattern(result, 4 * MIB);
    }

    g_autoptr(ProcstartProcess) process = start(kind, NULL, ARGV("hang"));
    gint64 before = g_get_monotonic_time();
    ck_assert(!procstart_process_wait(process, 30 * MILLISECOND, &error));
    ck_assert_int_ge(g_get_monotonic_time() - before, 30 * MILLISECOND);
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static void assert_results_arrive_and_failures_stay_failures(void) {
    GError *error = NULL;

    for (int i = test_scale(40); i > 0; i--) {
        g_autoptr(GBytes) result = NULL;
        ASSERT_OK(procstart_call(NULL, make_bytes, &i, &result, &error), error);
        assert_pattern(result, i);

        Kind kind = i % 2 ? PROGRAM : TASK;
        g_autoptr(ProcstartProcess) process = start(kind, NULL, ARGV("exit:3"));
        GError *failure = failure_of(kind, process);
        int code = 3;
        gboolean known = procstart_process_get_exit_code(process, &code);
        ASSERT_ERROR(&failure, PROCSTART_ERROR_DIED, known ? "code 3" : "unknown");
        ck_assert_int_eq(code, 3);
    }
    g_autoptr(ProcstartProcess) endless = start(TASK, NULL, ARGV("hang"));
    procstart_process_stop(endless, 0);
    ck_assert(!test_is_running(procstart_process_get_pid(endless)));
}

TEST(a_host_may_ignore_sigchld) {
    signal(SIGCHLD, SIG_IGN);
    assert_results_arrive_and_failures_stay_failures();
}

static void reap_everything(G_GNUC_UNUSED int number) {
    int saved = errno;

    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

TEST(a_host_may_reap_every_child_itself) {
    handle(SIGCHLD, reap_everything);
    assert_results_arrive_and_failures_stay_failures();
}

TEST(the_hosts_own_children_are_not_reaped) {
    g_autoptr(TestRun) own = test_start(ARGV(ACTOR_PATH, "exit:6"), NULL);

    WAIT_UNTIL_GONE(own->pid);
    exercise(TASK);
    ck_assert_int_eq(test_finish(own)->exit_code, 6);
}

TEST_BOTH(a_host_without_standard_streams_works) {
    for (int closed = 1; closed < 8; closed = closed * 2 + 1) { /* a bit for each stream */
        int saved[3];

        for (int fd = 0; fd < 3; fd++)
            saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 100);
        for (int fd = 0; fd < 3; fd++) {
            if (closed & 1 << fd)
                close(fd);
        }
        run(kind, NULL, ARGV("copy:0:1", closed & 2 ? "say:1:lost" : "say:1:", "say:2:"));
        exercise(kind);

        /* A host that opens its streams again relies on getting these numbers. */
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
        g_autoptr(ProcstartProcess) process = start_held(kind, launcher);
        for (int fd = 0; fd < 3; fd++) {
            ck_assert_int_eq(fcntl(fd, F_GETFD) < 0, (closed >> fd) & 1);
            dup2(saved[fd], fd);
            close(saved[fd]);
        }
        release(process);
        finish(process);
    }
}

TEST_BOTH(close_on_exec_streams_still_reach_the_child) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    int fd = create_file("log");
    int saved = dup(STDOUT_FILENO);

    dup2(fd, STDOUT_FILENO);
    fcntl(STDOUT_FILENO, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    procstart_launcher_pass_fd(launcher, fd, fd);
    g_autofree char *step = g_strdup_printf("say:%d:b", fd);
    run(kind, launcher, ARGV("say:1:a", step));
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(fcntl(fd, F_GETFL) & O_NONBLOCK, 0);
    dup2(saved, STDOUT_FILENO);
    ck_assert_str_eq(file_text("log"), "ab");
}

TEST(the_librarys_descriptors_do_not_reach_the_hosts_own_programs) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(TestRun) before = ASSERT_SUCCEEDS(test_start(ARGV(ACTOR_PATH, "fds"), NULL));
    GPollFD pollfd;

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = start_held(TASK, launcher);
    ck_assert(procstart_process_get_pollfd(process, &pollfd, NULL));
    g_autoptr(TestRun) after = ASSERT_SUCCEEDS(test_start(ARGV(ACTOR_PATH, "fds"), NULL));
    ck_assert_str_eq(after->out, before->out);
}

static gboolean find_lock(const char *const *path, gboolean *locked, G_GNUC_UNUSED GError **error) {
    struct flock lock = {.l_type = F_WRLCK};
    gboolean ok = fcntl(open(*path, O_WRONLY), F_GETLK, &lock) == 0;

    *locked = lock.l_type != F_UNLCK;
    return ok;
}
PROCSTART_DEFINE_TASK(find_lock, string, boolean);

/* Closing any copy of a descriptor would drop them. */
TEST_BOTH(passing_a_file_keeps_the_hosts_record_locks) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    const char *path = test_tmp_path("locked");
    int fd = create_file("locked");
    gboolean locked;

    ck_assert_int_eq(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    procstart_launcher_pass_fd(launcher, fd, fd);
    procstart_launcher_pass_fd(launcher, fd, STDOUT_FILENO);
    run(kind, launcher, ARGV("say:1:x"));
    ck_assert(procstart_call(NULL, find_lock, &path, &locked, NULL));
    ck_assert(locked);
}

static void assert_exits_cleanly(pid_t pid) {
    int status;

    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, 0);
}

TEST_BOTH(the_library_works_on_both_sides_of_the_hosts_own_fork) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    if (kind == TASK && !test_threads_work_after_fork())
        SKIP("a task needs a thread, and none can start here in the copy");
    if (test_threads_work_after_fork())
        procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_set_own_group(launcher, TRUE);
    ProcstartProcess *earlier = start_held(kind, launcher);
    pid_t copy = check_fork();
    if (copy == 0) {
        exercise(kind);
        procstart_process_free(earlier);
        exercise(kind);
        procstart_launcher_free(launcher);
        _exit(0);
    }
    exercise(kind);
    assert_exits_cleanly(copy);
    release(earlier);
    finish(earlier);
    procstart_process_free(earlier);
}

/* A capture starts the background thread. If the fork met it inside AddressSanitizer's allocator,
 * the copy's own background thread would hang there. */
TEST(the_host_may_fork_just_as_the_background_thread_starts) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    if (!test_threads_work_after_fork())
        SKIP("no thread can start here in the copy of a process that had several");
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    for (int i = test_is_under("asan") ? 100 : test_scale(20); i > 0; i--) {
        ProcstartProcess *process = start(PROGRAM, launcher, ARGV("hang"));
        pid_t copy = check_fork();
        if (copy == 0) {
            procstart_process_free(start(PROGRAM, launcher, ARGV("hang")));
            procstart_process_free(process);
            procstart_launcher_free(launcher);
            _exit(0);
        }
        assert_exits_cleanly(copy);
        procstart_process_free(process);
    }
}

TEST(a_copy_of_the_host_does_not_hang_on_its_parents_child) {
    g_autoptr(ProcstartProcess) process = start(TASK, NULL, ARGV("hang"));
    pid_t copy = check_fork();

    if (copy == 0) {
        int count;
        test_capture_log();
        gboolean joined = procstart_process_join(process, act, &count, NULL);
        procstart_process_stop(process, 0);
        _exit(joined);
    }
    assert_exits_cleanly(copy);
    ck_assert(test_is_running(procstart_process_get_pid(process)));
}

static int forks_are_over;

static gpointer keep_starting(G_GNUC_UNUSED gpointer data) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    while (!g_atomic_int_get(&forks_are_over)) {
        g_autoptr(ProcstartProcess) process = try_start(
            method_is(PROCSTART_METHOD_FORK) ? PROGRAM : TASK, launcher, ARGV("say:1:x"), NULL);
        if (!process || !procstart_process_wait(process, -1, NULL))
            return GINT_TO_POINTER(FALSE);
    }
    return GINT_TO_POINTER(TRUE);
}

TEST(the_host_may_fork_while_another_thread_starts_children) {
    if (test_is_under("valgrind"))
        SKIP("what the other thread holds at the fork counts as a leak of the copy");
    GThread *thread = g_thread_new("starter", keep_starting, NULL);

    for (int i = test_scale(200); i > 0; i--) {
        pid_t copy = fork();
        if (copy == 0)
            _exit(procstart_get_method() == 0);
        assert_exits_cleanly(copy);
    }
    g_atomic_int_set(&forks_are_over, TRUE);
    ck_assert(g_thread_join(thread));
}
