/* Shared memory is a sealed memfd, which has no name and does not count against /dev/shm.
 * Where memfd_create() is missing, as under WSL 1, or forbidden, it is a file in /dev/shm. */
#include "../os.h"
#include "../shm.h"
#include "cgroup.h"
#include "proc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HUGE_PAGE ((gsize)2 << 20)
#define COLLAPSE 25 /* MADV_COLLAPSE, which older headers lack */

/* Below this, asking how much memory is free would cost more than taking it. */
#define WORTH_ASKING ((gsize)4 << 20)

/* Page cache gives way, so only what cannot be dropped counts as used. */
static gboolean group_has_room(const char *folder, guint64 size) {
    char *text = pst_cgroup_read(folder, "memory.max");
    gboolean version_2 = text != NULL;
    if (!version_2)
        text = pst_cgroup_read(folder, "memory.limit_in_bytes");
    guint64 limit = pst_proc_find_number(text, "");
    g_free(text);
    if (limit == 0 || limit > G_MAXINT64 / 2)
        return TRUE;

    text = pst_cgroup_read(folder, "memory.stat");
    guint64 used = pst_proc_find_number(text, version_2 ? "anon " : "total_rss ") +
                   pst_proc_find_number(text, version_2 ? "shmem " : "total_shmem ");
    g_free(text);
    return used + size <= limit;
}

/* A memfd has no limit of its own, so reserving too much would not fail: it would wake the
 * out-of-memory killer. */
static gboolean there_is_room(guint64 size) {
    char *text = pst_proc_read("/proc/meminfo", NULL);
    guint64 available = pst_proc_find_number(text, "MemAvailable:");
    gboolean room =
        available == 0 || size / 1024 < available + pst_proc_find_number(text, "SwapFree:");
    g_free(text);

    GPtrArray *folders = pst_cgroup_list("", "memory");
    for (guint i = 0; room && i < folders->len; i++)
        room = group_has_room(folders->pdata[i], size);
    g_ptr_array_unref(folders);
    return room;
}

/* Huge pages are mapped as such only at an address that is a multiple of their size. */
void *pst_os_map_memory(int fd, gsize size) {
    char *room = size >= HUGE_PAGE
                     ? mmap(NULL, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : MAP_FAILED;
    if (room == MAP_FAILED)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    gsize before = (0 - (guintptr)room) % HUGE_PAGE;
    void *data = mmap(room + before, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
    int saved = errno;
    if (before > 0)
        munmap(room, before);
    munmap(room + before + size, HUGE_PAGE - before);
    if (data == MAP_FAILED)
        munmap(room + before, size);
    errno = saved;
    return data;
}

/* Each process that gets the memory maps it anew, and with small pages that costs more than reading
 * it. Linux 6.1 makes huge ones on request, for stretches that are not empty. Whatever this leaves
 * undone is reserved in small pages afterwards. */
static void take_huge_pages(int fd, gsize size) {
    char *data = size >= WORTH_ASKING ? pst_os_map_memory(fd, size) : MAP_FAILED;
    if (data == MAP_FAILED)
        return;
    for (gsize at = 0; at + HUGE_PAGE <= size; at += HUGE_PAGE)
        if (fallocate(fd, 0, (off_t)at, 1) < 0 ||
            (madvise(data + at, HUGE_PAGE, COLLAPSE) < 0 && errno != EAGAIN))
            break;
    munmap(data, size);
}

/* In steps, since a signal undoes the whole call. WSL 1 cannot reserve. */
gboolean pst_os_reserve_memory(int fd, gsize offset, gsize size) {
    for (gsize done = 0; done < size;) {
        gsize step = MIN(size - done, HUGE_PAGE);
        if (fallocate(fd, 0, (off_t)(offset + done), (off_t)step) == 0)
            done += step;
        else if (errno != EINTR)
            return errno == EOPNOTSUPP || errno == ENOSYS;
    }
    return TRUE;
}

void pst_os_discard_memory(void *data, gsize size) {
    madvise(data, size, MADV_REMOVE);
}

static int open_memfd(void) {
    return memfd_create("procstart", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static gboolean means_no_memfd(int number) {
    return number == ENOSYS || number == EPERM || number == EACCES;
}

int pst_os_open_sparse_memory(gsize size) {
    int fd = open_memfd();
    gboolean sealable = fd >= 0;
    if (fd < 0 && means_no_memfd(errno))
        fd = pst_shm_open();
    if (fd < 0)
        return -1;
    if (pst_shm_resize(fd, size) &&
        (!sealable || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return fd;
    return pst_shm_abandon(fd);
}

int pst_os_open_memory(gsize size) {
    if (size >= WORTH_ASKING && !there_is_room(size)) {
        errno = ENOMEM;
        return -1;
    }
    int fd = pst_os_open_sparse_memory(size);
    if (fd < 0)
        return -1;
    take_huge_pages(fd, size);
    return pst_os_reserve_memory(fd, 0, size) ? fd : pst_shm_abandon(fd);
}

static gboolean lacks_memfd(void) {
    int fd = open_memfd();
    if (fd >= 0)
        close(fd);
    return fd < 0 && means_no_memfd(errno);
}

static gboolean has_seal(int fd) {
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK);
}

/* A seal is asked for only by a process that could have set one itself. */
gboolean pst_os_memory_is_sealed(int fd) {
    return has_seal(fd) || lacks_memfd();
}

gboolean pst_os_memory_is_fixed(int fd, const struct stat *status) {
    return has_seal(fd) ? status->st_blocks >= status->st_size / 512 : lacks_memfd();
}

/* Filling fresh memory is mostly page faults, and huge pages need 512 times fewer. The whole block
 * is advised: a part would split its mapping, and realloc() would then have to copy it. */
void pst_os_advise_fill(void *data, gsize size) {
    gsize before = (guintptr)data % (gsize)sysconf(_SC_PAGESIZE);
    if (size >= 2 * HUGE_PAGE)
        madvise((char *)data - before, size + before, MADV_HUGEPAGE);
}
