/* Carrying out a planned start with posix_spawn. */
#include "libc.h"
#include "options.h"

#include <dirent.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#ifndef POSIX_SPAWN_SETSID
#define POSIX_SPAWN_SETSID 0
#endif
#ifndef POSIX_SPAWN_START_SUSPENDED
#define POSIX_SPAWN_START_SUSPENDED 0
#endif

/* All of these return an errno. */

static int add_step(posix_spawn_file_actions_t *actions, PstStep step) {
    if (step.source != PST_STEP_CLOSE)
        return posix_spawn_file_actions_adddup2(actions, step.source, step.target);
    /* macOS fails the spawn for closing a number that is not open. */
    int failure =
        PST_SPAWN_CLOSES_ALL ? posix_spawn_file_actions_adddup2(actions, 0, step.target) : 0;
    return failure != 0 ? failure : posix_spawn_file_actions_addclose(actions, step.target);
}

/* EBADF means that the limit on descriptors leaves no such number. */
static int add_closing_above(posix_spawn_file_actions_t *actions, int highest) {
    if (PST_SPAWN_CLOSES_ALL)
        return 0;
#ifdef PST_HAVE_ADDCLOSEFROM
    int failure = posix_spawn_file_actions_addclosefrom_np(actions, highest + 1);
#else
    /* Closing every possible number would cost in proportion to the limit. */
    DIR *open_fds = opendir(PST_OPEN_FDS);
    if (open_fds == NULL)
        return errno;
    int failure = 0;
    for (const struct dirent *entry;
         (failure == 0 || failure == EBADF) && (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > highest)
            failure = posix_spawn_file_actions_addclose(actions, fd);
    }
    closedir(open_fds);
#endif
    return failure == EBADF ? 0 : failure;
}

/* macOS 26 deprecates this name for one without "_np". That one is missing from older systems,
 * where a program built with the newer SDK must still run, so the old name stays. */
static int add_entering(posix_spawn_file_actions_t *actions, int directory) {
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    return posix_spawn_file_actions_addfchdir_np(actions, directory);
    G_GNUC_END_IGNORE_DEPRECATIONS
}

static int set_actions(posix_spawn_file_actions_t *actions, const PstLaunch *launch) {
    int failure = launch->directory >= 0 ? add_entering(actions, launch->directory) : 0;
    for (gsize i = 0; failure == 0 && i < launch->n_steps; i++)
        failure = add_step(actions, launch->steps[i]);
    return failure != 0 ? failure : add_closing_above(actions, launch->highest);
}

/* The signals are those of pst_signals_reset(). */
static int set_attributes(posix_spawnattr_t *attributes, const PstLaunch *launch) {
    static const PstChildOptions no_options;
    const PstChildOptions *options = launch->options != NULL ? launch->options : &no_options;
    sigset_t signals;
    sigemptyset(&signals);
    int failure = posix_spawnattr_setsigmask(attributes, &signals);
    if (options->resets_signals) {
        sigfillset(&signals);
        sigdelset(&signals, SIGKILL);
        sigdelset(&signals, SIGSTOP);
    }
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGCHLD);
    if (failure == 0)
        failure = posix_spawnattr_setsigdefault(attributes, &signals);

    if (failure == 0)
        failure = posix_spawnattr_setpgroup(attributes, launch->group_to_join);

    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    if (options->has_priority)
        flags |= POSIX_SPAWN_START_SUSPENDED;
    if (options->own_session)
        flags |= POSIX_SPAWN_SETSID;
    else if (launch->own_group || launch->group_to_join != 0)
        flags |= POSIX_SPAWN_SETPGROUP;
#if PST_SPAWN_CLOSES_ALL
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
    return failure != 0 ? failure : posix_spawnattr_setflags(attributes, (short)flags);
}

int pst_launch(const PstLaunch *launch, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure != 0)
        return failure;
    failure = posix_spawnattr_init(&attributes);
    if (failure == 0) {
        failure = set_actions(&actions, launch);
        if (failure == 0)
            failure = set_attributes(&attributes, launch);
        if (failure == 0)
            failure = posix_spawn(pid, launch->path, &actions, &attributes, launch->argv,
                                  launch->environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static gboolean has_terminal_as_input(const PstLaunch *launch) {
    int fd = STDIN_FILENO;
    for (gsize i = launch->n_steps; i-- > 0;)
        if (launch->steps[i].target == fd)
            fd = launch->steps[i].source;
    return isatty(fd);
}

/* No attribute sets a limit or a user, or makes a terminal the new session's. */
gboolean pst_launch_attributes_suffice(const PstLaunch *launch) {
    const PstChildOptions *options = launch->options;
    return options->user == NULL && options->memory_limit == 0 && options->cpu_seconds == 0 &&
           (!options->has_priority || POSIX_SPAWN_START_SUSPENDED != 0) &&
           (!options->own_session || (POSIX_SPAWN_SETSID != 0 && !has_terminal_as_input(launch)));
}

PstOptionFailure pst_launch_with_attributes(const PstLaunch *launch, pid_t *pid) {
    PstOptionFailure failure = {PST_OPTION_NONE, pst_launch(launch, pid)};
    if (failure.number != 0 || !launch->options->has_priority)
        return failure;
    if (setpriority(PRIO_PROCESS, (id_t)*pid, launch->options->priority) < 0)
        failure = (PstOptionFailure){PST_OPTION_PRIORITY, errno};
    kill(*pid, failure.number == 0 ? SIGCONT : SIGKILL);
    while (failure.number != 0 && waitpid(*pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return failure;
}
