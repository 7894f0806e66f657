/* Driving a process: its peer and its streams, from the start until it is freed. */
#include "process.h"

#include "platform/cancel.h"
#include "src/peer/answer.h"

static gboolean take_frame(gpointer owner, PstFrame *frame) {
    ProcstartProcess *process = owner;
    if (frame->kind != PST_FRAME_VALUE && frame->kind != PST_FRAME_FAILURE)
        return FALSE;
    /* What a task makes of being asked to end is not the result that it was started for. */
    if (!process->peer.death.was_warned) {
        process->answer = *frame;
        *frame = (PstFrame){.failure = NULL};
    }
    pst_peer_hang_up(&process->peer);
    return TRUE;
}

static void move_streams(ProcstartProcess *process, const PstWaitSet *fired, gboolean all) {
    GError *failure = NULL;
    while (!pst_streams_move(&process->streams, fired, all, &failure)) {
        process->is_output_lost = TRUE;
        pst_peer_kill(&process->peer, PST_KILL_FAULT, g_steal_pointer(&failure));
    }
}

static void finish(ProcstartProcess *process) {
    move_streams(process, NULL, TRUE);
    pst_streams_finish(&process->streams);
    process->has_ended = TRUE;
    if (process->ended_flag != NULL)
        pst_flag_raise(process->ended_flag);
}

static void advance(PstDriver *driver, const PstWaitSet *fired) {
    ProcstartProcess *process = (ProcstartProcess *)driver;
    PstPeer *peer = &process->peer;
    move_streams(process, fired, FALSE);
    pst_peer_advance(peer, fired, g_get_monotonic_time());
    if (peer->state == PST_PEER_ENDED && !process->has_ended)
        finish(process);
    driver->changed |= pst_streams_announce(&process->streams);
    driver->changed |= peer->changed;
    peer->changed = FALSE;
}

static void prepare(PstDriver *driver, PstWaitSet *set) {
    ProcstartProcess *process = (ProcstartProcess *)driver;
    pst_peer_prepare(&process->peer, set);
    pst_streams_prepare(&process->streams, set);
}

static gboolean is_finished(const PstDriver *driver) {
    return pst_peer_is_finished(&((const ProcstartProcess *)driver)->peer);
}

static void destroy(gpointer data) {
    ProcstartProcess *process = data;
    pst_peer_clear(&process->peer);
    pst_streams_clear(&process->streams);
    pst_frame_clear(&process->answer);
    pst_object_unref(process->ended_flag);
    g_free(process->choice.chooser);
    g_free(process->name);
    g_free(process);
}

static const PstDriverClass process_class = {advance, prepare, is_finished, destroy, FALSE};

ProcstartProcess *pst_process_new(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                  const char *name) {
    ProcstartProcess *process = g_new0(ProcstartProcess, 1);
    pst_driver_init(&process->driver, &process_class);
    process->task = task;
    process->name = g_strdup(name);
    pst_peer_init(&process->peer, process->name, launcher, launcher->time_limit, take_frame,
                  process);
    process->peer.meter.is_wanted = TRUE;
    if (launcher->job.has_cpu_limit)
        process->peer.meter.cpu_limit = launcher->job.cpu_limit;
    pst_streams_init(&process->streams, launcher);
    pst_driver_enter(&process->driver, NULL);
    return process;
}

gboolean pst_process_has_ended(gconstpointer process) {
    return ((const ProcstartProcess *)process)->has_ended;
}

static gboolean has_ended_or_is_unkillable(gconstpointer data) {
    const ProcstartProcess *process = data;
    return process->has_ended || process->peer.state == PST_PEER_UNKILLABLE;
}

static void wait_without_cancellation(ProcstartProcess *process, PstCondition condition,
                                      gint64 deadline) {
    pst_cancel_defer();
    pst_driver_wait(&process->driver, condition, process, deadline);
    pst_cancel_resume();
}

void pst_process_kill(ProcstartProcess *process) {
    pst_peer_kill(&process->peer, PST_KILL_NO_REASON, NULL);
    wait_without_cancellation(process, has_ended_or_is_unkillable, PST_NEVER);
}

GError *pst_process_explain(const ProcstartProcess *process, gboolean needs_result) {
    const PstDeath *death = &process->peer.death;
    const PstChoice *choice = process->task != NULL ? &process->choice : NULL;
    guint8 answer = process->answer.kind;
    gboolean answer_stands = needs_result && answer != 0 && !process->is_output_lost;
    if (death->reason != PST_KILL_NO_REASON && !answer_stands)
        return pst_death_report(death, choice, process->name, NULL);
    if (answer == PST_FRAME_FAILURE)
        return pst_answer_read_failure(choice, process->name, &process->answer);

    gboolean is_clean =
        death->exit.kind == PST_EXIT_CODE && death->exit.value == 0 && death->has_greeted;
    if (needs_result ? answer == PST_FRAME_VALUE : is_clean)
        return NULL;
    return answer != 0 ? pst_death_report_late(death, choice, process->name)
                       : pst_death_report(death, choice, process->name, "before it gave a result");
}

void pst_process_destroy(ProcstartProcess *process) {
    PstDriver *driver = &process->driver;
    pst_peer_stop_sampling(&process->peer);
    if (process->peer.is_detached)
        wait_without_cancellation(process, pst_process_has_ended, 0);
    else
        pst_process_kill(process);

    /* A child that lives on still has to be reaped, drained and held to its time limit. */
    if (!is_finished(driver) && pst_driver_use_background(driver, NULL)) {
        pst_streams_discard(&process->streams);
        pst_driver_abandon(driver);
    } else {
        pst_driver_leave_background(driver);
        driver->refs--;
    }
    pst_driver_leave(driver);
}
