/* The work of the channel rows, over whatever a program provides to carry messages.
 *
 * "stream" sends a burst of messages of SIZE bytes to a child, with one call for each. The child
 * checks the serial number that each begins with, and answers after the last. "ping-pong" is a
 * burst of one. */
#ifndef BENCH_STREAM_H
#define BENCH_STREAM_H

#include "harness.h"

/* Each program defines these. stream_connect() starts a child that calls stream_serve(). */
void stream_connect(size_t size, size_t burst);
void stream_send(const void *data, size_t size);

/* The first 8 bytes of the next message, which has that size, or -1 once the other side is gone. */
int64_t stream_receive(size_t size);

void stream_serve(size_t size, size_t burst);
int stream_main(int argc, char **argv);

#endif
