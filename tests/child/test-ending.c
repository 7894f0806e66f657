/* How a task ends: by exit() and its like, with output still buffered, and under users' tools. */
#include "tests/child/common.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef G_OS_WIN32
#include <io.h>
#define pipe(ends) _pipe(ends, 4096, _O_BINARY)
#else
#include <pthread.h>
#include <unistd.h>
#endif

static void say(const char *text) {
    if (write(1, text, (unsigned)strlen(text)) < 0)
        abort();
}

static void leave_mark(void) {
    if (g_getenv("TEST_MARKS_EXITS") != NULL)
        say("an older handler ran;");
}

static void leave_own_mark(void) {
    say("the task's handler ran;");
}

TEST_CONSTRUCTOR_(register_handlers) {
    (void)atexit(leave_mark);
#ifdef __GLIBC__
    (void)at_quick_exit(leave_mark);
#endif
}

static gpointer exit_from_thread(G_GNUC_UNUSED gpointer unused) {
    exit(3);
}

static gpointer read_for_ever(gpointer stream) {
    char line[80];
    while (fgets(line, sizeof line, stream) != NULL)
        continue;
    return NULL;
}

static gpointer write_for_ever(gpointer stream) {
    while (fputs("more than the pipe holds", stream) >= 0)
        continue;
    return NULL;
}

static void leave_blocked(GThreadFunc body, int end, const char *mode) {
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    g_thread_unref(g_thread_new("blocked", body, fdopen(ends[end], mode)));
    g_usleep(100 * G_TIME_SPAN_MILLISECOND);
}

static void *volatile sink;

/* Prints to stdout and to the file "log", with no flush, and then ends as it is told to. */
static gboolean end_by(char *const *how, G_GNUC_UNUSED void *nothing,
                       G_GNUC_UNUSED GError **error) {
    FILE *log = g_fopen(g_getenv("TEST_LOG"), "a");
    if (log == NULL || fputs("logged;", log) < 0 || printf("printed;") < 0)
        return FALSE;
    if (strstr(*how, "reader") != NULL)
        leave_blocked(read_for_ever, 0, "r");
    if (strstr(*how, "writer") != NULL)
        leave_blocked(write_for_ever, 1, "w");
    if (strstr(*how, "handler") != NULL)
        (void)atexit(leave_own_mark);
    for (int i = 0; strstr(*how, "leak") != NULL && i < 100; i++)
        sink = malloc(1000);
    if (strstr(*how, "thread") != NULL)
        g_thread_join(g_thread_new("exits", exit_from_thread, NULL));
    if (strstr(*how, "exit") != NULL)
        exit(3);
#ifdef __GLIBC__
    if (strstr(*how, "quick") != NULL)
        quick_exit(3);
    if (strstr(*how, "unwind") != NULL)
        pthread_exit(NULL);
#endif
    return TRUE;
}
PROCSTART_DEFINE_TASK(end_by, string, none);

static ProcstartLauncher *make_launcher(void) {
    static int output = -1;
    ProcstartLauncher *launcher = procstart_launcher_new();

    if (output >= 0)
        close(output);
    (void)g_remove(test_tmp_path("log"));
    output = g_open(test_tmp_path("out"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    procstart_launcher_pass_fd(launcher, output, 1);
    procstart_launcher_setenv(launcher, "TEST_MARKS_EXITS", "1");
    procstart_launcher_setenv(launcher, "TEST_LOG", test_tmp_path("log"));
    return launcher;
}

static void assert_file_is(const char *name, const char *expected) {
    g_autofree char *text = NULL;

    ck_assert(g_file_get_contents(test_tmp_path(name), &text, NULL, NULL));
    ck_assert_str_eq(text, expected);
}

static void assert_call_dies(const char *how, const char *code, const char *printed) {
    g_autoptr(ProcstartLauncher) launcher = make_launcher();
    GError *error = NULL;

    ck_assert(!procstart_call(launcher, end_by, &how, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, code);
    assert_file_is("out", printed);
    assert_file_is("log", *printed != '\0' ? "logged;" : "");
}

/* Without on_exit() a child cannot both keep its code and skip the handlers. */
static void need_on_exit(void) {
#if !defined(__GLIBC__) && !defined(G_OS_WIN32)
    SKIP("this C library has no on_exit()");
#endif
}

static void need_threads_in_tasks(void) {
    if (!test_threads_work_after_fork() && procstart_get_method() != PROCSTART_METHOD_SPAWN)
        SKIP("no thread can start after a fork here");
}

TEST(exit_writes_the_output_and_runs_only_the_tasks_own_handlers) {
    need_on_exit();
    assert_call_dies("exit", "code 3", "printed;");
    assert_call_dies("handler, exit", "code 3", "the task's handler ran;printed;");
}

TEST(exit_from_another_thread_does_the_same) {
    need_on_exit();
    need_threads_in_tasks();
    assert_call_dies("thread", "code 3", "printed;");
}

TEST(exit_from_an_item_or_an_initializer_does_the_same) {
    const char *how = "exit";
    GError *error = NULL;

    need_on_exit();
    g_autoptr(ProcstartLauncher) for_item = make_launcher();
    g_autoptr(ProcstartPool) pool = procstart_pool_new(for_item, 1);
    ck_assert(!procstart_pool_map(pool, end_by, &how, NULL, 1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "code 3");
    g_clear_pointer(&pool, procstart_pool_free);
    assert_file_is("out", "printed;");

    g_autoptr(ProcstartLauncher) for_initializer = make_launcher();
    pool = procstart_pool_new(for_initializer, 1);
    ASSERT_OK(procstart_pool_set_initializer(pool, end_by, &how, &error), error);
    ck_assert(!procstart_pool_start(pool, &error));
    ASSERT_CONTAINS(error->message, "code 3");
    g_clear_error(&error);
    assert_file_is("out", "printed;");
}

#ifdef __GLIBC__
TEST(quick_exit_runs_no_older_handler) {
    if (test_is_under("tsan"))
        SKIP("the sanitizer flushes stdout in _exit()");
    assert_call_dies("quick", "code 3", "");
}

static void mark_cleanup(G_GNUC_UNUSED void *unused) {
    say("the caller's cleanup ran;");
}

TEST(pthread_exit_runs_none_of_the_callers_cleanup) {
    if (test_is_under("tsan") || test_is_under("asan"))
        SKIP("the sanitizer does not follow a main thread that unwinds");
    if (test_is_under("valgrind"))
        SKIP("Memcheck reports the argument, which only the unwound stack held");
    pthread_cleanup_push(mark_cleanup, NULL);
    assert_call_dies("unwind", "code 0", "printed;");
    pthread_cleanup_pop(0);
}
#endif

TEST(a_thread_that_is_blocked_in_stdio_does_not_hang_the_end) {
    GError *error = NULL;

    need_threads_in_tasks();
#ifdef __GLIBC__
    const char *const *hows = ARGV("reader", "writer");
    assert_call_dies("reader, exit", "code 3", "printed;");
#else
    const char *const *hows = ARGV("reader");
#endif
    for (const char *const *how = hows; *how != NULL; how++) {
        g_autoptr(ProcstartLauncher) launcher = make_launcher();
        procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
        ASSERT_OK(procstart_call(launcher, end_by, how, NULL, &error), error);
        assert_file_is("out", "printed;");
#if defined(__GLIBC__) || defined(G_OS_WIN32)
        assert_file_is("log", "logged;");
#endif
    }
}

static void assert_each_writes_its_own(ProcstartLauncher *launcher) {
    FILE *log = g_fopen(test_tmp_path("log"), "a");
    const char *how = "return";
    g_autofree char *text = NULL;
    GError *error = NULL;

    ck_assert_int_ge(fputs("caller;", log), 0);
    ASSERT_OK(procstart_call(launcher, end_by, &how, NULL, &error), error);
    ck_assert_int_eq(fclose(log), 0);
    ck_assert(g_file_get_contents(test_tmp_path("log"), &text, NULL, NULL));
    ck_assert_int_eq(count_in(text, "caller;"), 1);
    ck_assert_int_eq(count_in(text, "logged;"), 1);
}

TEST(each_process_writes_what_it_buffered_in_any_stream) {
    g_autoptr(ProcstartLauncher) launcher = make_launcher();

    assert_each_writes_its_own(launcher);
#ifdef __GLIBC__
    g_autoptr(ProcstartLauncher) with_threads = make_launcher();
    procstart_launcher_set_fork_with_threads(with_threads, TRUE);
    leave_blocked(read_for_ever, 0, "r");
    assert_each_writes_its_own(with_threads);
#endif
}

static ProcstartProcess *run_to_end(const ProcstartLauncher *launcher, const char *how) {
    GError *error = NULL;
    ProcstartProcess *process = procstart_start(launcher, end_by, &how, &error);

    ASSERT_OK(process != NULL && procstart_process_join(process, end_by, NULL, &error), error);
    return process;
}

static void assert_output_is_lost(ProcstartLauncher *launcher) {
    const char *how = "return";
    GError *error = NULL;
    int code = 0;

    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
    g_autoptr(ProcstartProcess) process = run_to_end(launcher, how);
    ck_assert(!procstart_process_check(process, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_IO, "end_by()", "output");
    ck_assert(procstart_process_get_exit_code(process, &code));
    ck_assert_int_eq(code, 120);

    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ASSERT_OK(procstart_pool_map(pool, end_by, &how, NULL, 1, &error), error);
    ck_assert(!procstart_pool_close(pool, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_IO, "output");
}

TEST(lost_output_fails_the_check_and_not_the_join) {
    g_autoptr(ProcstartLauncher) launcher = make_launcher();
    int read_only = g_open(test_tmp_path("out"), O_RDONLY, 0);

    procstart_launcher_pass_fd(launcher, read_only, 1);
    assert_output_is_lost(launcher);
    close(read_only);
#ifdef __linux__
    g_autoptr(ProcstartLauncher) full_log = make_launcher();
    procstart_launcher_setenv(full_log, "TEST_LOG", "/dev/full");
    assert_output_is_lost(full_log);
#endif
}

static gboolean leaks_are_found(const char *how) {
    g_autoptr(ProcstartLauncher) launcher = make_launcher();
    gsize size = 0;

    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = run_to_end(launcher, how);
    const char *report =
        g_bytes_get_data(procstart_process_get_output(process, PROCSTART_STREAM_STDERR), &size);
    gboolean found = size > 0 && g_strstr_len(report, (gssize)size, "memory leaks") != NULL;
    ck_assert_int_eq(procstart_process_check(process, NULL), !found);
    return found;
}

TEST(the_sanitizer_reports_a_tasks_leaks_and_not_its_callers) {
    guintptr hidden[2];

    if (!test_is_under("asan"))
        SKIP("this needs LeakSanitizer");
    hidden[0] = ~(guintptr)malloc(100);
    hidden[1] = ~(guintptr)malloc(1000000);
    ck_assert(!leaks_are_found("return"));
    ck_assert(leaks_are_found("leak"));
    free((void *)~hidden[0]);
    free((void *)~hidden[1]);
}

#ifdef COVERED
TEST(a_task_writes_its_coverage_counts) {
    for (const char *const *how = ARGV("call", "pool", "exit"); *how != NULL; how++) {
        g_autofree char *prefix = g_strconcat("GCOV_PREFIX=", test_tmp_path(*how), NULL);
        g_autofree char *counts = g_build_filename(test_tmp_path(*how), "covered.c.gcda", NULL);

        ck_assert_int_eq(g_mkdir(test_tmp_path(*how), 0700), 0);
        test_run_free(RUN_HELPER(ARGV(COVERED, *how), ARGV(prefix, "GCOV_PREFIX_STRIP=99")));
        ck_assert_msg(g_file_test(counts, G_FILE_TEST_EXISTS), "no counts after \"%s\"", *how);
    }
}
#endif

#ifdef CXX_PROGRAM
TEST(an_exception_kills_the_child_and_runs_nothing_of_the_caller) {
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(CXX_PROGRAM, "throw"), NULL);

    ck_assert_str_eq(run->out, "the call died\nthe item died\nthe caller's destructor ran\n");
    ck_assert_int_eq(count_in(run->err, "thrown by the task"), 2);
}

TEST(what_cxx_streams_have_buffered_is_written_once) {
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(CXX_PROGRAM, "print"), NULL);

    ck_assert_int_eq(count_in(run->out, "caller;"), 1);
    ck_assert_int_eq(count_in(run->out, "task 7;"), 3);
    ck_assert_int_eq(count_in(run->err, "logged;"), 3);
}
#endif

#ifdef G_OS_WIN32
static gboolean log_fatally(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                            G_GNUC_UNUSED GError **error) {
    g_log_structured("test", G_LOG_LEVEL_ERROR, "MESSAGE", "%s", "fatal");
    return TRUE;
}
PROCSTART_DEFINE_TASK(log_fatally, none, none);

TEST(a_fatal_log_ends_the_task_with_no_message_box) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
    ck_assert(!procstart_call(launcher, log_fatally, NULL, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
}
#endif

#ifdef __GLIBC__
static gboolean do_nothing(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                           G_GNUC_UNUSED GError **error) {
    return TRUE;
}
PROCSTART_DEFINE_TASK(do_nothing, none, none);

static gpointer keep_starting(gpointer launcher) {
    for (int i = 0; i < 1000; i++)
        procstart_call(launcher, do_nothing, NULL, NULL, NULL);
    return NULL;
}

static void pass_time(void) {
}

SCENARIO(the_host_exits_while_it_forks) {
    ProcstartLauncher *launcher = procstart_launcher_new();

    for (int i = 0; i < 2000; i++)
        (void)atexit(pass_time);
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    for (int i = 0; i < 3; i++)
        g_thread_unref(g_thread_new("starts", keep_starting, launcher));
    g_usleep((gulong)g_random_int_range(3000, 8000));
    exit(0);
}

/* Every child has the host's stdout, so the pipe closes only when all of them are gone. */
TEST(no_child_outlives_a_host_that_exits_while_it_forks) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    if (procstart_get_method() != PROCSTART_METHOD_FORK || test_slowdown() > 1)
        SKIP("this is for fork, with an allocator that is safe across one");
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_PIPE);
    for (int round = 0; round < 100; round++) {
        g_autoptr(ProcstartProcess) host = procstart_start_program(
            launcher, ARGV(test_executable(), "--scenario", "the_host_exits_while_it_forks"),
            &error);
        ASSERT_OK(host, error);
        GPollFD output = {procstart_process_take_pipe(host, PROCSTART_STREAM_STDOUT), G_IO_IN, 0};
        ck_assert_msg(g_poll(&output, 1, 10000) == 1, "a child survived in round %d", round);
        close(output.fd);
    }
}
#endif
