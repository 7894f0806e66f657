/* Makes children that run tasks.
 *
 * A child is either a new run of a program, which procstart_init() turns aside before main() does
 * anything, or a copy of a process: of the caller, or of a server that was started for the purpose.
 * However it came to be, it has one link to its parent and learns everything over that, in the same
 * bytes. That is why what works under one method works under all.
 *
 * A start is a state and not a call that blocks, since a server may take long to load or to answer.
 * One thread at a time uses a factory and its starts. */
#ifndef PST_START_FACTORY_H
#define PST_START_FACTORY_H

#include "choice.h"
#include "platform/child.h"
#include "snapshot.h"
#include "src/loop/wait_set.h"

typedef struct PstFactory PstFactory;
typedef struct PstStart PstStart;

/* Takes the snapshot from which all its children are made. For a pool under fork it also starts the
 * template that forks them, so that any thread may start one later. Call it on one of the
 * application's threads with no lock held. The launcher and the choice are borrowed. */
PstFactory *pst_factory_new(const ProcstartLauncher *launcher, const PstChoice *choice,
                            PstLaunchUse use, GError **error);

/* Its starts must have been freed. Its children do not depend on it. It takes NULL. */
void pst_factory_free(PstFactory *factory);

PstSnapshot *pst_factory_get_snapshot(const PstFactory *factory);

/* Whether its children are copies, which begin inside the library. */
gboolean pst_factory_forks(const PstFactory *factory);

/* Whether a start is waiting for a server to load. Another start would load a second one. */
gboolean pst_factory_is_loading(const PstFactory *factory);

/* link is the child's end, and pipes is as in setup.h. */
PstStart *pst_start_new(PstFactory *factory, const char *role, PstObject *link, PstObject **pipes,
                        GError **error);

/* Gives DONE with the child, AGAIN or FAILED. */
PstIo pst_start_advance(PstStart *start, PstChild **child, GError **error);
void pst_start_prepare(const PstStart *start, PstWaitSet *set);

/* For a start that is given up: its child, if a fork server has made it meanwhile, or NULL. */
PstChild *pst_start_take_late_child(PstStart *start);

/* If it has not given its child, none is left running. */
void pst_start_free(PstStart *start);

#endif
