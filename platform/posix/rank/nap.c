/* Waiting for less than a millisecond. */
#include "platform/rank.h"

#include "../posix.h"

#include <poll.h>

/* A monitor puts more objects than this behind one poller. */
#define MOST_ITEMS 64

/* macOS has no ppoll(), so there a short nap is slept through. */
static void poll_briefly(struct pollfd *fds, nfds_t n, gint64 timeout) {
#ifdef __APPLE__
    if (poll(fds, n, 0) == 0 && timeout > 0)
        g_usleep((gulong)timeout);
#else
    ppoll(fds, n, &(struct timespec){.tv_nsec = (long)timeout * 1000}, NULL);
#endif
}

void pst_rank_nap(PstWaitItem *items, gsize n, gint64 timeout) {
    if (n > MOST_ITEMS || timeout < 0 || timeout >= G_TIME_SPAN_MILLISECOND) {
        pst_wait(items, n, timeout);
        return;
    }
    struct pollfd fds[MOST_ITEMS];
    for (gsize i = 0; i < n; i++)
        fds[i] = (struct pollfd){items[i].object->fd, items[i].writing ? POLLOUT : POLLIN, 0};
    poll_briefly(fds, (nfds_t)n, timeout);
    for (gsize i = 0; i < n; i++)
        items[i].fired = fds[i].revents != 0;
}
