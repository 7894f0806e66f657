/* The wording of what goes wrong with a child. */
#include "factory.h"

#include <signal.h>
#include <string.h>

void pst_note_start_failure(GError **error) {
    if (error != NULL && g_error_matches(*error, PROCSTART_ERROR, PROCSTART_ERROR_IO))
        (*error)->code = PROCSTART_ERROR_START_FAILED;
}

gboolean pst_begin_join(const ProcstartTask *started, const ProcstartTask *task, void *result,
                        GError **error) {
    gsize size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || size == 0, FALSE);
    if (result != NULL)
        memset(result, 0, size);
    if (task == started)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "Cannot join %s(): what was started is %s%s.", pst_task_get_name(task),
                started != NULL ? pst_task_get_name(started)
                                : "a program. Use procstart_process_wait",
                "()");
    return FALSE;
}

GError *pst_report_joined(const char *name) {
    return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                       "%s() has already been joined, and a result is handed over once.", name);
}

static void append_method(const PstFactory *factory, GError *error) {
    if (factory == NULL || factory->choice.chooser == NULL)
        return;
    char *message = error->message;
    error->message = g_strdup_printf(
        "%s%s Start method: %s, %s.", message, g_str_has_suffix(message, ".") ? "" : ".",
        procstart_method_to_string(factory->choice.method), factory->choice.chooser);
    g_free(message);
}

void pst_factory_refuse(const PstFactory *factory, const char *verb, const char *name,
                        GError **error) {
    if (error == NULL || *error == NULL)
        return;
    pst_note_start_failure(error);
    if (name != NULL)
        g_prefix_error(error, "Cannot %s %s(): ", verb, name);
    else
        g_prefix_error(error, "Cannot %s: ", verb);
    append_method(factory, *error);
}

static GError *blame(const PstFactory *factory, const char *name, PstStage stage, GError *cause) {
    if (stage == PST_STAGE_RUNNING && cause->domain != PROCSTART_ERROR)
        return cause;
    /* The codes of our domain are about this call, and not about one that the task made. */
    if (stage == PST_STAGE_RUNNING)
        cause->code = PROCSTART_ERROR_TASK_FAILED;
    if (stage == PST_STAGE_STARTING)
        g_prefix_error(&cause, "Cannot start %s(): ", name);
    else
        g_prefix_error(&cause, "%s() failed while %s: ", name, pst_stage_describe(stage));
    append_method(factory, cause);
    return cause;
}

GError *pst_factory_read_failure(const PstFactory *factory, const char *name,
                                 const PstFrame *frame) {
    PstStage stage;
    GError *failure = pst_failure_read(frame, &stage);
    return blame(factory, name, stage, failure);
}

GError *pst_factory_blame_result(const PstFactory *factory, const ProcstartTask *task,
                                 GError *cause) {
    return blame(factory, pst_task_get_name(task), PST_STAGE_DECODING_RESULT, cause);
}

GError *pst_factory_decode_result(const PstFactory *factory, const ProcstartTask *task,
                                  PstFrame *frame, void *result) {
    GError *failure = g_steal_pointer(&frame->failure);
    if (failure == NULL &&
        pst_decode(pst_task_get_output(task), &frame->body, PST_CODEC_OBJECTS, result, &failure))
        return NULL;
    return pst_factory_blame_result(factory, task, failure);
}

GError *pst_factory_report(const PstFactory *factory, ProcstartError code, const char *name,
                           const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    GError *error = g_error_new_valist(PROCSTART_ERROR, (int)code, format, arguments);
    va_end(arguments);
    if (factory != NULL)
        g_prefix_error(&error, "%s() ", name);
    else
        g_prefix_error(&error, "\"%s\" ", name);
    append_method(factory, error);
    return error;
}

GError *pst_report_time_limit(const ProcstartLauncher *launcher, gint64 pid) {
    return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT,
                       "ran past its time limit of %g s, so process %" G_GINT64_FORMAT
                       " was killed.",
                       (double)launcher->time_limit / G_USEC_PER_SEC, pid);
}

GError *pst_report_silence(const ProcstartLauncher *launcher, gint64 pid) {
    return g_error_new(
        PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
        "did not start: process %" G_GINT64_FORMAT
        " was silent for %d s, and was killed. Check that %s calls procstart_init() first.",
        pid, PST_HANDSHAKE_SECONDS, launcher->executable);
}

GError *pst_factory_report_death(const PstFactory *factory, const char *name, const PstPeer *peer,
                                 PstExit exit, const char *when) {
    const ProcstartLauncher *launcher = factory->launcher;
    gint64 pid = pst_child_get_pid(peer->child);
    char *how = pst_exit_describe(exit);
    GError *error;
    /* A signal to stop says nothing about whether the program could have come up. */
    gboolean stopped =
        exit.kind == PST_EXIT_SIGNAL &&
        (exit.value == SIGINT || exit.value == SIGTERM || exit.value == PST_SIGNAL_KILL);
    if (peer->greeted || stopped)
        error = pst_factory_report(
            factory, PROCSTART_ERROR_DIED, name, "died %s: process %" G_GINT64_FORMAT " %s.%s",
            when, pid, how,
            launcher->memory_limit != 0 ? " It may have met its memory limit." : "");
    else
        error = pst_factory_report(
            factory, PROCSTART_ERROR_START_FAILED, name,
            "did not start: process %" G_GINT64_FORMAT " %s before it reached procstart_init(). "
            "Check that %s calls that first, and can load its libraries.",
            pid, how, launcher->executable != NULL ? launcher->executable : "the program");
    g_free(how);
    return error;
}
