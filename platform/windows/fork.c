/* Windows cannot fork, so no server ever exists. */
#include "platform/fork.h"

#include "platform/self.h"

static PstChild *refuse(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_METHOD_UNAVAILABLE,
                        "Windows cannot fork. Use spawn.");
    return NULL;
}

gboolean pst_fork_is_available(void) {
    return FALSE;
}

guint pst_fork_count_threads(GError **error) {
    refuse(error);
    return 0;
}

PstChild *pst_child_fork(const PstChildSetup *setup, gboolean alone, PstChildMain child_main,
                         GError **error) {
    (void)setup;
    (void)alone;
    (void)child_main;
    return refuse(error);
}

void pst_server_serve(PstObject *link, PstChildMain child_main, PstRehearsal rehearse) {
    (void)link;
    (void)rehearse;
    (void)child_main;
    pst_self_exit(1);
}

PstServer *pst_server_new(PstChild *process, PstObject *link, gboolean may_keep_spare) {
    (void)may_keep_spare;
    pst_child_free(process);
    pst_object_unref(link);
    return NULL;
}

PstServer *pst_server_ref(PstServer *server) {
    return server;
}

void pst_server_unref(PstServer *server) {
    (void)server;
}

PstForkRequest *pst_fork_request_new(PstServer *server, const PstChildSetup *setup,
                                     GError **error) {
    (void)server;
    (void)setup;
    refuse(error);
    return NULL;
}

PstIo pst_fork_request_advance(PstForkRequest *request, PstChild **child, GError **error) {
    (void)request;
    *child = refuse(error);
    return PST_IO_FAILED;
}

gsize pst_fork_request_get_waits(const PstForkRequest *request,
                                 PstWaitItem items[PST_FORK_REQUEST_MAX_WAITS], gint64 *deadline) {
    (void)request;
    (void)items;
    *deadline = 0;
    return 0;
}

void pst_fork_request_free(PstForkRequest *request) {
    (void)request;
}

GBytes *pst_fork_get_traits(void) {
    return g_bytes_new(NULL, 0);
}
