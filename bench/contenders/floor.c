#include "floor.h"

#include <poll.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_success(pid_t pid) {
    int status = -1;
    CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static void spawn_and_wait(char *path, char *argument) {
    pid_t pid = 0;
    CHECK(posix_spawn(&pid, path, NULL, NULL, (char *[]){path, argument, NULL}, environ) == 0);
    await_success(pid);
}

static void start_true(void) {
    spawn_and_wait(TRUE_PROGRAM, NULL);
}

static char program[4096];

static void find_self(void) {
    CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
}

static void find_glib_program(void) {
    static const char name[] = "/bench-glib";
    find_self();
    char *slash = strrchr(program, '/');
    CHECK(slash && slash + sizeof name <= program + sizeof program);
    memcpy(slash, name, sizeof name);
}

static void start_program(void) {
    spawn_and_wait(program, BARE_START);
}

static void send_all(int fd, const void *data, size_t size) {
    CHECK(write(fd, data, size) == (ssize_t)size);
}

static bool receive_all(int fd, void *data, size_t size) {
    return recv(fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

static void fork_and_call(void) {
    int64_t argument = work_next_argument();
    int64_t result = 0;
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        result = work_apply(argument);
        send_all(ends[1], &result, sizeof result);
        _exit(0);
    }
    close(ends[1]);
    CHECK(read(ends[0], &result, sizeof result) == sizeof result && result == work_apply(argument));
    close(ends[0]);
    await_success(pid);
}

/* ---- Workers behind a socket pair, which leave when the parent does ---- */

static int sockets[N_WORKERS];

static int start_worker(bool (*serve)(int fd)) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        close(ends[0]);
        while (serve(ends[1]))
            ;
        _exit(0);
    }
    close(ends[1]);
    return ends[0];
}

#define SMALL_BATCH 1024
#define LARGE_BATCH 16384
static size_t batch_size = 1;

static bool serve_batch(int fd) {
    static int64_t batch[LARGE_BATCH];
    if (!receive_all(fd, batch, batch_size * sizeof *batch))
        return false;
    for (size_t i = 0; i < batch_size; i++)
        batch[i] = work_apply(batch[i]);
    send_all(fd, batch, batch_size * sizeof *batch);
    return true;
}

static void prepare_ping_pong(void) {
    sockets[0] = start_worker(serve_batch);
}

static void ping_pong(void) {
    int64_t argument = work_next_argument();
    int64_t result = 0;
    send_all(sockets[0], &argument, sizeof argument);
    CHECK(receive_all(sockets[0], &result, sizeof result) && result == work_apply(argument));
}

static void prepare_batches(size_t size) {
    batch_size = size;
    CHECK(bench_size % batch_size == 0);
    for (int i = 0; i < N_WORKERS; i++)
        sockets[i] = start_worker(serve_batch);
    work_prepare_map();
}

static void prepare_small_batches(void) {
    prepare_batches(SMALL_BATCH);
}

static void prepare_large_batches(void) {
    prepare_batches(LARGE_BATCH);
}

/* Each worker holds one batch, and gets the next when it has answered. */
static void map_in_batches(void) {
    size_t bytes = batch_size * sizeof(int64_t);
    size_t held[N_WORKERS] = {0};
    size_t next = 0;
    struct pollfd busy[N_WORKERS];
    for (int i = 0; i < N_WORKERS; i++)
        busy[i] = (struct pollfd){-1, POLLIN, 0};
    for (size_t done = 0; done < bench_size;) {
        for (int i = 0; i < N_WORKERS && next < bench_size; i++) {
            if (busy[i].fd >= 0)
                continue;
            send_all(sockets[i], work_items + next, bytes);
            busy[i].fd = sockets[i];
            held[i] = next;
            next += batch_size;
        }
        CHECK(poll(busy, N_WORKERS, -1) > 0);
        for (int i = 0; i < N_WORKERS; i++) {
            if (!busy[i].revents)
                continue;
            CHECK(receive_all(sockets[i], work_results + held[i], bytes));
            busy[i].fd = -1;
            done += batch_size;
        }
    }
    work_check_map();
}

/* ---- The large argument ---- */

static uint64_t *numbers;

static bool serve_sum(int fd) {
    size_t size = 0;
    if (!receive_all(fd, &size, sizeof size))
        return false;
    uint64_t *received = malloc(size);
    CHECK(received && receive_all(fd, received, size));
    uint64_t sum = work_sum(received, size / sizeof *received);
    free(received);
    send_all(fd, &sum, sizeof sum);
    return true;
}

static void prepare_numbers(void) {
    numbers = work_new_numbers();
}

static void prepare_socket_sum(void) {
    sockets[0] = start_worker(serve_sum);
    prepare_numbers();
}

static void socket_sum(void) {
    uint64_t sum = 0;
    send_all(sockets[0], &bench_size, sizeof bench_size);
    send_all(sockets[0], numbers, bench_size);
    CHECK(receive_all(sockets[0], &sum, sizeof sum));
    work_check_sum(sum);
}

static void sum_alone(void) {
    work_check_sum(work_sum(numbers, work_count_numbers()));
}

const Case floor_cases[] = {
    {"floor-true", .run = start_true},
    {"floor-start", .run = start_program, .prepare = find_self},
    {"floor-start-glib", .run = start_program, .prepare = find_glib_program},
    {"floor-fork", .run = fork_and_call},
    {"floor-fork-after-pause", .run = fork_and_call, .pause_ms = 5},
    {"floor-ping-pong", .run = ping_pong, .prepare = prepare_ping_pong},
    {"floor-map", .run = map_in_batches, .prepare = prepare_small_batches},
    {"floor-map-large", .run = map_in_batches, .prepare = prepare_large_batches},
    {"floor-socket", .run = socket_sum, .prepare = prepare_socket_sum},
    {"floor-sum", .run = sum_alone, .prepare = prepare_numbers},
    {0},
};
