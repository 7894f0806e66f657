/* A child's side of the link to its parent. */
#ifndef PST_CHILD_PARENT_H
#define PST_CHILD_PARENT_H

#include "src/wire/hello.h"

typedef struct {
    PstObject *link;
    PstInbox inbox;
    PstOutbox outbox;
    PstHello hello;
    PstFrame journal; /* its kind is 0 unless one came, and is still to be opened */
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

#endif
