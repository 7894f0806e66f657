/* POSIX has no way to make the kernel kill for a lifeline, so a task's child watches its own. */
#include "../os.h"

gboolean pst_os_lifeline_prepare(PstLifeline *lifeline) {
    (void)lifeline;
    return FALSE;
}

gboolean pst_os_lifeline_reaches_groups(void) {
    return FALSE;
}

gboolean pst_os_lifeline_arm(PstLifeline *lifeline) {
    (void)lifeline;
    errno = ENOSYS;
    return FALSE;
}

gboolean pst_os_lifeline_aim(PstLifeline *lifeline, pid_t owner) {
    (void)lifeline;
    (void)owner;
    errno = ENOSYS;
    return FALSE;
}

int pst_os_launch_tied(const PstLaunch *launch, PstLifeline *lifeline, pid_t *pid) {
    (void)launch;
    (void)lifeline;
    *pid = 0;
    return ENOSYS;
}

void pst_os_lifeline_hold(PstLifeline *lifeline, pid_t owner) {
    pst_lifeline_watch(lifeline, owner);
}

gboolean pst_os_die_with_parent(gboolean dies) {
    (void)dies;
    return FALSE;
}
