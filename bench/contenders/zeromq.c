/* Messages over a ZeroMQ PAIR socket and its ipc transport, with the default settings. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <zmq.h>

#include "stream.h"

static void *end;

void stream_send(const void *data, size_t size) {
    CHECK(zmq_send(end, data, size, 0) == (int)size);
}

int64_t stream_receive(size_t size) {
    zmq_msg_t message;
    int64_t serial;
    zmq_msg_init(&message);
    CHECK(zmq_msg_recv(&message, end, 0) == (int)size);
    memcpy(&serial, zmq_msg_data(&message), sizeof serial);
    zmq_msg_close(&message);
    return serial;
}

/* ZeroMQ does not tell of a peer that is gone, so the kernel ends the child. */
void stream_connect(size_t size, size_t burst) {
    char address[64];
    pid_t parent = getpid();
    (void)snprintf(address, sizeof address, "ipc://@procstart-bench-%d", (int)parent);
    pid_t pid = fork();
    CHECK(pid >= 0 && (end = zmq_socket(zmq_ctx_new(), ZMQ_PAIR)) != NULL);
    if (pid == 0) {
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
        CHECK(zmq_connect(end, address) == 0);
        stream_serve(size, burst);
        _exit(0);
    }
    CHECK(zmq_bind(end, address) == 0);
}

int main(int argc, char **argv) {
    return stream_main(argc, argv);
}
