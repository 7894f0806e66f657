/* One supervised child, be it a process or a pool's worker: its start, its link, its deadlines,
 * killing it until it is dead, reaping it, and the record of why it ended.
 *
 * No call blocks. The owner advances the peer, asks it what to wait for, and provides the locking.
 */
#ifndef PST_PEER_PEER_H
#define PST_PEER_PEER_H

#include "death.h"
#include "journal.h"
#include "src/loop/countdown.h"
#include "src/start/factory.h"
#include "src/wire/connection.h"

typedef enum {
    PST_PEER_STARTING, /* there is no process yet */
    PST_PEER_RUNNING,
    PST_PEER_UNKILLABLE, /* it has outlived our kills for so long that nobody should wait for it */
    PST_PEER_ENDED,
} PstPeerState;

/* Where the OS cannot tell us of an exit, this decides how often we ask. */
typedef enum {
    PST_EXIT_IS_AWAITED,
    PST_EXIT_IS_UNLIKELY, /* a busy worker, whose link closes with it unless a descendant holds it
                           */
    PST_EXIT_IS_HARMLESS, /* an idle worker */
} PstExitOutlook;

/* When a child is next measured; see usage.c. */
typedef struct {
    gboolean is_wanted; /* somebody may ask for its usage */
    gint64 cpu_limit;   /* for its whole life, or -1 */
    gint64 started_at;
    gint64 sample_at; /* these two may be PST_NEVER */
    gint64 cpu_look_at;
} PstMeter;

/* Gets each frame but the greeting, and may take its contents. FALSE if it came out of turn. */
typedef gboolean (*PstFrameHandler)(gpointer owner, PstFrame *frame);

typedef struct {
    PstPeerState state;
    PstConnection connection; /* a program has no link */
    PstJournal journal;       /* the owner may open it, before it queues the greeting */
    PstDeath death;
    gboolean has_own_group;
    gboolean is_detached;
    gboolean has_write_failed;
    PstExitOutlook outlook; /* the owner may set this */
    gboolean changed;       /* set when something happens; the owner clears it */

    PstMeter meter; /* the owner may set its first two members before the start */

    /* The rest is private. */
    gint64 grace;
    const char *purpose;
    PstFrameHandler take_frame;
    gpointer owner;
    PstStart *start;
    PstChild *child;
    PstCountdown greeting;
    PstCountdown time_limit;
    PstCountdown until_kill;    /* the next one, since a kill can be lost */
    PstCountdown until_give_up; /* on a child that a kill does not end */
    gint64 exit_expected_since; /* the last sign that an exit may be near */
    gint64 sample_at;           /* when to ask next, if the exit watch cannot be used */
    gboolean is_watch_stuck;    /* it is ready, and yet the child cannot be reaped */
} PstPeer;

/* time_limit is for the child's whole life and that of its group, or -1. purpose is borrowed, for
 * the debug log. */
void pst_peer_init(PstPeer *peer, const char *purpose, const ProcstartLauncher *launcher,
                   gint64 time_limit, PstFrameHandler take_frame, gpointer owner);

/* What is left of a group that is not detached is killed. */
void pst_peer_clear(PstPeer *peer);

/* Sends the outbox, in which the owner has queued the greeting and whatever follows it. A failure,
 * now or later, ends the peer with NOT_STARTED. pipes is as in setup.h, and role is for `ps`. */
void pst_peer_start_task(PstPeer *peer, PstFactory *factory, const char *role, PstObject **pipes);

/* Takes over a program that has been started. */
void pst_peer_adopt_program(PstPeer *peer, PstChild *child);

void pst_peer_advance(PstPeer *peer, const PstWaitSet *fired, gint64 now);
void pst_peer_prepare(const PstPeer *peer, PstWaitSet *set);

/* Write the outbox, and read the link, as far as that goes now. A failure kills the child. */
void pst_peer_flush(PstPeer *peer);
void pst_peer_read(PstPeer *peer, guint most_frames);

/* Queues all that the child has logged so far. Its end does that too. */
void pst_peer_read_logs(PstPeer *peer);

void pst_peer_hang_up(PstPeer *peer);

/* FALSE if the OS has no way to ask. */
gboolean pst_peer_ask_to_end(PstPeer *peer);

gboolean pst_peer_signal(PstPeer *peer, int number, GError **error);

/* For a limit or a cancel, the child first gets the launcher's grace.
 *
 * Takes the cause, which only NOT_STARTED and FAULT have. After the end, it kills what is left of
 * the child's group. */
void pst_peer_kill(PstPeer *peer, PstKillReason reason, GError *cause);

/* Unless it has ended by then, or is to be killed sooner. */
void pst_peer_kill_after(PstPeer *peer, gint64 delay);

/* Whether it has ended or is unkillable. */
gboolean pst_peer_is_over(const PstPeer *peer);

/* Whether a time limit is still to be enforced, on the child or on its group. */
gboolean pst_peer_has_time_limit(const PstPeer *peer);

/* Whether it has ended, and has no such limit. */
gboolean pst_peer_is_finished(const PstPeer *peer);

/* ---- usage.c ---- */

/* The time that it has run for so far, or -1. */
gint64 pst_peer_get_cpu_time(const PstPeer *peer);

/* Once it has ended. */
gboolean pst_peer_get_usage(const PstPeer *peer, gint64 *cpu_time, guint64 *peak_memory);

gboolean pst_peer_is_suspended(const PstPeer *peer);

/* For when nobody can ask for the child's usage any more. A sample opens files, and the host may
 * be reusing their numbers by then. */
void pst_peer_stop_sampling(PstPeer *peer);

/* The first time at which a child that has this much CPU time left is worth another look. */
gint64 pst_cpu_limit_get_next_look(gint64 left, gint64 now);

/* For peer.c. The second says whether the child has just been found past its CPU limit, and the
 * third whether the OS was quicker to find that. */
void pst_peer_begin_measuring(PstPeer *peer, gint64 now);
gboolean pst_peer_measure(PstPeer *peer, gint64 now);
gboolean pst_peer_was_killed_for_cpu_time(PstPeer *peer);

#endif
