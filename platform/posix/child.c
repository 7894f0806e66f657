/* A pid names our child only until somebody reaps it, and the host may do that. So signals and
 * waits go through the exit watch where the OS allows, and otherwise follow a fresh check. */
#include "os.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_lifeline(PstChild *child) {
    g_clear_pointer(&child->lifeline.ends[0], pst_object_unref);
    g_clear_pointer(&child->lifeline.ends[1], pst_object_unref);
}

/* A detached group has an unarmed lifeline: it is the one safe way to reach the group's other
 * members once the leader has been reaped. A child that watched it could not be detached. */
static gboolean open_lifeline(PstChild *child, GError **error) {
    PstObject **ends = child->lifeline.ends;
    if (!pst_object_open_pair(pst_os_pipe, &ends[0], &ends[1], "make a pipe", error))
        return FALSE;
    child->kernel_kills = pst_os_lifeline_prepare(&child->lifeline);
    if (child->detached && !child->kernel_kills)
        close_lifeline(child);
    if (child->detached || !child->kernel_kills || pst_os_lifeline_arm(&child->lifeline))
        return TRUE;
    return pst_fail_errno(error, PROCSTART_ERROR_IO, "tie the child's life to this process");
}

PstChild *pst_child_new(const PstChildSetup *setup, GError **error) {
    if (!pst_grants_check(setup, error))
        return NULL;

    PstChild *child = g_new0(PstChild, 1);
    child->own_group = setup->own_group;
    child->own_session = setup->options.own_session;
    child->detached = setup->detached;

    if (setup->detached && !setup->own_group)
        return child;
    if (open_lifeline(child, error))
        return child;
    pst_child_free(child);
    return NULL;
}

static gboolean lifeline_reaches_group(const PstChild *child) {
    return child->kernel_kills && pst_os_lifeline_reaches_groups();
}

void pst_child_set_pid(PstChild *child, pid_t pid) {
    child->pid = pid;
    if (child->own_group && !child->detached && child->kernel_kills &&
        !lifeline_reaches_group(child))
        child->guard = pst_group_guard_start(pid, child->own_session, &child->lifeline);
}

void pst_child_attach(PstChild *child, pid_t pid) {
    int watch = pst_os_open_exit_watch(pid);
    if (watch >= 0)
        child->watch = pst_object_adopt(watch, "", NULL);
    pst_child_set_pid(child, pid);
}

gint64 pst_child_get_pid(PstChild *child) {
    return child->pid;
}

PstObject *pst_child_get_watch(PstChild *child) {
    return child->watch;
}

static int wait_for_pid(pid_t pid, int flags, siginfo_t *info) {
    int result;
    info->si_pid = 0;
    do
        result = waitid(P_PID, (id_t)pid, info, WEXITED | WNOHANG | flags);
    while (result < 0 && errno == EINTR);
    if (result < 0)
        return errno == ECHILD ? -1 : 0;
    /* macOS also reports a child that was only suspended or resumed, whatever was asked for. */
    return info->si_pid != 0 && (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
                                 info->si_code == CLD_DUMPED);
}

int pst_reap_pid(pid_t pid, gboolean with_group, PstExit *exit) {
    siginfo_t info;
    int ended = wait_for_pid(pid, WNOWAIT, &info);
    if (ended > 0)
        pst_finish_reaping(&info, with_group, exit);
    return ended;
}

/* Until it is reaped, the leader keeps its group's number from being given away. */
void pst_finish_reaping(const siginfo_t *info, gboolean with_group, PstExit *exit) {
    if (with_group)
        kill(-info->si_pid, SIGKILL);
    *exit = (PstExit){.kind = info->si_code == CLD_EXITED ? PST_EXIT_CODE : PST_EXIT_SIGNAL,
                      .value = info->si_status};
    pst_collect_pid(info->si_pid, &exit->usage);
}

static gboolean has_watch(const PstChild *child) {
    return child->watch != NULL && !pst_object_is_lost(child->watch);
}

static gboolean reap_own(PstChild *child) {
    gboolean with_group = child->own_group && child->asked;
    if (has_watch(child)) {
        int ended =
            pst_os_reap_watched(child->watch->fd, with_group ? child->pid : 0, &child->exit);
        if (ended >= 0 || errno != ENOSYS)
            return ended != 0;
    }
    return pst_reap_pid(child->pid, with_group, &child->exit) != 0;
}

/* A group keeps its number while it has members. If a process has that pid, ours is gone. */
static gboolean has_leaderless_group(const PstChild *child) {
    return kill(-child->pid, 0) == 0 && getpgid(child->pid) < 0 && errno == ESRCH;
}

gboolean pst_child_has_left_group(PstChild *child) {
    return (kill(-child->pid, 0) == 0 || errno == EPERM) && getpgid(child->pid) < 0;
}

void pst_child_note_reaped(PstChild *child) {
    child->reaped = TRUE;
    child->left_group =
        child->own_group && !lifeline_reaches_group(child) && has_leaderless_group(child);
    g_clear_pointer(&child->watch, pst_object_unref);
    g_clear_pointer(&child->server, pst_server_unref);
    if (!child->own_group)
        close_lifeline(child);
}

gboolean pst_child_reap(PstChild *child, PstExit *exit) {
    if (!child->reaped && (child->server != NULL ? pst_server_reap(child) : reap_own(child)))
        pst_child_note_reaped(child);
    *exit = child->exit;
    return child->reaped;
}

gboolean pst_signal_pid(pid_t pid, gboolean own_group, PstStop how) {
    pid_t target = own_group ? -pid : pid;
    if (how == PST_STOP_KILL) {
        if (own_group)
            kill(target, SIGKILL);
        return kill(pid, SIGKILL) == 0; /* it may have left its group */
    }
    /* A suspended process acts on SIGTERM only once it runs again. */
    return kill(target, SIGTERM) == 0 && kill(target, SIGCONT) == 0;
}

static gboolean stop_own(PstChild *child, PstStop how) {
    if (has_watch(child)) {
        int first = child->own_group ? 0 : how == PST_STOP_KILL ? SIGKILL : SIGTERM;
        int sent = pst_os_signal_watched(child->watch->fd, first);
        if (sent < 0 && errno == ESRCH)
            return TRUE;
        if (sent == 0 && first == SIGTERM)
            pst_os_signal_watched(child->watch->fd, SIGCONT);
        if (sent == 0 && first != 0)
            return TRUE;
    }
    siginfo_t info;
    return wait_for_pid(child->pid, WNOWAIT, &info) < 0 ||
           pst_signal_pid(child->pid, child->own_group, how);
}

gboolean pst_child_signal_own(PstChild *child, int number) {
    if (has_watch(child) && pst_os_signal_watched(child->watch->fd, number) == 0)
        return TRUE;
    if (has_watch(child) && errno == ESRCH)
        return FALSE;
    siginfo_t info;
    if (wait_for_pid(child->pid, WNOWAIT, &info) == 0)
        return kill(child->pid, number) == 0;
    errno = ESRCH;
    return FALSE;
}

gboolean pst_child_stop(PstChild *child, PstStop how) {
    child->asked |= how != PST_STOP_WARN;
    gboolean sent = child->reaped ||
                    (child->server != NULL ? pst_server_stop(child, how) : stop_own(child, how));

    if (how == PST_STOP_KILL && child->left_group) {
        child->left_group = FALSE;
        if (has_leaderless_group(child))
            kill(-child->pid, SIGKILL);
    }

    /* This works with the rights that we had at the start, and needs neither pid nor server. */
    if (how == PST_STOP_KILL && child->lifeline.ends[0] != NULL) {
        if (child->detached)
            pst_os_lifeline_arm(&child->lifeline);
        close_lifeline(child);
    }
    return sent;
}

void pst_child_free(PstChild *child) {
    if (child == NULL)
        return;
    close_lifeline(child);
    if (child->guard != 0)
        pst_group_guard_finish(child->guard, child->own_session ? 0 : child->pid);
    pst_object_unref(child->watch);
    if (child->server != NULL)
        pst_server_unref(child->server);
    g_free(child);
}
