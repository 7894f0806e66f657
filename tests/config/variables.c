/* The names of the methods, and the environment variables. */
#include "tests/config/common.h"

#include <string.h>

static const struct {
    const char *text;
    ProcstartMethod method;
} spellings[] = {
    {"Spawn", SPAWN},
    {"FORK", FORK},
    {" spawn ", SPAWN},
    {"\"spawn\"", SPAWN},
    {"'fork'", FORK},
    {"spawn\r", SPAWN},
    {" \"Fork\"\r", FORK},
    {"forkserver", FORKSERVER},
    {"fork-server", FORKSERVER},
    {"fork_server", FORKSERVER},
    {"posix_spawn", SPAWN},
    {"CreateProcess", SPAWN},
};

TEST(each_method_has_its_name) {
    ck_assert_str_eq(procstart_method_to_string(SPAWN), "spawn");
    ck_assert_str_eq(procstart_method_to_string(FORK), "fork");
    ck_assert_str_eq(procstart_method_to_string(FORKSERVER), "forkserver");
}

TEST(the_os_decides_which_methods_there_are) {
    gboolean forks = G_DIR_SEPARATOR == '/';

    ck_assert(procstart_method_is_available(SPAWN));
    ck_assert_int_eq(procstart_method_is_available(FORK), forks);
    ck_assert_int_eq(procstart_method_is_available(FORKSERVER), forks);
}

TEST(names_are_read_as_people_type_them) {
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        ProcstartMethod method = 0;
        ASSERT_OK(procstart_method_from_string(spellings[i].text, &method, &error), error);
        ck_assert_int_eq(method, spellings[i].method);
    }
}

TEST(other_names_are_refused_with_the_valid_ones) {
    GError *error = NULL;
    ProcstartMethod method;

    for (const char *const *text =
             ARGV("spwan", "", "for", "forks", "spawn,fork", "1", "\"", "\xff");
         *text; text++) {
        ck_assert_msg(!procstart_method_from_string(*text, &method, &error), "%s", *text);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "spawn");
    }
}

SCENARIO(the_expected_method_is_given) {
    ck_assert_str_eq(procstart_method_to_string(procstart_get_method()), g_getenv("EXPECTED"));
    ASSERT_EXPLAINS("PROCSTART_METHOD");
    assert_tasks_run_by(NULL, procstart_get_method());
}

TEST(the_variable_is_read_as_people_type_it) {
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *setting = g_strconcat("PROCSTART_METHOD=", spellings[i].text, NULL);
        g_autofree char *expected =
            g_strconcat("EXPECTED=", procstart_method_to_string(spellings[i].method), NULL);
        if (procstart_method_is_available(spellings[i].method))
            ASSERT_SCENARIO(the_expected_method_is_given, setting, expected);
    }
}

SCENARIO(the_method_is_still_open) {
    ASSERT_EXPLAINS("default");
    choose(procstart_method_is_available(FORK) ? FORK : SPAWN);
}

TEST(an_empty_variable_is_unset) {
    ASSERT_SCENARIO(the_method_is_still_open, "PROCSTART_METHOD");
    ASSERT_SCENARIO(the_method_is_still_open, "PROCSTART_METHOD=");
    ASSERT_SCENARIO(the_method_is_still_open, "PROCSTART_METHOD= \r");
}

SCENARIO(the_variable_is_bad) {
    const char *value = g_getenv("PROCSTART_METHOD");
    g_autoptr(ProcstartLauncher) own = launcher_for(SPAWN);
    GError *error = NULL;

    ck_assert_int_eq(procstart_get_method(), SPAWN);
    ASSERT_EXPLAINS("PROCSTART_METHOD", value);
    ck_assert(!try_task(NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_METHOD", value, "spawn");
    ck_assert(!procstart_set_method(test_owner, SPAWN, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_METHOD", value, "spawn");
    ck_assert(!procstart_override_method(test_owner, SPAWN, "why", &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_METHOD", value, "spawn");
    ck_assert_int_eq(test_count_children(), 0);
    assert_tasks_run_by(own, SPAWN);
}

TEST(a_bad_variable_fails_what_depends_on_it_and_nothing_else) {
    ASSERT_SCENARIO(the_variable_is_bad, "PROCSTART_METHOD=spwan");
    ASSERT_SCENARIO(the_variable_is_bad, "PROCSTART_METHOD=%s%n");
    if (!procstart_method_is_available(FORK))
        ASSERT_SCENARIO(the_variable_is_bad, "PROCSTART_METHOD=fork");
}

SCENARIO(the_worker_count_is_bad) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 0);
    GError *error = NULL;

    ck_assert(!procstart_pool_start(pool, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_WORKERS",
                 g_getenv("PROCSTART_WORKERS"));
    assert_tasks_run_by(NULL, SPAWN);
}

TEST(a_bad_worker_count_fails_a_default_pool_and_not_a_call) {
    ASSERT_SCENARIO(the_worker_count_is_bad, "PROCSTART_WORKERS=-1");
    ASSERT_SCENARIO(the_worker_count_is_bad, "PROCSTART_WORKERS=4x");
    ASSERT_SCENARIO(the_worker_count_is_bad, "PROCSTART_WORKERS=1e9");
    ASSERT_SCENARIO(the_worker_count_is_bad, "PROCSTART_WORKERS=18446744073709551617");
}

SCENARIO_WITHOUT_INIT(variables_change_before_the_first_call) {
    char *argv[] = {(char *)test_executable(), NULL};

    g_setenv("PROCSTART_METHOD", "spwan", TRUE);
    g_setenv("PROCSTART_DEBUG", "1", TRUE);
    test_capture_log();
    test_owner = procstart_init(1, argv);
    assert_tasks_run_by(NULL, SPAWN);
    g_autofree char *log = test_take_log();
    ck_assert_str_eq(log, "");
}

TEST(the_variables_are_read_when_the_library_loads) {
    ASSERT_SCENARIO(variables_change_before_the_first_call, "PROCSTART_METHOD", "PROCSTART_DEBUG");
    ASSERT_SCENARIO(variables_change_before_the_first_call, "PROCSTART_METHOD=spawn",
                    "PROCSTART_DEBUG");
}

SCENARIO(choose_and_run_a_task) {
    GError *error = NULL;
    gint64 caller = test_get_pid();
    int origin;

    choose(SPAWN);
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, find_origin, &caller, &error);
    ASSERT_OK(process, error);
    ASSERT_OK(procstart_process_join(process, find_origin, &origin, &error), error);
    g_print("child=%d;", (int)procstart_process_get_pid(process));
}

TEST(debugging_logs_the_choice_the_start_and_the_exit) {
    g_autoptr(TestRun) run = ASSERT_SUCCEEDS(test_start_scenario(
        "choose_and_run_a_task", ARGV("PROCSTART_DEBUG=1", "G_MESSAGES_DEBUG")));
    const char *printed = strstr(run->out, "child=") + strlen("child=");
    g_autofree char *pid = g_strndup(printed, strcspn(printed, ";"));

    ASSERT_CONTAINS(run->err, "procstart", "first.c:1", "spawn", "find_origin", pid, "exited");
}

TEST(without_debugging_nothing_is_printed) {
    for (const char *const *off = ARGV("PROCSTART_DEBUG", "PROCSTART_DEBUG=", "PROCSTART_DEBUG=0");
         *off; off++) {
        g_autoptr(TestRun) run =
            ASSERT_SUCCEEDS(test_start_scenario("choose_and_run_a_task", ARGV(*off)));
        ck_assert_str_eq(run->err, "");
        ck_assert(g_str_has_prefix(run->out, "child="));
    }
}
