/* The fork server method: a copy of a small process, which is spawned when it is first needed and
 * again whenever it has died or no longer has the caller's rights and state. */
#include "methods.h"

#include "platform/thread.h"
#include "src/config/lineage.h"
#include "src/loop/wait_set.h"

#define MAX_ATTEMPTS 3

typedef struct {
    PstServer *server;
    guint n_threads; /* constructors may have started some in it */
    GBytes *traits;
    gboolean initialized; /* otherwise it is procstart-host */
} Known;

static Known known;
static guint known_fork_count;

static gboolean await_ready(PstPeer *peer, gint64 deadline, guint *n_threads, GError **error) {
    PstIo io = pst_outbox_drain(&peer->outbox, peer->link, PST_NEVER, error);
    while (io == PST_IO_DONE || io == PST_IO_AGAIN) {
        PstFrame frame;
        io = pst_inbox_read(&peer->inbox, peer->link, FALSE, &frame, error);
        if (io == PST_IO_AGAIN && !pst_wait_for(peer->link, FALSE, deadline)) {
            g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT,
                                "The fork server did not come up within the time limit.");
            return FALSE;
        }
        if (io != PST_IO_DONE)
            continue;
        PstLabel label = frame.label;
        PstStage stage;
        if (label.kind == PST_FRAME_FAILURE)
            g_propagate_error(error, pst_failure_read(&frame, &stage));
        pst_frame_clear(&frame);
        *n_threads = label.number;
        if (label.kind == PST_FRAME_FAILURE || label.kind == PST_FRAME_READY)
            return label.kind == PST_FRAME_READY;
    }
    if (io == PST_IO_CLOSED) {
        gint64 pid = pst_child_get_pid(peer->child);
        char *how = pst_exit_describe(pst_child_finish(g_steal_pointer(&peer->child)));
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                    "The process that forks the children did not start: process %" G_GINT64_FORMAT
                    " %s.",
                    pid, how);
        g_free(how);
    }
    return FALSE;
}

PstServer *pst_start_server(const PstFactory *factory, ProcstartMethod method, guint *n_threads,
                            GError **error) {
    ProcstartLauncher plain = *pst_launcher_or_default(NULL);
    plain.fork_with_threads = factory->launcher->fork_with_threads;
    char purpose[] = "for a process that forks the children";
    PstFactory maker = {.launcher = &plain,
                        .choice = {method, purpose},
                        .snapshot = factory->snapshot,
                        .makes_server = TRUE};
    PstPeer peer = {.child = NULL};
    pst_factory_greet(&maker, PST_ROLE_SERVER, &peer);

    gint64 deadline = pst_deadline_after(factory->patience != 0 ? factory->patience : -1);
    PstServer *server = NULL;
    if (pst_factory_start(&maker, &peer, NULL, error) &&
        await_ready(&peer, deadline, n_threads, error))
        server = pst_server_new(g_steal_pointer(&peer.child), g_steal_pointer(&peer.link));
    g_clear_pointer(&peer.child, pst_child_discard);
    pst_peer_disconnect(&peer);
    return server;
}

static void known_clear(Known *entry) {
    g_clear_pointer(&entry->server, pst_server_unref);
    g_clear_pointer(&entry->traits, g_bytes_unref);
}

/* Gives the known server if it suits and is not the dead one. Otherwise, if there is an offer, that
 * becomes the known one and the offer is left holding the old. */
static PstServer *find_server(const Known *wanted, const PstServer *dead, Known *offer,
                              guint *n_threads) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_SERVER));
    if (known_fork_count != pst_get_fork_count()) {
        pst_keep_reachable(g_steal_pointer(&known.server));
        pst_keep_reachable(g_steal_pointer(&known.traits));
    }
    known_fork_count = pst_get_fork_count();

    gboolean suits = known.server != NULL && known.server != dead &&
                     known.initialized == wanted->initialized &&
                     g_bytes_equal(known.traits, wanted->traits);
    if (!suits && offer != NULL) {
        Known old = known;
        known = *offer;
        *offer = old;
    }
    PstServer *server = suits || offer != NULL ? pst_server_ref(known.server) : NULL;
    *n_threads = known.n_threads;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_SERVER));
    return server;
}

/* A server is started without the lock, which every fork in this process would wait for. Threads
 * that race each start one, and all but the first are dropped. */
static PstServer *get_server(const PstFactory *factory, const PstServer *dead, guint *n_threads,
                             GError **error) {
    Known wanted = {.traits = pst_fork_get_traits(), .initialized = pst_is_initialized()};
    PstServer *server = find_server(&wanted, dead, NULL, n_threads);
    if (server == NULL) {
        wanted.server = pst_start_server(factory, PROCSTART_METHOD_SPAWN, &wanted.n_threads, error);
        if (wanted.server != NULL)
            server = find_server(&wanted, dead, &wanted, n_threads);
    }
    known_clear(&wanted);
    return server;
}

PstChild *pst_start_by_forkserver(const PstFactory *factory, const PstChildSetup *setup,
                                  GError **error) {
    PstServer *server = NULL;
    PstChild *child = NULL;
    GError *failure = NULL;
    for (int attempt = 1; child == NULL && failure == NULL; attempt++) {
        guint n_threads = 0;
        PstServer *dead = server;
        server = get_server(factory, dead, &n_threads, &failure);
        g_clear_pointer(&dead, pst_server_unref);
        if (server != NULL &&
            pst_fork_check_threads(factory->launcher, "The fork server", n_threads, &failure))
            child = pst_server_fork(server, setup, &failure);
        if (g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED)) {
            failure->code = PROCSTART_ERROR_START_FAILED;
            if (attempt < MAX_ATTEMPTS)
                g_clear_error(&failure);
        }
    }
    g_clear_pointer(&server, pst_server_unref);
    if (failure != NULL)
        g_propagate_error(error, failure);
    return child;
}
