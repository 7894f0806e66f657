/* A server is greeted like any child, and answers READY or FAILURE. */
#include "server.h"

#include "fork.h"
#include "platform/error.h"
#include "setup.h"
#include "spawn.h"
#include "src/config/debug.h"

gboolean pst_loading_server_start(PstLoadingServer *server, PstSnapshot *snapshot,
                                  gboolean is_template, GError **error) {
    PstObject *theirs = NULL;
    PstChildSetup setup = {.link = NULL};
    server->is_template = is_template;
    server->connection.inbox.limit = pst_frame_limit(0);
    pst_snapshot_queue_greeting(snapshot, PST_ROLE_SERVER, &server->connection.outbox);
    if (pst_link_new_pair(&server->connection.link, &theirs, error) &&
        pst_setup_init_for_server(&setup, snapshot, theirs, error))
        server->child = is_template
                            ? pst_start_by_fork(pst_snapshot_get_launcher(snapshot), &setup, error)
                            : pst_start_by_spawn(snapshot, &setup, error);
    pst_setup_clear(&setup);
    pst_object_unref(theirs);
    if (server->child != NULL)
        pst_debug("Started process %" G_GINT64_FORMAT ", which forks the children.",
                  pst_child_get_pid(server->child));
    return server->child != NULL;
}

static void report_early_end(PstLoadingServer *server, GError **error) {
    gint64 pid = pst_child_get_pid(server->child);
    PstExit exit = pst_child_finish(g_steal_pointer(&server->child));
    char *how = pst_exit_describe(exit);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                "The process that forks the children did not start: process %" G_GINT64_FORMAT
                " %s.",
                pid, how);
    pst_error_set_exit(error != NULL ? *error : NULL, exit, NULL);
    g_free(how);
}

static PstIo take_frame(PstLoadingServer *server, const PstFrame *frame, PstReadyServer *ready,
                        GError **error) {
    PstStage stage;
    if (frame->kind == PST_FRAME_FAILURE) {
        g_propagate_error(error, pst_failure_read(frame, &stage));
        return PST_IO_FAILED;
    }
    if (frame->kind != PST_FRAME_READY)
        return PST_IO_AGAIN;
    ready->n_threads = pst_count_read(frame);
    ready->process =
        pst_server_new(g_steal_pointer(&server->child), g_steal_pointer(&server->connection.link),
                       !server->is_template);
    return PST_IO_DONE;
}

PstIo pst_loading_server_advance(PstLoadingServer *server, PstReadyServer *ready, GError **error) {
    PstConnection *connection = &server->connection;
    if (!pst_connection_flush(connection, error))
        return PST_IO_FAILED;

    PstIo io;
    do {
        PstFrame frame;
        io = pst_inbox_read(&connection->inbox, connection->link, FALSE, &frame, error);
        if (io != PST_IO_DONE)
            break;
        io = take_frame(server, &frame, ready, error);
        pst_frame_clear(&frame);
    } while (io == PST_IO_AGAIN && pst_inbox_has_more(&connection->inbox));

    if (io != PST_IO_CLOSED)
        return io;
    report_early_end(server, error);
    return PST_IO_FAILED;
}

void pst_loading_server_prepare(const PstLoadingServer *server, PstWaitSet *set) {
    pst_connection_prepare(&server->connection, set);
}

void pst_loading_server_clear(PstLoadingServer *server) {
    g_clear_pointer(&server->child, pst_child_discard);
    pst_connection_close(&server->connection);
}
