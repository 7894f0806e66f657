/* Where a child begins, and its side of the link. */
#ifndef PST_CHILD_ENTRY_H
#define PST_CHILD_ENTRY_H

#include "src/wire/hello.h"

typedef struct {
    PstObject *link;
    PstInbox inbox;
    PstOutbox outbox;
    PstHello hello;
} PstParent;

/* Both block, and end the child if the parent is gone. */
void pst_parent_read(PstParent *parent, PstFrame *frame);
void pst_parent_flush(PstParent *parent);

/* Reads a TASK and its VALUE, and gives up if either is of no use. */
const ProcstartTask *pst_parent_read_call(PstParent *parent, PstFrame *argument);

/* Sends a result, or else the reason that it cannot be sent. Returns whether it was sent. */
gboolean pst_parent_send_result(PstParent *parent, const PstEncoded *result);

void pst_parent_send_failure(PstParent *parent, PstStage stage, const GError *failure);

/* Sends the failure, and ends the child. */
G_GNUC_NORETURN void pst_parent_give_up(PstParent *parent, PstStage stage, const GError *failure);

/* Gives up if the launcher's memory limit cannot be applied. */
void pst_parent_apply_limits(PstParent *parent);

/* Closes the resources, and ends the child. */
G_GNUC_NORETURN void pst_child_exit(int code);

/* The worker's role. The pool defines it: any program may be asked to play it, so it is named here
 * and cannot be handed down by a pool at run time. */
G_GNUC_NORETURN void pst_worker_main(PstParent *parent);

/* Sets what procstart_worker_get_index() gives. */
void pst_set_worker_index(int index);

#endif
