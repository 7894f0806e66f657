/* Shared memory from shm_open(), which cannot be sealed. */
#include "../os.h"
#include "../shm.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Returns an errno. macOS has no call to reserve, and backs the memory with swap as needed. */
static int reserve(int fd, gsize size) {
    if (size / (gsize)sysconf(_SC_PAGESIZE) > (gsize)sysconf(_SC_PHYS_PAGES))
        return ENOMEM;
#ifdef __APPLE__
    return ftruncate(fd, (off_t)size) < 0 ? errno : 0;
#else
    int failure;
    do
        failure = posix_fallocate(fd, 0, (off_t)size);
    while (failure == EINTR);
    return failure;
#endif
}

int pst_os_open_memory(gsize size) {
    int fd = pst_shm_open();
    int failure = fd >= 0 ? reserve(fd, size) : 0;
    if (failure == 0)
        return fd;
    close(fd);
    errno = failure;
    return -1;
}

void *pst_os_map_memory(int fd, gsize size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* There are no seals to ask about. macOS lets the size be set only once. */
gboolean pst_os_memory_is_fixed(int fd, const struct stat *status) {
    (void)status;
    (void)fd;
    return TRUE;
}

void pst_os_advise_fill(void *data, gsize size) {
    (void)data;
    (void)size;
}
