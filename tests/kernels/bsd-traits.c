/* A model of where the kernels of macOS and FreeBSD differ from Linux, to preload into the portable
 * build. It is written from their sources, and proves nothing about a trait that it lacks.
 *
 * BSD_TRAITS may name some of these; without it, all are on.
 *
 *   dontwait   macOS's sendmsg ignores MSG_DONTWAIT, and heeds only O_NONBLOCK.
 *   cut        FreeBSD takes as much of a write as fits, however small the write.
 *   emsgsize   macOS gives EMSGSIZE for descriptors that do not fit in the socket, or in the
 *              receiver's table. In the second case they are lost, and their bytes stay.
 *   gc         macOS flushes a socket whose only reference is in a message. It does so when any
 *              socket is freed, so the model takes it to have happened by the time of receipt.
 *   stopped    macOS's waitid reports suspended children, whatever it was asked for.
 *
 * It allocates nothing, since it also runs in forked children and signal handlers. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_PARTS 1024
#define MOST_DESCRIPTORS 253
#define TRACKED_SOCKETS 4096

static struct { bool dontwait, cut, emsgsize, gc, stopped; } traits;

static ssize_t (*real_sendmsg)(int, const struct msghdr *, int);
static ssize_t (*real_recvmsg)(int, struct msghdr *, int);
static int (*real_waitid)(idtype_t, id_t, siginfo_t *, int);

static bool is_chosen(const char *name) {
    const char *chosen = getenv("BSD_TRAITS");
    return chosen == NULL || strstr(chosen, name) != NULL;
}

/* Another library's constructor may make a call before this one has run. */
__attribute__((constructor)) static void set_up(void) {
    if (real_waitid != NULL)
        return;
    *(void **)&real_sendmsg = dlsym(RTLD_NEXT, "sendmsg");
    *(void **)&real_recvmsg = dlsym(RTLD_NEXT, "recvmsg");
    *(void **)&real_waitid = dlsym(RTLD_NEXT, "waitid");
    traits.dontwait = is_chosen("dontwait");
    traits.cut = is_chosen("cut");
    traits.emsgsize = is_chosen("emsgsize");
    traits.gc = is_chosen("gc");
    traits.stopped = is_chosen("stopped");
}

int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options) {
    set_up();
    return real_waitid(idtype, id, infop, options | (traits.stopped ? WSTOPPED : 0));
}

static int get_option(int fd, int name) {
    int value = -1;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
}

static bool is_local_stream(int fd) {
    return get_option(fd, SO_DOMAIN) == AF_UNIX && get_option(fd, SO_TYPE) == SOCK_STREAM;
}

/* Sending */

/* Linux takes one more write of any size while this is positive. */
static int measure_room(int fd) {
    int queued = 0;
    ioctl(fd, SIOCOUTQ, &queued);
    return get_option(fd, SO_SNDBUF) - queued;
}

static ssize_t send_first(int fd, const struct msghdr *message, int flags, size_t most) {
    struct iovec parts[MOST_PARTS];
    struct msghdr cut = *message;
    cut.msg_iov = parts;
    cut.msg_iovlen = 0;
    for (size_t i = 0; i < message->msg_iovlen && i < MOST_PARTS && most > 0; i++) {
        parts[i] = message->msg_iov[i];
        parts[i].iov_len = parts[i].iov_len < most ? parts[i].iov_len : most;
        most -= parts[i].iov_len;
        cut.msg_iovlen++;
    }
    return real_sendmsg(fd, &cut, flags);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    set_up();
    if (!is_local_stream(fd))
        return real_sendmsg(fd, message, flags);
    if (traits.dontwait)
        flags &= ~MSG_DONTWAIT;
    bool blocks = !(flags & MSG_DONTWAIT) && !(fcntl(fd, F_GETFL) & O_NONBLOCK);

    int room = traits.cut && !blocks ? measure_room(fd) : 0;
    ssize_t sent =
        room > 0 ? send_first(fd, message, flags, (size_t)room) : real_sendmsg(fd, message, flags);
    if (sent < 0 && errno == EAGAIN && traits.emsgsize && message->msg_controllen > 0)
        errno = EMSGSIZE;
    return sent;
}

/* Who holds a socket */

/* The sockets of one message for which no other holder is known yet. */
typedef struct {
    int fds[MOST_DESCRIPTORS];
    unsigned long inodes[MOST_DESCRIPTORS];
    size_t n;
    bool in_own_table; /* where the new descriptors themselves do not count */
} Orphans;

/* Calls visit for each numbered entry of a folder, while there are orphans. If the folder cannot be
 * read although it is there, none is left, so that no socket is flushed on a guess. */
static void visit_entries(const char *path, void (*visit)(int, const char *, Orphans *),
                          Orphans *orphans) {
    int folder = orphans->n > 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0) {
        orphans->n = errno == ENOENT || errno == ESRCH ? orphans->n : 0;
        return;
    }
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size;
         orphans->n > 0 && (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; orphans->n > 0 && at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
                visit(folder, entry->d_name, orphans);
            at += entry->d_reclen;
        }
    }
    syscall(SYS_close, folder);
}

static void visit_descriptor(int folder, const char *name, Orphans *orphans) {
    static const char prefix[] = "socket:[";
    char target[48] = "";
    if (readlinkat(folder, name, target, sizeof target - 1) < 0 ||
        strncmp(target, prefix, strlen(prefix)) != 0)
        return;
    unsigned long inode = strtoul(target + strlen(prefix), NULL, 10);
    long fd = orphans->in_own_table ? strtol(name, NULL, 10) : -1;
    for (size_t i = orphans->n; i-- > 0;) {
        if (orphans->inodes[i] == inode && orphans->fds[i] != fd) {
            orphans->n--;
            orphans->fds[i] = orphans->fds[orphans->n];
            orphans->inodes[i] = orphans->inodes[orphans->n];
        }
    }
}

static void search_process(long pid, Orphans *orphans) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%ld/fd", pid);
    orphans->in_own_table = pid == getpid();
    visit_entries(path, visit_descriptor, orphans);
}

/* Another user's processes cannot be read, and are no part of the test. */
static void visit_process(int folder, const char *name, Orphans *orphans) {
    struct stat status;
    if (fstatat(folder, name, &status, 0) == 0 && (geteuid() == 0 || status.st_uid == geteuid()))
        search_process(strtol(name, NULL, 10), orphans);
}

/* The likely holders come first, since a search of every process is slow. */
static void drop_held(Orphans *orphans) {
    struct ucred maker;
    socklen_t size = sizeof maker;
    if (orphans->n > 0 && getsockopt(orphans->fds[0], SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0)
        search_process(maker.pid, orphans);
    search_process(getppid(), orphans);
    visit_entries("/proc", visit_process, orphans);
}

/* Receiving */

static size_t list_descriptors(struct msghdr *message, int fds[MOST_DESCRIPTORS]) {
    struct cmsghdr *part = CMSG_FIRSTHDR(message);
    if (part == NULL || part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
        return 0;
    size_t n = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(fds, CMSG_DATA(part), n * sizeof(int));
    return n;
}

static void close_descriptors(struct msghdr *message) {
    int fds[MOST_DESCRIPTORS];
    for (size_t n = list_descriptors(message, fds); n > 0; n--)
        syscall(SYS_close, fds[n - 1]);
}

static void flush_orphans(struct msghdr *message) {
    int fds[MOST_DESCRIPTORS];
    Orphans orphans = {.n = 0};
    for (size_t i = list_descriptors(message, fds); i-- > 0;) {
        struct stat status;
        if (is_local_stream(fds[i]) && fstat(fds[i], &status) == 0) {
            orphans.fds[orphans.n] = fds[i];
            orphans.inodes[orphans.n++] = status.st_ino;
        }
    }
    drop_held(&orphans);
    for (size_t i = 0; i < orphans.n; i++) {
        char unread[4096];
        shutdown(orphans.fds[i], SHUT_RD);
        while (recv(orphans.fds[i], unread, sizeof unread, MSG_DONTWAIT) > 0)
            continue;
    }
}

/* Linux cuts the list short both for a small buffer and for a full table. Only the first fills the
 * buffer. */
static bool table_is_too_small(int fd, const struct msghdr *message, int flags) {
    struct msghdr peek = *message;
    if (real_recvmsg(fd, &peek, flags | MSG_PEEK) <= 0)
        return false;
    close_descriptors(&peek);
    return (peek.msg_flags & MSG_CTRUNC) &&
           peek.msg_controllen + sizeof(int) < message->msg_controllen;
}

static bool has_lost_descriptors[TRACKED_SOCKETS];

ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
    set_up();
    if (message->msg_controllen == 0 || fd >= TRACKED_SOCKETS || !is_local_stream(fd))
        return real_recvmsg(fd, message, flags);
    bool too_small = traits.emsgsize && table_is_too_small(fd, message, flags);
    if (too_small && !has_lost_descriptors[fd]) {
        has_lost_descriptors[fd] = true;
        errno = EMSGSIZE;
        return -1;
    }
    has_lost_descriptors[fd] = false;

    ssize_t size = real_recvmsg(fd, message, flags);
    if (size > 0 && too_small) {
        close_descriptors(message);
        message->msg_controllen = 0;
        message->msg_flags &= ~MSG_CTRUNC;
    } else if (size > 0 && traits.gc && !(flags & MSG_PEEK)) {
        flush_orphans(message);
    }
    return size;
}
