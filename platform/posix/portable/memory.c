/* Shared memory from shm_open(), which cannot be sealed. */
#include "../os.h"
#include "../shm.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* macOS has no call to reserve, and backs the memory with swap as needed. */
gboolean pst_os_reserve_memory(int fd, gsize offset, gsize size) {
#ifdef __APPLE__
    (void)fd, (void)offset, (void)size;
    return TRUE;
#else
    do
        errno = posix_fallocate(fd, (off_t)offset, (off_t)size);
    while (errno == EINTR);
    return errno == 0;
#endif
}

void pst_os_discard_memory(void *data, gsize size) {
    (void)data;
    (void)size;
}

int pst_os_open_sparse_memory(gsize size) {
    int fd = pst_shm_open();
    return fd < 0 || pst_shm_resize(fd, size) ? fd : pst_shm_abandon(fd);
}

int pst_os_open_memory(gsize size) {
    if (size / (gsize)sysconf(_SC_PAGESIZE) > (gsize)sysconf(_SC_PHYS_PAGES)) {
        errno = ENOMEM;
        return -1;
    }
    int fd = pst_os_open_sparse_memory(size);
    return fd < 0 || pst_os_reserve_memory(fd, 0, size) ? fd : pst_shm_abandon(fd);
}

void *pst_os_map_memory(int fd, gsize size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* There are no seals to ask about. macOS lets the size be set only once. */
gboolean pst_os_memory_is_sealed(int fd) {
    (void)fd;
    return TRUE;
}

gboolean pst_os_memory_is_fixed(int fd, const struct stat *status) {
    (void)status;
    return pst_os_memory_is_sealed(fd);
}

gboolean pst_os_sleep_on_word(guint32 *word, guint32 value, gint64 timeout) {
    (void)word, (void)value, (void)timeout;
    return FALSE;
}

void pst_os_wake_word(guint32 *word) {
    (void)word;
}

void pst_os_advise_fill(void *data, gsize size) {
    (void)data;
    (void)size;
}
