/* Children that are copies: of this process, or of a server that forks on request. Where
 * pst_fork_is_available() is FALSE, the calls that can fail give METHOD_UNAVAILABLE, and no server
 * exists for the others to be called on. */
#ifndef PST_PLATFORM_FORK_H
#define PST_PLATFORM_FORK_H

#include "child.h"
#include "wait.h"

gboolean pst_fork_is_available(void);

/* The application's threads, the caller included. 0 if there may be several but they cannot be
 * counted; the error is set too if that is for lack of a descriptor or of memory. */
guint pst_fork_count_threads(GError **error);

/* Runs in the new process, owns the link, and never returns. failure is set if the setup could not
 * be applied. */
typedef void (*PstChildMain)(PstObject *link, const GError *failure);

/* The child has none of the library's objects but its link, no signal handlers, and no exit
 * handlers. alone says that no other thread of the application runs. */
PstChild *pst_child_fork(const PstChildSetup *setup, gboolean alone, PstChildMain child_main,
                         GError **error);

/* Runs the code that a child is going to need, to no effect but that its pages are mapped. */
typedef void (*PstRehearsal)(void);

/* In a child: forks on request until the link closes. If rehearse is not NULL, the server may keep
 * one spare child, which runs it while it waits. */
G_GNUC_NORETURN void pst_server_serve(PstObject *link, PstChildMain child_main,
                                      PstRehearsal rehearse);

/* The parent's side of such a child. Any thread may use it. */
typedef struct PstServer PstServer;

/* Takes over both. */
PstServer *pst_server_new(PstChild *process, PstObject *link, gboolean may_keep_spare);

/* The server ends when the last reference goes; each of its children holds one. */
PstServer *pst_server_ref(PstServer *server);
void pst_server_unref(PstServer *server);

/* A child that has been asked of a server. None of its calls waits for the server. */
typedef struct PstForkRequest PstForkRequest;

#define PST_FORK_REQUEST_MAX_WAITS 2

/* The setup is borrowed until the request is freed. */
PstForkRequest *pst_fork_request_new(PstServer *server, const PstChildSetup *setup, GError **error);

/* DONE hands the child over. CLOSED means that the server is dead or out of descriptors, and that
 * no child was made, so the setup can be tried on another. */
PstIo pst_fork_request_advance(PstForkRequest *request, PstChild **child, GError **error);

/* After AGAIN: stores what to wait for, and returns how many. Advance it by *deadline anyway. */
gsize pst_fork_request_get_waits(const PstForkRequest *request,
                                 PstWaitItem items[PST_FORK_REQUEST_MAX_WAITS], gint64 *deadline);

/* A child that was not handed over does not get to run its task, or is killed. */
void pst_fork_request_free(PstForkRequest *request);

/* All that a child would inherit from this thread, apart from what a PstChildSetup holds: its
 * rights, limits, umask and so on. It is only good for comparing. */
GBytes *pst_fork_get_traits(void);

#endif
