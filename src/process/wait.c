/* Waiting for a process, stopping it, and asking what became of it. */
#include "process.h"

#include "platform/cancel.h"
#include "src/peer/answer.h"

static gboolean wait_entered(ProcstartProcess *process, gint64 deadline, GError **error) {
    if (pst_driver_wait(&process->driver, pst_process_has_ended, process, deadline))
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TIMED_OUT,
                "Process %" G_GINT64_FORMAT ", for %s, is %s.", process->peer.death.pid,
                process->name,
                error != NULL && pst_peer_is_suspended(&process->peer)
                    ? "suspended, and cannot end until it is resumed or killed"
                    : "still running");
    return FALSE;
}

gboolean procstart_process_wait(ProcstartProcess *process, gint64 timeout, GError **error) {
    g_return_val_if_fail(process != NULL, FALSE);
    gint64 deadline = pst_deadline_after(timeout);
    if (!pst_driver_enter(&process->driver, error))
        return FALSE;
    gboolean ended = wait_entered(process, deadline, error);
    pst_driver_leave(&process->driver);
    return ended;
}

typedef struct {
    PstDriver **drivers;
    gsize n;
    gint64 deadline;
    gsize first_ended; /* or n */
} AnyWait;

static void wait_for_any(gpointer data) {
    AnyWait *wait = data;
    wait->first_ended =
        pst_drivers_wait(wait->drivers, wait->n, pst_process_has_ended, wait->deadline);
}

static gboolean fail_any_wait(const AnyWait *wait, GError **error) {
    gint64 suspended = 0;
    for (gsize i = 0; error != NULL && suspended == 0 && i < wait->n; i++) {
        const PstPeer *peer = &((ProcstartProcess *)wait->drivers[i])->peer;
        pst_driver_enter(wait->drivers[i], NULL);
        suspended = pst_peer_is_suspended(peer) ? peer->death.pid : 0;
        pst_driver_leave(wait->drivers[i]);
    }
    if (suspended == 0)
        return pst_fail_timed_out(error, "one of the processes to end");
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TIMED_OUT,
                "None of the processes has ended, and process %" G_GINT64_FORMAT " is suspended.",
                suspended);
    return FALSE;
}

static void clear_any_wait(gpointer wait) {
    g_free(((AnyWait *)wait)->drivers);
}

static gboolean list_drivers(AnyWait *wait, ProcstartProcess *const *processes, gsize n,
                             GError **error) {
    for (gsize i = 0; i < n; i++) {
        if (processes[i] == NULL)
            continue;
        if (!pst_driver_is_ours(&processes[i]->driver, error))
            return FALSE;
        wait->drivers[wait->n++] = &processes[i]->driver;
    }
    if (wait->n == 0)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                            "There is no process to wait for.");
    return wait->n > 0;
}

gboolean procstart_process_wait_any(ProcstartProcess *const *processes, gsize n, gint64 timeout,
                                    gsize *index, GError **error) {
    g_return_val_if_fail(processes != NULL || n == 0, FALSE);
    AnyWait wait = {.drivers = g_new(PstDriver *, n), .deadline = pst_deadline_after(timeout)};
    gboolean ok = list_drivers(&wait, processes, n, error);
    if (ok) {
        pst_call_with_cleanup(wait_for_any, clear_any_wait, &wait);
        ok = wait.first_ended < wait.n || fail_any_wait(&wait, error);
    }
    if (ok && index != NULL) {
        *index = wait.first_ended; /* NULL entries may lie before it */
        while ((PstDriver *)processes[*index] != wait.drivers[wait.first_ended])
            ++*index;
    }
    clear_any_wait(&wait);
    return ok;
}

static gboolean succeed_unless(GError *failure, GError **error) {
    if (failure != NULL)
        g_propagate_error(error, failure);
    return failure == NULL;
}

gboolean procstart_process_join_full(ProcstartProcess *process, const ProcstartTask *task,
                                     void *result, GError **error) {
    g_return_val_if_fail(process != NULL && task != NULL, FALSE);
    if (!pst_begin_join(process->task, task, result, error) ||
        !pst_driver_enter(&process->driver, error))
        return FALSE;
    wait_entered(process, PST_NEVER, NULL);
    GError *failure = process->is_joined ? pst_report_joined_twice(process->name)
                                         : pst_process_explain(process, TRUE);
    PstFrame answer = process->answer;
    if (failure == NULL)
        process->answer = (PstFrame){.kind = answer.kind};
    process->is_joined = TRUE;
    pst_driver_leave(&process->driver);
    if (failure == NULL) {
        failure = pst_answer_decode(&process->choice, task, &answer, result);
        pst_frame_clear(&answer);
    }
    return succeed_unless(failure, error);
}

gboolean procstart_process_check(ProcstartProcess *process, GError **error) {
    g_return_val_if_fail(process != NULL, FALSE);
    if (!pst_driver_enter(&process->driver, error))
        return FALSE;
    gboolean ok = wait_entered(process, 0, error) &&
                  succeed_unless(pst_process_explain(process, FALSE), error);
    pst_driver_leave(&process->driver);
    return ok;
}

void procstart_process_stop(ProcstartProcess *process, gint64 grace) {
    g_return_if_fail(process != NULL);
    gint64 deadline = pst_deadline_after(grace);
    if (!pst_driver_enter(&process->driver, NULL))
        return;
    if (grace != 0 && pst_peer_ask_to_end(&process->peer))
        wait_entered(process, deadline, NULL);
    pst_process_kill(process);
    pst_driver_leave(&process->driver);
}

gint64 procstart_process_get_pid(ProcstartProcess *process) {
    g_return_val_if_fail(process != NULL, -1);
    return process->peer.death.pid;
}

/* What is known after the end never changes, so it is then read without the lock. */
static gboolean get_exit(ProcstartProcess *process, PstExitKind kind, int *value) {
    if (!procstart_process_wait(process, 0, NULL) || process->peer.death.exit.kind != kind)
        return FALSE;
    if (value != NULL)
        *value = process->peer.death.exit.value;
    return TRUE;
}

gboolean procstart_process_get_exit_code(ProcstartProcess *process, int *code) {
    return get_exit(process, PST_EXIT_CODE, code);
}

int procstart_process_get_signal(ProcstartProcess *process) {
    int number = 0;
    get_exit(process, PST_EXIT_SIGNAL, &number);
    return number;
}

GBytes *procstart_process_get_output(ProcstartProcess *process, ProcstartStream stream) {
    g_return_val_if_fail((guint)stream < PST_N_STREAMS, NULL);
    return procstart_process_wait(process, 0, NULL) ? process->streams.captures[stream].whole
                                                    : NULL;
}

int procstart_process_take_pipe(ProcstartProcess *process, ProcstartStream stream) {
    g_return_val_if_fail(process != NULL && (guint)stream < PST_N_STREAMS, -1);
    if (!pst_driver_enter(&process->driver, NULL))
        return -1;
    int fd = pst_streams_take(&process->streams, stream);
    pst_driver_leave(&process->driver);
    return fd;
}

/* The exit watch would not do, since some systems have none, and it is ready before the output is
 * all read. */
gboolean procstart_process_get_pollfd(ProcstartProcess *process, GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(process != NULL && pollfd != NULL, FALSE);
    if (!pst_driver_enter(&process->driver, error))
        return FALSE;
    if (process->ended_flag == NULL)
        process->ended_flag = pst_flag_new(error);
    gboolean ok = process->ended_flag != NULL;
    process->driver.has_event_loop = TRUE;
    if (ok && wait_entered(process, 0, NULL))
        pst_flag_raise(process->ended_flag);
    else if (ok)
        ok = pst_driver_use_background(&process->driver, error);
    ok = ok && pst_object_get_pollfd(process->ended_flag, pollfd, error);
    pst_driver_leave(&process->driver);
    return ok;
}

void procstart_process_free(ProcstartProcess *process) {
    if (process != NULL && pst_driver_enter(&process->driver, NULL))
        pst_process_destroy(process);
    else
        pst_keep_reachable(process);
}
