/* The spawn method: a new run of this program, of the launcher's executable, or of procstart-host
 * if this program would not know what to do with a child's mark. */
#include "spawn.h"

#include "platform/module.h"
#include "platform/self.h"
#include "src/config/lineage.h"

#define HOST_NAME "procstart-host"

static char *host_path; /* set once */

/* It lies beside the library in a build tree, and at a fixed relative place in an installed one. */
static const char *find_host(void) {
    static const char *const places[] = {".", PST_HOST_DIR};
    if (g_atomic_pointer_get(&host_path) != NULL)
        return g_atomic_pointer_get(&host_path);

    char *library = pst_module_pin(&host_path);
    char *folder = library != NULL ? g_path_get_dirname(library) : NULL;
    char *path = NULL;
    for (gsize i = 0; folder != NULL && path == NULL && i < G_N_ELEMENTS(places); i++) {
        char *candidate = g_build_filename(folder, places[i], HOST_NAME, NULL);
        path = g_find_program_in_path(candidate);
        g_free(candidate);
    }
    if (!g_atomic_pointer_compare_and_exchange(&host_path, NULL, path))
        g_free(path);
    g_free(folder);
    g_free(library);
    return g_atomic_pointer_get(&host_path);
}

gboolean pst_spawn_check(const ProcstartLauncher *launcher, const ProcstartTask *task,
                         GError **error) {
    gboolean initialized = pst_is_initialized();
    if (pst_registry_is_loading() || (!initialized && !pst_is_child() && pst_self_is_marked())) {
        g_set_error_literal(
            error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
            "This process is a child that is still loading, so the start would "
            "repeat itself in every child. Move it out of the constructor, or after "
            "procstart_init().");
        return FALSE;
    }
    gboolean in_program = task != NULL && pst_task_is_in_main_program(task);
    if (initialized || launcher->executable != NULL || (!in_program && find_host() != NULL))
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_NOT_INITIALIZED,
                "%s. Add procstart_init(argc, argv) as the first line of main().",
                in_program ? "This program has not called procstart_init()"
                           : "This program has not called procstart_init(), and " HOST_NAME
                             " is not installed with the shared library");
    return FALSE;
}

PstChild *pst_start_by_spawn(const PstSnapshot *snapshot, const PstChildSetup *setup,
                             GError **error) {
    const char *argv[] = {pst_snapshot_get_launcher(snapshot)->executable, NULL};
    PstChildSetup adapted = *setup;
    pst_snapshot_adapt_to_loader(snapshot, &adapted);
    adapted.options.loads_as_caller = argv[0] == NULL;
    if (argv[0] == NULL && pst_is_initialized())
        return pst_self_check_privileges(error) ? pst_child_spawn_self(&adapted, error) : NULL;
    if (argv[0] == NULL)
        argv[0] = g_atomic_pointer_get(&host_path);
    return pst_child_spawn(argv, &adapted, error);
}
