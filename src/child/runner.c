/* Decoding an argument, running the task, and encoding its result. */
#include "runner.h"

#include "platform/self.h"
#include "platform/thread.h"

/* Enough for a struct of vectors or cache lines. */
#define ALIGNMENT 64

static void *allocate(const ProcstartType *type) {
    gsize size = pst_type_get_size(type);
    if (size == 0)
        return NULL;
    guint8 *block = g_malloc0(size + ALIGNMENT - 1);
    pst_keep_reachable(block); /* it lasts as long as the child */
    return block + (0 - (guintptr)block) % ALIGNMENT;
}

void pst_runner_init(PstRunner *runner, const ProcstartTask *task, gboolean is_copy,
                     guint64 size_limit, volatile guint8 *stage) {
    *runner = (PstRunner){
        .task = task,
        .input = pst_task_get_input(task),
        .output = pst_task_get_output(task),
        .flags = PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_LOAD | PST_CODEC_BORROW |
                 (is_copy ? PST_CODEC_INHERITED : 0),
        .result_flags = PST_CODEC_OBJECTS | PST_CODEC_BORROW,
        .size_limit = size_limit,
    };
    runner->stage = stage;
    runner->arg = allocate(runner->input);
    runner->result = allocate(runner->output);
}

PST_PER_ITEM gboolean pst_runner_invoke(PstRunner *runner, GError **error) {
    *runner->stage = PST_STAGE_RUNNING;
    GError *failure = NULL;
    gboolean ok = pst_task_invoke(runner->task, runner->arg, runner->result, &failure);
    pst_self_flush_output(); /* whoever sees the result expects to see that too */
    if (!ok) {
        if (failure == NULL)
            failure = g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_TASK_FAILED,
                                          "It returned FALSE and set no GError.");
        g_propagate_error(error, failure);
        return FALSE;
    }
    if (failure != NULL)
        g_error_free(failure);
    return TRUE;
}

PST_PER_ITEM gboolean pst_runner_run(PstRunner *runner, const PstSource *source, PstEncoded *out,
                                     GError **error) {
    *runner->stage = PST_STAGE_DECODING_ARGUMENT;
    if (!pst_decode(runner->input, source, runner->flags, runner->arg, error) ||
        !pst_runner_invoke(runner, error))
        return FALSE;

    *runner->stage = PST_STAGE_ENCODING_RESULT;
    return out == NULL || pst_encode(runner->output, runner->result, runner->result_flags,
                                     runner->size_limit, out, error);
}

PST_PER_ITEM void pst_runner_reset(PstRunner *runner, const PstSource *source) {
    pst_clear_borrowed(runner->output, runner->result, NULL);
    pst_clear_borrowed(runner->input, runner->arg, source);
}
