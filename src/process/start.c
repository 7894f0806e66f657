/* Starting a task or a program as a ProcstartProcess. */
#include "process.h"

#include "platform/cancel.h"
#include "src/config/debug.h"
#include "src/config/settings.h"
#include "src/start/errors.h"
#include "src/start/setup.h"

#include <string.h>

/* What a task's start holds until the child has its argument. */
typedef struct {
    const ProcstartLauncher *launcher;
    const ProcstartTask *task;
    PstChoice choice;
    PstFactory *factory;
    PstEncoded argument; /* large parts of it are written straight from the caller's memory */
    ProcstartProcess *process;
} TaskStart;

/* All that can be refused before a child exists. It runs the application's code, in proxies. */
static gboolean check_and_encode(TaskStart *start, const void *arg, GError **error) {
    const char *name = pst_task_get_name(start->task);
    if (pst_check_task(start->launcher, start->task, error))
        start->factory = pst_factory_new(start->launcher, &start->choice, PST_LAUNCH_TASK, error);
    if (start->factory == NULL) {
        pst_error_refuse(error, &start->choice, "start", name);
        return FALSE;
    }

    PstCodecFlags flags = PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_BORROW |
                          (pst_choice_copies_caller(&start->choice) ? PST_CODEC_INHERITED : 0);
    if (pst_encode(pst_task_get_input(start->task), arg, flags, start->launcher->size_limit,
                   &start->argument, error))
        return TRUE;
    pst_error_refuse(error, &start->choice, "send", name);
    return FALSE;
}

static gboolean has_its_argument(gconstpointer data) {
    const PstPeer *peer = &((const ProcstartProcess *)data)->peer;
    return peer->state != PST_PEER_STARTING && pst_outbox_is_empty(&peer->connection.outbox);
}

static void launch_task(gpointer data) {
    TaskStart *start = data;
    ProcstartProcess *process = start->process;
    PstOutbox *outbox = &process->peer.connection.outbox;
    GError *failure = NULL;
    if (start->launcher->forward_logs)
        process->driver.logs = pst_log_queue_new();
    if (!pst_journal_open(&process->peer.journal, start->launcher, process->driver.logs, outbox,
                          &failure)) {
        pst_peer_kill(&process->peer, PST_KILL_NOT_STARTED, failure);
        return;
    }
    pst_snapshot_queue_greeting(pst_factory_get_snapshot(start->factory), PST_ROLE_TASK, outbox);
    pst_task_add(outbox, start->task);
    pst_outbox_add(outbox, PST_FRAME_VALUE, &start->argument, NULL, NULL);
    pst_peer_start_task(&process->peer, start->factory, "task", process->streams.pipes);
    pst_driver_wait(&process->driver, has_its_argument, process, PST_NEVER);
}

/* Also a detached child, since nobody gets to know of it. */
static void discard(ProcstartProcess *process) {
    pst_process_kill(process);
    pst_peer_hang_up(&process->peer);
    pst_process_destroy(process);
}

static void finish_start(TaskStart *start) {
    pst_choice_settle(start->launcher, start->process != NULL ? start->process->name : NULL);
    pst_factory_free(start->factory);
    pst_encoded_clear(&start->argument);
    g_free(start->choice.chooser);
}

static void undo_start_after_cancellation(gpointer data) {
    TaskStart *start = data;
    pst_driver_enter(&start->process->driver, NULL);
    discard(g_steal_pointer(&start->process));
    finish_start(start);
}

/* The process is returned entered. */
static ProcstartProcess *start_task(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                    const void *arg, GError **error) {
    guint8 room[256];
    TaskStart start = {launcher, task, .argument = {.data = room, .capacity = sizeof room}};
    if (!pst_choice_make(&start.choice, launcher, PST_LAUNCH_TASK, error)) {
        pst_error_refuse(error, NULL, "start", pst_task_get_name(task));
        return NULL;
    }

    pst_cancel_defer();
    if (check_and_encode(&start, arg, error))
        start.process = pst_process_new(launcher, task, pst_task_get_name(task));
    pst_cancel_resume();
    if (start.process != NULL) {
        start.process->choice = (PstChoice){start.choice.method, g_strdup(start.choice.chooser)};
        pst_call_with_cleanup(launch_task, undo_start_after_cancellation, &start);
    }
    if (start.process != NULL && start.process->peer.death.reason == PST_KILL_NOT_STARTED) {
        g_propagate_error(error, pst_process_explain(start.process, TRUE));
        discard(g_steal_pointer(&start.process));
    }
    finish_start(&start);
    return start.process;
}

/* A task cannot end until its answer has been read, if that is large. A detached child counts
 * because freeing it has no way to report that nobody will reap it. */
static gboolean needs_background(const ProcstartProcess *process) {
    const PstPeer *peer = &process->peer;
    return !pst_peer_is_finished(peer) &&
           (peer->connection.link != NULL || peer->journal.logs.link != NULL || peer->is_detached ||
            pst_peer_has_time_limit(peer) || peer->meter.cpu_limit >= 0 ||
            pst_streams_need_moving(&process->streams));
}

/* Leaves the process. */
static ProcstartProcess *hand_over(ProcstartProcess *process, GError **error) {
    if (process == NULL)
        return NULL;
    if (!needs_background(process) || pst_driver_use_background(&process->driver, error)) {
        pst_driver_leave(&process->driver);
        return process;
    }
    pst_error_refuse(error, NULL, "watch the child", NULL);
    discard(process);
    return NULL;
}

ProcstartProcess *procstart_start_full(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                       const void *arg, GError **error) {
    g_return_val_if_fail(task != NULL && pst_task_takes(task, arg), NULL);
    return hand_over(start_task(pst_launcher_or_default(launcher), task, arg, error), error);
}

static void wait_for_end(gpointer data) {
    ProcstartProcess *process = data;
    pst_driver_wait(&process->driver, pst_process_has_ended, process, PST_NEVER);
}

static void discard_after_cancellation(gpointer process) {
    pst_driver_enter(process, NULL);
    discard(process);
}

gboolean procstart_call_full(const ProcstartLauncher *launcher, const ProcstartTask *task,
                             const void *arg, void *result, GError **error) {
    g_return_val_if_fail(task != NULL && pst_task_takes(task, arg), FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || result_size == 0, FALSE);

    /* The result may be the argument, so it is not touched until that has been sent. */
    ProcstartProcess *process = start_task(pst_launcher_or_default(launcher), task, arg, error);
    if (process == NULL) {
        if (result != NULL)
            memset(result, 0, result_size);
        return FALSE;
    }
    pst_streams_close_plain(&process->streams); /* nobody could take them */
    pst_call_with_cleanup(wait_for_end, discard_after_cancellation, process);
    pst_driver_leave(&process->driver);
    gboolean ok = procstart_process_join_full(process, task, result, error);
    procstart_process_free(process);
    return ok;
}

static ProcstartProcess *start_program(PstSnapshot *snapshot, const char *const *argv,
                                       GError **error) {
    ProcstartProcess *process = pst_process_new(pst_snapshot_get_launcher(snapshot), NULL, argv[0]);
    PstChildSetup setup;
    PstChild *child = pst_setup_init(&setup, snapshot, NULL, process->streams.pipes, error)
                          ? pst_child_spawn(argv, &setup, error)
                          : NULL;
    pst_setup_clear(&setup);
    if (child == NULL) {
        pst_note_start_failure(error);
        discard(process);
        return NULL;
    }
    pst_peer_adopt_program(&process->peer, child);
    pst_debug("Started process %" G_GINT64_FORMAT ", for the program %s.", process->peer.death.pid,
              argv[0]);
    return hand_over(process, error);
}

ProcstartProcess *procstart_start_program(const ProcstartLauncher *launcher,
                                          const char *const *argv, GError **error) {
    g_return_val_if_fail(argv != NULL && argv[0] != NULL, NULL);
    gboolean debug;
    launcher = pst_launcher_or_default(launcher);
    if (!pst_launcher_check(launcher, PST_LAUNCH_PROGRAM, error) ||
        !pst_setting_get_debug(&debug, error))
        return NULL;

    pst_cancel_defer();
    PstSnapshot *snapshot = pst_snapshot_take(launcher, PST_LAUNCH_PROGRAM, FALSE, error);
    ProcstartProcess *process = snapshot != NULL ? start_program(snapshot, argv, error) : NULL;
    pst_snapshot_unref(snapshot);
    pst_cancel_resume();
    return process;
}
