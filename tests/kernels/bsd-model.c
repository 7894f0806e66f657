/* Each trait of bsd-traits.c is in force, or the leg that preloads it would prove nothing. */
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_SIZE 30000

static int ends[2];

static void open_ends(void) {
    if (!test_is_under("bsd-traits"))
        SKIP("the model is preloaded only by the leg bsd-traits");
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
}

typedef struct {
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(8 * sizeof(int))];
    struct msghdr header;
} Message;

static void prepare(Message *message, gsize size) {
    static char block[BLOCK_SIZE];
    *message = (Message){.part = {block, size}};
    message->header = (struct msghdr){.msg_iov = &message->part, .msg_iovlen = 1};
}

static ssize_t send_block(int flags) {
    Message message;
    prepare(&message, BLOCK_SIZE);
    return sendmsg(ends[0], &message.header, flags);
}

static ssize_t send_descriptor(int fd) {
    Message message;
    prepare(&message, 1);
    message.header.msg_control = message.control;
    message.header.msg_controllen = CMSG_SPACE(sizeof fd);
    struct cmsghdr *part = CMSG_FIRSTHDR(&message.header);
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &fd, sizeof fd);
    return sendmsg(ends[0], &message.header, 0);
}

/* Returns the descriptor, or -1 with errno. */
static int receive_descriptor(void) {
    Message message;
    int fd = -1;
    prepare(&message, 1);
    message.header.msg_control = message.control;
    message.header.msg_controllen = sizeof message.control;
    if (recvmsg(ends[1], &message.header, 0) == 1 && message.header.msg_controllen > 0)
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof fd);
    return fd;
}

/* Returns the size of the last write that went in. */
static ssize_t fill(void) {
    ssize_t last = 0;
    ck_assert_int_eq(fcntl(ends[0], F_SETFL, O_NONBLOCK), 0);
    for (ssize_t sent; (sent = send_block(0)) > 0;)
        last = sent;
    ck_assert_int_eq(errno, EAGAIN);
    return last;
}

TEST(the_write_that_fills_a_socket_is_cut) {
    open_ends();
    ck_assert_int_lt(fill(), BLOCK_SIZE);
}

TEST(a_send_to_a_full_socket_waits_although_it_is_told_not_to) {
    struct timeval patience = {.tv_usec = 50000};
    open_ends();
    fill();
    ck_assert_int_eq(fcntl(ends[0], F_SETFL, 0), 0);
    ck_assert_int_eq(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience), 0);
    gint64 start = g_get_monotonic_time();
    ck_assert_int_eq(send_block(MSG_DONTWAIT), -1);
    ck_assert_int_ge(g_get_monotonic_time() - start, patience.tv_usec / 2);
}

TEST(a_descriptor_that_does_not_fit_in_the_socket_is_too_large) {
    open_ends();
    fill();
    int failure = send_descriptor(STDIN_FILENO) < 0 ? errno : 0;
    ck_assert_int_eq(failure, EMSGSIZE);
}

TEST(a_descriptor_that_does_not_fit_in_the_table_is_too_large) {
    struct rlimit limit;
    open_ends();
    ck_assert_int_eq(send_descriptor(STDIN_FILENO), 1);
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    int failure = receive_descriptor() < 0 ? errno : 0;
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(failure, EMSGSIZE);
}

TEST(a_socket_that_only_a_message_holds_is_flushed) {
    open_ends();
    for (int kept = 0; kept <= 1; kept++) {
        int pair[2];
        char letter;
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        ck_assert_int_eq(write(pair[0], "x", 1), 1);
        ck_assert_int_eq(send_descriptor(pair[1]), 1);
        if (!kept)
            close(pair[1]);
        ck_assert_int_eq(read(receive_descriptor(), &letter, 1), kept);
    }
}

TEST(a_wait_for_an_exit_reports_a_suspended_child) {
    siginfo_t info;
    open_ends();
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        _exit(0);
    }
    ck_assert_int_eq(waitid(P_PID, (id_t)child, &info, WEXITED), 0);
    test_kill(child);
    ck_assert_int_eq(info.si_code, CLD_STOPPED);
}
