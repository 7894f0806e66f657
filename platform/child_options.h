/* What a child is to be besides its files: its session, priority, user and limits. */
#ifndef PST_PLATFORM_CHILD_OPTIONS_H
#define PST_PLATFORM_CHILD_OPTIONS_H

#include "object.h"

/* A user's ids and groups. It is one block, for g_free(). */
typedef struct PstUser PstUser;

/* By name, or else by number. CONFIG if there is no such user, or the OS cannot change users. */
PstUser *pst_user_find(const char *name, GError **error);

/* All zero asks for nothing. */
typedef struct {
    gboolean own_session; /* the setup has own_group too */
    gboolean resets_signals;
    gboolean will_be_asked; /* to end, which on Windows takes a preparation */
    gboolean has_priority;
    int priority; /* a nice value */
    const PstUser *user;
    gboolean loads_as_caller; /* a new run of this program becomes that user in procstart_init() */

    /* The rest is for programs only. */
    guint64 memory_limit;
    guint64 cpu_seconds; /* after which the OS kills the child or any one descendant, if it can */
    const char *argv0;
    gboolean is_verbatim;
} PstChildOptions;

typedef enum {
    PST_FILE_READ,
    PST_FILE_REPLACE,
    PST_FILE_APPEND,
} PstFileUse;

/* Opens a file to be a child's stream, without waiting for the other end of a FIFO. NOT_FOUND if it
 * or its directory is missing, and otherwise START_FAILED. */
PstObject *pst_file_open_stream(const char *path, PstFileUse use, GError **error);

/* Like pst_file_duplicate(), for an fd that a child is to have as child_fd. If fd appends, so does
 * the child. */
PstObject *pst_file_duplicate_for_child(int fd, int child_fd, GError **error);

#endif
