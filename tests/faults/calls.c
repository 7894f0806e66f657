/* Each call of the library's that can fail, with errors that its manual page allows for valid
 * arguments. CMakeLists.txt reads the names from the lines that begin with WRAP, and complete.cmake
 * checks that none is missing. */
#include "tests/faults/inject.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __GLIBC__
#define LARGE(name) name##64
#else
#define LARGE(name) name
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_send_signal 424
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#define BY_PIDFD 3

#define REAL(name) G_PASTE(__real_, name)

/* Begins the definition of a wrapper. With musl the linker takes a shared library's calls to be
 * wrapped too, and refuses a hidden one. */
#define WRAP(type, name, ...)                                                                      \
    type REAL(name)(__VA_ARGS__);                                                                  \
    __attribute__((visibility("default"))) type G_PASTE(__wrap_, name)(__VA_ARGS__);               \
    type G_PASTE(__wrap_, name)(__VA_ARGS__)

/* FAULT(name, the error of one failure, that of a lasting shortage, EINTR), with 0 for "cannot". */
#define FAULT(name, ...) inject(&(Call){__COUNTER__, name, {__VA_ARGS__}})

/* Descriptors */

WRAP(int, LARGE(open), const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    int interrupt = g_str_has_prefix(path, "/proc/") ? 0 : EINTR;
    return FAULT("open", EMFILE, ENFILE, interrupt) ? -1 : REAL(LARGE(open))(path, flags, mode);
}

WRAP(int, LARGE(fcntl), int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (command == F_DUPFD_CLOEXEC && FAULT("fcntl", EMFILE, EMFILE, 0))
        return -1;
    return REAL(LARGE(fcntl))(fd, command, argument);
}

/* Linux closes the descriptor whatever it returns, so trying again would close another's. */
WRAP(int, close, int fd) {
    int result = REAL(close)(fd);
    if (result < 0 && errno == EBADF && board)
        complain("descriptor %d was closed twice", fd);
    return FAULT("close", 0, 0, EINTR) ? -1 : result;
}

WRAP(int, dup2, int from, int to) {
    return FAULT("dup2", EBUSY, 0, EINTR) ? -1 : REAL(dup2)(from, to);
}

WRAP(int, pipe, int fds[2]) {
    return FAULT("pipe", EMFILE, ENFILE, 0) ? -1 : REAL(pipe)(fds);
}

WRAP(int, pipe2, int fds[2], int flags) {
    return FAULT("pipe2", EMFILE, ENFILE, 0) ? -1 : REAL(pipe2)(fds, flags);
}

WRAP(int, socketpair, int domain, int type, int protocol, int fds[2]) {
    return FAULT("socketpair", EMFILE, ENFILE, 0) ? -1
                                                  : REAL(socketpair)(domain, type, protocol, fds);
}

WRAP(int, eventfd, unsigned count, int flags) {
    return FAULT("eventfd", EMFILE, ENOMEM, 0) ? -1 : REAL(eventfd)(count, flags);
}

WRAP(int, signalfd, int fd, const sigset_t *signals, int flags) {
    return FAULT("signalfd", EMFILE, ENOMEM, 0) ? -1 : REAL(signalfd)(fd, signals, flags);
}

/* Files */

WRAP(int, LARGE(stat), const char *path, struct stat *status) {
    return FAULT("stat", ENOMEM, 0, 0) ? -1 : REAL(LARGE(stat))(path, status);
}

WRAP(int, LARGE(fstat), int fd, struct stat *status) {
    return FAULT("fstat", ENOMEM, 0, 0) ? -1 : REAL(LARGE(fstat))(fd, status);
}

WRAP(int, LARGE(fstatat), int base, const char *path, struct stat *status, int flags) {
    return FAULT("fstatat", ENOMEM, 0, 0) ? -1 : REAL(LARGE(fstatat))(base, path, status, flags);
}

WRAP(int, faccessat, int base, const char *path, int mode, int flags) {
    return FAULT("faccessat", ENOMEM, 0, 0) ? -1 : REAL(faccessat)(base, path, mode, flags);
}

WRAP(ssize_t, readlinkat, int base, const char *path, char *target, size_t size) {
    return FAULT("readlinkat", ENOMEM, 0, 0) ? -1 : REAL(readlinkat)(base, path, target, size);
}

WRAP(char *, g_file_read_link, const char *path, GError **error) {
    return FAULT("g_file_read_link", ENOMEM, 0, 0) ? NULL : REAL(g_file_read_link)(path, error);
}

WRAP(GDir *, g_dir_open, const char *path, guint flags, GError **error) {
    return FAULT("g_dir_open", EMFILE, ENFILE, 0) ? NULL : REAL(g_dir_open)(path, flags, error);
}

WRAP(DIR *, opendir, const char *path) {
    return FAULT("opendir", EMFILE, ENFILE, 0) ? NULL : REAL(opendir)(path);
}

WRAP(int, chdir, const char *path) {
    return FAULT("chdir", ENOMEM, 0, 0) ? -1 : REAL(chdir)(path);
}

WRAP(int, fchdir, int fd) {
    return FAULT("fchdir", EACCES, 0, 0) ? -1 : REAL(fchdir)(fd);
}

WRAP(char *, getcwd, char *path, size_t size) {
    return FAULT("getcwd", ENOMEM, 0, 0) ? NULL : REAL(getcwd)(path, size);
}

/* Reading, writing and waiting */

static int error_if(int fd, mode_t type, int error) {
    struct stat status;
    return REAL(LARGE(fstat))(fd, &status) == 0 && (status.st_mode & S_IFMT) == type ? error : 0;
}

/* Their other errors depend on the object: a file in /proc needs a page to be read, and a pipe
 * needs one to be written. */
WRAP(ssize_t, read, int fd, void *data, size_t size) {
    return FAULT("read", error_if(fd, S_IFREG, ENOMEM), 0, EINTR) ? -1 : REAL(read)(fd, data, size);
}

WRAP(ssize_t, write, int fd, const void *data, size_t size) {
    int error = size > sizeof(guint64) ? error_if(fd, S_IFIFO, ENOMEM) : 0;
    return FAULT("write", error, error, EINTR) ? -1 : REAL(write)(fd, data, size);
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags) {
    int error = message->msg_controllen > 0 ? ETOOMANYREFS : ENOMEM;
    return FAULT("sendmsg", error, ENOBUFS, EINTR) ? -1 : REAL(sendmsg)(fd, message, flags);
}

/* What the kernel does when the receiver has no room for descriptors. */
static void drop_descriptors(struct msghdr *message) {
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);

    for (size_t at = 0; at < header->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
        int fd;
        memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
        REAL(close)(fd);
    }
    message->msg_controllen = 0;
    message->msg_flags |= MSG_CTRUNC;
}

WRAP(ssize_t, recvmsg, int fd, struct msghdr *message, int flags) {
    ssize_t size = FAULT("recvmsg", ENOMEM, 0, EINTR) ? -1 : REAL(recvmsg)(fd, message, flags);
    if (size > 0 && message->msg_controllen > 0 && FAULT("SCM_RIGHTS", EMFILE, EMFILE, 0))
        drop_descriptors(message);
    return size;
}

WRAP(int, epoll_create1, int flags) {
    return FAULT("epoll_create1", EMFILE, ENOMEM, 0) ? -1 : REAL(epoll_create1)(flags);
}

WRAP(int, epoll_ctl, int poller, int operation, int fd, struct epoll_event *event) {
    gboolean fails = operation == EPOLL_CTL_ADD && FAULT("epoll_ctl", ENOMEM, ENOSPC, 0);
    return fails ? -1 : REAL(epoll_ctl)(poller, operation, fd, event);
}

WRAP(int, epoll_wait, int poller, struct epoll_event *events, int most, int timeout) {
    return FAULT("epoll_wait", 0, 0, EINTR) ? -1 : REAL(epoll_wait)(poller, events, most, timeout);
}

WRAP(int, poll, struct pollfd *fds, nfds_t n, int timeout) {
    return FAULT("poll", ENOMEM, ENOMEM, EINTR) ? -1 : REAL(poll)(fds, n, timeout);
}

/* _FORTIFY_SOURCE renames some calls. */
WRAP(int, __poll_chk, struct pollfd *fds, nfds_t n, int timeout, G_GNUC_UNUSED size_t room) {
    return __wrap_poll(fds, n, timeout);
}

WRAP(ssize_t, __read_chk, int fd, void *data, size_t size, G_GNUC_UNUSED size_t room) {
    return __wrap_read(fd, data, size);
}

/* Memory */

WRAP(int, memfd_create, const char *name, unsigned flags) {
    return FAULT("memfd_create", EMFILE, ENOMEM, 0) ? -1 : REAL(memfd_create)(name, flags);
}

WRAP(int, LARGE(fallocate), int fd, int mode, off_t at, off_t size) {
    return FAULT("fallocate", ENOSPC, ENOSPC, EINTR) ? -1
                                                     : REAL(LARGE(fallocate))(fd, mode, at, size);
}

WRAP(int, shm_open, const char *name, int flags, mode_t mode) {
    return FAULT("shm_open", EMFILE, ENFILE, 0) ? -1 : REAL(shm_open)(name, flags, mode);
}

WRAP(int, LARGE(ftruncate), int fd, off_t size) {
    return FAULT("ftruncate", EIO, 0, EINTR) ? -1 : REAL(LARGE(ftruncate))(fd, size);
}

WRAP(int, LARGE(posix_fallocate), int fd, off_t at, off_t size) {
    return FAULT("posix_fallocate", ENOSPC, ENOSPC, EINTR)
               ? errno
               : REAL(LARGE(posix_fallocate))(fd, at, size);
}

static int count_pages(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (int)((size + page - 1) / page);
}

WRAP(void *, LARGE(mmap), void *at, size_t size, int access, int flags, int fd, off_t offset) {
    if (FAULT("mmap", ENOMEM, ENOMEM, 0))
        return MAP_FAILED;
    void *data = REAL(LARGE(mmap))(at, size, access, flags, fd, offset);
    if (data != MAP_FAILED && !(flags & MAP_FIXED))
        note_mapping(count_pages(size));
    return data;
}

WRAP(int, munmap, void *data, size_t size) {
    note_mapping(-count_pages(size));
    return REAL(munmap)(data, size);
}

WRAP(int, madvise, void *data, size_t size, int advice) {
    return FAULT("madvise", EAGAIN, 0, 0) ? -1 : REAL(madvise)(data, size, advice);
}

static gboolean heap_is_full(void) {
    return FAULT("g_try_malloc", ENOMEM, ENOMEM, 0);
}

WRAP(void *, g_try_malloc, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_malloc)(size);
}

WRAP(void *, g_try_malloc0, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_malloc0)(size);
}

WRAP(void *, g_try_malloc_n, gsize n, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_malloc_n)(n, size);
}

WRAP(void *, g_try_malloc0_n, gsize n, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_malloc0_n)(n, size);
}

WRAP(void *, g_try_realloc, void *old, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_realloc)(old, size);
}

WRAP(void *, g_try_realloc_n, void *old, gsize n, gsize size) {
    return heap_is_full() ? NULL : REAL(g_try_realloc_n)(old, n, size);
}

/* Processes and threads */

typedef posix_spawn_file_actions_t Actions;
typedef char *const *Strings;

static int plan_fails(void) {
    return FAULT("posix_spawn_file_actions", ENOMEM, ENOMEM, 0);
}

WRAP(int, posix_spawn_file_actions_init, Actions *actions) {
    return plan_fails() ? errno : REAL(posix_spawn_file_actions_init)(actions);
}

WRAP(int, posix_spawn_file_actions_addclose, Actions *actions, int fd) {
    return plan_fails() ? errno : REAL(posix_spawn_file_actions_addclose)(actions, fd);
}

WRAP(int, posix_spawn_file_actions_adddup2, Actions *actions, int from, int to) {
    return plan_fails() ? errno : REAL(posix_spawn_file_actions_adddup2)(actions, from, to);
}

WRAP(int, posix_spawn_file_actions_addfchdir_np, Actions *actions, int fd) {
    return plan_fails() ? errno : REAL(posix_spawn_file_actions_addfchdir_np)(actions, fd);
}

#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 34)
WRAP(int, posix_spawn_file_actions_addclosefrom_np, Actions *actions, int fd) {
    return plan_fails() ? errno : REAL(posix_spawn_file_actions_addclosefrom_np)(actions, fd);
}
#endif

WRAP(int, on_exit, void (*handler)(int, void *), void *data) {
    return FAULT("on_exit", ENOMEM, 0, 0) ? -1 : REAL(on_exit)(handler, data);
}
#endif

WRAP(int, posix_spawnattr_init, posix_spawnattr_t *attributes) {
    return plan_fails() ? errno : REAL(posix_spawnattr_init)(attributes);
}

WRAP(int, posix_spawn, pid_t *pid, const char *path, const Actions *actions,
     const posix_spawnattr_t *attributes, Strings argv, Strings environment) {
    if (FAULT("posix_spawn", ENOMEM, EAGAIN, 0))
        return errno;
    int error = REAL(posix_spawn)(pid, path, actions, attributes, argv, environment);
    if (error == 0)
        note_start(*pid);
    return error;
}

WRAP(pid_t, fork, void) {
    pid_t pid = FAULT("fork", ENOMEM, EAGAIN, 0) ? -1 : REAL(fork)();
    note_start(pid);
    return pid;
}

/* Until the exec this child shares the caller's memory, so its calls count as the caller's. */
WRAP(int, clone, int (*run)(void *), void *stack, int flags, void *data) {
    int pid = FAULT("clone", ENOMEM, EAGAIN, 0) ? -1 : REAL(clone)(run, stack, flags, data);
    note_start(pid);
    return pid;
}

#ifndef TEST_PORTABLE
WRAP(pid_t, pst_clone_without_handlers, int (*run)(void *), void *stack, gsize size, int flags,
     void *data) {
    pid_t pid = FAULT("clone3", ENOSYS, EAGAIN, 0)
                    ? -1
                    : REAL(pst_clone_without_handlers)(run, stack, size, flags, data);
    note_start(pid);
    return pid;
}
#endif

WRAP(int, execve, const char *path, Strings argv, Strings environment) {
    return FAULT("execve", ENOMEM, ENFILE, 0) ? -1 : REAL(execve)(path, argv, environment);
}

WRAP(int, pthread_create, pthread_t *id, const pthread_attr_t *how, void *(*run)(void *),
     void *data) {
    return FAULT("pthread_create", EAGAIN, EAGAIN, 0) ? errno
                                                      : REAL(pthread_create)(id, how, run, data);
}

WRAP(int, kill, pid_t pid, int number) {
    return FAULT("kill", EPERM, 0, 0) ? -1 : REAL(kill)(pid, number);
}

WRAP(int, setsid, void) {
    return FAULT("setsid", EPERM, 0, 0) ? -1 : REAL(setsid)();
}

WRAP(int, setpriority, int which, id_t who, int priority) {
    return FAULT("setpriority", EACCES, 0, 0) ? -1 : REAL(setpriority)(which, who, priority);
}

WRAP(int, setgroups, size_t n, const gid_t *groups) {
    return FAULT("setgroups", ENOMEM, 0, 0) ? -1 : REAL(setgroups)(n, groups);
}

WRAP(int, setresgid, gid_t real, gid_t effective, gid_t saved) {
    return FAULT("setresgid", EAGAIN, 0, 0) ? -1 : REAL(setresgid)(real, effective, saved);
}

WRAP(int, setresuid, uid_t real, uid_t effective, uid_t saved) {
    return FAULT("setresuid", EAGAIN, 0, 0) ? -1 : REAL(setresuid)(real, effective, saved);
}

WRAP(int, getpwnam_r, const char *name, struct passwd *entry, char *text, size_t size,
     struct passwd **found) {
    return FAULT("getpwnam_r", EMFILE, ENOMEM, EINTR)
               ? errno
               : REAL(getpwnam_r)(name, entry, text, size, found);
}

WRAP(int, getpwuid_r, uid_t uid, struct passwd *entry, char *text, size_t size,
     struct passwd **found) {
    return FAULT("getpwuid_r", EMFILE, ENOMEM, EINTR)
               ? errno
               : REAL(getpwuid_r)(uid, entry, text, size, found);
}

static gboolean is_crash(const siginfo_t *info) {
    int number = info->si_pid != 0 && info->si_code != CLD_EXITED ? info->si_status : 0;
    return number != 0 && number != SIGKILL && number != SIGTERM && number != SIGIO;
}

/* With WNOHANG it is never interrupted. Linux 5.3 has pidfds, and refuses them here. */
WRAP(int, waitid, idtype_t type, id_t id, siginfo_t *info, int flags) {
    if (FAULT("waitid", (int)type == BY_PIDFD ? EINVAL : 0, 0, flags & WNOHANG ? 0 : EINTR))
        return -1;
    int result = REAL(waitid)(type, id, info, flags);
    if (result == 0 && board && is_crash(info))
        complain("a child crashed with signal %d", info->si_status);
    return result;
}

static gboolean system_call_fails(long number) {
    switch (number) {
    case SYS_pidfd_open:
        return FAULT("pidfd_open", EMFILE, ENOMEM, 0);
    case SYS_pidfd_send_signal:
        return FAULT("pidfd_send_signal", EPERM, 0, 0);
    case SYS_ioctl:
        return FAULT("ioctl", ENOTTY, 0, 0);
    case SYS_close_range:
        return FAULT("close_range", ENOSYS, 0, 0);
#ifdef SYS_setresuid32
    case SYS_setgroups32:
    case SYS_setresgid32:
    case SYS_setresuid32:
#endif
    case SYS_setgroups:
    case SYS_setresgid:
    case SYS_setresuid:
    case SYS_capset:
        return FAULT("set the user", EPERM, 0, 0);
    case SYS_close:
    case SYS_futex: /* GLib's, where that is linked statically */
    case SYS_getpid:
    case SYS_gettid:
        return FALSE;
    default:
        if (board)
            complain("system call %ld is missing from calls.c", number);
        return FALSE;
    }
}

/* None of the library's takes more than four arguments. */
WRAP(long, syscall, long number, ...) {
    long arguments[4];
    va_list rest;
    va_start(rest, number);
    for (gsize i = 0; i < G_N_ELEMENTS(arguments); i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);

    if (system_call_fails(number))
        return -1;
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3]);
}

WRAP(int, sched_getaffinity, pid_t pid, size_t size, cpu_set_t *set) {
    return FAULT("sched_getaffinity", EINVAL, 0, 0) ? -1 : REAL(sched_getaffinity)(pid, size, set);
}

WRAP(int, getentropy, void *data, size_t size) {
    return FAULT("getentropy", ENOSYS, 0, 0) ? -1 : REAL(getentropy)(data, size);
}

#ifdef PST_COVERAGE
WRAP(void, __gcov_dump, void) {
    spare_this_process();
    REAL(__gcov_dump)();
}
#endif

G_STATIC_ASSERT(__COUNTER__ <= MAX_CALLS);
