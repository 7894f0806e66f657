/* Taking a snapshot, and telling a child of it. */
#include "snapshot.h"

struct PstSnapshot {
    const ProcstartLauncher *launcher;
    PstHello hello; /* but for its role */
    char **environment;
};

static void fill_in_hello(PstHello *hello, const ProcstartLauncher *launcher,
                          gboolean child_is_copy) {
    hello->foreign = launcher->executable != NULL;
    hello->copy = child_is_copy;
    hello->generation = pst_get_generation() + 1;
    pst_guard_export(&hello->guard);
    hello->size_limit = launcher->size_limit;
    hello->memory_limit = launcher->memory_limit;
}

PstSnapshot *pst_snapshot_take(const ProcstartLauncher *launcher, PstLaunchUse use,
                               gboolean child_is_copy, GError **error) {
    (void)error;
    PstSnapshot *snapshot = g_atomic_rc_box_new(PstSnapshot);
    *snapshot =
        (PstSnapshot){.launcher = launcher, .environment = pst_launcher_make_environment(launcher)};
    if (use != PST_LAUNCH_PROGRAM)
        fill_in_hello(&snapshot->hello, launcher, child_is_copy);
    /* The background thread starts replacements, and must not read it while the host changes it. */
    if (snapshot->environment == NULL && use == PST_LAUNCH_POOL)
        snapshot->environment = g_get_environ();
    return snapshot;
}

PstSnapshot *pst_snapshot_ref(PstSnapshot *snapshot) {
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_snapshot(gpointer data) {
    PstSnapshot *snapshot = data;
    pst_hello_clear(&snapshot->hello);
    g_strfreev(snapshot->environment);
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
    PstHello hello = snapshot->hello;
    hello.role = role;
    pst_hello_add(outbox, &hello);
}
