/* Waiting for less than a millisecond, and for the sockets that MPI has opened. */
#include "platform/rank.h"

#include "../posix.h"

#include <poll.h>
#include <sys/socket.h>

/* A monitor puts more objects than this behind one poller. */
#define MOST_ITEMS 64

/* A rank with more connections than this is seldom idle, and each wait would pay for all. */
#define MOST_SOCKETS 32
#define HIGHEST_DESCRIPTOR 256

static struct pollfd sockets[MOST_SOCKETS];
static gsize n_sockets;

static gboolean is_network_connection(int fd) {
    struct sockaddr_storage peer = {.ss_family = AF_UNSPEC};
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.ss_family == AF_INET || peer.ss_family == AF_INET6);
}

void pst_rank_watch_sockets(void) {
    n_sockets = 0;
    for (int fd = PST_FIRST_FREE_FD; fd <= HIGHEST_DESCRIPTOR; fd++) {
        if (!is_network_connection(fd))
            continue;
        if (n_sockets == MOST_SOCKETS) {
            n_sockets = 0;
            return;
        }
        sockets[n_sockets++] = (struct pollfd){fd, POLLIN, 0};
    }
}

void pst_rank_forget_sockets(void) {
    n_sockets = 0;
}

/* macOS has no ppoll(), so there a short nap is slept through. */
static void poll_finely(struct pollfd *fds, nfds_t n, gint64 timeout) {
#ifdef __APPLE__
    if (poll(fds, n, (int)(timeout / 1000)) == 0 && timeout > 0 && timeout < 1000)
        g_usleep((gulong)timeout);
#else
    struct timespec time = {(time_t)(timeout / G_USEC_PER_SEC),
                            (long)(timeout % G_USEC_PER_SEC) * 1000};
    ppoll(fds, n, &time, NULL);
#endif
}

gboolean pst_rank_nap(PstWaitItem *items, gsize n, gint64 timeout) {
    if (n > MOST_ITEMS) {
        pst_wait(items, n, timeout);
        return FALSE;
    }
    struct pollfd fds[MOST_ITEMS + MOST_SOCKETS];
    for (gsize i = 0; i < n; i++)
        fds[i] = (struct pollfd){items[i].object->fd, items[i].writing ? POLLOUT : POLLIN, 0};
    for (gsize i = 0; i < n_sockets; i++)
        fds[n + i] = sockets[i];
    poll_finely(fds, (nfds_t)(n + n_sockets), timeout);

    gboolean has_bytes = FALSE;
    for (gsize i = 0; i < n; i++)
        items[i].fired = fds[i].revents != 0;
    for (gsize i = 0; i < n_sockets; i++)
        has_bytes |= fds[n + i].revents != 0;
    return has_bytes;
}
