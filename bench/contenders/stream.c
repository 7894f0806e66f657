/* The work of the channel rows. */
#include "stream.h"

#include <stdlib.h>

/* rows.py and python.py have the same two. */
#define MOST_MESSAGES ((size_t)1 << 16)
#define MOST_BYTES ((size_t)64 << 20)

static int64_t *message;
static size_t n_in_burst;

void stream_serve(size_t size, size_t burst) {
    for (int64_t expected = 0, serial; (serial = stream_receive(size)) >= 0;) {
        CHECK(serial == expected++);
        if ((size_t)expected % burst == 0)
            stream_send(&expected, sizeof expected);
    }
}

static void prepare(size_t burst) {
    n_in_burst = burst;
    message = malloc(bench_size);
    CHECK(message != NULL && bench_size >= sizeof *message);
    for (size_t i = 0; i < bench_size / sizeof *message; i++)
        message[i] = (int64_t)i;
    stream_connect(bench_size, burst);
}

static void prepare_stream(void) {
    size_t fitting = MOST_BYTES / bench_size;
    prepare(fitting < MOST_MESSAGES ? fitting : MOST_MESSAGES);
}

static void prepare_ping_pong(void) {
    prepare(1);
}

static void send_burst(void) {
    for (size_t i = 0; i < n_in_burst; i++, message[0]++)
        stream_send(message, bench_size);
    CHECK(stream_receive(sizeof *message) == message[0]);
}

int stream_main(int argc, char **argv) {
    static const Case cases[] = {
        {"stream", .run = send_burst, .prepare = prepare_stream},
        {"ping-pong", .run = send_burst, .prepare = prepare_ping_pong},
        {0},
    };
    return bench_main(argc, argv, cases, NULL);
}
