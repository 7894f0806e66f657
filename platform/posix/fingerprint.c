/* A file is known by its inode. But on Linux all eventfds and epoll instances share one, as pidfds
 * did before 6.9. So those are tagged with an owner for SIGIO, a signal that they never send. */
#include "fingerprint.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* For a file with no owner gVisor writes no answer, and glibc's F_GETOWN then returns whatever was
 * on its stack. */
static int get_owner(int fd) {
#ifdef __linux__
    struct f_owner_ex owner = {.pid = 0};
    return fcntl(fd, F_GETOWN_EX, &owner) == 0 ? owner.pid : -1;
#else
    return fcntl(fd, F_GETOWN);
#endif
}

static int tag(int fd) {
    if (get_owner(fd) != 0 || fcntl(fd, F_SETOWN, getpid()) < 0)
        return 0;
    return get_owner(fd) == getpid() ? getpid() : 0;
}

gboolean pst_fingerprint_take(int fd, PstFingerprint *fingerprint) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return FALSE;
    mode_t format = status.st_mode & S_IFMT;
    *fingerprint =
        (PstFingerprint){status.st_dev, status.st_ino, format, format == 0 ? tag(fd) : 0};
    return TRUE;
}

static gboolean matches(int fd, const PstFingerprint *fingerprint) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return errno != EBADF;
    return status.st_dev == fingerprint->device && status.st_ino == fingerprint->inode &&
           (status.st_mode & S_IFMT) == fingerprint->format &&
           (fingerprint->owner == 0 || get_owner(fd) == fingerprint->owner);
}

gboolean pst_fingerprint_matches(int fd, const PstFingerprint *fingerprint) {
    int saved = errno;
    gboolean result = matches(fd, fingerprint);
    errno = saved;
    return result;
}
