/* What the error of a dead child tells. */
#include "fixture.h"

#include <signal.h>
#include <string.h>

TEST(an_exit_code_is_carried_and_blames_no_memory_limit) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    if (test_slowdown() == 1 && !test_is_under("portable"))
        procstart_launcher_set_memory_limit(launcher, (guint64)1 << 30);
    for (int in_pool = 0; in_pool < 2; in_pool++) {
        GError *error = end_task(launcher, in_pool, END_BY_EXIT_7);
        g_autoptr(GError) copy = g_error_copy(error);
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "code 7");
        int code = 0;
        ck_assert(procstart_error_get_exit_code(copy, &code));
        ck_assert(procstart_error_get_exit_code(copy, NULL));
        ck_assert_int_eq(code, 7);
        ck_assert_int_eq(procstart_error_get_signal(copy), 0);
        ck_assert_ptr_null(strstr(copy->message, "memory"));
    }
}

TEST(a_kill_of_ours_blames_no_memory) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_backtrace(launcher, TRUE);
    procstart_launcher_set_time_limit(launcher, 100 * G_TIME_SPAN_MILLISECOND);
    GError *error = end_task(launcher, FALSE, END_NEVER);
    ck_assert_ptr_null(strstr(error->message, "memory"));
    ck_assert_ptr_null(procstart_error_get_backtrace(error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT);
}

static gboolean sleep_long(const void *nothing, void *no_result, GError **error) {
    (void)nothing, (void)no_result, (void)error;
    g_usleep((gulong)600 * G_USEC_PER_SEC);
    return TRUE;
}
PROCSTART_DEFINE_TASK(sleep_long, none, none);

TEST(a_kill_that_the_caller_sent_blames_no_memory) {
    GError *error = NULL;
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, sleep_long, NULL, &error);
    ASSERT_OK(procstart_process_send_signal(process, 9, &error), error);
    ck_assert(!procstart_process_join(process, sleep_long, NULL, &error));
    ck_assert_int_eq(procstart_error_get_signal(error), 9);
    ck_assert_ptr_null(strstr(error->message, "memory"));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
}

#ifdef G_OS_UNIX
static gboolean raise_signal(const int *number, void *nothing, GError **error) {
    (void)nothing, (void)error;
    (void)signal(*number, SIG_DFL);
    return raise(*number) == 0;
}
PROCSTART_DEFINE_TASK(raise_signal, int, none);

static void assert_death_by(int number, const char *name) {
    GError *error = NULL;
    ck_assert(!procstart_call(NULL, raise_signal, &number, NULL, &error));
    ck_assert_int_eq(procstart_error_get_signal(error), number);
    ck_assert(!procstart_error_get_exit_code(error, NULL));
    ck_assert_int_eq(strstr(error->message, "memory") != NULL, number == SIGKILL);
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, name);
}

TEST(signals_are_named_and_only_a_kill_blames_memory) {
    assert_death_by(SIGKILL, "(SIGKILL)");
    assert_death_by(SIGTERM, "(SIGTERM)");
    assert_death_by(SIGVTALRM, "(SIGVTALRM)");
#ifdef __linux__
    if (test_slowdown() == 1) { /* emulators keep some of these to themselves */
        assert_death_by(SIGPWR, "(SIGPWR)");
        assert_death_by(SIGRTMIN, "(SIGRTMIN)");
        assert_death_by(SIGRTMIN + 3, "(SIGRTMIN+3)");
    }
#endif
}
#endif

#ifdef __linux__
static gboolean read_command_line(const void *nothing, char **line, GError **error) {
    (void)nothing;
    gsize size;
    if (!g_file_get_contents("/proc/self/cmdline", line, &size, error))
        return FALSE;
    for (gsize i = 0; i + 1 < size; i++)
        (*line)[i] = (char)((*line)[i] == '\0' ? ' ' : (*line)[i]);
    return TRUE;
}
PROCSTART_DEFINE_TASK(read_command_line, none, string);

TEST(the_command_line_tells_a_spawned_child_s_role) {
    GError *error = NULL;
    g_autofree char *of_task = NULL;
    g_autofree char *of_worker = NULL;
    if (procstart_get_method() == PROCSTART_METHOD_FORK)
        SKIP("a copy has its parent's command line");
    gboolean is_served = procstart_get_method() == PROCSTART_METHOD_FORKSERVER;
    ASSERT_OK(procstart_call(NULL, read_command_line, NULL, &of_task, &error), error);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    ASSERT_OK(procstart_pool_map(pool, read_command_line, NULL, &of_worker, 1, &error), error);
    ck_assert(g_str_has_suffix(of_task, is_served ? ":server" : ":task"));
    ck_assert(g_str_has_suffix(of_worker, is_served ? ":server" : ":worker"));
}
#endif
