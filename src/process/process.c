#include "process.h"

#include "src/config/debug.h"

#define KILL_AGAIN PST_MILLISECONDS(100)
#define KILL_PATIENCE PST_MILLISECONDS(1000)

/* Without an exit watch, the child is sampled at an eighth of its age, within these bounds. */
#define MIN_SAMPLE PST_MILLISECONDS(1)
#define MAX_SAMPLE PST_MILLISECONDS(50)

/* So that a child that sends without end cannot keep us from our deadlines. */
#define MAX_FRAMES 16

static const PstFactory *get_factory(const ProcstartProcess *process) {
    return process->task != NULL ? &process->factory : NULL;
}

static void send_kill(ProcstartProcess *process) {
    gboolean sent = pst_child_stop(process->peer.child, PST_STOP_KILL);
    gint64 now = g_get_monotonic_time();
    if (process->kill_at == PST_NEVER)
        process->sampled_since = now;
    if (!sent && process->refused_since == 0)
        process->refused_since = now;
    process->kill_at = now + KILL_AGAIN;
    process->driver.changed = TRUE;
}

/* Takes the verdict, of which the first one stands. */
static void condemn(ProcstartProcess *process, GError *verdict) {
    if (process->verdict == NULL)
        process->verdict = verdict;
    else
        g_error_free(verdict);
    if (!process->ended)
        send_kill(process);
}

static void condemn_for(ProcstartProcess *process, GError *cause) {
    g_prefix_error(&cause, "was stopped, as process %" G_GINT64_FORMAT ". ", process->pid);
    condemn(process, cause);
}

static void hang_up(ProcstartProcess *process) {
    pst_peer_disconnect(&process->peer);
    process->sampled_since = g_get_monotonic_time();
    process->driver.changed = TRUE;
}

static void take_frame(ProcstartProcess *process, PstFrame *frame) {
    guint8 kind = frame->label.kind;
    if (kind == PST_FRAME_HELLO) {
        process->peer.greeted = TRUE;
    } else if (kind == PST_FRAME_VALUE || kind == PST_FRAME_FAILURE) {
        process->answer = *frame;
        hang_up(process);
        return;
    } else {
        condemn_for(process, g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                                                 "It sent a message that is not an answer."));
        hang_up(process);
    }
    pst_frame_clear(frame);
}

static void move_link(ProcstartProcess *process, gboolean to_the_end) {
    PstPeer *peer = &process->peer;
    GError *failure = NULL;
    PstIo io = PST_IO_DONE;
    if (!pst_outbox_is_empty(&peer->outbox)) {
        io = pst_outbox_write(&peer->outbox, peer->link, &failure);
        if (io == PST_IO_CLOSED)
            pst_outbox_clear(&peer->outbox); /* it may still have said why */
        process->driver.changed |= pst_outbox_is_empty(&peer->outbox);
    }
    for (int i = 0; io != PST_IO_FAILED && peer->link != NULL && i < MAX_FRAMES; i++) {
        PstFrame frame;
        io = pst_inbox_read(&peer->inbox, peer->link, FALSE, &frame, &failure);
        if (io == PST_IO_DONE)
            take_frame(process, &frame);
        if (io != PST_IO_DONE || !(to_the_end || pst_inbox_has_more(&peer->inbox)))
            break;
    }
    if (io == PST_IO_FAILED)
        condemn_for(process, failure);
    if (io == PST_IO_FAILED || io == PST_IO_CLOSED)
        hang_up(process);
}

static void move_streams(ProcstartProcess *process, const PstWaitSet *fired, gboolean all) {
    GError *failure = NULL;
    while (!pst_streams_move(&process->streams, fired, all, &failure)) {
        process->output_lost = TRUE;
        condemn_for(process, g_steal_pointer(&failure));
    }
}

static void finish(ProcstartProcess *process) {
    process->ended = process->driver.changed = TRUE;
    if (process->peer.link != NULL)
        move_link(process, TRUE);
    pst_peer_disconnect(&process->peer);
    move_streams(process, NULL, TRUE);
    pst_streams_finish(&process->streams);

    /* The kill came too late. */
    if (process->exit.kind == PST_EXIT_CODE &&
        g_error_matches(process->verdict, PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT))
        g_clear_error(&process->verdict);
    if (process->ended_flag != NULL)
        pst_flag_raise(process->ended_flag);
    if (pst_debug_is_on()) {
        char *how = pst_exit_describe(process->exit);
        pst_debug("Process %" G_GINT64_FORMAT ", for %s, %s.", process->pid, process->name, how);
        g_free(how);
    }
}

static gint64 get_time_limit(const ProcstartProcess *process) {
    return process->options.time_limit >= 0 ? process->started_at + process->options.time_limit
                                            : PST_NEVER;
}

static gint64 get_deadline(const ProcstartProcess *process) {
    if (process->kill_at != PST_NEVER)
        return process->kill_at;
    gint64 limit = get_time_limit(process);
    return process->peer.greeted ? limit : MIN(limit, process->peer.greet_deadline);
}

static void enforce_deadline(ProcstartProcess *process) {
    if (process->kill_at != PST_NEVER)
        send_kill(process);
    else if (get_deadline(process) == get_time_limit(process))
        condemn(process, pst_report_time_limit(&process->options, process->pid));
    else
        condemn(process, pst_report_silence(&process->options, process->pid));
}

static void advance(PstDriver *driver, const PstWaitSet *fired) {
    ProcstartProcess *process = (ProcstartProcess *)driver;
    if (process->ended)
        return;
    gint64 deadline = get_deadline(process);
    gboolean due = deadline != PST_NEVER && g_get_monotonic_time() >= deadline;
    if (process->peer.link != NULL && (due || pst_wait_set_fired(fired, process->peer.link)))
        move_link(process, FALSE);
    move_streams(process, fired, FALSE);

    PstObject *watch = pst_child_get_watch(process->peer.child);
    if ((due || watch == NULL || pst_wait_set_fired(fired, watch)) &&
        pst_child_reap(process->peer.child, &process->exit))
        finish(process);
    else if (due && get_deadline(process) == deadline)
        enforce_deadline(process);
}

static void prepare(PstDriver *driver, PstWaitSet *set) {
    ProcstartProcess *process = (ProcstartProcess *)driver;
    if (process->ended)
        return;
    PstObject *watch = pst_child_get_watch(process->peer.child);
    pst_wait_set_read(set, watch);
    pst_wait_set_read(set, process->peer.link);
    if (!pst_outbox_is_empty(&process->peer.outbox))
        pst_wait_set_write(set, process->peer.link);
    pst_streams_prepare(&process->streams, set);
    pst_wait_set_wake_by(set, get_deadline(process));
    if (watch == NULL) {
        gint64 now = g_get_monotonic_time();
        pst_wait_set_wake_by(
            set, now + CLAMP((now - process->sampled_since) / 8, MIN_SAMPLE, MAX_SAMPLE));
    }
}

static gboolean is_finished(PstDriver *driver) {
    return pst_process_has_ended(driver);
}

static void release(gpointer data) {
    ProcstartProcess *process = data;
    pst_peer_disconnect(&process->peer);
    g_clear_pointer(&process->peer.child, pst_child_free);
    pst_streams_clear(&process->streams);
    pst_frame_clear(&process->answer);
    g_clear_error(&process->verdict);
    pst_object_unref(process->ended_flag);
    pst_factory_clear(&process->factory);
    pst_driver_clear(&process->driver);
    g_free(process->options.executable);
    g_free(process->name);
    g_free(process);
}

static const PstDriverClass process_class = {advance, prepare, is_finished, release, FALSE};

ProcstartProcess *pst_process_new(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                  const char *name) {
    ProcstartProcess *process = g_new0(ProcstartProcess, 1);
    pst_driver_init(&process->driver, &process_class);
    process->task = task;
    process->name = g_strdup(name);
    process->options = (ProcstartLauncher){
        .detached = launcher->detached,
        .own_group = launcher->own_group,
        .time_limit = launcher->time_limit,
        .memory_limit = launcher->memory_limit,
        .size_limit = launcher->size_limit,
        .executable = g_strdup(launcher->executable),
    };
    process->peer.greeted = TRUE;
    process->kill_at = PST_NEVER;
    pst_streams_init(&process->streams, launcher);
    pst_driver_enter(&process->driver, NULL);
    return process;
}

void pst_process_begin(ProcstartProcess *process) {
    process->factory.launcher = &process->options;
    process->pid = pst_child_get_pid(process->peer.child);
    process->started_at = process->sampled_since = g_get_monotonic_time();
    if (process->streams.input != NULL)
        move_streams(process, NULL, TRUE);
}

gboolean pst_process_needs_background(const ProcstartProcess *process) {
    return !process->ended && (process->options.detached || process->options.time_limit >= 0 ||
                               pst_streams_need_moving(&process->streams));
}

gboolean pst_process_has_ended(gconstpointer process) {
    return ((const ProcstartProcess *)process)->ended;
}

gboolean pst_process_has_its_argument(gconstpointer process) {
    return pst_outbox_is_empty(&((const ProcstartProcess *)process)->peer.outbox);
}

static gboolean has_ended_or_defies(gconstpointer data) {
    const ProcstartProcess *process = data;
    return process->ended || (process->refused_since != 0 &&
                              g_get_monotonic_time() - process->refused_since > KILL_PATIENCE);
}

gboolean pst_process_kill(ProcstartProcess *process) {
    send_kill(process); /* after the end, this is for what is left of its group */
    pst_driver_wait(&process->driver, has_ended_or_defies, process, PST_NEVER);
    return process->ended;
}

GError *pst_process_explain(const ProcstartProcess *process, gboolean needs_result) {
    guint8 answer = process->answer.label.kind;
    if (process->verdict != NULL && (process->output_lost || answer == 0 || !needs_result))
        return pst_factory_report(get_factory(process), (ProcstartError)process->verdict->code,
                                  process->name, "%s", process->verdict->message);
    if (answer == PST_FRAME_FAILURE)
        return pst_factory_read_failure(&process->factory, process->name, &process->answer);
    gboolean clean = process->exit.kind == PST_EXIT_CODE && process->exit.value == 0;
    if (needs_result ? answer == PST_FRAME_VALUE : clean && process->peer.greeted)
        return NULL;
    if (process->task != NULL)
        return pst_factory_report_death(
            &process->factory, process->name, &process->peer, process->exit,
            answer != 0 ? "after it gave its result" : "before it gave a result");

    char *how = pst_exit_describe(process->exit);
    GError *error =
        pst_factory_report(NULL, PROCSTART_ERROR_DIED, process->name,
                           "failed: process %" G_GINT64_FORMAT " %s.", process->pid, how);
    g_free(how);
    return error;
}

void pst_process_destroy(ProcstartProcess *process) {
    if (process->peer.child != NULL && !process->options.detached)
        pst_process_kill(process);
    else if (process->peer.child != NULL)
        pst_driver_wait(&process->driver, pst_process_has_ended, process, 0);

    /* A child that lives on still has to be reaped, drained and held to its time limit. */
    if (process->peer.child != NULL && !process->ended &&
        pst_driver_attend(&process->driver, NULL)) {
        pst_streams_discard(&process->streams);
        if (!process->options.detached && process->streams.input != NULL) {
            g_clear_pointer(&process->streams.pipes[PROCSTART_STREAM_STDIN], pst_object_unref);
            g_clear_pointer(&process->streams.input, g_bytes_unref);
        }
        pst_driver_abandon(&process->driver);
        return;
    }
    pst_driver_retire(&process->driver);
    pst_driver_leave(&process->driver);
    release(process);
}
