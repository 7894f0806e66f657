/* The parent's side of a fork server. */
#include "server.h"

#include "libc.h"
#include "platform/link.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <signal.h>
#include <string.h>

#define PATIENCE G_TIME_SPAN_SECOND

struct PstServer {
    gint refs;
    PstMutex *lock; /* for all below */
    PstChild *process;
    PstObject *link;
    guint64 n_requests;
};

PstServer *pst_server_new(PstChild *process, PstObject *link) {
    PstServer *server = g_new(PstServer, 1);
    *server = (PstServer){.refs = 1, .lock = pst_mutex_new(), .process = process, .link = link};
    return server;
}

PstServer *pst_server_ref(PstServer *server) {
    g_atomic_int_inc(&server->refs);
    return server;
}

static void shut_down(PstServer *server) {
    g_clear_pointer(&server->link, pst_object_unref);
    g_clear_pointer(&server->process, pst_child_discard);
}

void pst_server_unref(PstServer *server) {
    if (!g_atomic_int_dec_and_test(&server->refs))
        return;
    shut_down(server);
    pst_mutex_free(server->lock);
    g_free(server);
}

static gboolean fail_closed(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                        "The process that forks the children has died, or is out of descriptors.");
    return FALSE;
}

/* With the lock. A suspended server would keep its parent waiting for good. */
static void rouse(PstServer *server) {
    PstExit exit;
    if (server->process != NULL && !pst_child_reap(server->process, &exit))
        kill(server->process->pid, SIGCONT);
}

/* Returns FALSE, without waiting, once the deadline has passed. *silent says that nothing came. */
static gboolean wait_a_while(PstWaitItem item, gint64 deadline, gboolean *silent, GError **error) {
    gint64 left = deadline != 0 ? deadline - g_get_monotonic_time() : G_MAXINT64;
    if (left <= 0) {
        g_set_error_literal(
            error, PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT,
            "The process that forks the children did not answer within the time limit.");
        return FALSE;
    }
    pst_wait(&item, 1, MIN(left, PATIENCE));
    *silent = !item.fired && left > PATIENCE;
    return TRUE;
}

static gboolean send_request(PstServer *server, PstSpan request, PstObject *const *objects,
                             gsize n_objects, gint64 deadline, GError **error) {
    gsize size = request.size;
    pst_mutex_lock(server->lock);
    PstIo io = server->link != NULL ? PST_IO_AGAIN : PST_IO_CLOSED;
    while (request.size > 0 && (io == PST_IO_DONE || io == PST_IO_AGAIN)) {
        gsize moved = 0;
        gboolean silent = FALSE;
        io = pst_link_write(server->link, &request, 1, objects,
                            request.size == size ? n_objects : 0, &moved, error);
        request = (PstSpan){(const char *)request.data + moved, request.size - moved};
        if (io == PST_IO_AGAIN &&
            !wait_a_while((PstWaitItem){server->link, TRUE, FALSE}, deadline, &silent, error))
            io = PST_IO_FAILED;
        if (silent)
            rouse(server);
    }
    /* After half a request, the server would misread all that follows. */
    if (io == PST_IO_CLOSED || (io == PST_IO_FAILED && request.size < size))
        shut_down(server);
    pst_mutex_unlock(server->lock);
    return io == PST_IO_CLOSED ? fail_closed(error) : io == PST_IO_DONE;
}

static void do_locked(PstServer *server, void (*action)(PstServer *)) {
    pst_mutex_lock(server->lock);
    action(server);
    pst_mutex_unlock(server->lock);
}

static GByteArray *write_fork_request(const PstChild *child, const PstChildSetup *setup,
                                      gboolean has_directory) {
    char **environment = setup->environment != NULL ? setup->environment : PST_ENVIRON;
    GByteArray *bytes = g_byte_array_sized_new(4096);
    g_byte_array_set_size(bytes, sizeof(PstRequest));
    for (gsize i = 0; i < setup->n_grants; i++)
        g_byte_array_append(bytes, (const guint8 *)&setup->grants[i].target, sizeof(int));
    guint start = bytes->len;
    for (char **entry = environment; entry != NULL && *entry != NULL; entry++)
        g_byte_array_append(bytes, (const guint8 *)*entry, (guint)strlen(*entry) + 1);

    PstRequest request = {
        .serial = child->serial,
        .environment_size = bytes->len - start,
        .kind = PST_REQUEST_FORK,
        .n_grants = (guint32)setup->n_grants,
        .own_group = setup->own_group != FALSE,
        .has_directory = has_directory != FALSE,
        .has_lifeline = child->lifeline.ends[0] != NULL,
    };
    memcpy(bytes->data, &request, sizeof request);
    return bytes;
}

static gboolean request_fork(PstChild *child, const PstChildSetup *setup, GError **error) {
    PstObject **objects = g_new0(PstObject *, PST_REQUEST_GRANTS + setup->n_grants + 2);
    gsize n = PST_REQUEST_GRANTS;
    objects[PST_REQUEST_LINK] = setup->link;
    for (gsize i = 0; i < setup->n_grants; i++)
        objects[n++] = setup->grants[i].file;
    for (gsize i = 0; i < 2 && child->lifeline.ends[i] != NULL; i++)
        objects[n++] = child->lifeline.ends[i];

    /* A directory that cannot be entered can only be inherited, and then the server is still in it.
     */
    gboolean has_directory = setup->directory != NULL || pst_can_enter_own_directory();
    objects[PST_REQUEST_DIRECTORY] =
        has_directory ? pst_directory_open(setup->directory != NULL ? setup->directory : ".", error)
                      : pst_object_ref(setup->grants[0].file);
    gboolean ok = objects[PST_REQUEST_DIRECTORY] != NULL &&
                  pst_link_new_pair(&child->watch, &objects[PST_REQUEST_REPORTS], error);
    if (ok) {
        GByteArray *request = write_fork_request(child, setup, has_directory);
        ok = send_request(child->server, (PstSpan){request->data, request->len}, objects, n,
                          setup->deadline, error);
        g_byte_array_unref(request);
    }
    pst_object_unref(objects[PST_REQUEST_REPORTS]);
    pst_object_unref(objects[PST_REQUEST_DIRECTORY]);
    g_free(objects);
    return ok;
}

/* A child can write to its report link too, so a report may be anything. */
static PstIo read_report(PstChild *child, PstReport *report) {
    gsize moved = 0;
    PstIo io = pst_link_read(child->watch, report, sizeof *report, FALSE, &moved, NULL);
    if (io == PST_IO_DONE && moved != sizeof *report)
        report->kind = G_MAXUINT32;
    return io;
}

static gboolean await_start(PstChild *child, gint64 deadline, GError **error) {
    PstReport report;
    PstIo io;
    do {
        gboolean silent = FALSE;
        if (!wait_a_while((PstWaitItem){.object = child->watch}, deadline, &silent, error)) {
            do_locked(child->server, shut_down); /* or it could still start the task later */
            return FALSE;
        }
        if (silent)
            do_locked(child->server, rouse);
    } while ((io = read_report(child, &report)) == PST_IO_AGAIN);
    if (io == PST_IO_FAILED)
        return pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "hear from the fork server");
    if (io == PST_IO_CLOSED)
        return fail_closed(error);
    if (report.kind == PST_REPORT_FAILED) {
        errno = report.exit.value;
        return pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "fork");
    }
    pst_child_set_pid(child, report.pid);
    if (report.kind == PST_REPORT_ENDED) {
        child->exit = report.exit;
        pst_child_note_reaped(child);
    }
    return TRUE;
}

PstChild *pst_server_fork(PstServer *server, const PstChildSetup *setup, GError **error) {
    PstChild *child = pst_child_new(setup, error);
    if (child == NULL)
        return NULL;
    child->server = pst_server_ref(server);
    pst_mutex_lock(server->lock);
    child->serial = ++server->n_requests;
    pst_mutex_unlock(server->lock);

    if (!request_fork(child, setup, error) || !await_start(child, setup->deadline, error))
        g_clear_pointer(&child, pst_child_free);
    return child;
}

gboolean pst_server_reap(PstChild *child) {
    PstReport report;
    PstIo io = read_report(child, &report);
    if (io != PST_IO_DONE)
        return io == PST_IO_CLOSED;
    if (report.kind != PST_REPORT_ENDED || report.pid != child->pid)
        return FALSE;
    child->exit = report.exit;
    return TRUE;
}

gboolean pst_server_stop(PstChild *child, PstStop how) {
    do_locked(child->server, rouse);
    PstRequest request = {
        .serial = child->serial,
        .kind = how == PST_STOP_KILL ? PST_REQUEST_KILL : PST_REQUEST_ASK,
        .pid = child->pid,
    };
    if (send_request(child->server, (PstSpan){&request, sizeof request}, NULL, 0, 0, NULL))
        return TRUE;

    /* The server is gone. While the report link is open, the child still holds its pid. */
    PstExit exit;
    return pst_child_reap(child, &exit) || pst_signal_pid(child->pid, child->own_group, how);
}
