/* Descriptors, pipes and directories, as a child is given them. */
#include "platform/file.h"

#include "os.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Entering a directory needs no right to read it. */
#if defined(O_PATH)
#define OPEN_TO_ENTER O_PATH
#elif defined(O_SEARCH)
#define OPEN_TO_ENTER O_SEARCH
#else
#define OPEN_TO_ENTER O_RDONLY
#endif

PstObject *pst_file_borrow(int fd, GError **error) {
    int flags = fcntl(fd, F_GETFD);
    if (flags >= 0 && !pst_objects_hide(fd)) {
        PstObject *file = pst_object_borrow(fd);
        file->inheritable = !(flags & FD_CLOEXEC);
        return file;
    }
    errno = EBADF;
    pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "use descriptor %d", fd);
    return NULL;
}

PstObject *pst_file_duplicate(int fd, GError **error) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, PST_FIRST_FREE_FD);
    if (copy < 0 && errno == EBADF) {
        pst_fail_errno(error, PROCSTART_ERROR_CONFIG, "use descriptor %d", fd);
        return NULL;
    }
    return pst_object_adopt(copy, "duplicate a descriptor", error);
}

static int open_patiently(const char *path, int flags) {
    int fd;
    do
        fd = open(path, flags | O_CLOEXEC);
    while (fd < 0 && errno == EINTR);
    return fd;
}

PstObject *pst_file_open_null(GError **error) {
    return pst_object_adopt(open_patiently("/dev/null", O_RDWR), "open /dev/null", error);
}

PstObject *pst_file_get_standard(int stream, GError **error) {
    PstObject *file = pst_file_borrow(stream, NULL);
    return file != NULL ? file : pst_file_open_null(error);
}

PstObject *pst_file_hold_standard(int stream, GError **error) {
    return fcntl(stream, F_GETFD) >= 0 ? pst_file_duplicate(stream, error)
                                       : pst_file_open_null(error);
}

gboolean pst_file_accept(PstObject *file, GError **error) {
    (void)file;
    (void)error;
    return TRUE; /* any descriptor will do */
}

int pst_file_get_fd(PstObject *file) {
    return file->fd;
}

int pst_file_release_fd(PstObject *file) {
    return pst_object_release(file);
}

gboolean pst_pipe_new(PstPipeUse use, gboolean child_reads, PstObject **ours, PstObject **theirs,
                      GError **error) {
    if (!pst_object_open_pair(pst_os_pipe, child_reads ? theirs : ours, child_reads ? ours : theirs,
                              "make a pipe", error))
        return FALSE;
    if (use == PST_PIPE_PLAIN)
        return TRUE;

    if (fcntl((*ours)->fd, F_SETFL, O_NONBLOCK) < 0) {
        pst_fail_errno(error, PROCSTART_ERROR_IO, "set up a pipe");
        g_clear_pointer(ours, pst_object_unref);
        g_clear_pointer(theirs, pst_object_unref);
        return FALSE;
    }
    /* While we hold a reading end ourselves, a write cannot raise SIGPIPE. */
    if (child_reads)
        (*ours)->paired = pst_object_ref(*theirs);
    return TRUE;
}

static PstIo judge(ssize_t count, gsize *moved, const char *what, GError **error) {
    *moved = count > 0 ? (gsize)count : 0;
    if (count >= 0)
        return count > 0 ? PST_IO_DONE : PST_IO_CLOSED;
    if (errno == EAGAIN)
        return PST_IO_AGAIN;
    pst_fail_errno(error, PROCSTART_ERROR_IO, "%s", what);
    return PST_IO_FAILED;
}

PstIo pst_pipe_read(PstObject *pipe, void *data, gsize size, gsize *moved, GError **error) {
    *moved = 0;
    if (pst_object_is_lost(pipe))
        return PST_IO_CLOSED;
    ssize_t count;
    do
        count = read(pipe->fd, data, MIN(size, (gsize)G_MAXINT));
    while (count < 0 && errno == EINTR);
    return judge(count, moved, "read the child's output", error);
}

PstIo pst_pipe_write(PstObject *pipe, const void *data, gsize size, gsize *moved, GError **error) {
    *moved = 0;
    /* Without our own reading end, a write could raise SIGPIPE. */
    if (pst_object_is_lost(pipe) || (pipe->paired != NULL && pst_object_is_lost(pipe->paired)))
        return PST_IO_CLOSED;
    ssize_t count;
    do
        count = write(pipe->fd, data, MIN(size, (gsize)G_MAXINT));
    while (count < 0 && errno == EINTR);
    return judge(count, moved, "write the child's input", error);
}

/* An old container runtime answers faccessat2 with EPERM, which the call itself never gives for
 * X_OK. The mode then has to do, and the exec or chdir has the last word. */
gboolean pst_may_execute(int base, const char *path) {
    if (faccessat(base, path, X_OK, AT_EACCESS) == 0)
        return TRUE;
    struct stat status;
    if (errno != EPERM || fstatat(base, path, &status, 0) < 0)
        return FALSE;
    errno = EACCES;
    return S_ISDIR(status.st_mode) || (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

PstObject *pst_directory_open(const char *path, GError **error) {
    int fd = open_patiently(path, OPEN_TO_ENTER | O_DIRECTORY);
    PstObject *directory = pst_object_adopt(fd, "", NULL);
    if (directory != NULL && pst_may_execute(directory->fd, "."))
        return directory;

    gboolean missing = errno == ENOENT || errno == ENOTDIR;
    pst_fail_errno(error, missing ? PROCSTART_ERROR_NOT_FOUND : PROCSTART_ERROR_START_FAILED,
                   "enter the working directory \"%s\"", path);
    pst_object_unref(directory);
    return NULL;
}

gboolean pst_move_descriptor(int source, int target) {
    int result;
    do
        result = dup2(source, target);
    while (result < 0 && errno == EINTR);
    return result >= 0;
}

gboolean pst_can_enter_own_directory(void) {
    return pst_may_execute(AT_FDCWD, ".");
}

gboolean pst_grants_have_target(const PstGrant *grants, gsize n, int fd) {
    for (gsize i = 0; i < n; i++)
        if (grants[i].target == fd)
            return TRUE;
    return FALSE;
}

gboolean pst_grants_check(const PstChildSetup *setup, GError **error) {
    struct rlimit limit;
    if (setup->n_grants <= PST_FIRST_FREE_FD || getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return TRUE;
    for (gsize i = 0; i < setup->n_grants; i++) {
        if ((rlim_t)setup->grants[i].target >= limit.rlim_cur) {
            g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        "The child cannot have descriptor %d, since its limit is %" G_GUINT64_FORMAT
                        ". Pass it under a lower number, or raise `ulimit -n`.",
                        setup->grants[i].target, (guint64)limit.rlim_cur);
            return FALSE;
        }
    }
    return TRUE;
}
