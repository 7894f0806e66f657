/* The fork method: a copy of the caller, or of the snapshot that a pool took of it. */
#include "methods.h"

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

PstChild *pst_start_by_fork(const PstFactory *factory, const PstChildSetup *setup, GError **error) {
    if (factory->template != NULL) {
        PstChild *child = pst_server_fork(factory->template, setup, error);
        if (error != NULL && g_error_matches(*error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED)) {
            g_clear_error(error);
            g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_DIED,
                                "The pool's template, which forks its workers, has died or is out "
                                "of descriptors. Make a new pool.");
        }
        return child;
    }
    if (!pst_guard_check_fork(error))
        return NULL;
    GError *failure = NULL;
    guint n_threads = pst_fork_count_threads(&failure);
    if (failure != NULL) {
        g_propagate_error(error, failure);
        return NULL;
    }
    if (!pst_fork_check_threads(factory->launcher, "This process", n_threads, error))
        return NULL;
    return pst_child_fork(setup, n_threads == 1, pst_get_child_main(), error);
}
