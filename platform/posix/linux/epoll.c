/* The poller of Linux is an epoll instance. */
#include "platform/poller.h"

#include "../os.h"

#include <sys/epoll.h>

PstObject *pst_poller_new(void) {
    return pst_object_adopt(epoll_create1(EPOLL_CLOEXEC), "", NULL);
}

gboolean pst_poller_change(PstObject *poller, PstObject *member, PstInterest before,
                           PstInterest after) {
    struct epoll_event event = {
        .events =
            (after & PST_INTEREST_READ ? EPOLLIN : 0) | (after & PST_INTEREST_WRITE ? EPOLLOUT : 0),
        .data.ptr = member,
    };
    int operation = EPOLL_CTL_MOD;
    if (before == 0)
        operation = EPOLL_CTL_ADD;
    else if (after == 0)
        operation = EPOLL_CTL_DEL;
    return epoll_ctl(poller->fd, operation, member->fd, &event) == 0;
}

gsize pst_poller_list_ready(PstObject *poller, PstObject *ready[PST_POLLER_BATCH]) {
    struct epoll_event events[PST_POLLER_BATCH];
    int n = epoll_wait(poller->fd, events, PST_POLLER_BATCH, 0);
    for (int i = 0; i < n; i++)
        ready[i] = events[i].data.ptr;
    return (gsize)MAX(n, 0);
}
