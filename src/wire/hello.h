/* The greeting with which a parent opens, and which gives the child its role.
 *
 * To hand a child one more option: add a member here, describe it in hello.c, and set it in
 * src/start/snapshot.c. The child finds it in its PstParent. */
#ifndef PST_WIRE_HELLO_H
#define PST_WIRE_HELLO_H

#include "protocol.h"
#include "src/config/guard.h"

typedef enum {
    PST_ROLE_TASK,
    PST_ROLE_SERVER,
    PST_ROLE_WORKER,
} PstRole;

typedef struct {
    PstRole role;
    gboolean foreign; /* the child is another program */
    gboolean copy;    /* the child has its parent's memory */
    guint32 generation;
    PstGuardRecord guard;

    /* The launcher's options. */
    guint64 size_limit;
    guint64 memory_limit;
} PstHello;

void pst_hello_add(PstOutbox *outbox, const PstHello *hello);

/* MISMATCH if the frame is not a greeting of this version of the library. */
gboolean pst_hello_read(const PstFrame *frame, PstHello *hello, GError **error);

void pst_hello_clear(PstHello *hello);

#endif
