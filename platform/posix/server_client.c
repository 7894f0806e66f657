/* The parent's side of a fork server: its link, which threads share, and the children that it has
 * made. Only its end waits for the server, which may be busy or suspended. */
#include "server.h"

#include "platform/cancel.h"
#include "platform/file.h"
#include "platform/link.h"
#include "platform/thread.h"

#include <signal.h>

#define PATIENCE (100 * G_TIME_SPAN_MILLISECOND)
#define SAMPLE_INTERVAL 200

struct PstServer {
    gint refs;
    gboolean may_keep_spare;
    PstObject *link;
    PstMutex *mutex; /* for writing to the link, and for all below */
    PstChild *process;
    GByteArray *unsent; /* the link had no room for it; it holds no objects */
    guint64 n_children;
};

PstServer *pst_server_new(PstChild *process, PstObject *link, gboolean may_keep_spare) {
    /* A fork server outlasts all that the application holds. */
    pst_object_mark_lasting(link);
    pst_object_mark_lasting(process->watch);
    pst_object_mark_lasting(process->lifeline.ends[0]);
    pst_object_mark_lasting(process->lifeline.ends[1]);

    PstServer *server = g_new(PstServer, 1);
    *server = (PstServer){.refs = 1,
                          .may_keep_spare = may_keep_spare,
                          .link = link,
                          .mutex = pst_mutex_new(),
                          .process = process,
                          .unsent = g_byte_array_new()};
    return server;
}

PstServer *pst_server_ref(PstServer *server) {
    g_atomic_int_inc(&server->refs);
    return server;
}

/* A server whose link has closed reaps its spare child and exits. A kill would leave that child to
 * init, and the application may be init. */
static void let_server_finish(PstServer *server) {
    gint64 give_up_at = g_get_monotonic_time() + PATIENCE;
    PstExit exit;
    pst_cancel_defer();
    pst_server_resume(server);
    while (!pst_child_reap(server->process, &exit) && g_get_monotonic_time() < give_up_at)
        g_usleep(SAMPLE_INTERVAL);
    pst_cancel_resume();
}

void pst_server_unref(PstServer *server) {
    if (!g_atomic_int_dec_and_test(&server->refs))
        return;
    pst_object_unref(server->link);
    if (server->may_keep_spare && server->n_children >= PST_CALLS_FOR_SPARE)
        let_server_finish(server);
    pst_child_discard(server->process);
    g_byte_array_unref(server->unsent);
    pst_mutex_free(server->mutex);
    g_free(server);
}

guint64 pst_server_take_serial(PstServer *server) {
    pst_mutex_lock(server->mutex);
    guint64 serial = ++server->n_children;
    pst_mutex_unlock(server->mutex);
    return serial;
}

PstObject *pst_server_get_link(const PstServer *server) {
    return server->link;
}

void pst_server_resume(PstServer *server) {
    PstExit exit;
    pst_mutex_lock(server->mutex);
    if (!pst_child_reap(server->process, &exit))
        kill(server->process->pid, SIGCONT);
    pst_mutex_unlock(server->mutex);
}

static PstIo write_unsent(PstServer *server, GError **error) {
    PstIo io = PST_IO_DONE;
    while (server->unsent->len > 0 && io == PST_IO_DONE) {
        PstSpan span = {server->unsent->data, server->unsent->len};
        gsize moved = 0;
        io = pst_link_write(server->link, &span, 1, NULL, 0, &moved, error);
        g_byte_array_remove_range(server->unsent, 0,
                                  io == PST_IO_CLOSED ? server->unsent->len : (guint)moved);
    }
    return io;
}

PstIo pst_server_flush(PstServer *server, GError **error) {
    pst_mutex_lock(server->mutex);
    PstIo io = write_unsent(server, error);
    pst_mutex_unlock(server->mutex);
    return io;
}

PstIo pst_server_send(PstServer *server, const GByteArray *request, PstObject *const *objects,
                      gsize n_objects, GError **error) {
    PstSpan span = {request->data, request->len};
    gsize moved = 0;
    pst_mutex_lock(server->mutex);
    PstIo io = write_unsent(server, error);
    if (io == PST_IO_DONE)
        io = pst_link_write(server->link, &span, 1, objects, n_objects, &moved, error);
    if (io == PST_IO_DONE)
        g_byte_array_append(server->unsent, request->data + moved, request->len - (guint)moved);
    pst_mutex_unlock(server->mutex);
    return io;
}

/* What finds no room now goes with the next request, and a kill is asked for again and again. */
static gboolean ask(const PstChild *child, PstRequestKind kind, int how) {
    PstServer *server = child->server;
    PstRequest request = {
        .serial = child->serial,
        .kind = kind,
        .how = how,
        .pid = child->pid,
    };
    pst_mutex_lock(server->mutex);
    g_byte_array_append(server->unsent, (const guint8 *)&request, sizeof request);
    PstIo io = write_unsent(server, NULL);
    pst_mutex_unlock(server->mutex);
    return io == PST_IO_DONE || io == PST_IO_AGAIN;
}

gboolean pst_server_ask_to_stop(const PstChild *child, PstStop how) {
    return ask(child, PST_REQUEST_STOP, (int)how);
}

PstIo pst_server_read_report(const PstChild *child, PstReport *report, GError **error) {
    gsize moved = 0;
    PstIo io = pst_pipe_read(child->watch, report, sizeof *report, &moved, error);
    if (io == PST_IO_DONE && moved != sizeof *report)
        report->kind = G_MAXUINT32;
    return io;
}

gboolean pst_server_reap(PstChild *child) {
    PstReport report;
    PstIo io = pst_server_read_report(child, &report, NULL);
    if (io != PST_IO_DONE)
        return io == PST_IO_CLOSED;
    if (report.kind != PST_REPORT_ENDED || report.pid != child->pid)
        return FALSE;
    child->exit = report.exit;
    return TRUE;
}

gboolean pst_server_stop(PstChild *child, PstStop how) {
    pst_server_resume(child->server);
    if (pst_server_ask_to_stop(child, how))
        return kill(child->pid, 0) == 0 || errno != EPERM; /* the server has our rights, or had */

    /* The server is gone. While the report pipe is open, the child still holds its pid. */
    PstExit exit;
    return pst_child_reap(child, &exit) || pst_signal_pid(child->pid, child->own_group, how);
}

/* Only the server knows that it has not reaped the child, and so that the pid is still the child's.
 */
gboolean pst_server_signal(PstChild *child, int number) {
    pst_server_resume(child->server);
    if (kill(child->pid, 0) < 0)
        return FALSE;
    if (ask(child, PST_REQUEST_SIGNAL, number))
        return TRUE;
    PstExit exit;
    if (!pst_child_reap(child, &exit))
        return kill(child->pid, number) == 0;
    errno = ESRCH;
    return FALSE;
}
