/* A launcher: the settings with which a child is started. */
#ifndef PST_START_LAUNCHER_H
#define PST_START_LAUNCHER_H

#include "job_settings.h"

#include <procstart/launcher.h>

typedef struct {
    int fd;
    int child_fd;
    PstObject *copy; /* in a pool's launcher, in place of the borrowed fd */
} PstPassedFd;

struct ProcstartLauncher {
    gboolean has_method;
    ProcstartMethod method;
    char *method_where;
    gboolean fork_with_threads;
    gboolean detached;
    gboolean own_group;
    char **environment; /* NULL: the caller's */
    GPtrArray *edits;   /* name, value or NULL, name, ...; or NULL */
    char *cwd;
    ProcstartRedirect redirects[PST_N_STREAMS];
    GArray *passed; /* of PstPassedFd, or NULL */
    GBytes *input;
    gint64 time_limit;
    guint64 memory_limit;
    guint64 size_limit;
    char *executable;
    gboolean backtrace;
    gboolean forward_logs;
    PstJobSettings job;
    guint codec_flags; /* in a pool's launcher: further PstCodecFlags for all that is encoded */
};

typedef enum {
    PST_LAUNCH_TASK,
    PST_LAUNCH_PROGRAM,
    PST_LAUNCH_POOL,
} PstLaunchUse;

const ProcstartLauncher *pst_launcher_or_default(const ProcstartLauncher *launcher);

/* A session has a group of its own too. */
gboolean pst_launcher_has_own_group(const ProcstartLauncher *launcher);

/* CONFIG for an option that is wrong, or wrong for this use. */
gboolean pst_launcher_check(const ProcstartLauncher *launcher, PstLaunchUse use, GError **error);

/* The copy has descriptors of its own. */
ProcstartLauncher *pst_launcher_copy(const ProcstartLauncher *launcher, GError **error);

/* The child's environment as of now, or NULL if that is just the caller's. */
char **pst_launcher_make_environment(const ProcstartLauncher *launcher);

#endif
