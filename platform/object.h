/* A reference-counted OS object. Files, link ends and memory can be sent over a link; link ends,
 * pipe ends, flags and exit watches can be waited for.
 *
 * All of platform/ reports errors in the PROCSTART_ERROR domain, as IO unless it says otherwise. No
 * object is inherited by a child that was not given it, and none takes a standard stream's number.
 */
#ifndef PST_PLATFORM_OBJECT_H
#define PST_PLATFORM_OBJECT_H

#include <procstart/error.h>

typedef struct PstObject PstObject;

/* The outcome of a call that never blocks. */
typedef enum {
    PST_IO_DONE,   /* at least one byte moved */
    PST_IO_AGAIN,  /* nothing moved; wait and retry */
    PST_IO_CLOSED, /* the other end is gone, and for a read all is read */
    PST_IO_FAILED, /* the GError is set */
} PstIo;

/* Both are safe from any thread. Unref takes NULL. */
PstObject *pst_object_ref(PstObject *object);
void pst_object_unref(PstObject *object);

/* Marks an object as the application's value: it stays open in the child of the host's own fork().
 */
void pst_object_publish(PstObject *object);

/* While the host holds nothing of ours, it may close every descriptor and open others on the same
 * numbers, as a daemon does. An object that may last into such a time is marked, and from then on
 * is checked before each use. One that is lost acts as if its other end had closed, is always
 * ready, and is never closed again. The first call takes NULL; the second marks all unpublished
 * objects. */
void pst_object_mark_lasting(PstObject *object);
void pst_objects_mark_lasting(void);

/* Safe in a signal handler, and keeps errno. It costs a system call only for a marked object. */
gboolean pst_object_is_lost(PstObject *object);

/* For a link end or a flag: ready while a read would not give AGAIN, or while the flag is raised.
 */
gboolean pst_object_get_pollfd(PstObject *object, GPollFD *pollfd, GError **error);

#endif
