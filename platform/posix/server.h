/* What a fork server and its parent say to each other. Both are the same build on one machine.
 *
 * Requests go over the server's link. Each child has a report pipe besides, whose writing end both
 * the server and the child hold: the child writes that it has started, and the server how it ended.
 * So that pipe closes without a report only once both are gone, and a child can outlive its server.
 * It is not a socket, because macOS destroys a socket that only a message refers to. */
#ifndef PST_POSIX_SERVER_H
#define PST_POSIX_SERVER_H

#include "posix.h"

/* A server keeps a spare child only from this many calls in a row on. */
#define PST_CALLS_FOR_SPARE 8

typedef enum {
    PST_REQUEST_FORK,
    PST_REQUEST_STOP,
    PST_REQUEST_SIGNAL,
} PstRequestKind;

/* A fork request is followed by its user, if it has one, by the grants' targets, as ints, and then
 * by the environment's entries, each with its NUL. */
typedef struct {
    guint64 serial;
    guint64 environment_size;
    guint32 kind;
    gint32 pid; /* to stop or signal; 0 if the parent has not learnt it */
    gint32 how; /* the PstStop, or the signal */
    gint32 priority;
    guint32 user_size;
    guint32 n_grants;
    guint8 own_group;
    guint8 has_directory; /* otherwise that object is a stand-in */
    guint8 has_lifeline;
    guint8 own_session;
    guint8 resets_signals;
    guint8 has_priority;
    guint8 padding[2];
} PstRequest;

/* A fork request's objects: these, the grants' files, and the lifeline's ends if it has one. */
enum {
    PST_REQUEST_REPORTS,
    PST_REQUEST_LINK,
    PST_REQUEST_DIRECTORY,
    PST_REQUEST_GRANTS
};

typedef enum {
    PST_REPORT_STARTED,
    PST_REPORT_ENDED,
    PST_REPORT_FAILED, /* to fork, or to take on an option */
} PstReportKind;

typedef struct {
    guint32 kind;
    gint32 pid;
    gboolean was_spare; /* of one that has ended */
    guint32 padding;
    PstExit exit;
    PstOptionFailure failure;
} PstReport;

/* ---- server_order.c, for the server and its children ---- */

/* A fork request with all that belongs to it. */
typedef struct {
    PstRequest request;
    void *body;
    GPtrArray *objects;
} PstOrder;

gboolean pst_report_send(PstObject *reports, PstReport report);

/* Waits for all of the bytes. FALSE if the link has closed. */
gboolean pst_request_read(PstObject *link, void *data, gsize size);

/* Reads what follows order->request. FAILED means that this process cannot hold the objects. The
 * order must be cleared in any case. */
PstIo pst_order_read(PstOrder *order, PstObject *link);
void pst_order_clear(PstOrder *order);

/* FALSE unless the link takes all of it at once. */
gboolean pst_order_forward(const PstOrder *order, PstObject *link);

/* In a copy of the server. */
G_GNUC_NORETURN void pst_order_become_child(const PstOrder *order, PstChildMain child_main);

/* ---- server_spare.c, for the server ---- */

/* It is zeroed while there is no spare child. */
typedef struct {
    pid_t pid;
    PstObject *link;
} PstSpare;

/* A failure leaves the server without one. */
void pst_spare_start(PstSpare *spare, PstRehearsal rehearse, PstChildMain child_main);

/* Gives the order to the spare child, and returns its pid. 0 if the server must fork after all.
 * There is no spare child afterwards. */
pid_t pst_spare_take(PstSpare *spare, const PstOrder *order);

/* The first kills and reaps it, if there is one. The second is for one that has been reaped. */
void pst_spare_dismiss(PstSpare *spare);
void pst_spare_forget(PstSpare *spare);

/* ---- server_client.c, for fork_request.c ---- */

guint64 pst_server_take_serial(PstServer *server);

/* AGAIN means that none of the request was taken. After DONE its tail may still be unsent. */
PstIo pst_server_send(PstServer *server, const GByteArray *request, PstObject *const *objects,
                      gsize n_objects, GError **error);

/* Writes what is unsent. DONE if nothing is left. */
PstIo pst_server_flush(PstServer *server, GError **error);

/* Borrowed: the link, to wait for room in it. */
PstObject *pst_server_get_link(const PstServer *server);

/* Resumes the server, in case somebody has suspended it. */
void pst_server_resume(PstServer *server);

/* Queues a request to stop a child. FALSE if the server is gone. */
gboolean pst_server_ask_to_stop(const PstChild *child, PstStop how);

/* A child can write to its report pipe too, so a report may be anything. */
PstIo pst_server_read_report(const PstChild *child, PstReport *report, GError **error);

#endif
