/* Starting a program, and a child from then until it is reaped. One thread uses a child at a time.
 */
#ifndef PST_PLATFORM_CHILD_H
#define PST_PLATFORM_CHILD_H

#include "child_options.h"

typedef struct PstChild PstChild;

typedef struct {
    PstObject *file;
    int target;
} PstGrant;

typedef struct {
    char **environment;        /* NULL: the caller's present one */
    const char *directory;     /* NULL: the caller's present one */
    PstObject *open_directory; /* that directory, if it is held open; it wins over the name */
    const PstGrant *grants;    /* for 0, 1 and 2 first; no target twice, but a file may repeat */
    gsize n_grants;
    PstObject *link;  /* the child's end of its connection; NULL for a program */
    const char *role; /* with a link: a word in a spawned child's mark, for `ps` */
    gboolean own_group;
    gboolean detached; /* otherwise it dies with this process, however that ends */
    PstChildOptions options;
} PstChildSetup;

typedef enum {
    PST_EXIT_UNKNOWN,
    PST_EXIT_CODE,
    PST_EXIT_SIGNAL, /* on Windows: 9 after PST_STOP_KILL; a crash there is a code */
} PstExitKind;

#define PST_SIGNAL_KILL 9

/* The exit code, in place of 0, of a task's child that could not write all of its output. */
#define PST_EXIT_OUTPUT_LOST 120

/* As the OS gave it. pst_child_get_usage() has the figures for users. */
typedef struct {
    gboolean is_known;
    guint32 padding; /* a fork server writes this struct as it is, so every byte must be set */
    gint64 cpu_time;
    guint64 peak_memory;
    guint64 n_faults;
} PstUsage;

typedef struct {
    PstExitKind kind;
    int value;
    PstUsage usage;
} PstExit;

typedef enum {
    PST_STOP_ASK,  /* what is left of its group is killed when it ends */
    PST_STOP_WARN, /* the same request, but its group is left to end by itself */
    PST_STOP_KILL,
} PstStop;

/* Starts argv[0], found as procstart_start_program() describes. If the child's environment has no
 * PATH, the caller's is searched. The child gets its grants and its link, and nothing else. With a
 * link, argv is only the program, and the mark that pst_self_take_link() reads is added.
 *
 * NOT_FOUND is a missing program or directory, CONFIG an argument or option that the OS cannot
 * take, and START_FAILED anything else. The message names the program or the directory. */
PstChild *pst_child_spawn(const char *const *argv, const PstChildSetup *setup, GError **error);

/* Starts the running build of this program again, with a link. MISMATCH if that is no longer
 * possible. Needs pst_self_init(). */
PstChild *pst_child_spawn_self(const PstChildSetup *setup, GError **error);

gint64 pst_child_get_pid(PstChild *child);

/* Borrowed. Ready once the child has ended. NULL if the OS has none, and the caller must sample. */
PstObject *pst_child_get_watch(PstChild *child);

/* Never blocks. TRUE, from then on, once the child has ended and left no zombie. */
gboolean pst_child_reap(PstChild *child, PstExit *exit);

/* Reaches the group if the child has its own, even after the child was reaped. Never reaches a
 * process that took over the pid. FALSE if the OS refused, or has no way to ask. */
gboolean pst_child_stop(PstChild *child, PstStop how);

/* For a child with its own group, once it is reaped: whether that group still has members. */
gboolean pst_child_has_left_group(PstChild *child);

/* Kills what is left of the child's own group, unless it is detached. */
void pst_child_free(PstChild *child);

/* Both kill the child, wait a bounded time until it is reaped, and free it. They are the same on
 * every OS. */
PstExit pst_child_finish(PstChild *child);
void pst_child_discard(PstChild *child);

/* Whether it is how g_error() ends a process. */
gboolean pst_exit_is_like_g_error(PstExit exit);

/* Finishes "The process ...", as in "exited with code 3" or "was killed by signal 11 (...)". */
char *pst_exit_describe(PstExit exit);

#endif
