/* Signalling a process, and asking what it used. */
#include "process.h"

#include "platform/cancel.h"
#include "platform/child_control.h"

#include <procstart/job-control.h>

gboolean procstart_process_send_signal(ProcstartProcess *process, int signal, GError **error) {
    g_return_val_if_fail(process != NULL, FALSE);
    if (!pst_signal_check(signal, error) || !pst_driver_enter(&process->driver, error))
        return FALSE;
    gboolean ok = FALSE;
    pst_cancel_defer();
    if (pst_driver_wait(&process->driver, pst_process_has_ended, process, 0))
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                    "Cannot signal process %" G_GINT64_FORMAT ", for %s: it has ended.",
                    process->peer.death.pid, process->name);
    else
        ok = pst_peer_signal(&process->peer, signal, error);
    pst_cancel_resume();
    pst_driver_leave(&process->driver);
    return ok;
}

gboolean procstart_process_get_usage(ProcstartProcess *process, gint64 *cpu_time,
                                     guint64 *peak_memory) {
    g_return_val_if_fail(process != NULL, FALSE);
    gint64 time = 0;
    guint64 memory = 0;
    gboolean is_known = FALSE;
    if (procstart_process_wait(process, 0, NULL) && pst_driver_enter(&process->driver, NULL)) {
        pst_cancel_defer();
        is_known = pst_peer_get_usage(&process->peer, &time, &memory);
        pst_cancel_resume();
        pst_driver_leave(&process->driver);
    }
    if (cpu_time != NULL)
        *cpu_time = time;
    if (peak_memory != NULL)
        *peak_memory = memory;
    return is_known;
}
