/* The greeting with which a parent opens, and which gives the child its role.
 *
 * To hand a child one more option: add a member here, describe it in hello.c, and set it in
 * src/start/snapshot.c. The child finds it in its PstParent. */
#ifndef PST_WIRE_HELLO_H
#define PST_WIRE_HELLO_H

#include "description.h"
#include "platform/inherit.h"
#include "protocol.h"
#include "src/config/guard.h"

typedef enum {
    PST_ROLE_TASK,
    PST_ROLE_SERVER,
    PST_ROLE_WORKER,
    PST_ROLE_AGENT,
} PstRole;

typedef struct {
    PstRole role;
    gboolean foreign; /* the child is another program */
    gboolean copy;    /* the child has its parent's memory */
    guint32 generation;
    guint32 node; /* the one that the child is on */
    char *build;  /* that its program must be, where that may be another file; or NULL */
    PstGuardRecord guard;

    /* What the child inherits; see src/child/inherit.c. */
    PstLocale locale;       /* empty if the child has it already */
    char **variables;       /* for a spawned child to change: "NAME=value" sets, "NAME" unsets */
    char *directory;        /* for a spawned child to enter, or NULL */
    PstProcessState *state; /* for a pool's workers, or NULL */
    GBytes **globals;       /* their descriptions. A VALUE frame for each follows the greeting */
    guint32 n_globals;

    /* The launcher's options. */
    guint64 size_limit;
    guint64 memory_limit;
    guint32 codec_flags;
} PstHello;

void pst_hello_add(PstOutbox *outbox, const PstHello *hello);

/* MISMATCH if the frame is not a greeting of this version of the library. */
gboolean pst_hello_read(const PstFrame *frame, PstHello *hello, GError **error);

void pst_hello_clear(PstHello *hello);

/* Writes and reads a greeting to no purpose, so that the pages of the codec and the heap are
 * mapped. */
void pst_hello_rehearse(void);

#endif
