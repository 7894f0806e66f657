/* The mark by which a process's death shows in other pid namespaces, which only Linux has.
 *
 * It is a lock on the byte of the memory's file that has the process's number. Such a lock belongs
 * to an open file, and the one that we were given is shared, so the file is opened anew. A mapping
 * then keeps it open: that takes no descriptor, and no fork inherits it. */
#include "identity.h"
#include "platform/atomic.h"
#include "platform/identity.h"
#include "platform/thread.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __linux__

static struct flock describe_lock(short type, guint64 number) {
    return (struct flock){.l_type = type, .l_start = (off_t)number, .l_len = 1};
}

static void *make_mark(int shared_fd, guint64 number) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", shared_fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct flock lock = describe_lock(F_RDLCK, number);
    void *mark = fcntl(fd, F_OFD_SETLK, &lock) == 0 ? mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0)
                                                    : MAP_FAILED;
    close(fd);
    if (mark == MAP_FAILED)
        return NULL;
    madvise(mark, 1, MADV_DONTFORK);
    return mark;
}

gboolean pst_os_may_have_mark(PstObject *memory, guint64 number) {
    struct flock lock = describe_lock(F_WRLCK, number);
    return fcntl(memory->fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

#else

static void *make_mark(int shared_fd, guint64 number) {
    (void)shared_fd, (void)number;
    return NULL;
}

gboolean pst_os_may_have_mark(PstObject *memory, guint64 number) {
    (void)memory, (void)number;
    return TRUE;
}

#endif

static gboolean was_tried(const PstMark *mark) {
    return pst_atomic_load(&mark->tried_for) == pst_get_fork_count() + 1;
}

/* The lock also keeps a fork from copying the descriptor. */
gboolean pst_os_leave_mark(PstObject *memory, guint64 number) {
    PstMark *mark = pst_object_get_mark(memory);
    if (G_UNLIKELY(!was_tried(mark))) {
        pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
        if (!was_tried(mark))
            mark->mapping = make_mark(memory->fd, number);
        pst_atomic_store(&mark->tried_for, pst_get_fork_count() + 1);
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    }
    return mark->mapping != NULL;
}

void pst_mark_remove(PstMark *mark) {
    if (mark->mapping != NULL && was_tried(mark))
        munmap(mark->mapping, 1);
}
