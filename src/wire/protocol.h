/* What a parent and its child say to each other.
 *
 * The parent opens with HELLO, which gives the child its role. A spawned child opens with an empty
 * HELLO, so that the parent can tell a program that never came up from a task that died.
 *
 *   task:    TASK, VALUE  ->  VALUE or FAILURE
 *   server:               ->  READY or FAILURE, and then the platform's own requests
 *   worker:  see src/pool/transport/worker_memory.h
 *   agent:   see src/pool/nodes/messages.h
 */
#ifndef PST_WIRE_PROTOCOL_H
#define PST_WIRE_PROTOCOL_H

#include "frame.h"

typedef enum {
    PST_FRAME_HELLO = 1,
    PST_FRAME_TASK,
    PST_FRAME_VALUE,
    PST_FRAME_FAILURE,
    PST_FRAME_READY,
    PST_FRAME_WORKER_SETUP,
    PST_FRAME_WAKE,
    PST_FRAME_QUIT,
    PST_FRAME_RETIRING,       /* a worker has grown too large, and exits by itself */
    PST_FRAME_MEMORY_CORRUPT, /* with the number of the first item that the worker has not run */
    PST_FRAME_JOURNAL,        /* for this and the next, see journal.h */
    PST_FRAME_LOG,
    PST_FRAME_BLOCK,      /* memory for a worker's large arguments */
    PST_FRAME_CONNECT,    /* see src/pool/nodes/cluster.h */
    PST_FRAME_NODE_SETUP, /* for this and the next two, see src/pool/nodes/messages.h */
    PST_FRAME_NODE_ORDER,
    PST_FRAME_NODE_NEWS,
} PstFrameKind;

/* Queues a frame that says nothing but its kind. */
void pst_notice_add(PstOutbox *outbox, PstFrameKind kind);

/* Queues a frame that holds a copy of a described value, and the object unless that is NULL. If
 * memory is short the frame is empty, and its reader fails. */
void pst_message_add(PstOutbox *outbox, PstFrameKind kind, const ProcstartType *type,
                     const void *value, PstObject *object);

/* The same with no object, for a value whose only large part is those bytes, which may be NULL. The
 * frame holds a reference to them in place of a copy. */
void pst_message_add_around(PstOutbox *outbox, PstFrameKind kind, const ProcstartType *type,
                            const void *value, GBytes *bytes);

/* A frame that holds one number. A malformed one reads as G_MAXUINT32. */
void pst_count_add(PstOutbox *outbox, PstFrameKind kind, guint32 count);
guint32 pst_count_read(const PstFrame *frame);

/* Queues a TASK frame, for a task that pst_task_describe() has accepted. */
void pst_task_add(PstOutbox *outbox, const ProcstartTask *task);

/* The same, from its description. */
void pst_description_add(PstOutbox *outbox, GBytes *description);

/* Whether arg can be the task's argument: NULL can only if that is none. */
gboolean pst_task_takes(const ProcstartTask *task, const void *arg);

typedef enum {
    PST_STAGE_STARTING,
    PST_STAGE_ENCODING_ARGUMENT,
    PST_STAGE_DECODING_ARGUMENT,
    PST_STAGE_RUNNING,
    PST_STAGE_ENCODING_RESULT,
    PST_STAGE_DECODING_RESULT,
} PstStage;

/* "decoding the argument". It takes any number, since a child supplies it. */
const char *pst_stage_describe(guint stage);

void pst_failure_add(PstOutbox *outbox, PstStage stage, const GError *failure);

/* Never NULL: a malformed frame gives BAD_MESSAGE. */
GError *pst_failure_read(const PstFrame *frame, PstStage *stage);

/* The inbox limit for a child with this size limit. A failure may be larger than any value. */
guint64 pst_frame_limit(guint64 size_limit);

#endif
