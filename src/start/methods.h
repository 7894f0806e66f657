/* The start methods, as the factory's table needs them. */
#ifndef PST_START_METHODS_H
#define PST_START_METHODS_H

#include "factory.h"

PstChild *pst_start_by_fork(const PstFactory *factory, const PstChildSetup *setup, GError **error);
PstChild *pst_start_by_forkserver(const PstFactory *factory, const PstChildSetup *setup,
                                  GError **error);

/* FORK_UNSAFE for a process with that many threads, unless the launcher waives it. */
gboolean pst_fork_check_threads(const ProcstartLauncher *launcher, const char *who, guint n_threads,
                                GError **error);

/* Starts a server by spawn or fork, with none of the launcher's other options. */
PstServer *pst_start_server(const PstFactory *factory, ProcstartMethod method, guint *n_threads,
                            GError **error);

#endif
