/* Giving a new process the options of child_options.h. */
#ifndef PST_POSIX_OPTIONS_H
#define PST_POSIX_OPTIONS_H

#include "posix.h"

struct PstUser {
    char name[64]; /* for messages; it may be cut short */
    uid_t uid;
    gid_t gid;
    gboolean keeps_groups; /* the caller cannot set them, and has none that the user lacks */
    guint n_groups;
    gid_t groups[];
};

/* ---- user.c ---- */

gsize pst_user_get_size(const PstUser *user);

/* These two are for a process that has one thread, and may be sharing its parent's memory. They
 * make system calls and nothing else, and set errno if they fail. The second takes only the user's
 * groups, and makes sure that it could take the user's id. */
gboolean pst_user_become(const PstUser *user, gboolean borrows_memory);
gboolean pst_user_rehearse(const PstUser *user);

/* A spawned task's child loads as the caller, as a forked one did, and learns its user from its
 * mark. The second call becomes the user that the text names, if it names one. */
void pst_user_append_to_mark(const PstUser *user, GString *mark);
gboolean pst_user_take_from_mark(const char *text, GError **error);

/* ---- options.c ---- */

/* Whether there are any that a new process has to apply to itself. */
gboolean pst_options_need_applying(const PstChildOptions *options);

/* The steps of a new process that is alone, in their order. They make system calls and nothing
 * else. The lifeline is aimed after the first, while the process has the caller's rights. The last
 * comes once the process has its stdin. */
PstOptionFailure pst_options_enter_group(const PstChildOptions *options, gboolean own_group);
PstOptionFailure pst_options_apply(const PstChildOptions *options, gboolean borrows_memory);
void pst_options_take_terminal(const PstChildOptions *options);

/* A new process writes its failure to a pipe, or else closes it. */
void pst_options_send(int pipe, PstOptionFailure failure);
PstOptionFailure pst_options_await(PstObject *pipe);

/* For a failure that names an option. */
void pst_options_report(const PstChildOptions *options, PstOptionFailure failure, GError **error);

/* ---- launch.c ---- */

/* Whether posix_spawn can give all of the launch's options. That matters on macOS, where the other
 * way copies the caller. It cannot aim a lifeline before the program runs. */
gboolean pst_launch_attributes_suffice(const PstLaunch *launch);
PstOptionFailure pst_launch_with_attributes(const PstLaunch *launch, pid_t *pid);

/* ---- launch_with_options.c ---- */

/* Like pst_launch(). The lifeline is aimed before the program runs, unless it is NULL. */
PstOptionFailure pst_launch_with_options(const PstLaunch *launch, PstLifeline *lifeline,
                                         pid_t *pid);

#endif
