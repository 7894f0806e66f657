/* The greeting with which a parent opens, and which gives the child its role. */
#ifndef PST_WIRE_HELLO_H
#define PST_WIRE_HELLO_H

#include "protocol.h"

typedef enum {
    PST_ROLE_TASK,
    PST_ROLE_SERVER,
    PST_ROLE_WORKER,
} PstRole;

typedef struct {
    PstRole role;
    gboolean foreign; /* the child is another program */
    gboolean copy;    /* the child has its parent's memory */
    guint64 size_limit;
    guint64 memory_limit;
} PstHello;

void pst_hello_add(PstOutbox *outbox, const PstHello *hello);

/* Also takes on what a child inherits. */
gboolean pst_hello_accept(const PstFrame *frame, PstHello *hello);

#endif
