/* The supervisor. A child's answer, the closing of its link and its exit may come in any order. */
#include "peer.h"

#include "platform/child_control.h"
#include "src/config/debug.h"
#include "src/wire/protocol.h"

#define KILL_AGAIN PST_MILLISECONDS(100)
#define KILL_UNKILLABLE_AGAIN PST_MILLISECONDS(2000)

/* A refused kill will hardly work later. An accepted one takes a while if there is much memory to
 * free, and for ever if a device or a debugger holds the child. */
#define PATIENCE_IF_REFUSED PST_MILLISECONDS(1000)
#define PATIENCE_IF_ACCEPTED PST_MILLISECONDS(3000)

/* Without an exit watch, an awaited exit is sampled at an eighth of the time that it has been
 * awaited, within these bounds. */
#define MIN_SAMPLE PST_MILLISECONDS(1)
#define MAX_SAMPLE PST_MILLISECONDS(50)
#define UNLIKELY_SAMPLE PST_MILLISECONDS(100)

/* So that a child that sends without end cannot keep us from our deadlines. The second is more than
 * a link holds. */
#define MAX_FRAMES_PER_ADVANCE 64
#define MAX_FRAMES_AFTER_EXIT 65536

void pst_peer_init(PstPeer *peer, const char *purpose, const ProcstartLauncher *launcher,
                   gint64 time_limit, PstFrameHandler take_frame, gpointer owner) {
    *peer = (PstPeer){
        .connection.inbox.limit = pst_frame_limit(launcher->size_limit),
        .death = {.time_limit = time_limit,
                  .has_memory_limit = launcher->memory_limit != 0,
                  .executable = g_strdup(launcher->executable)},
        .purpose = purpose,
        .take_frame = take_frame,
        .owner = owner,
        .meter = {.cpu_limit = -1, .sample_at = PST_NEVER, .cpu_look_at = PST_NEVER},
        .grace = launcher->job.grace,
        .has_own_group = pst_launcher_has_own_group(launcher),
        .is_detached = launcher->detached,
    };
}

void pst_peer_clear(PstPeer *peer) {
    if (peer->child != NULL && peer->has_own_group && !peer->is_detached)
        pst_child_stop(peer->child, PST_STOP_KILL);
    g_clear_pointer(&peer->start, pst_start_free);
    g_clear_pointer(&peer->child, pst_child_free);
    pst_connection_close(&peer->connection);
    pst_journal_clear(&peer->journal);
    pst_death_clear(&peer->death);
}

gboolean pst_peer_is_over(const PstPeer *peer) {
    return peer->state == PST_PEER_ENDED || peer->state == PST_PEER_UNKILLABLE;
}

gboolean pst_peer_has_time_limit(const PstPeer *peer) {
    return peer->time_limit.is_running;
}

gboolean pst_peer_is_finished(const PstPeer *peer) {
    return peer->state == PST_PEER_ENDED && !pst_peer_has_time_limit(peer);
}

static void expect_exit(PstPeer *peer) {
    peer->outlook = PST_EXIT_IS_AWAITED;
    peer->exit_expected_since = g_get_monotonic_time();
    peer->sample_at = peer->exit_expected_since + MIN_SAMPLE;
    peer->changed = TRUE;
}

static void begin_running(PstPeer *peer, PstChild *child) {
    gint64 now = g_get_monotonic_time();
    peer->state = PST_PEER_RUNNING;
    peer->child = child;
    peer->death.pid = pst_child_get_pid(child);
    expect_exit(peer);
    pst_countdown_start(&peer->time_limit, peer->death.time_limit, now);
    pst_peer_begin_measuring(peer, now);
    if (!peer->death.has_greeted && peer->death.executable != NULL)
        pst_countdown_start(&peer->greeting, PST_GREETING_SECONDS * G_TIME_SPAN_SECOND, now);
}

void pst_peer_hang_up(PstPeer *peer) {
    pst_connection_close(&peer->connection);
    expect_exit(peer);
}

/* ---- stopping ---- */

/* This may be the last chance to see what it has used. */
static void take_last_sample(PstPeer *peer) {
    if (peer->meter.is_wanted && !peer->death.was_killed)
        pst_child_sample_usage(peer->child);
}

static gboolean ask_to_end(PstPeer *peer, PstStop how) {
    if (peer->state != PST_PEER_RUNNING)
        return FALSE;
    take_last_sample(peer);
    if (!pst_child_stop(peer->child, how))
        return FALSE;
    expect_exit(peer);
    return TRUE;
}

gboolean pst_peer_ask_to_end(PstPeer *peer) {
    return ask_to_end(peer, PST_STOP_ASK);
}

gboolean pst_peer_signal(PstPeer *peer, int number, GError **error) {
    take_last_sample(peer);
    expect_exit(peer);
    peer->death.was_sent_kill |= number == PST_SIGNAL_KILL;
    return pst_child_signal(peer->child, number, error);
}

/* Returns whether the child is in its grace, and so must not be killed yet. */
static gboolean give_grace(PstPeer *peer, PstKillReason reason) {
    gboolean deserves_it = reason == PST_KILL_TIME_LIMIT || reason == PST_KILL_CPU_LIMIT ||
                           reason == PST_KILL_CANCELLED;
    if (!deserves_it || peer->grace == 0 || peer->death.was_killed)
        return FALSE;
    if (!peer->death.was_warned && ask_to_end(peer, PST_STOP_WARN)) {
        peer->death.was_warned = TRUE;
        peer->meter.cpu_look_at = PST_NEVER;
        pst_countdown_stop(&peer->greeting);
        pst_countdown_stop(&peer->time_limit);
        pst_countdown_start(&peer->until_kill, peer->grace, g_get_monotonic_time());
    }
    return peer->death.was_warned;
}

/* A child that is already there may be running, so its end must be waited for. */
static void catch_up_with_start(PstPeer *peer) {
    PstChild *child = pst_start_take_late_child(peer->start);
    g_clear_pointer(&peer->start, pst_start_free);
    if (child != NULL)
        begin_running(peer, child);
}

static void end_before_start(PstPeer *peer) {
    g_clear_pointer(&peer->start, pst_start_free);
    pst_peer_hang_up(peer);
    peer->state = PST_PEER_ENDED;
}

static void send_kill(PstPeer *peer) {
    take_last_sample(peer);
    gboolean is_accepted = pst_child_stop(peer->child, PST_STOP_KILL);
    gint64 now = g_get_monotonic_time();
    pst_countdown_stop(&peer->greeting);
    pst_countdown_stop(&peer->time_limit);
    peer->changed = TRUE;
    if (peer->state == PST_PEER_ENDED)
        return;

    if (!peer->death.was_killed) {
        peer->death.was_killed = TRUE;
        expect_exit(peer);
        pst_countdown_start(&peer->until_give_up,
                            is_accepted ? PATIENCE_IF_ACCEPTED : PATIENCE_IF_REFUSED, now);
    }
    pst_countdown_start(&peer->until_kill,
                        peer->state == PST_PEER_UNKILLABLE ? KILL_UNKILLABLE_AGAIN : KILL_AGAIN,
                        now);
}

/* A fault may come to light only when the last of what the child wrote is read. */
void pst_peer_kill(PstPeer *peer, PstKillReason reason, GError *cause) {
    if (peer->state != PST_PEER_ENDED || cause != NULL)
        pst_death_set_reason(&peer->death, reason, cause);
    if (peer->start != NULL && reason != PST_KILL_NOT_STARTED)
        catch_up_with_start(peer);
    if (peer->child == NULL)
        end_before_start(peer);
    else if (!give_grace(peer, reason))
        send_kill(peer);
}

void pst_peer_kill_after(PstPeer *peer, gint64 delay) {
    if (peer->state == PST_PEER_RUNNING &&
        (!peer->until_kill.is_running || delay < peer->until_kill.left))
        pst_countdown_start(&peer->until_kill, delay, g_get_monotonic_time());
    peer->changed = TRUE;
}

/* ---- the link ---- */

/* Garbage from a child that has spoken the protocol is a stray write, and so a kind of crash. */
static void break_off(PstPeer *peer, GError *cause) {
    if (peer->death.has_greeted &&
        (cause->code == PROCSTART_ERROR_BAD_MESSAGE || cause->code == PROCSTART_ERROR_MISMATCH))
        cause->code = PROCSTART_ERROR_DIED;
    pst_peer_kill(peer, PST_KILL_FAULT, cause);
    pst_peer_hang_up(peer);
}

void pst_peer_flush(PstPeer *peer) {
    GError *failure = NULL;
    if (peer->state == PST_PEER_STARTING || pst_outbox_is_empty(&peer->connection.outbox))
        return;
    peer->changed = TRUE;
    if (pst_connection_flush(&peer->connection, &failure))
        return;
    peer->has_write_failed = TRUE;
    break_off(peer, failure);
}

static gboolean take_frame(PstPeer *peer, PstFrame *frame) {
    peer->changed = TRUE;
    if (frame->kind != PST_FRAME_HELLO)
        return peer->take_frame(peer->owner, frame);
    gboolean is_first = !peer->death.has_greeted;
    peer->death.has_greeted = TRUE;
    pst_countdown_stop(&peer->greeting);
    return is_first;
}

/* Returns whether there may be more. */
static gboolean read_frame(PstPeer *peer) {
    PstFrame frame;
    GError *failure = NULL;
    PstIo io =
        pst_inbox_read(&peer->connection.inbox, peer->connection.link, FALSE, &frame, &failure);
    if (io == PST_IO_DONE) {
        if (!take_frame(peer, &frame))
            failure = g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                                          "It sent a message out of turn.");
        pst_frame_clear(&frame);
    }
    if (failure != NULL)
        break_off(peer, failure);
    else if (io == PST_IO_CLOSED)
        pst_peer_hang_up(peer);
    return io == PST_IO_DONE;
}

void pst_peer_read(PstPeer *peer, guint most_frames) {
    for (guint i = 0; i < most_frames && peer->connection.link != NULL && read_frame(peer); i++)
        continue;
}

void pst_peer_read_logs(PstPeer *peer) {
    peer->changed |= pst_journal_drain(&peer->journal);
}

/* One system call will do, since the link fires again if it holds more. */
static void read_what_arrived(PstPeer *peer) {
    for (guint i = 0; i < MAX_FRAMES_PER_ADVANCE && peer->connection.link != NULL; i++)
        if (!read_frame(peer) || !pst_inbox_has_more(&peer->connection.inbox))
            return;
}

/* ---- starting ---- */

void pst_peer_adopt_program(PstPeer *peer, PstChild *child) {
    peer->death.has_greeted = TRUE;
    begin_running(peer, child);
}

static void advance_start(PstPeer *peer) {
    PstChild *child = NULL;
    GError *failure = NULL;
    PstIo io = pst_start_advance(peer->start, &child, &failure);
    if (io == PST_IO_FAILED)
        pst_peer_kill(peer, PST_KILL_NOT_STARTED, failure);
    if (io != PST_IO_DONE)
        return;
    g_clear_pointer(&peer->start, pst_start_free);
    begin_running(peer, child);
    if (!pst_connection_flush(&peer->connection, &failure)) {
        pst_peer_kill(peer, PST_KILL_NOT_STARTED, failure);
        pst_peer_hang_up(peer);
    }
}

/* A spawned child gets no work until its life is tied to ours. A copy ties itself, and writing
 * first lets it run without waiting for us. */
void pst_peer_start_task(PstPeer *peer, PstFactory *factory, const char *role, PstObject **pipes) {
    PstObject *theirs = NULL;
    GError *failure = NULL;
    gboolean is_copy = pst_factory_forks(factory);
    peer->death.has_greeted = is_copy;
    if (pst_link_new_pair(&peer->connection.link, &theirs, &failure) &&
        (!is_copy || pst_connection_flush(&peer->connection, &failure)))
        peer->start = pst_start_new(factory, role, theirs, pipes, &failure);
    pst_object_unref(theirs);
    if (peer->start != NULL)
        advance_start(peer);
    else
        pst_peer_kill(peer, PST_KILL_NOT_STARTED, failure);
}

/* ---- ending ---- */

/* The limit goes on for the rest of the child's group, as long as there is any. */
static void limit_group(PstPeer *peer, gint64 now) {
    if (!peer->time_limit.is_running)
        return;
    if (!peer->has_own_group || !pst_child_has_left_group(peer->child))
        pst_countdown_stop(&peer->time_limit);
    else if (pst_countdown_update(&peer->time_limit, now))
        send_kill(peer);
}

static void blame_cpu_limit(PstPeer *peer) {
    if (peer->death.reason == PST_KILL_NO_REASON)
        peer->death.time_limit = peer->meter.cpu_limit;
    pst_death_set_reason(&peer->death, PST_KILL_CPU_LIMIT, NULL);
}

static void note_exit(PstPeer *peer, gint64 now) {
    peer->state = PST_PEER_ENDED;
    pst_peer_read(peer, MAX_FRAMES_AFTER_EXIT);
    pst_peer_read_logs(peer);
    peer->death.backtrace = pst_journal_read_crash(&peer->journal);
    pst_journal_clear(&peer->journal);
    pst_peer_hang_up(peer);
    limit_group(peer, now);
    if (peer->death.exit.kind == PST_EXIT_CODE && peer->death.reason == PST_KILL_TIME_LIMIT &&
        !peer->death.was_warned)
        peer->death.reason = PST_KILL_NO_REASON; /* the kill came too late */
    if (pst_peer_was_killed_for_cpu_time(peer))
        blame_cpu_limit(peer);
    if (pst_debug_is_on()) {
        char *how = pst_exit_describe(peer->death.exit);
        pst_debug("Process %" G_GINT64_FORMAT ", for %s, %s.", peer->death.pid, peer->purpose, how);
        g_free(how);
    }
}

static PstObject *get_usable_watch(const PstPeer *peer) {
    return peer->is_watch_stuck ? NULL : pst_child_get_watch(peer->child);
}

static gint64 get_sample_interval(const PstPeer *peer, gint64 now) {
    if (peer->outlook != PST_EXIT_IS_AWAITED)
        return UNLIKELY_SAMPLE;
    return CLAMP((now - peer->exit_expected_since) / 8, MIN_SAMPLE, MAX_SAMPLE);
}

/* A shell ends at the first request, and what it started still has the rest of the grace. */
static gboolean is_group_in_grace(PstPeer *peer) {
    return peer->death.was_warned && !peer->death.was_killed && peer->has_own_group &&
           pst_child_has_left_group(peer->child);
}

/* Returns whether the child has ended. */
static gboolean look_for_exit(PstPeer *peer, const PstWaitSet *fired, gboolean insist, gint64 now) {
    PstObject *watch = get_usable_watch(peer);
    gboolean has_fired = pst_wait_set_fired(fired, watch);
    gboolean samples =
        watch == NULL && (peer->outlook == PST_EXIT_IS_AWAITED || now >= peer->sample_at);
    if (!insist && !has_fired && !samples)
        return FALSE;
    if (pst_child_reap(peer->child, &peer->death.exit) && !is_group_in_grace(peer))
        return TRUE;

    /* A child that a debugger holds has a ready watch long before it can be reaped, so the watch
     * rests until the next sample. */
    peer->is_watch_stuck = has_fired || (peer->is_watch_stuck && now < peer->sample_at);
    if (has_fired || now >= peer->sample_at)
        peer->sample_at = now + get_sample_interval(peer, now);
    return FALSE;
}

static gboolean is_anything_due(PstPeer *peer, gint64 now) {
    gboolean is_due = pst_countdown_update(&peer->time_limit, now);
    is_due |= pst_countdown_update(&peer->greeting, now);
    is_due |= pst_countdown_update(&peer->until_kill, now);
    is_due |= pst_countdown_update(&peer->until_give_up, now);
    return is_due;
}

static void give_up(PstPeer *peer) {
    pst_countdown_stop(&peer->until_give_up);
    peer->state = PST_PEER_UNKILLABLE;
    peer->changed = TRUE;
    if (!pst_outbox_is_empty(&peer->connection.outbox))
        pst_peer_hang_up(peer); /* the outbox may borrow from a caller who waits for it */
}

static void enforce_deadlines(PstPeer *peer, gint64 now) {
    if (pst_countdown_update(&peer->until_give_up, now))
        give_up(peer);
    if (pst_countdown_update(&peer->time_limit, now))
        pst_peer_kill(peer, PST_KILL_TIME_LIMIT, NULL);
    else if (pst_countdown_update(&peer->greeting, now))
        pst_peer_kill(peer, PST_KILL_SILENT, NULL);
    else if (pst_countdown_update(&peer->until_kill, now))
        send_kill(peer);
}

void pst_peer_advance(PstPeer *peer, const PstWaitSet *fired, gint64 now) {
    if (peer->state == PST_PEER_ENDED) {
        limit_group(peer, now);
        return;
    }
    if (peer->state == PST_PEER_STARTING) {
        if (fired != NULL)
            advance_start(peer);
        return;
    }

    peer->changed |= pst_journal_advance(&peer->journal, fired);

    /* Before a deadline is enforced, the child gets a last chance to have met it. */
    gboolean is_due = is_anything_due(peer, now);
    gboolean is_link_ready = pst_wait_set_fired(fired, peer->connection.link);
    if (is_link_ready)
        pst_peer_flush(peer);
    if (is_link_ready || is_due || pst_inbox_has_frame(&peer->connection.inbox))
        read_what_arrived(peer);
    if (look_for_exit(peer, fired, is_due, now)) {
        note_exit(peer, now);
    } else if (is_due) {
        enforce_deadlines(peer, now);
    } else if (pst_peer_measure(peer, now)) {
        blame_cpu_limit(peer);
        pst_peer_kill(peer, PST_KILL_CPU_LIMIT, NULL);
    }
}

void pst_peer_prepare(const PstPeer *peer, PstWaitSet *set) {
    if (peer->state == PST_PEER_STARTING) {
        pst_start_prepare(peer->start, set);
        return;
    }
    pst_wait_set_wake_by(set, pst_countdown_get_deadline(&peer->time_limit));
    if (peer->state == PST_PEER_ENDED)
        return;

    pst_wait_set_wake_by(set, pst_countdown_get_deadline(&peer->greeting));
    pst_wait_set_wake_by(set, pst_countdown_get_deadline(&peer->until_kill));
    pst_wait_set_wake_by(set, pst_countdown_get_deadline(&peer->until_give_up));
    pst_wait_set_wake_by(set, peer->meter.sample_at);
    pst_wait_set_wake_by(set, peer->meter.cpu_look_at);
    pst_journal_prepare(&peer->journal, set);
    pst_connection_prepare(&peer->connection, set);
    if (pst_inbox_has_frame(&peer->connection.inbox))
        pst_wait_set_wake_by(set, 0);

    PstObject *watch = get_usable_watch(peer);
    pst_wait_set_read(set, watch);
    if (watch == NULL && (peer->outlook != PST_EXIT_IS_HARMLESS || peer->is_watch_stuck))
        pst_wait_set_wake_by(set, peer->sample_at);
}
