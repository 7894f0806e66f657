/* Makes children that run tasks.
 *
 * A child is either a new run of a program, which procstart_init() turns aside before main() does
 * anything, or a copy of a process: of the caller, or of a server that was spawned for the purpose.
 * However it came to be, it has one link to its parent and learns everything over that, in the same
 * bytes. That is why what works under one method works under all, and why the code above a factory
 * never sees a method. */
#ifndef PST_START_FACTORY_H
#define PST_START_FACTORY_H

#include "platform/fork.h"
#include "snapshot.h"
#include "src/config/guard.h"
#include "src/wire/protocol.h"

/* How long another program may take to show that it speaks the protocol. */
#define PST_HANDSHAKE_SECONDS 20

typedef struct {
    const ProcstartLauncher *launcher; /* borrowed */
    PstChoice choice;
    gboolean holds_guard;
    gint64 patience; /* how long a server may take to answer, or 0 for ever */
    PstSnapshot *snapshot;
    PstServer *template; /* forks in place of this process */
    gboolean makes_server;
} PstFactory;

/* Checks the launcher and fixes the method. Clear the factory either way. */
gboolean pst_factory_init(PstFactory *factory, const ProcstartLauncher *launcher, PstLaunchUse use,
                          GError **error);
void pst_factory_clear(PstFactory *factory);

/* From now on the method counts as used, by this task or call. Clearing without it is a refusal. */
void pst_factory_commit(PstFactory *factory, const char *user);

/* Whether a child could run the task, or with NULL anything. Call it with no lock held, and before
 * the calls below. */
gboolean pst_factory_check(const PstFactory *factory, const ProcstartTask *task, GError **error);

/* Whether its children have this process's memory. */
gboolean pst_factory_copies(const PstFactory *factory);

/* If they do, then until the thaw they all get it as it is now, and any thread may start them. */
gboolean pst_factory_freeze(PstFactory *factory, GError **error);
void pst_factory_thaw(PstFactory *factory);

/* A child, with the parent's end of its link. It starts zeroed. */
typedef struct {
    PstChild *child;
    PstObject *link;
    PstOutbox outbox;
    PstInbox inbox;
    gboolean greeted; /* it is known to have reached the library */
    gint64 greet_deadline;
} PstPeer;

/* Queues the HELLO. The caller may queue more before the start. */
void pst_factory_greet(const PstFactory *factory, PstRole role, PstPeer *peer);

/* Some of the outbox may still be unwritten afterwards. pipes is as in setup.h. */
gboolean pst_factory_start(const PstFactory *factory, PstPeer *peer, PstObject **pipes,
                           GError **error);

/* Closes the link. It leaves the child alone. */
void pst_peer_disconnect(PstPeer *peer);

/* ---- errors.c: those that take a factory add the method and who chose it ---- */

/* A start has one code, START_FAILED, for every system call that can fail in it. */
void pst_note_start_failure(GError **error);

/* Zeroes the result. CONFIG if the task that is joined is not the one that was started. */
gboolean pst_begin_join(const ProcstartTask *started, const ProcstartTask *task, void *result,
                        GError **error);
GError *pst_report_joined(const char *name);

/* Prefixes "Cannot <verb> <name>(): ". With a NULL name, the verb stands alone. */
void pst_factory_refuse(const PstFactory *factory, const char *verb, const char *name,
                        GError **error);

/* The error in a FAILURE frame. A task's own is returned as it is, unless it is of our domain. */
GError *pst_factory_read_failure(const PstFactory *factory, const char *name,
                                 const PstFrame *frame);

/* Takes the error of decoding a task's result. */
GError *pst_factory_blame_result(const PstFactory *factory, const ProcstartTask *task,
                                 GError *cause);

/* Decodes a VALUE frame, and returns NULL or the error. It may run the application's code. */
GError *pst_factory_decode_result(const PstFactory *factory, const ProcstartTask *task,
                                  PstFrame *frame, void *result);

/* "<name>() <sentence> Start method: ...". factory is NULL for a program. */
GError *pst_factory_report(const PstFactory *factory, ProcstartError code, const char *name,
                           const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Sentences for pst_factory_report(): for a child that ran too long, and for another program that
 * has not greeted us in time. */
GError *pst_report_time_limit(const ProcstartLauncher *launcher, gint64 pid);
GError *pst_report_silence(const ProcstartLauncher *launcher, gint64 pid);

/* For a child that ended without an answer. when is like "while running". */
GError *pst_factory_report_death(const PstFactory *factory, const char *name, const PstPeer *peer,
                                 PstExit exit, const char *when);

#endif
