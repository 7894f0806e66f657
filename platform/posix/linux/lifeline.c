/* Only the parent holds the two ends of a lifeline, and each is set to send SIGKILL to the child
 * when the other closes. That works for any program, however the parent ends, and the kernel holds
 * the child by identity and not by number. PR_SET_PDEATHSIG would not do: it fires when the
 * starting thread ends. */
#include "../os.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

static gboolean set_both(PstLifeline *lifeline, int command, int value) {
    return !pst_object_is_lost(lifeline->ends[0]) && !pst_object_is_lost(lifeline->ends[1]) &&
           fcntl(lifeline->ends[0]->fd, command, value) == 0 &&
           fcntl(lifeline->ends[1]->fd, command, value) == 0;
}

/* An emulation of Linux, or a sandbox, may lack F_SETSIG. */
gboolean pst_os_lifeline_prepare(PstLifeline *lifeline) {
    return set_both(lifeline, F_SETSIG, SIGKILL);
}

gboolean pst_os_lifeline_arm(PstLifeline *lifeline) {
    return set_both(lifeline, F_SETFL, O_ASYNC);
}

gboolean pst_os_lifeline_aim(PstLifeline *lifeline, pid_t owner) {
    return set_both(lifeline, F_SETOWN, owner);
}

void pst_os_lifeline_hold(PstLifeline *lifeline, pid_t owner) {
    if (lifeline->ends[1] == NULL || fcntl(lifeline->ends[1]->fd, F_GETSIG) != SIGKILL) {
        pst_lifeline_watch(lifeline, owner);
        return;
    }
    pst_os_lifeline_aim(lifeline, owner);
    g_clear_pointer(&lifeline->ends[0], pst_object_unref);
    g_clear_pointer(&lifeline->ends[1], pst_object_unref);
}

gboolean pst_os_die_with_parent(gboolean dies) {
    return prctl(PR_SET_PDEATHSIG, dies ? SIGKILL : 0, 0, 0, 0) == 0;
}
