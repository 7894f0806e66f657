/* Forking the caller, once it is known that a copy can survive. */
#include "fork.h"

#include "src/config/guard.h"
#include "src/config/lineage.h"

gboolean pst_fork_check_threads(const ProcstartLauncher *launcher, const char *who, guint n_threads,
                                GError **error) {
    if (n_threads == 1 || launcher->fork_with_threads)
        return TRUE;
    char *count = n_threads > 0 ? g_strdup_printf("%u threads", n_threads)
                                : g_strdup("threads that cannot be counted");
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_FORK_UNSAFE,
                "%s has %s, and a forked child could hang on a lock that one of them holds. Use "
                "spawn or forkserver, fork before any thread starts, or take the risk with "
                "procstart_launcher_set_fork_with_threads().",
                who, count);
    g_free(count);
    return FALSE;
}

PstChild *pst_start_by_fork(const ProcstartLauncher *launcher, const PstChildSetup *setup,
                            GError **error) {
    if (pst_get_child_main() == NULL) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_NOT_INITIALIZED,
                            "This program has not called procstart_init(). Add "
                            "procstart_init(argc, argv) as the first line of main().");
        return NULL;
    }
    if (!pst_guard_check_fork(error))
        return NULL;
    GError *failure = NULL;
    guint n_threads = pst_fork_count_threads(&failure);
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return NULL;
    }
    if (!pst_fork_check_threads(launcher, "This process", n_threads, error))
        return NULL;
    return pst_child_fork(setup, n_threads == 1, pst_get_child_main(), error);
}
