/* The fork server method: a child is a copy of a small process that was spawned earlier. This file
 * remembers those processes.
 *
 * A server is of use while it has the caller's rights and limits. Libraries read variables such as
 * OMP_NUM_THREADS when they load, so each set of launcher variables needs a server of its own. */
#ifndef PST_START_FORKSERVER_H
#define PST_START_FORKSERVER_H

#include "server.h"

/* What a server must have been started with. */
typedef struct {
    GBytes *traits; /* of the calling thread, as of now */
    GBytes *variables;
    int init_rank; /* which call of procstart_init() the server turns aside at, if any */
} PstServerKey;

void pst_server_key_init(PstServerKey *key, const ProcstartLauncher *launcher);
void pst_server_key_clear(PstServerKey *key);

/* Gives a new reference to a server that suits, or FALSE. */
gboolean pst_forkserver_find(const PstServerKey *key, PstReadyServer *server);

/* Remembers a new server. If another thread was first, *server is replaced by that thread's. */
void pst_forkserver_add(const PstServerKey *key, PstReadyServer *server);

/* For a server that has died or does not answer. */
void pst_forkserver_forget(const PstServer *process);

#endif
