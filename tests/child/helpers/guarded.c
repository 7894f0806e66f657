/* An application whose libraries meddle with the method. It chooses the one that CHOOSE names, runs
 * tasks, and prints what happened. INIT says where it calls procstart_init(). */
#include <procstart.h>

#include "helpers.h"

static int set_by_constructor;

AT_LOAD(prepare_application) {
    set_by_constructor = 42;
}

static gboolean answer(G_GNUC_UNUSED const void *none, int *result, G_GNUC_UNUSED GError **error) {
    *result = set_by_constructor;
    return TRUE;
}
PROCSTART_DEFINE_TASK(answer, none, int);

static ProcstartOwner *set_up(int argc, char **argv) {
    return procstart_init(argc, argv);
}

static void run_tasks(const ProcstartLauncher *launcher, const char *label) {
    GError *error = NULL;
    int called = 0;
    int mapped = 0;
    ProcstartPool *pool = procstart_pool_new(launcher, 1);
    if (procstart_call(launcher, answer, NULL, &called, &error) &&
        procstart_pool_map(pool, answer, NULL, &mapped, 1, &error))
        g_print("%s gave %d and %d\n", label, called, mapped);
    else
        g_print("%s failed: %s\n", label, error->message);
    g_clear_error(&error);
    procstart_pool_free(pool);
}

int main(int argc, char **argv) {
    const char *init = g_getenv("INIT");
    ProcstartOwner *owner;
    if (init == NULL)
        owner = procstart_init(argc, argv);
    else if (g_str_equal(init, "as-0.1.0"))
        owner = procstart_init_at(argc, argv, G_STRLOC);
    else if (g_str_equal(init, "helper"))
        owner = set_up(argc, argv);
    else
        owner = claimer_init(argc, argv);
    setter_link();
    g_print("main runs with %s\n", owner != NULL ? "the owner" : "no owner");

    ProcstartMethod method;
    if (g_getenv("CHOOSE") != NULL &&
        procstart_method_from_string(g_getenv("CHOOSE"), &method, NULL))
        g_print("the choice %s\n",
                procstart_set_method(owner, method, NULL) ? "holds" : "is refused");
    if (claimer_get_owner() != NULL &&
        !procstart_override_method(claimer_get_owner(), PROCSTART_METHOD_SPAWN, "it likes to",
                                   NULL))
        g_print("the library is refused\n");

    run_tasks(NULL, "the tasks");
    if (g_getenv("AS_EXECUTABLE") != NULL) {
        ProcstartLauncher *launcher = procstart_launcher_new();
        procstart_launcher_set_executable(launcher, argv[0]);
        run_tasks(launcher, "the executable");
        procstart_launcher_free(launcher);
    }
    char *explanation = procstart_explain_method();
    g_print("%s\n", explanation);
    g_free(explanation);
    return 0;
}
