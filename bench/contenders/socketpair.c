/* Messages of a known size over a bare socket, into one buffer. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "stream.h"

static int end;
static int64_t *buffer;

void stream_send(const void *data, size_t size) {
    CHECK(send(end, data, size, 0) == (ssize_t)size);
}

int64_t stream_receive(size_t size) {
    return recv(end, buffer, size, MSG_WAITALL) == (ssize_t)size ? buffer[0] : -1;
}

void stream_connect(size_t size, size_t burst) {
    int ends[2];
    buffer = malloc(size);
    CHECK(buffer != NULL && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    end = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0) {
        stream_serve(size, burst);
        _exit(0);
    }
}

int main(int argc, char **argv) {
    return stream_main(argc, argv);
}
