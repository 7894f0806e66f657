#include "factory.h"

#include "methods.h"
#include "setup.h"
#include "spawn.h"
#include "src/config/debug.h"
#include "src/config/methods.h"
#include "src/config/settings.h"
#include "src/loop/wait_set.h"

/* A short time limit is for the task. It must not cost a server that is merely busy its life. */
#define MIN_PATIENCE PST_MILLISECONDS(500)

gboolean pst_factory_init(PstFactory *factory, const ProcstartLauncher *launcher, PstLaunchUse use,
                          GError **error) {
    gboolean debug;
    *factory = (PstFactory){.launcher = launcher};
    if (!pst_launcher_check(launcher, use, error) || !pst_setting_get_debug(&debug, error))
        return FALSE;

    if (use == PST_LAUNCH_TASK && launcher->time_limit >= 0)
        factory->patience = MAX(launcher->time_limit, MIN_PATIENCE);
    if (launcher->executable != NULL) {
        factory->choice = (PstChoice){PROCSTART_METHOD_SPAWN,
                                      g_strdup("chosen by procstart_launcher_set_executable()")};
    } else if (!launcher->has_method) {
        factory->holds_guard = pst_guard_begin_use(&factory->choice, error);
    } else if (pst_check_method(launcher->method, error)) {
        factory->choice = (PstChoice){launcher->method, g_strconcat("chosen by a launcher at ",
                                                                    launcher->method_where, NULL)};
    }
    return factory->choice.chooser != NULL;
}

void pst_factory_commit(PstFactory *factory, const char *user) {
    if (factory->holds_guard)
        pst_guard_end_use(user);
    factory->holds_guard = FALSE;
}

void pst_factory_clear(PstFactory *factory) {
    pst_factory_commit(factory, NULL);
    pst_factory_thaw(factory);
    g_clear_pointer(&factory->snapshot, pst_snapshot_unref);
    g_clear_pointer(&factory->choice.chooser, g_free);
}

/* A copy could run anything, but that must not hide what would fail under another method. */
gboolean pst_factory_check(const PstFactory *factory, const ProcstartTask *task, GError **error) {
    return pst_spawn_check(factory->launcher, task, error) &&
           (task == NULL || pst_task_describe(task, error) != NULL);
}

gboolean pst_factory_copies(const PstFactory *factory) {
    return pst_method_find(factory->choice.method)->copies_caller;
}

gboolean pst_factory_freeze(PstFactory *factory, GError **error) {
    guint n_threads;
    if (!pst_factory_copies(factory))
        return TRUE;
    factory->template = pst_start_server(factory, factory->choice.method, &n_threads, error);
    return factory->template != NULL;
}

void pst_factory_thaw(PstFactory *factory) {
    g_clear_pointer(&factory->template, pst_server_unref);
}

void pst_factory_greet(const PstFactory *factory, PstRole role, PstPeer *peer) {
    const ProcstartLauncher *launcher = factory->launcher;
    pst_snapshot_queue_greeting(factory->snapshot, role, &peer->outbox);
    peer->inbox.limit = pst_frame_limit(launcher->size_limit);
    peer->greeted = pst_method_find(factory->choice.method)->forks;
    peer->greet_deadline = launcher->executable != NULL
                               ? pst_deadline_after(PST_HANDSHAKE_SECONDS * G_TIME_SPAN_SECOND)
                               : PST_NEVER;
}

gboolean pst_factory_start(const PstFactory *factory, PstPeer *peer, PstObject **pipes,
                           GError **error) {
    const PstMethod *method = pst_method_find(factory->choice.method);
    PstObject *theirs = NULL;
    PstChildSetup setup = {.link = NULL};
    /* A spawned child gets no work until its life is tied to ours. For the others, writing first
     * lets them run without waiting for us. */
    if (pst_link_new_pair(&peer->link, &theirs, error) &&
        (factory->makes_server ? pst_setup_init_for_server(&setup, factory->snapshot, theirs, error)
                               : pst_setup_init(&setup, factory->snapshot, theirs, pipes, error)) &&
        (!method->forks || pst_outbox_write(&peer->outbox, peer->link, error) != PST_IO_FAILED)) {
        setup.deadline = factory->patience != 0 ? pst_deadline_after(factory->patience) : 0;
        peer->child = method->copies_caller ? pst_start_by_fork(factory, &setup, error)
                      : method->forks       ? pst_start_by_forkserver(factory, &setup, error)
                                            : pst_start_by_spawn(factory->snapshot, &setup, error);
    }
    pst_setup_clear(&setup);
    pst_object_unref(theirs);

    if (peer->child != NULL && pst_outbox_write(&peer->outbox, peer->link, error) == PST_IO_FAILED)
        g_clear_pointer(&peer->child, pst_child_discard);
    if (peer->child == NULL) {
        pst_peer_disconnect(peer);
        return FALSE;
    }
    pst_debug("Started process %" G_GINT64_FORMAT ". Start method: %s, %s.",
              pst_child_get_pid(peer->child), procstart_method_to_string(factory->choice.method),
              factory->choice.chooser);
    return TRUE;
}

void pst_peer_disconnect(PstPeer *peer) {
    g_clear_pointer(&peer->link, pst_object_unref);
    pst_outbox_clear(&peer->outbox);
    pst_inbox_clear(&peer->inbox);
}
