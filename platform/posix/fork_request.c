/* Asking a fork server for a child, and hearing that it has started. */
#include "server.h"

#include "libc.h"
#include "options.h"
#include "platform/file.h"

#include <fcntl.h>
#include <string.h>

/* A server that is silent for this long may have been suspended, and is resumed. */
#define RESUME_INTERVAL G_TIME_SPAN_SECOND

struct PstForkRequest {
    PstChild *child;     /* its watch is our end of the report pipe */
    GByteArray *message; /* these two are NULL once the server's link has taken them */
    GPtrArray *objects;
    gboolean needs_room; /* some of the message is still to be written */
    gint64 resume_at;
    const PstChildOptions *options;
};

static GByteArray *write_message(const PstChild *child, const PstChildSetup *setup,
                                 gboolean has_directory) {
    char **environment = setup->environment != NULL ? setup->environment : PST_ENVIRON;
    GByteArray *bytes = g_byte_array_sized_new(4096);
    g_byte_array_set_size(bytes, sizeof(PstRequest));
    const PstChildOptions *options = &setup->options;
    guint user_size = options->user != NULL ? (guint)pst_user_get_size(options->user) : 0;
    if (user_size != 0)
        g_byte_array_append(bytes, (const guint8 *)options->user, user_size);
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
        .own_session = options->own_session != FALSE,
        .resets_signals = options->resets_signals != FALSE,
        .has_priority = options->has_priority != FALSE,
        .priority = options->priority,
        .user_size = user_size,
    };
    memcpy(bytes->data, &request, sizeof request);
    return bytes;
}

/* The writing end does not block either, or a child that filled the pipe would stall the server. */
static PstObject *open_report_pipe(PstChild *child, GError **error) {
    PstObject *theirs = NULL;
    if (pst_pipe_new(PST_PIPE_NONBLOCKING, FALSE, &child->watch, &theirs, error))
        fcntl(theirs->fd, F_SETFL, O_NONBLOCK);
    return theirs;
}

static gboolean fill_in(PstForkRequest *request, const PstChildSetup *setup, GError **error) {
    PstChild *child = request->child;
    PstObject *reports = open_report_pipe(child, error);
    if (reports == NULL)
        return FALSE;
    g_ptr_array_add(request->objects, reports);
    g_ptr_array_add(request->objects, pst_object_ref(setup->link));

    /* A directory that cannot be entered can only be inherited, and the server is still in it. */
    PstObject *directory = NULL;
    if (!pst_setup_open_directory(setup, &directory, error))
        return FALSE;
    gboolean has_directory = directory != NULL || pst_can_enter_own_directory();
    if (directory == NULL)
        directory =
            has_directory ? pst_directory_open(".", error) : pst_object_ref(setup->grants[0].file);
    if (directory == NULL)
        return FALSE;
    g_ptr_array_add(request->objects, directory);

    for (gsize i = 0; i < setup->n_grants; i++)
        g_ptr_array_add(request->objects, pst_object_ref(setup->grants[i].file));
    for (gsize i = 0; i < 2 && child->lifeline.ends[i] != NULL; i++)
        g_ptr_array_add(request->objects, pst_object_ref(child->lifeline.ends[i]));
    request->message = write_message(child, setup, has_directory);
    return TRUE;
}

PstForkRequest *pst_fork_request_new(PstServer *server, const PstChildSetup *setup,
                                     GError **error) {
    PstChild *child = pst_child_new(setup, error);
    if (child == NULL)
        return NULL;
    child->server = pst_server_ref(server);
    child->serial = pst_server_take_serial(server);

    PstForkRequest *request = g_new(PstForkRequest, 1);
    *request = (PstForkRequest){
        .child = child,
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref),
        .needs_room = TRUE,
        .options = &setup->options,
        .resume_at = g_get_monotonic_time() + RESUME_INTERVAL,
    };
    if (!fill_in(request, setup, error))
        g_clear_pointer(&request, pst_fork_request_free);
    return request;
}

static PstIo send_message(PstForkRequest *request, GError **error) {
    PstServer *server = request->child->server;
    if (request->message != NULL) {
        PstIo io = pst_server_send(server, request->message, (PstObject **)request->objects->pdata,
                                   request->objects->len, error);
        if (io != PST_IO_DONE)
            return io;
        g_clear_pointer(&request->message, g_byte_array_unref);
        g_clear_pointer(&request->objects, g_ptr_array_unref);
    }
    PstIo io = pst_server_flush(server, error);
    request->needs_room = io != PST_IO_DONE;
    return io;
}

static PstIo take_report(PstChild *child, const PstChildOptions *options, GError **error) {
    PstReport report;
    PstIo io = pst_server_read_report(child, &report, error);
    if (io != PST_IO_DONE)
        return io;
    if (report.kind == PST_REPORT_FAILED) {
        errno = report.failure.number;
        if (report.failure.option != PST_OPTION_NONE)
            pst_options_report(options, report.failure, error);
        else
            pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "fork");
        return PST_IO_FAILED;
    }
    /* It ended before it began, and what ended it may have come before the request. */
    if (report.kind == PST_REPORT_ENDED && report.was_spare)
        return PST_IO_CLOSED;
    pst_child_set_pid(child, report.pid);
    if (report.kind == PST_REPORT_ENDED) {
        child->exit = report.exit;
        pst_child_note_reaped(child);
    }
    return PST_IO_DONE;
}

PstIo pst_fork_request_advance(PstForkRequest *request, PstChild **child, GError **error) {
    gint64 now = g_get_monotonic_time();
    if (now >= request->resume_at) {
        pst_server_resume(request->child->server);
        request->resume_at = now + RESUME_INTERVAL;
    }

    /* Once the link has the message, only the report pipe can say whether a child was made. */
    PstIo io = request->needs_room ? send_message(request, error) : PST_IO_DONE;
    if (io == PST_IO_FAILED || request->message != NULL)
        return io;
    request->needs_room = io == PST_IO_AGAIN;
    io = take_report(request->child, request->options, error);
    if (io == PST_IO_DONE)
        *child = g_steal_pointer(&request->child);
    return io;
}

gsize pst_fork_request_get_waits(const PstForkRequest *request,
                                 PstWaitItem items[PST_FORK_REQUEST_MAX_WAITS], gint64 *deadline) {
    *deadline = request->resume_at;
    items[0] = (PstWaitItem){.object = request->child->watch};
    items[1] =
        (PstWaitItem){.object = pst_server_get_link(request->child->server), .writing = TRUE};
    return request->needs_room ? 2 : 1;
}

/* A child that cannot report its start exits. One that has just reported it needs the kill. */
void pst_fork_request_free(PstForkRequest *request) {
    if (request->child != NULL && request->objects == NULL)
        pst_server_ask_to_stop(request->child, PST_STOP_KILL);
    g_clear_pointer(&request->message, g_byte_array_unref);
    g_clear_pointer(&request->objects, g_ptr_array_unref);
    pst_child_free(request->child);
    g_free(request);
}
