/* Joining a task, and the wording of its failures. */
#include "answer.h"

#include "platform/cancel.h"
#include "src/start/errors.h"

#include <string.h>

gboolean pst_begin_join(const ProcstartTask *started, const ProcstartTask *task, void *result,
                        GError **error) {
    gsize size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || size == 0, FALSE);
    if (result != NULL)
        memset(result, 0, size);
    if (task == started)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "Cannot join %s(): what was started is %s().", pst_task_get_name(task),
                started != NULL ? pst_task_get_name(started)
                                : "a program. Use procstart_process_wait");
    return FALSE;
}

GError *pst_report_joined_twice(const char *name) {
    return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                       "%s() has already been joined, and a result is handed over once.", name);
}

static GError *blame(const PstChoice *choice, const char *name, PstStage stage, GError *cause) {
    if (stage == PST_STAGE_RUNNING && cause->domain != PROCSTART_ERROR)
        return cause;
    /* The codes of our domain are about this call, and not about one that the task made. */
    if (stage == PST_STAGE_RUNNING)
        cause->code = PROCSTART_ERROR_TASK_FAILED;
    if (stage == PST_STAGE_STARTING)
        g_prefix_error(&cause, "Cannot start %s(): ", name);
    else
        g_prefix_error(&cause, "%s() failed while %s: ", name, pst_stage_describe(stage));
    pst_error_append_method(cause, choice);
    return cause;
}

GError *pst_answer_read_failure(const PstChoice *choice, const char *name, const PstFrame *frame) {
    PstStage stage;
    GError *failure = pst_failure_read(frame, &stage);
    return blame(choice, name, stage, failure);
}

GError *pst_answer_blame(const PstChoice *choice, const ProcstartTask *task, GError *cause) {
    return blame(choice, pst_task_get_name(task), PST_STAGE_DECODING_RESULT, cause);
}

GError *pst_answer_decode(const PstChoice *choice, const ProcstartTask *task, PstFrame *frame,
                          void *result) {
    GError *failure = g_steal_pointer(&frame->failure);
    gboolean makes_system_calls = frame->body.objects != NULL;
    if (makes_system_calls)
        pst_cancel_defer();
    if (failure == NULL)
        pst_decode(pst_task_get_output(task), &frame->body, PST_CODEC_OBJECTS, result, &failure);
    if (makes_system_calls)
        pst_cancel_resume();
    return failure != NULL ? pst_answer_blame(choice, task, failure) : NULL;
}
