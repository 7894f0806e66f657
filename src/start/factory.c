/* The steps of a start. Spawning and forking take one; a fork by a server takes several. */
#include "factory.h"

#include "fork.h"
#include "forkserver.h"
#include "platform/cancel.h"
#include "setup.h"
#include "spawn.h"
#include "src/config/debug.h"
#include "src/config/methods.h"
#include "src/loop/countdown.h"

/* A timeout costs the shared server its place, so give it at least this long. */
#define MIN_SERVER_TIME PST_MILLISECONDS(500)

#define MAX_SERVERS_TRIED 3

struct PstFactory {
    const ProcstartLauncher *launcher;
    const PstChoice *choice;
    const PstMethod *method;
    PstSnapshot *snapshot;
    gint64 server_time_limit; /* or -1 */
    PstReadyServer server;    /* it is kept, so that all the children are copies of one process */
    guint n_loading;
};

struct PstStart {
    PstFactory *factory;
    PstChildSetup setup;
    PstCountdown time_left;
    guint n_servers_tried;
    PstServerKey key; /* of the server that is loading */
    PstLoadingServer loading;
    PstServer *asked; /* the server that has the request */
    PstForkRequest *request;
};

/* It is a copy with nothing to load, so the application's own call can wait for it. */
static gboolean start_template(PstFactory *factory, GError **error) {
    PstLoadingServer loading = {.child = NULL};
    PstIo io = pst_loading_server_start(&loading, factory->snapshot, TRUE, error) ? PST_IO_AGAIN
                                                                                  : PST_IO_FAILED;
    while (io == PST_IO_AGAIN) {
        PstWaitSet set;
        pst_wait_set_init(&set);
        pst_loading_server_prepare(&loading, &set);
        pst_wait_set_wait(&set);
        pst_wait_set_clear(&set);
        io = pst_loading_server_advance(&loading, &factory->server, error);
    }
    pst_loading_server_clear(&loading);
    return io == PST_IO_DONE;
}

PstFactory *pst_factory_new(const ProcstartLauncher *launcher, const PstChoice *choice,
                            PstLaunchUse use, GError **error) {
    gboolean has_limit = use == PST_LAUNCH_TASK && launcher->time_limit >= 0;
    PstFactory *factory = g_new(PstFactory, 1);
    *factory = (PstFactory){
        .launcher = launcher,
        .choice = choice,
        .method = pst_method_find(choice->method),
        .server_time_limit = has_limit ? MAX(launcher->time_limit, MIN_SERVER_TIME) : -1,
    };
    pst_cancel_defer();
    factory->snapshot = pst_snapshot_take(launcher, use, factory->method->copies_caller, error);
    gboolean needs_template = use == PST_LAUNCH_POOL && factory->method->copies_caller;
    if (factory->snapshot == NULL || (needs_template && !start_template(factory, error)))
        g_clear_pointer(&factory, pst_factory_free);
    pst_cancel_resume();
    return factory;
}

void pst_factory_free(PstFactory *factory) {
    if (factory == NULL)
        return;
    g_clear_pointer(&factory->server.process, pst_server_unref);
    pst_snapshot_unref(factory->snapshot);
    g_free(factory);
}

PstSnapshot *pst_factory_get_snapshot(const PstFactory *factory) {
    return factory->snapshot;
}

gboolean pst_factory_forks(const PstFactory *factory) {
    return factory->method->forks;
}

gboolean pst_factory_is_loading(const PstFactory *factory) {
    return factory->n_loading > 0;
}

PstStart *pst_start_new(PstFactory *factory, const char *role, PstObject *link, PstObject **pipes,
                        GError **error) {
    PstStart *start = g_new0(PstStart, 1);
    start->factory = factory;
    pst_countdown_start(&start->time_left, factory->server_time_limit, g_get_monotonic_time());
    if (!pst_setup_init(&start->setup, factory->snapshot, pst_object_ref(link), pipes, error))
        g_clear_pointer(&start, pst_start_free);
    else
        start->setup.role = role;
    return start;
}

static void stop_loading(PstStart *start) {
    if (start->key.traits == NULL)
        return;
    pst_loading_server_clear(&start->loading);
    pst_server_key_clear(&start->key);
    start->factory->n_loading--;
}

/* Gives the factory a fork server: one that is known, or else one that is started here. */
static PstIo find_server(PstStart *start, GError **error) {
    PstFactory *factory = start->factory;
    PstReadyServer server = {NULL, 0};
    PstIo io = PST_IO_AGAIN;
    if (start->key.traits == NULL) {
        pst_server_key_init(&start->key, factory->launcher);
        factory->n_loading++;
        if (pst_forkserver_find(&start->key, &server))
            io = PST_IO_DONE;
        else if (!pst_loading_server_start(&start->loading, factory->snapshot, FALSE, error))
            io = PST_IO_FAILED;
    }
    if (io == PST_IO_AGAIN) {
        io = pst_loading_server_advance(&start->loading, &server, error);
        if (io == PST_IO_DONE)
            pst_forkserver_add(&start->key, &server);
    }
    if (io == PST_IO_DONE) {
        g_clear_pointer(&factory->server.process, pst_server_unref);
        factory->server = server;
    }
    if (io != PST_IO_AGAIN)
        stop_loading(start);
    return io;
}

static PstIo ask_server(PstStart *start, GError **error) {
    PstFactory *factory = start->factory;
    if (factory->server.process == NULL || start->key.traits != NULL) {
        PstIo io = find_server(start, error);
        if (io != PST_IO_DONE)
            return io;
    }
    if (!pst_fork_check_threads(factory->launcher, "The fork server", factory->server.n_threads,
                                error))
        return PST_IO_FAILED;
    start->n_servers_tried++;
    start->asked = pst_server_ref(factory->server.process);
    start->request = pst_fork_request_new(start->asked, &start->setup, error);
    return start->request != NULL ? PST_IO_DONE : PST_IO_FAILED;
}

static void drop_request(PstStart *start) {
    g_clear_pointer(&start->request, pst_fork_request_free);
    g_clear_pointer(&start->asked, pst_server_unref);
}

static void give_up_on_server(PstStart *start) {
    pst_forkserver_forget(start->asked);
    if (start->factory->server.process == start->asked)
        g_clear_pointer(&start->factory->server.process, pst_server_unref);
    drop_request(start);
}

/* Returns whether another server is worth a try. A template has no substitute. */
static gboolean recover_from_lost_server(PstStart *start, GError **error) {
    if (start->factory->method->copies_caller) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_DIED,
                            "The pool's template, which forks its workers, has died or is out "
                            "of descriptors. Make a new pool.");
        return FALSE;
    }
    give_up_on_server(start);
    if (start->n_servers_tried < MAX_SERVERS_TRIED)
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                        "The process that forks the children has died, or is out of descriptors.");
    return FALSE;
}

static PstIo fork_by_server(PstStart *start, PstChild **child, GError **error) {
    PstIo io;
    do {
        io = start->request == NULL ? ask_server(start, error) : PST_IO_DONE;
        if (io == PST_IO_DONE)
            io = pst_fork_request_advance(start->request, child, error);
    } while (io == PST_IO_CLOSED && recover_from_lost_server(start, error));

    if (io != PST_IO_AGAIN || !pst_countdown_update(&start->time_left, g_get_monotonic_time()))
        return io == PST_IO_CLOSED ? PST_IO_FAILED : io;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT,
                "The fork server did not %s within the time limit.",
                start->request != NULL ? "answer" : "come up");
    if (start->request != NULL)
        give_up_on_server(start);
    return PST_IO_FAILED;
}

PstIo pst_start_advance(PstStart *start, PstChild **child, GError **error) {
    const PstFactory *factory = start->factory;
    PstIo io;
    if (!factory->method->forks) {
        *child = pst_start_by_spawn(factory->snapshot, &start->setup, error);
        io = *child != NULL ? PST_IO_DONE : PST_IO_FAILED;
    } else if (factory->method->copies_caller && factory->server.process == NULL) {
        *child = pst_start_by_fork(factory->launcher, &start->setup, error);
        io = *child != NULL ? PST_IO_DONE : PST_IO_FAILED;
    } else {
        io = fork_by_server(start, child, error);
    }
    if (io == PST_IO_DONE)
        pst_debug("Started process %" G_GINT64_FORMAT ". Start method: %s, %s.",
                  pst_child_get_pid(*child), procstart_method_to_string(factory->choice->method),
                  factory->choice->chooser);
    return io;
}

void pst_start_prepare(const PstStart *start, PstWaitSet *set) {
    pst_wait_set_wake_by(set, pst_countdown_get_deadline(&start->time_left));
    if (start->request == NULL) {
        pst_loading_server_prepare(&start->loading, set);
        return;
    }
    PstWaitItem items[PST_FORK_REQUEST_MAX_WAITS];
    gint64 deadline;
    gsize n = pst_fork_request_get_waits(start->request, items, &deadline);
    for (gsize i = 0; i < n; i++)
        pst_wait_set_add(set, items[i]);
    pst_wait_set_wake_by(set, deadline);
}

PstChild *pst_start_take_late_child(PstStart *start) {
    PstChild *child = NULL;
    if (start->request != NULL)
        pst_fork_request_advance(start->request, &child, NULL);
    return child;
}

void pst_start_free(PstStart *start) {
    drop_request(start);
    stop_loading(start);
    pst_object_unref(start->setup.link);
    pst_setup_clear(&start->setup);
    g_free(start);
}
