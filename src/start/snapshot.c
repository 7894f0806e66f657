/* Taking a snapshot, and telling a child of it. */
#include "snapshot.h"

struct PstSnapshot {
    const ProcstartLauncher *launcher;
    gboolean child_is_copy;
    char **environment;
};

PstSnapshot *pst_snapshot_take(const ProcstartLauncher *launcher, PstLaunchUse use,
                               gboolean child_is_copy, GError **error) {
    (void)error;
    PstSnapshot *snapshot = g_atomic_rc_box_new(PstSnapshot);
    *snapshot = (PstSnapshot){launcher, child_is_copy, pst_launcher_make_environment(launcher)};
    /* The background thread starts replacements, and must not read it while the host changes it. */
    if (snapshot->environment == NULL && use == PST_LAUNCH_POOL)
        snapshot->environment = g_get_environ();
    return snapshot;
}

PstSnapshot *pst_snapshot_ref(PstSnapshot *snapshot) {
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_snapshot(gpointer data) {
    g_strfreev(((PstSnapshot *)data)->environment);
}

void pst_snapshot_unref(PstSnapshot *snapshot) {
    if (snapshot != NULL)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

const ProcstartLauncher *pst_snapshot_get_launcher(const PstSnapshot *snapshot) {
    return snapshot->launcher;
}

char **pst_snapshot_get_environment(const PstSnapshot *snapshot) {
    return snapshot->environment;
}

void pst_snapshot_queue_greeting(PstSnapshot *snapshot, PstRole role, PstOutbox *outbox) {
    const ProcstartLauncher *launcher = snapshot->launcher;
    PstHello hello = {role, launcher->executable != NULL, snapshot->child_is_copy,
                      launcher->size_limit, launcher->memory_limit};
    pst_hello_add(outbox, &hello);
}
