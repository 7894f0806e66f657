/* Reading from the parent, and answering it. */
#include "parent.h"

#include "exit.h"
#include "platform/self.h"
#include "platform/thread.h"
#include "src/loop/wait_set.h"
#include "src/wire/description.h"

void pst_parent_flush(PstParent *parent) {
    if (pst_outbox_drain(&parent->outbox, parent->link, PST_NEVER, NULL) != PST_IO_DONE)
        pst_child_exit(PST_EXIT_NO_PARENT);
}

void pst_parent_send_failure(PstParent *parent, PstStage stage, const GError *failure) {
    pst_failure_add(&parent->outbox, stage, failure);
    pst_parent_flush(parent);
}

void pst_parent_give_up(PstParent *parent, PstStage stage, const GError *failure) {
    pst_keep_reachable((gpointer)(guintptr)failure); /* it is no leak of the task's */
    pst_parent_send_failure(parent, stage, failure);
    pst_child_exit(PST_EXIT_TASK_FAILED);
}

gboolean pst_parent_send_result(PstParent *parent, const PstEncoded *result) {
    GError *failure = NULL;
    pst_outbox_add(&parent->outbox, PST_FRAME_VALUE, result, NULL, NULL);
    PstIo io = pst_outbox_drain(&parent->outbox, parent->link, PST_NEVER, &failure);
    if (io == PST_IO_DONE)
        return TRUE;
    if (io != PST_IO_FAILED || parent->outbox.begun)
        pst_child_exit(PST_EXIT_NO_PARENT);
    pst_outbox_clear(&parent->outbox);
    pst_parent_send_failure(parent, PST_STAGE_ENCODING_RESULT, failure);
    g_error_free(failure);
    return FALSE;
}

void pst_parent_read(PstParent *parent, PstFrame *frame) {
    GError *failure = NULL;
    PstIo io;
    while ((io = pst_inbox_read(&parent->inbox, parent->link, TRUE, frame, &failure)) ==
           PST_IO_AGAIN)
        pst_wait_for(parent->link, FALSE, PST_NEVER);
    if (io == PST_IO_FAILED)
        pst_parent_give_up(parent, PST_STAGE_DECODING_ARGUMENT, failure);
    if (io == PST_IO_CLOSED)
        pst_child_exit(PST_EXIT_NO_PARENT);
}

void pst_parent_apply_limits(PstParent *parent) {
    GError *failure = NULL;
    if (parent->hello.memory_limit != 0 &&
        !pst_self_limit_memory(parent->hello.memory_limit, &failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
}

const ProcstartTask *pst_parent_read_call(PstParent *parent, PstFrame *argument) {
    GError *failure = NULL;
    PstFrame frame;
    pst_parent_read(parent, &frame);
    const ProcstartTask *task = pst_task_resolve(frame.body.data, frame.body.size, &failure);
    if (task == NULL)
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_frame_clear(&frame);

    pst_parent_read(parent, argument);
    if (argument->failure != NULL)
        pst_parent_give_up(parent, PST_STAGE_DECODING_ARGUMENT, argument->failure);
    return task;
}
