/* What identity.c and mark.c share with the other POSIX files. */
#ifndef PST_POSIX_IDENTITY_H
#define PST_POSIX_IDENTITY_H

#include "posix.h"

/* This process's mark on an object's memory; see mark.c. */
typedef struct {
    void *mapping;     /* that keeps it, or NULL */
    guint32 tried_for; /* atomic: one more than the fork count under which it was tried */
} PstMark;

PstMark *pst_object_get_mark(PstObject *memory);
void pst_mark_remove(PstMark *mark);

/* On macOS and FreeBSD. */
gboolean pst_pid_is_suspended(pid_t pid);

#endif
