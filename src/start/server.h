/* Bringing up a process that forks the children: a fork server, which is spawned, or a pool's
 * template, which is a copy of the caller. */
#ifndef PST_START_SERVER_H
#define PST_START_SERVER_H

#include "platform/fork.h"
#include "snapshot.h"
#include "src/wire/connection.h"

typedef struct {
    PstServer *process;
    guint n_threads; /* constructors may have started some in it */
} PstReadyServer;

/* A server that is still loading. It starts zeroed. */
typedef struct {
    PstChild *child;
    PstConnection connection;
    gboolean is_template;
} PstLoadingServer;

/* A template must be started on one of the application's threads. Clear the server either way. */
gboolean pst_loading_server_start(PstLoadingServer *server, PstSnapshot *snapshot,
                                  gboolean is_template, GError **error);

/* Never waits for it to load. Gives DONE, AGAIN or FAILED. */
PstIo pst_loading_server_advance(PstLoadingServer *server, PstReadyServer *ready, GError **error);
void pst_loading_server_prepare(const PstLoadingServer *server, PstWaitSet *set);

/* Kills it, unless it has become ready. */
void pst_loading_server_clear(PstLoadingServer *server);

#endif
