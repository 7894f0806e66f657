/* POSIX shared memory, whose name is removed before it is used. */
#include "shm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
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
