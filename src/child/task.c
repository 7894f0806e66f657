/* The role of a child that runs one task. */
#include "entry.h"

#include "runner.h"

void pst_task_main(PstParent *parent) {
    GError *failure = NULL;
    PstFrame frame;
    pst_parent_apply_limits(parent);
    const ProcstartTask *task = pst_parent_read_call(parent, &frame);
    guint8 stage;
    guint8 room[256];
    PstEncoded result = {.data = room, .capacity = sizeof room};
    PstRunner runner;
    pst_runner_init(&runner, task, parent->hello.copy, parent->hello.size_limit, &stage);
    gboolean ok = pst_runner_run(&runner, &frame.body, &result, &failure);
    if (ok)
        ok = pst_parent_send_result(parent, &result);
    else
        pst_parent_send_failure(parent, (PstStage)stage, failure);
    pst_runner_reset(&runner, &frame.body);
    pst_child_exit(ok ? 0 : PST_EXIT_TASK_FAILED);
}
