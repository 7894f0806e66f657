/* macOS has no pipe2() and no SOCK_CLOEXEC. The library's own spawns close everything anyway. */
#include "../os.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_BUFFER (128 * 1024)

/* More than the most descriptors take, so that a socket which is ready has room for them. */
#define LOW_WATER 4096

const int pst_os_receive_flags = 0;

static int finish_pair(int result, int fds[2]) {
    for (int i = 0; result == 0 && i < 2; i++)
        fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    return result;
}

int pst_os_pipe(int fds[2]) {
    return finish_pair(pipe(fds), fds);
}

static void set_option(int fd, int name, int value) {
    setsockopt(fd, SOL_SOCKET, name, &value, sizeof value);
}

/* The BSDs give a socket only 8 KiB. macOS ignores MSG_DONTWAIT when it sends. */
int pst_os_socketpair(int fds[2]) {
    int result = socketpair(AF_UNIX, SOCK_STREAM, 0, fds);
    for (int i = 0; result == 0 && i < 2; i++) {
        set_option(fds[i], SO_SNDBUF, SOCKET_BUFFER);
        set_option(fds[i], SO_RCVBUF, SOCKET_BUFFER);
        set_option(fds[i], SO_SNDLOWAT, LOW_WATER);
        fcntl(fds[i], F_SETFL, O_NONBLOCK);
#ifdef SO_NOSIGPIPE
        set_option(fds[i], SO_NOSIGPIPE, 1);
#endif
    }
    return finish_pair(result, fds);
}

gboolean pst_os_has_hung_up_silently(int fd) {
    (void)fd;
    return FALSE;
}

PstObject *pst_os_open_flag(GError **error) {
    PstObject *flag = NULL;
    PstObject *writing_end = NULL;
    if (!pst_object_open_pair(pst_os_pipe, &flag, &writing_end, "make an event", error))
        return NULL;
    flag->paired = writing_end;
    if (fcntl(flag->fd, F_SETFL, O_NONBLOCK) == 0 &&
        fcntl(writing_end->fd, F_SETFL, O_NONBLOCK) == 0)
        return flag;
    pst_fail_errno(error, PROCSTART_ERROR_IO, "make an event");
    pst_object_unref(flag);
    return NULL;
}
