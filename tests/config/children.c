/* What a child knows of the method, and starts that come too early. */
#include "tests/config/common.h"

/* Fails unless this process has the method, cannot change it, and has children that agree. */
PROCSTART_DECLARE_TASK(explain_below, int, string);

static gboolean explain_below(const int *depth, char **explanation, GError **error) {
    ProcstartMethod method = procstart_get_method();
    ProcstartMethod other = method == SPAWN ? FORK : SPAWN;
    int rest = *depth - 1;

    test_capture_log();
    if (procstart_set_method(test_owner, other, NULL) ||
        procstart_override_method(test_owner, other, "a child's wish", NULL))
        return FALSE;
    if (try_task(NULL, error) != method)
        return FALSE;
    if (rest > 0)
        return procstart_call(NULL, explain_below, &rest, explanation, error);
    *explanation = procstart_explain_method();
    return TRUE;
}
PROCSTART_DEFINE_TASK(explain_below, int, string);

static void assert_descendants_explain(const ProcstartLauncher *launcher, const char *chooser) {
    GError *error = NULL;

    for (int depth = 1; depth <= 2; depth++) {
        g_autofree char *explanation = NULL;
        ASSERT_OK(procstart_call(launcher, explain_below, &depth, &explanation, &error), error);
        ASSERT_CONTAINS(explanation, procstart_method_to_string(procstart_get_method()), chooser);
    }
}

TEST(children_inherit_the_choice_read_only) {
    test_capture_log();
    FOR_EACH_METHOD(method) {
        ck_assert(procstart_override_method_at(test_owner, method, "next", "app.c:30", NULL));
        assert_descendants_explain(NULL, "app.c:30");
    }
}

TEST(a_child_inherits_the_global_and_not_its_launchers_method) {
    choose(SPAWN);
    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        assert_descendants_explain(launcher, "first.c:1");
    }
}

TEST(a_variable_in_the_childs_environment_does_not_outrank_the_parent) {
    choose(SPAWN);
    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        procstart_launcher_setenv(launcher, "PROCSTART_METHOD", "fork");
        assert_descendants_explain(launcher, "first.c:1");
        procstart_launcher_setenv(launcher, "PROCSTART_METHOD", "spwan");
        assert_descendants_explain(launcher, "first.c:1");
    }
}

SCENARIO(the_variable_is_gone_by_the_start) {
    g_unsetenv("PROCSTART_METHOD");
    assert_descendants_explain(NULL, "PROCSTART_METHOD");
}

TEST(children_inherit_the_operators_choice) {
    ASSERT_SCENARIO(the_variable_is_gone_by_the_start, procstart_method_is_available(FORK)
                                                           ? "PROCSTART_METHOD=forkserver"
                                                           : "PROCSTART_METHOD=spawn");
}

SCENARIO_WITHOUT_INIT(init_was_forgotten) {
    GError *error = NULL;

    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        ck_assert(!try_task(launcher, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_INITIALIZED, "procstart_init(", "main");
    }
    ck_assert(!try_task(NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_INITIALIZED, "procstart_init(");
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(a_task_needs_init_under_every_method) {
    ASSERT_SCENARIO(init_was_forgotten, NULL);
}

static int code_while_loading = -1;

TEST_CONSTRUCTOR_(start_while_loading) {
    g_autoptr(GError) error = NULL;

    if (!g_getenv("START_WHILE_LOADING"))
        return;
    if (!try_task(NULL, &error))
        code_while_loading = error->code;
}

static gboolean get_code_while_loading(G_GNUC_UNUSED const int *unused, int *code,
                                       G_GNUC_UNUSED GError **error) {
    *code = code_while_loading;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_code_while_loading, int, int);

TEST(a_start_from_a_constructor_in_a_child_does_not_recurse) {
    GError *error = NULL;
    int code = 0;

    g_setenv("START_WHILE_LOADING", "1", TRUE);
    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        ASSERT_OK(procstart_call(launcher, get_code_while_loading, &code, &code, &error), error);
        ck_assert_int_eq(code, method == FORK ? -1 : PROCSTART_ERROR_CONFIG);
    }
}
