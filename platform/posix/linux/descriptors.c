/* Descriptors that Linux can open close-on-exec in one step. */
#include "../os.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

const int pst_os_receive_flags = MSG_CMSG_CLOEXEC;

int pst_os_pipe(int fds[2]) {
    return pipe2(fds, O_CLOEXEC);
}

int pst_os_socketpair(int fds[2]) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds);
}

PstObject *pst_os_open_flag(GError **error) {
    return pst_object_adopt(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event", error);
}
