/* Reading a captured stream while the child runs. */
#include "process.h"

#include <procstart/job-control.h>

static const char *const stream_names[] = {"stdin", "stdout", "stderr"};

typedef struct {
    const PstStreams *streams;
    ProcstartStream stream;
} Reading;

static gboolean can_read(gconstpointer data) {
    const Reading *reading = data;
    return pst_streams_can_read(reading->streams, reading->stream);
}

static gboolean enter_capture(ProcstartProcess *process, ProcstartStream stream, GError **error) {
    if (process->streams.captures[stream].on)
        return pst_driver_enter(&process->driver, error);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "The %s of %s is not captured. Redirect stdout or stderr with "
                "PROCSTART_REDIRECT_CAPTURE.",
                stream_names[stream], process->name);
    return FALSE;
}

/* A capture that was cut short must not pass for a whole one. */
static GBytes *take_output(ProcstartProcess *process, ProcstartStream stream, GError **error) {
    GBytes *bytes = pst_streams_read(&process->streams, stream);
    if (bytes == NULL && process->is_output_lost)
        g_propagate_error(error, pst_process_explain(process, FALSE));
    return bytes;
}

GBytes *procstart_process_read_output(ProcstartProcess *process, ProcstartStream stream,
                                      gint64 timeout, GError **error) {
    g_return_val_if_fail(process != NULL && (guint)stream < PST_N_STREAMS, NULL);
    gint64 deadline = pst_deadline_after(timeout);
    if (!enter_capture(process, stream, error))
        return NULL;
    GBytes *bytes = NULL;
    Reading reading = {&process->streams, stream};
    process->streams.captures[stream].is_read_live = TRUE;
    if (pst_driver_wait(&process->driver, can_read, &reading, deadline))
        bytes = take_output(process, stream, error);
    else
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TIMED_OUT,
                    "Process %" G_GINT64_FORMAT ", for %s, has written nothing more to %s%s.",
                    process->peer.death.pid, process->name, stream_names[stream],
                    error != NULL && pst_peer_is_suspended(&process->peer) ? ", and is suspended"
                                                                           : "");
    pst_driver_leave(&process->driver);
    return bytes;
}

gboolean procstart_process_get_output_pollfd(ProcstartProcess *process, ProcstartStream stream,
                                             GPollFD *pollfd, GError **error) {
    g_return_val_if_fail(process != NULL && (guint)stream < PST_N_STREAMS && pollfd != NULL, FALSE);
    if (!enter_capture(process, stream, error))
        return FALSE;
    /* The background thread has been moving the stream since the start. */
    PstObject *flag = pst_streams_get_flag(&process->streams, stream, error);
    process->driver.has_event_loop = TRUE;
    gboolean ok = flag != NULL && pst_object_get_pollfd(flag, pollfd, error);
    pst_driver_leave(&process->driver);
    return ok;
}
