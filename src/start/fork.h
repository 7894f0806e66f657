/* The fork method: a child is a copy of the caller. */
#ifndef PST_START_FORK_H
#define PST_START_FORK_H

#include "launcher.h"
#include "platform/child.h"

/* Call it on one of the application's threads. */
PstChild *pst_start_by_fork(const ProcstartLauncher *launcher, const PstChildSetup *setup,
                            GError **error);

/* FORK_UNSAFE for a process with that many threads, unless the launcher waives it. */
gboolean pst_fork_check_threads(const ProcstartLauncher *launcher, const char *who, guint n_threads,
                                GError **error);

#endif
