/* Files of shared memory: making one as POSIX does, and the limits that all of them meet. */
#include "shm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int pst_shm_open(void) {
    static gint count;
    for (int attempt = 0; attempt < 100; attempt++) {
        char name[32]; /* the most that macOS takes */
        g_snprintf(name, sizeof name, "/procstart%x.%x", (unsigned)getpid(),
                   (unsigned)g_atomic_int_add(&count, 1) ^ (unsigned)g_get_monotonic_time() << 12);
        int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
        if (fd >= 0)
            shm_unlink(name);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

gboolean pst_shm_resize(int fd, gsize size) {
    while (ftruncate(fd, (off_t)size) < 0)
        if (errno != EINTR)
            return FALSE;
    return TRUE;
}

int pst_shm_abandon(int fd) {
    int saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

guint64 pst_shm_get_size_limit(void) {
    struct rlimit limit;
    gboolean limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? (guint64)limit.rlim_cur : G_MAXUINT64;
}

ProcstartError pst_shm_judge_errno(void) {
    gboolean short_of_memory = errno == ENOMEM || errno == ENOSPC || errno == EFBIG;
    return short_of_memory ? PROCSTART_ERROR_TOO_LARGE : PROCSTART_ERROR_IO;
}
