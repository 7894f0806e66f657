/** # Launchers */
#ifndef PROCSTART_LAUNCHER_H
#define PROCSTART_LAUNCHER_H

#include "method.h"

G_BEGIN_DECLS

/** A start method and options of one's own. Wherever a launcher is taken, NULL means the defaults.
 * Once it is set up, threads may share it. An option that cannot be honoured fails the start. */
typedef struct ProcstartLauncher ProcstartLauncher;

/** A child's standard streams. */
typedef enum {
    PROCSTART_STREAM_STDIN,
    PROCSTART_STREAM_STDOUT,
    PROCSTART_STREAM_STDERR,
} ProcstartStream;

/** Where a standard stream leads. */
typedef enum {
    PROCSTART_REDIRECT_INHERIT, /* to the caller's own; the default */
    PROCSTART_REDIRECT_NULL,    /* to the null device */
    PROCSTART_REDIRECT_PIPE,    /* the caller takes the other end */
    PROCSTART_REDIRECT_CAPTURE, /* collected in memory, whatever the caller is doing */
    PROCSTART_REDIRECT_STDOUT,  /* stderr only */
} ProcstartRedirect;

/** Makes a launcher with the defaults, and frees one. Its children do not depend on it. */
PROCSTART_API_ ProcstartLauncher *procstart_launcher_new(void);
PROCSTART_API_ void procstart_launcher_free(ProcstartLauncher *launcher);

/** Gives the launcher a method that neither reads nor changes the global one. Until this is called,
 * the launcher follows the global method. Programs are always spawned. */
#define procstart_launcher_set_method(launcher, method)                                            \
    procstart_launcher_set_method_at(launcher, method, G_STRLOC)
PROCSTART_API_ void procstart_launcher_set_method_at(ProcstartLauncher *launcher,
                                                     ProcstartMethod method, const char *where);

/** Allows a fork while the application has other threads. The child can then hang on a lock that
 * one of them held. Nothing waives procstart_forbid_fork(). */
PROCSTART_API_ void procstart_launcher_set_fork_with_threads(ProcstartLauncher *launcher,
                                                             gboolean allowed);

/** By default a child is killed when its ProcstartProcess is freed or the parent dies. A detached
 * child survives both. */
PROCSTART_API_ void procstart_launcher_set_detached(ProcstartLauncher *launcher, gboolean detached);

/** In a group of its own, stopping the child stops its descendants too, and the terminal's Ctrl-C
 * does not reach it. */
PROCSTART_API_ void procstart_launcher_set_own_group(ProcstartLauncher *launcher,
                                                     gboolean own_group);

/** Gives the child exactly these "NAME=value" entries, and drops earlier
 * procstart_launcher_setenv() calls. NULL means the caller's environment at each start. */
PROCSTART_API_ void procstart_launcher_set_environ(ProcstartLauncher *launcher,
                                                   const char *const *environment);

/** Sets one variable for the child, or removes it if the value is NULL. */
PROCSTART_API_ void procstart_launcher_setenv(ProcstartLauncher *launcher, const char *name,
                                              const char *value_or_null);

/** Sets the child's working directory. NULL means the caller's at each start. */
PROCSTART_API_ void procstart_launcher_set_cwd(ProcstartLauncher *launcher, const char *directory);

/** Redirects a standard stream. Of this call, procstart_launcher_pass_fd() and
 * procstart_launcher_set_input(), the last one for a stream holds. */
PROCSTART_API_ void procstart_launcher_redirect(ProcstartLauncher *launcher, ProcstartStream stream,
                                                ProcstartRedirect redirect);

/** Gives the child fd under the number child_fd: 0 to 2 for a standard stream, or higher. It
 * borrows fd, which must be open at each start and at procstart_pool_new(). */
PROCSTART_API_ void procstart_launcher_pass_fd(ProcstartLauncher *launcher, int fd, int child_fd);

/** Feeds these bytes to the child's stdin, and then closes it. NULL undoes that. */
PROCSTART_API_ void procstart_launcher_set_input(ProcstartLauncher *launcher, GBytes *input);

/** Kills a child that runs for longer, which gives TIME_LIMIT. In a pool it holds per item. */
PROCSTART_API_ void procstart_launcher_set_time_limit(ProcstartLauncher *launcher, gint64 time);

/** Limits the memory that a task's process may take beyond what it has when it starts. 0 means no
 * limit. With a program it is a CONFIG error. */
PROCSTART_API_ void procstart_launcher_set_memory_limit(ProcstartLauncher *launcher, guint64 bytes);

/** Limits one argument, result or captured stream; more gives TOO_LARGE. The default is 16 GiB, and
 * 1 GiB on 32-bit systems. */
PROCSTART_API_ void procstart_launcher_set_size_limit(ProcstartLauncher *launcher, guint64 bytes);

/** Runs tasks in another program that defines them. They are then always spawned. NULL means this
 * program. */
PROCSTART_API_ void procstart_launcher_set_executable(ProcstartLauncher *launcher,
                                                      const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartLauncher, procstart_launcher_free)

G_END_DECLS

#endif
