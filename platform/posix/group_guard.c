/* Ending a group with its parent, on a kernel whose lifeline kills only the group's leader.
 *
 * The guard is a shell that joins the group, reads the lifeline until it closes, and then kills its
 * own group. As a member it keeps the group's number from being given away. It ignores the signals
 * that are sent to ask a group for something. Where there is no shell there is no guard, and the
 * group is still killed by a stop or with its handle. A group in another session cannot be joined,
 * and is killed by its number. */
#include "posix.h"

#include <sys/wait.h>
#include <unistd.h>

pid_t pst_group_guard_start(pid_t group, gboolean is_session, PstLifeline *lifeline) {
    char target[16];
    g_snprintf(target, sizeof target, "%d", is_session ? -(int)group : 0);
    char *const argv[] = {
        "procstart-group-guard", "-c",
        "trap '' HUP INT QUIT USR1 USR2 ALRM TERM TSTP TTIN TTOU; read -r _; kill -s KILL -- $0",
        target, NULL};
    static char *const no_variables[] = {NULL};
    const PstStep steps[] = {
        {lifeline->ends[0]->fd, STDIN_FILENO},
        {PST_STEP_CLOSE, STDOUT_FILENO},
        {PST_STEP_CLOSE, STDERR_FILENO},
    };
    PstLaunch launch = {
        .path = "/bin/sh",
        .argv = argv,
        .environment = no_variables,
        .directory = -1,
        .steps = steps,
        .n_steps = G_N_ELEMENTS(steps),
        .highest = STDERR_FILENO,
        .group_to_join = is_session ? 0 : group,
    };
    if (!is_session)
        setpgid(group, group); /* a forked leader may not have run yet */
    pid_t guard = 0;
    return pst_launch(&launch, &guard) == 0 ? guard : 0;
}

void pst_group_guard_finish(pid_t guard, pid_t group) {
    siginfo_t info;
    if (waitid(P_PID, (id_t)guard, &info, WEXITED | WNOHANG | WNOWAIT) < 0 && errno == ECHILD)
        return; /* the host has reaped it, so the numbers may be another's by now */
    if (group != 0)
        kill(-group, SIGKILL);
    kill(guard, SIGKILL);
    while (waitid(P_PID, (id_t)guard, &info, WEXITED) < 0 && errno == EINTR)
        continue;
}
