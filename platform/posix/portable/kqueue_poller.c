/* The poller of macOS and FreeBSD is a kqueue. */
#include "platform/poller.h"

#include "../os.h"

#ifndef __linux__

#include <fcntl.h>
#include <sys/event.h>
#include <sys/time.h>

PstObject *pst_poller_new(void) {
    int queue = kqueue();
    if (queue >= 0)
        fcntl(queue, F_SETFD, FD_CLOEXEC);
    return pst_object_adopt(queue, "", NULL);
}

static gboolean change_filter(PstObject *poller, PstObject *member, short filter, gboolean before,
                              gboolean after) {
    struct kevent change;
    EV_SET(&change, (uintptr_t)member->fd, filter, after ? EV_ADD : EV_DELETE, 0, 0, member);
    return before == after || kevent(poller->fd, &change, 1, NULL, 0, NULL) == 0;
}

gboolean pst_poller_change(PstObject *poller, PstObject *member, PstInterest before,
                           PstInterest after) {
    return change_filter(poller, member, EVFILT_READ, (before & PST_INTEREST_READ) != 0,
                         (after & PST_INTEREST_READ) != 0) &&
           change_filter(poller, member, EVFILT_WRITE, (before & PST_INTEREST_WRITE) != 0,
                         (after & PST_INTEREST_WRITE) != 0);
}

gsize pst_poller_list_ready(PstObject *poller, PstObject *ready[PST_POLLER_BATCH]) {
    static const struct timespec at_once = {0, 0};
    struct kevent events[PST_POLLER_BATCH];
    int n = kevent(poller->fd, NULL, 0, events, PST_POLLER_BATCH, &at_once);
    for (int i = 0; i < n; i++)
        ready[i] = events[i].udata;
    return (gsize)MAX(n, 0);
}

#endif
