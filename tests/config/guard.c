/* Who may choose the global method, in each of its states. */
#include "tests/config/common.h"

#include <string.h>

static void assert_set_is_refused(ProcstartMethod method, const char *chooser) {
    ProcstartMethod before = procstart_get_method();
    GError *error = NULL;

    ck_assert(!procstart_set_method_at(test_owner, method, "second.c:2", &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED, "second.c:2", chooser,
                 procstart_method_to_string(method), procstart_method_to_string(before));
    ck_assert_int_eq(procstart_get_method(), before);
    ASSERT_EXPLAINS("second.c:2");
}

static void assert_override_warns(ProcstartMethod method, const char *chooser) {
    const char *before = procstart_method_to_string(procstart_get_method());
    GError *error = NULL;

    test_capture_log();
    ASSERT_OK(procstart_override_method_at(test_owner, method, "100%s sure", "forced.c:3", &error),
              error);
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "procstart-WARNING", "100%s sure", "forced.c:3", chooser, before,
                    procstart_method_to_string(method));
    ASSERT_EXPLAINS("100%s sure", "forced.c:3");
    ck_assert_int_eq(procstart_get_method(), method);
    assert_tasks_run_by(NULL, method);
}

static void assert_strangers_are_refused(void) {
    static gint64 forged[8];
    ProcstartOwner *const strangers[] = {NULL, (ProcstartOwner *)forged};
    ProcstartMethod before = procstart_get_method();
    GError *error = NULL;

    test_capture_log();
    for (gsize i = 0; i < G_N_ELEMENTS(strangers); i++) {
        FOR_EACH_METHOD(method) {
            ck_assert(!procstart_set_method_at(strangers[i], method, "plugin.c:4", &error));
            ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED, "plugin.c:4", "launcher");
            ck_assert(!procstart_override_method_at(strangers[i], method, "I know best",
                                                    "plugin.c:5", &error));
            ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED, "plugin.c:5");
            ck_assert_int_eq(procstart_get_method(), before);
        }
    }
    ASSERT_EXPLAINS("plugin.c:4", "plugin.c:5");
}

TEST(the_default_is_spawn) {
    ck_assert_int_eq(procstart_get_method(), SPAWN);
    ASSERT_EXPLAINS("spawn", "default");
    assert_tasks_run_by(NULL, SPAWN);
}

TEST(the_owner_is_given_once) {
    char *argv[] = {"program", NULL};

    ck_assert_ptr_nonnull(test_owner);
    test_capture_log();
    ck_assert_ptr_null(procstart_init(1, argv));
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "procstart-CRITICAL", "procstart_init");
    choose(SPAWN);
}

TEST(a_stranger_cannot_claim_the_default) {
    assert_strangers_are_refused();
    choose(procstart_method_is_available(FORK) ? FORK : SPAWN);
}

TEST(a_stranger_cannot_repeat_or_replace_a_choice) {
    choose(SPAWN);
    assert_strangers_are_refused();
}

TEST(setting_the_default_claims_it_silently) {
    test_capture_log();
    choose(SPAWN);
    ASSERT_EXPLAINS("spawn", "first.c:1");
    g_autofree char *log = test_take_log();
    ck_assert_str_eq(log, "");
    if (procstart_method_is_available(FORK))
        assert_set_is_refused(FORK, "first.c:1");
}

TEST(setting_another_method_claims_the_default) {
    need_fork();
    choose(FORKSERVER);
    assert_set_is_refused(SPAWN, "first.c:1");
    assert_tasks_run_by(NULL, FORKSERVER);
}

TEST(overriding_the_default_claims_it_and_warns) {
    gboolean forks = procstart_method_is_available(FORK);

    assert_override_warns(forks ? FORK : SPAWN, "default");
    if (forks)
        assert_set_is_refused(SPAWN, "forced.c:3");
}

TEST(a_repeated_choice_succeeds_and_the_first_place_stands) {
    GError *error = NULL;

    choose(SPAWN);
    ASSERT_OK(procstart_set_method_at(test_owner, SPAWN, "again.c:9", &error), error);
    ASSERT_EXPLAINS("first.c:1");
}

TEST(a_second_choice_is_refused_with_both_places) {
    need_fork();
    choose(FORK);
    assert_set_is_refused(SPAWN, "first.c:1");
    assert_set_is_refused(FORKSERVER, "first.c:1");
    assert_tasks_run_by(NULL, FORK);
}

TEST(an_override_replaces_a_choice_and_warns) {
    need_fork();
    choose(FORK);
    assert_tasks_run_by(NULL, FORK);
    assert_override_warns(FORKSERVER, "first.c:1");
    assert_override_warns(SPAWN, "forced.c:3");
}

TEST(a_started_task_fixes_the_default) {
    need_fork();
    assert_tasks_run_by(NULL, SPAWN);
    assert_set_is_refused(FORK, "default");
    choose(SPAWN);
}

TEST(a_launcher_without_a_method_fixes_the_default_too) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    need_fork();
    assert_tasks_run_by(launcher, SPAWN);
    assert_set_is_refused(FORK, "default");
}

TEST(an_override_replaces_a_used_default_and_warns) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    need_fork();
    assert_tasks_run_by(launcher, SPAWN);
    assert_override_warns(FORK, "default");
    assert_tasks_run_by(launcher, FORK);
}

SCENARIO(the_operator_has_chosen) {
    ProcstartMethod given = procstart_get_method();
    GError *error = NULL;

    ck_assert_str_eq(procstart_method_to_string(given), g_getenv("PROCSTART_METHOD"));
    choose(given);
    FOR_EACH_METHOD(method) {
        if (method != given)
            assert_set_is_refused(method, "PROCSTART_METHOD");
        ck_assert(!procstart_override_method_at(test_owner, method, "why", "forced.c:3", &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED, "forced.c:3", "PROCSTART_METHOD");
    }
    assert_strangers_are_refused();
    ASSERT_EXPLAINS("PROCSTART_METHOD", "forced.c:3");
    assert_tasks_run_by(NULL, given);
}

TEST(the_variable_can_be_repeated_but_never_replaced) {
    FOR_EACH_METHOD(method) {
        g_autofree char *setting =
            g_strconcat("PROCSTART_METHOD=", procstart_method_to_string(method), NULL);
        ASSERT_SCENARIO(the_operator_has_chosen, setting);
    }
}

TEST(an_override_needs_a_reason) {
    const char *const blanks[] = {NULL, "", " ", " \t\r\n"};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(blanks); i++) {
        ck_assert(!procstart_override_method(test_owner, SPAWN, blanks[i], &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED, "reason");
    }
    choose(procstart_method_is_available(FORK) ? FORK : SPAWN);
}

TEST(the_macros_record_the_callers_place) {
    GError *error = NULL;

    ASSERT_OK(procstart_set_method(test_owner, SPAWN, &error), error);
    ASSERT_EXPLAINS("guard.c:");
}

TEST(places_and_reasons_are_copied) {
    char where[] = "unloaded.c:8", reason[] = "a passing thought";

    test_capture_log();
    ck_assert(!procstart_set_method_at(NULL, SPAWN, where, NULL));
    ck_assert(procstart_override_method_at(test_owner, SPAWN, reason, where, NULL));
    memset(where, '#', sizeof where - 1);
    memset(reason, '#', sizeof reason - 1);
    g_autofree char *explanation = procstart_explain_method();
    ASSERT_CONTAINS(explanation, "unloaded.c:8", "a passing thought");
    ck_assert_ptr_null(strstr(explanation, "##"));
}

TEST(reading_changes_nothing) {
    g_autofree char *first = procstart_explain_method();

    ck_assert_int_eq(procstart_get_method(), SPAWN);
    g_autofree char *second = procstart_explain_method();
    ck_assert_str_eq(first, second);
    choose(procstart_method_is_available(FORK) ? FORK : SPAWN);
}

TEST(a_launchers_own_method_neither_reads_nor_changes_the_global) {
    g_autofree char *before = procstart_explain_method();

    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        assert_tasks_run_by(launcher, method);
    }
    g_autofree char *after = procstart_explain_method();
    ck_assert_str_eq(before, after);

    choose(procstart_method_is_available(FORK) ? FORK : SPAWN);
    g_autoptr(ProcstartLauncher) launcher = launcher_for(SPAWN);
    assert_tasks_run_by(launcher, SPAWN);
}

TEST(starting_a_program_does_not_fix_the_default) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    need_fork();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_NULL);
    g_autoptr(ProcstartProcess) process =
        procstart_start_program(launcher, ARGV(test_executable(), "--list"), &error);
    ASSERT_OK(process, error);
    ASSERT_OK(procstart_process_wait(process, -1, &error), error);
    choose(FORK);
}

static gboolean take_address(G_GNUC_UNUSED void *const *address, G_GNUC_UNUSED int *result,
                             G_GNUC_UNUSED GError **error) {
    return TRUE;
}
PROCSTART_DEFINE_TASK(take_address, inherited, int);

TEST(a_refused_start_does_not_fix_the_default) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;
    void *address = &error;

    need_fork();
    ck_assert_ptr_null(procstart_start(NULL, take_address, &address, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "take_address", "spawn", "default");
    procstart_launcher_setenv(launcher, "BAD=NAME", "value");
    ck_assert(!try_task(launcher, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG);
    choose(FORK);
}

TEST(a_method_that_the_os_lacks_is_unavailable) {
    GError *error = NULL;

    if (procstart_method_is_available(FORK))
        SKIP("this OS has every method");
    for (ProcstartMethod method = FORK; method <= FORKSERVER; method++) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        ck_assert(!procstart_set_method(test_owner, method, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_UNAVAILABLE, "fork", "spawn");
        ck_assert(!procstart_override_method(test_owner, method, "why", &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_UNAVAILABLE, "fork");
        ck_assert(!try_task(launcher, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_UNAVAILABLE, "fork");
    }
    assert_tasks_run_by(NULL, SPAWN);
}

TEST(a_number_that_is_no_method_is_an_error) {
    const ProcstartMethod numbers[] = {0, FORKSERVER + 1, (ProcstartMethod)-1};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(numbers[i]);
        ck_assert(!procstart_method_is_available(numbers[i]));
        ck_assert(!procstart_set_method(test_owner, numbers[i], &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG);
        ck_assert(!try_task(launcher, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG);
    }
    ASSERT_EXPLAINS("default");
}

static void explain_in_handler(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                               G_GNUC_UNUSED const char *message, gpointer explanation) {
    *(char **)explanation = procstart_explain_method();
}

TEST(a_log_handler_may_use_the_guard) {
    g_autofree char *explanation = NULL;

    g_log_set_handler("procstart", G_LOG_LEVEL_WARNING, explain_in_handler, &explanation);
    ck_assert(procstart_override_method(test_owner, SPAWN, "seen from the handler", NULL));
    ASSERT_CONTAINS(explanation, "seen from the handler");
}

typedef struct {
    ProcstartMethod wanted;
    int rounds, granted;
} Contender;

static int contenders_may_go;

static gpointer contend(gpointer data) {
    Contender *contender = data;

    while (!g_atomic_int_get(&contenders_may_go))
        g_thread_yield();
    for (int i = 0; i < contender->rounds; i++) {
        contender->granted += procstart_set_method(test_owner, contender->wanted, NULL);
        g_free(procstart_explain_method());
    }
    return NULL;
}

TEST(racing_threads_agree_on_one_choice) {
    Contender contenders[9];
    GThread *threads[G_N_ELEMENTS(contenders)];

    test_capture_log();
    for (int i = 0; i < (int)G_N_ELEMENTS(threads); i++) {
        contenders[i] = (Contender){SPAWN + i % 3, test_scale(300), 0};
        threads[i] = g_thread_new("contender", contend, &contenders[i]);
    }
    g_atomic_int_set(&contenders_may_go, TRUE);
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++) {
        gboolean won = contenders[i].wanted == procstart_get_method();
        ck_assert_int_eq(contenders[i].granted, won ? contenders[i].rounds : 0);
    }
}

TEST(endless_refusals_do_not_grow_the_explanation) {
    test_capture_log();
    for (int i = 0; i < 5000; i++)
        procstart_set_method(NULL, SPAWN, NULL);
    g_autofree char *explanation = procstart_explain_method();
    ck_assert_uint_lt(strlen(explanation), 50000);
}
