/* A task's result, and each way in which it can fail. */
#include "tests/process/common.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char *domain, *message;
    int code;
} Failure;
PROCSTART_DEFINE_STRUCT(Failure, PROCSTART_FIELD(Failure, domain, string),
                        PROCSTART_FIELD(Failure, message, string),
                        PROCSTART_FIELD(Failure, code, int));

static gboolean give_up(const Failure *failure, char **partial, GError **error) {
    *partial = g_strdup("half of a result");
    if (failure->domain)
        g_set_error_literal(error, g_quark_from_string(failure->domain), failure->code,
                            failure->message);
    return FALSE;
}
PROCSTART_DEFINE_TASK(give_up, Failure, string);

static GError *call_give_up(const char *domain, int code, const char *message) {
    Failure failure = {(char *)domain, (char *)message, code};
    char *result = "overwritten";
    GError *error = NULL;

    ck_assert(!procstart_call(NULL, give_up, &failure, &result, &error));
    ck_assert_ptr_null(result);
    ck_assert_ptr_nonnull(error);
    return error;
}

TEST_BOTH(the_pid_is_that_of_another_process) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    gint64 pid;
    g_autoptr(ProcstartProcess) process = start_until_pid(kind, launcher, ARGV("pid"), &pid);

    ck_assert_int_ne(pid, test_get_pid());
    ck_assert_int_eq(procstart_process_get_pid(process), pid);
    finish(process);
    ck_assert_int_eq(procstart_process_get_pid(process), pid);
}

TEST(the_result_is_handed_over_once) {
    g_autoptr(ProcstartProcess) process = start(TASK, NULL, ARGV("say:1:", "say:2:"));
    GError *error = NULL;
    int count = -1, code = -1;

    finish(process);
    ASSERT_OK(procstart_process_join(process, act, &count, &error), error);
    ck_assert_int_eq(count, 2);
    ck_assert(procstart_process_get_exit_code(process, &code));
    ck_assert_int_eq(code, 0);
    ASSERT_FAILS(TASK, process, PROCSTART_ERROR_CLOSED);
    finish(process);
}

TEST(a_join_as_another_task_or_of_a_program_is_refused) {
    g_autoptr(ProcstartProcess) task = start(TASK, NULL, ARGV("say:1:"));
    g_autoptr(ProcstartProcess) program = start(PROGRAM, NULL, ARGV("say:1:"));
    GBytes *bytes = NULL;
    int count;

    test_capture_log();
    ck_assert(!procstart_process_join(task, make_bytes, &bytes, NULL));
    ck_assert_ptr_null(bytes);
    ck_assert(!procstart_process_join(program, act, &count, NULL));
    ck_assert(procstart_process_join(task, act, &count, NULL));
    ck_assert_int_eq(count, 1);
}

static gboolean echo_bytes(GBytes *const *bytes, GBytes **same, G_GNUC_UNUSED GError **error) {
    *same = g_bytes_ref(*bytes);
    return TRUE;
}
PROCSTART_DEFINE_TASK(echo_bytes, bytes, bytes);

TEST(the_argument_may_be_freed_once_the_start_returns) {
    GBytes *argument = new_pattern(4 * MIB);
    g_autoptr(GBytes) result = NULL;
    GError *error = NULL;
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, echo_bytes, &argument, &error);

    ASSERT_OK(process, error);
    g_bytes_unref(argument);
    ASSERT_OK(procstart_process_join(process, echo_bytes, &result, &error), error);
    assert_pattern(result, 4 * MIB);
}

TEST(a_tasks_error_arrives_with_domain_code_and_message) {
    const char *message = "No r\xc3\xa9sum\xc3\xa9 in \xff\n100%s";
    g_autoptr(GError) error = call_give_up("a-domain-the-parent-never-used", -17, message);

    ck_assert_str_eq(g_quark_to_string(error->domain), "a-domain-the-parent-never-used");
    ck_assert_int_eq(error->code, -17);
    ck_assert_str_eq(error->message, message);
}

TEST(a_long_error_message_arrives_whole) {
    g_autofree char *message = g_strnfill(300000, 'x');
    g_autoptr(GError) error = call_give_up("g-file-error-quark", G_FILE_ERROR_IO, message);

    ck_assert(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_IO));
    ck_assert(g_str_equal(error->message, message));
}

TEST(false_without_an_error_is_a_failed_task) {
    GError *error = call_give_up(NULL, 0, NULL);

    ASSERT_ERROR(&error, PROCSTART_ERROR_TASK_FAILED, "give_up");
}

TEST(a_task_cannot_pass_for_a_failure_of_the_library) {
    GError *error = call_give_up(g_quark_to_string(PROCSTART_ERROR), PROCSTART_ERROR_TIMED_OUT,
                                 "an inner wait");

    ASSERT_ERROR(&error, PROCSTART_ERROR_TASK_FAILED, "an inner wait");
}

TEST(a_check_gives_the_tasks_own_failure) {
    Failure failure = {"g-file-error-quark", "no such thing", G_FILE_ERROR_NOENT};
    GError *error = NULL;
    char *result;
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, give_up, &failure, &error);

    ASSERT_OK(process, error);
    await(process);
    for (int i = 0; i < 2; i++) {
        ck_assert(!procstart_process_check(process, &error));
        ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "no such thing");
    }
    ck_assert(!procstart_process_join(process, give_up, &result, &error));
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "no such thing");
    ck_assert(!procstart_call(NULL, give_up, &failure, &result, NULL));
}

static void assert_dies(Kind kind, const char *step, const char *how, int number, int code) {
    g_autoptr(ProcstartProcess) process = start(kind, NULL, ARGV(step));
    int actual = -1;

    ASSERT_FAILS(kind, process, PROCSTART_ERROR_DIED, kind == TASK ? "act()" : "actor",
                 pid_text(process), how);
    ck_assert_int_eq(procstart_process_get_signal(process), number);
    ck_assert_int_eq(procstart_process_get_exit_code(process, &actual), number == 0);
    if (number == 0)
        ck_assert_int_eq(actual, code);
    ck_assert_int_eq(test_count_zombies(), 0);
}

TEST_BOTH(a_crash_is_reported_with_name_pid_and_cause) {
#ifdef G_OS_WIN32
    assert_dies(kind, "crash", "0005", 0, (int)0xC0000005);
    if (kind == TASK)
        assert_dies(kind, "abort", "abort", 0, (int)0xC0000409);
    else
        assert_dies(kind, "abort", "code 3", 0, 3);
#else
    assert_dies(kind, "crash", "signal 11", SIGSEGV, 0);
    assert_dies(kind, "abort", "signal 6", SIGABRT, 0);
#endif
}

TEST_BOTH(an_exit_is_reported_with_name_pid_and_code) {
    assert_dies(kind, "exit:1", "code 1", 0, 1);
    assert_dies(kind, "exit:127", "code 127", 0, 127);
    assert_dies(kind, "exit:255", "code 255", 0, 255);
}

TEST(an_exit_with_zero_and_no_result_is_a_failure) {
    assert_dies(TASK, "exit:0", "code 0", 0, 0);
}

static gboolean call_exit(const int *code, G_GNUC_UNUSED void *none, G_GNUC_UNUSED GError **error) {
    exit(*code);
}
PROCSTART_DEFINE_TASK(call_exit, int, none);

TEST(a_task_that_calls_exit_keeps_its_code) {
    GError *error = NULL;
    int code = 23;

    ck_assert(!procstart_call(NULL, call_exit, &code, NULL, &error));
#ifndef __GLIBC__
    if (method_is(PROCSTART_METHOD_FORK)) {
        ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "call_exit");
        SKIP("without on_exit(), a forked child cannot learn the code");
    }
#endif
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED, "call_exit", "code 23");
}

/* The descendant holds every descriptor that the child could pass on. */
TEST_BOTH(a_death_is_noticed_while_a_descendant_lives) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    gint64 descendant;

    procstart_launcher_set_own_group(launcher, TRUE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process =
        start_until_pid(kind, launcher, ARGV("descendant", "say:2:bye", "exit:4"), &descendant);
    ASSERT_FAILS(kind, process, PROCSTART_ERROR_DIED, "code 4");
    ck_assert_str_eq(captured(process, STDERR), "bye");
}

TEST_CONSTRUCTOR_(act_while_loading) {
    const char *step = g_getenv("STEP_WHILE_LOADING");

    if (step)
        actor_run(ARGV(step));
}

static void assert_does_not_come_up(const ProcstartLauncher *launcher, int code, const char *why) {
    g_autoptr(GBytes) argument = new_pattern(2 * MIB);
    GBytes *result;
    GError *error = NULL;

    ck_assert(!procstart_call(launcher, echo_bytes, &argument, &result, &error));
    ASSERT_ERROR(&error, code, "echo_bytes", why);
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(a_child_that_dies_while_loading_did_not_start) {
    if (method_is(PROCSTART_METHOD_FORK))
        SKIP("a forked child does not load");
    g_setenv("STEP_WHILE_LOADING", "exit:9", TRUE);
    assert_does_not_come_up(NULL, PROCSTART_ERROR_START_FAILED, "code 9");
    g_unsetenv("STEP_WHILE_LOADING");
    run(TASK, NULL, ARGV("say:1:"));
}

TEST(the_time_limit_holds_for_a_child_that_hangs_while_loading) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    if (method_is(PROCSTART_METHOD_FORK))
        SKIP("a forked child does not load");
    g_setenv("STEP_WHILE_LOADING", "hang", TRUE);
    procstart_launcher_set_time_limit(launcher, 50 * MILLISECOND);
    assert_does_not_come_up(launcher, PROCSTART_ERROR_TIME_LIMIT, "limit");
}

TEST(an_executable_that_is_missing_or_runs_no_tasks_is_an_error) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_executable(launcher, test_tmp_path("missing"));
    assert_does_not_come_up(launcher, PROCSTART_ERROR_NOT_FOUND, "missing");
    procstart_launcher_set_executable(launcher, ACTOR_PATH);
    assert_does_not_come_up(launcher, PROCSTART_ERROR_START_FAILED, "code 99");
}

SCENARIO(print_around_children) {
    static char buffer[4096];

    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    fputs("<before>", stdout);
    run(TASK, NULL, ARGV("print:<task>"));
    fputs("<between>", stdout);
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, call_exit, &(int){0}, NULL);
    await(process);
    fputs("<after>", stdout);
}

TEST(buffered_output_appears_once) {
    g_autoptr(TestRun) host = ASSERT_SUCCEEDS(test_start_scenario("print_around_children", NULL));

    ASSERT_CONTAINS(host->out, "<before>", "<task>", "<between>", "<after>");
    ck_assert_uint_eq(host->out_size, sizeof "<before><task><between><after>" - 1);
}

static gboolean draw(G_GNUC_UNUSED const void *none, guint64 *number,
                     G_GNUC_UNUSED GError **error) {
    *number = (guint64)g_random_int() << 32 | g_random_int();
    return TRUE;
}
PROCSTART_DEFINE_TASK(draw, none, uint64);

TEST(each_child_has_its_own_random_sequence) {
    guint64 numbers[6];
    GError *error = NULL;

    g_random_set_seed(1);
    for (gsize i = 1; i < G_N_ELEMENTS(numbers); i++)
        ASSERT_OK(procstart_call(NULL, draw, NULL, &numbers[i], &error), error);
    draw(NULL, &numbers[0], NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
        for (gsize j = 0; j < i; j++)
            ck_assert(numbers[i] != numbers[j]);
    }

    guint64 undisturbed;
    g_random_set_seed(1);
    draw(NULL, &undisturbed, NULL);
    ck_assert(numbers[0] == undisturbed);
}

PROCSTART_DECLARE_TASK(nest, int, int);

static gboolean nest(const int *depth, int *levels, GError **error) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_time_limit(launcher, *depth ? AGES : 10 * MILLISECOND);
    if (*depth == 0) {
        g_autoptr(ProcstartProcess) process = try_start(PROGRAM, launcher, ARGV("hang"), error);
        return process && procstart_process_wait(process, -1, error);
    }
    g_autoptr(ProcstartProcess) process =
        procstart_start(launcher, nest, &(int){*depth - 1}, error);
    if (!process || !procstart_process_join(process, nest, levels, error))
        return FALSE;
    ++*levels;
    return TRUE;
}
PROCSTART_DEFINE_TASK(nest, int, int);

TEST(children_start_children_with_limits_of_their_own) {
    GError *error = NULL;
    int levels = 0;

    ASSERT_OK(nest(&(int){3}, &levels, &error), error);
    ck_assert_int_eq(levels, 3);
}
