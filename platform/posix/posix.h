/* What the POSIX files share. What differs between systems is behind os.h. */
#ifndef PST_POSIX_H
#define PST_POSIX_H

#include "platform/fork.h"

#include <errno.h>
#include <signal.h>
#include <sys/types.h>

#define PST_MARK "--procstart-child="
#define PST_FIRST_FREE_FD 3

/* Sets "Cannot <what>: <errno's text>." with a hint where there is one. Returns FALSE. */
gboolean pst_fail_errno(GError **error, ProcstartError code, const char *what, ...)
    G_GNUC_PRINTF(3, 4);

/* Points to each of the NUL-terminated strings in text. Free only the array. */
char **pst_split_strings(char *text, gsize size);

/* Which of its options a new process could not take on. */
typedef enum {
    PST_OPTION_NONE, /* something else failed */
    PST_OPTION_SESSION,
    PST_OPTION_PRIORITY,
    PST_OPTION_MEMORY_LIMIT,
    PST_OPTION_CPU_LIMIT,
    PST_OPTION_USER,
} PstOption;

typedef struct {
    PstOption option;
    int number; /* an errno, or 0 if nothing failed */
} PstOptionFailure;

/* ---- object.c ---- */

struct PstObject {
    gint refs;
    int fd; /* -1 once a fork has closed it */
    gboolean borrowed;
    gboolean inheritable; /* borrowed, and not close-on-exec */
    gboolean published;
    gboolean kept;     /* survives pst_objects_close() */
    PstObject *paired; /* owned: a flag's writing end, or a nonblocking pipe's spare reading end */
    void *map;
    gsize map_size;
    gsize size;      /* the part of the map that was asked for */
    GQueue arrivals; /* a link's unclaimed objects, one GPtrArray for each write */
    GList node;      /* in the list of owned descriptors */
};

/* Takes over a close-on-exec descriptor, or reports errno if it is negative. */
PstObject *pst_object_adopt(int fd, const char *what, GError **error);
PstObject *pst_object_borrow(int fd);

/* Calls a function like pipe(), with no fork between that and the adoption. */
gboolean pst_object_open_pair(int (*open_pair)(int[2]), PstObject **a, PstObject **b,
                              const char *what, GError **error);

/* Whether fd is the library's own, so that a caller who names it means one that was closed. */
gboolean pst_objects_hide(int fd);

/* Consumes the only reference, and leaves the descriptor open. */
int pst_object_release(PstObject *object);

/* In the child of a fork: closes an owned descriptor now, whoever holds references. */
void pst_object_close(PstObject *object);

/* In the child of a fork: closes the descriptors that are not kept. */
void pst_objects_close(gboolean published_too);

/* In the child of a fork: moves the library's descriptors, and the grants' files, off the numbers
 * that the grants need. */
gboolean pst_objects_make_way(const PstGrant *grants, gsize n);

/* ---- thread.c ---- */

/* fork(), but the caller closes the library's descriptors in the child. */
pid_t pst_fork_keeping_objects(void);

/* ---- child.c ---- */

/* A pipe whose closing kills a child; os.h has the details. Both ends are NULL if none is needed.
 */
typedef struct {
    PstObject *ends[2];
} PstLifeline;

/* What tells a child's peak memory from its parent's; see usage.c. All are in bytes but the faults.
 */
typedef struct {
    guint64 inherited;    /* by a copy */
    guint64 parents_peak; /* at a spawn */
    guint64 sampled_peak;
    guint64 sampled_faults;
    guint64 own_peak; /* once it has been asked for */
} PstMemoryRecord;

struct PstChild {
    pid_t pid;
    gboolean own_group;
    gboolean own_session;
    gboolean detached;
    gboolean asked; /* to stop, so what is left of its group goes when it does */
    gboolean reaped;
    gboolean kernel_kills; /* for the lifeline; otherwise a task's child has to watch it */
    pid_t guard;           /* the process that ends its group with this one, or 0 */
    gboolean left_group;   /* that had members when it was reaped, and that no lifeline reaches */
    PstExit exit;
    PstMemoryRecord memory;
    PstObject *watch;
    PstLifeline lifeline;
    PstServer *server; /* if that is its parent; the watch then carries its reports */
    guint64 serial;    /* names it to the server, since pids come round again */
};

/* Makes all but the process. */
PstChild *pst_child_new(const PstChildSetup *setup, GError **error);

/* Notes the pid of a new child, whoever made it. */
void pst_child_set_pid(PstChild *child, pid_t pid);

/* Does that, and starts watching a process that this one made. */
void pst_child_attach(PstChild *child, pid_t pid);

/* Lets go of what only a live child needs. */
void pst_child_note_reaped(PstChild *child);

/* Reaps pid if it has ended, after killing its group if with_group. Returns 1, 0 if it runs, or -1
 * if somebody else reaped it. */
int pst_reap_pid(pid_t pid, gboolean with_group, PstExit *exit);

/* The rest of that, for a child that waitid() has shown to have ended. */
void pst_finish_reaping(const siginfo_t *info, gboolean with_group, PstExit *exit);

/* For a pid that is known not to be reaped. */
gboolean pst_signal_pid(pid_t pid, gboolean own_group, PstStop how);

/* For a child that no server made. It sets errno if it fails. */
gboolean pst_child_signal_own(PstChild *child, int number);

/* ---- usage.c ---- */

/* Reaps a child that is known to have ended. */
void pst_collect_pid(pid_t pid, PstUsage *usage);

/* In the parent, right after the start. */
void pst_child_note_spawned(PstChild *child);
void pst_child_note_forked(PstChild *child);

/* ---- lifeline.c ---- */

/* In a task's child: keeps the reading end, and kills owner when the parent's end closes. */
void pst_lifeline_watch(PstLifeline *lifeline, pid_t owner);

/* For a fork server, which blocks all signals: lets in the one that such a watch needs. */
void pst_lifeline_unblock(void);

/* ---- group_guard.c ---- */

/* Starts a process that kills the group when the lifeline closes. Returns its pid, or 0. */
pid_t pst_group_guard_start(pid_t group, gboolean is_session, PstLifeline *lifeline);

/* Kills the guard, and its group unless that is 0, and reaps the guard. */
void pst_group_guard_finish(pid_t guard, pid_t group);

/* ---- file.c ---- */

/* Whether this process may run a file or enter a directory. If not, errno says why. */
gboolean pst_may_execute(int base, const char *path);

/* A directory for fchdir(). NOT_FOUND if there is none, START_FAILED if it cannot be entered. */
PstObject *pst_directory_open(const char *path, GError **error);

gboolean pst_can_enter_own_directory(void);

/* CONFIG if a target is beyond what a child may have open. */
gboolean pst_grants_check(const PstChildSetup *setup, GError **error);
gboolean pst_grants_have_target(const PstGrant *grants, gsize n, int fd);

/* dup2(), again if it is interrupted. */
gboolean pst_move_descriptor(int source, int target);

/* ---- directory.c ---- */

/* A new reference to the setup's directory, or NULL if that is the caller's present one. */
gboolean pst_setup_open_directory(const PstChildSetup *setup, PstObject **directory,
                                  GError **error);

/* ---- signals.c ---- */

void pst_signals_block(sigset_t *before);
void pst_signals_unblock(void);

/* As exec would. Ignored signals stay ignored, as nohup needs. */
void pst_signals_drop_handlers(void);

/* For SIGPIPE and SIGCHLD: a host ignores those for its own sake, and a child does not expect it.
 */
void pst_signals_restore_defaults(void);

/* Does both. */
void pst_signals_reset(void);

/* Sets what SIGCHLD does. Only for a fork server, which is the library's own process. */
void pst_signals_handle_children(void (*handler)(int));

/* ---- launch.c ---- */

#define PST_STEP_CLOSE (-1)

typedef struct {
    int source; /* to duplicate onto the target, or PST_STEP_CLOSE */
    int target;
} PstStep;

typedef struct {
    const char *path;
    char *const *argv;
    char *const *environment;
    int directory; /* to enter before the steps, or -1 */
    const PstStep *steps;
    gsize n_steps;
    int highest; /* every descriptor above it is closed after the steps */
    gboolean own_group;
    pid_t group_to_join;            /* or 0; only pst_launch() takes one */
    const PstChildOptions *options; /* only pst_launch_with_options() takes them */
} PstLaunch;

/* Returns an errno. */
int pst_launch(const PstLaunch *launch, pid_t *pid);

/* ---- spawn.c ---- */

/* Runs the file at path, from the setup's directory, which is open as directory or NULL. */
PstChild *pst_spawn(const char *path, const char *const *argv, PstObject *directory,
                    const PstChildSetup *setup, GError **error);

/* ---- fork.c ---- */

/* In the child of pst_fork_keeping_objects(): closes what it was not given, and takes on its group
 * and its options. extra may be NULL. */
PstOptionFailure pst_fork_isolate(const PstChildSetup *setup, PstObject *directory,
                                  PstLifeline *lifeline, PstObject *extra);

/* Pays for the page faults of the next call ahead of time. */
void pst_fork_rehearse(void);

/* Next: applies the setup, unblocks the signals and runs child_main. */
G_GNUC_NORETURN void pst_fork_enter(const PstChildSetup *setup, PstObject *directory,
                                    PstChildMain child_main);

/* ---- self.c ---- */

/* What the program was called. */
const char *pst_self_get_name(void);

/* ---- server_client.c ---- */

gboolean pst_server_reap(PstChild *child);
gboolean pst_server_stop(PstChild *child, PstStop how);
gboolean pst_server_signal(PstChild *child, int number); /* sets errno if it fails */

#endif
