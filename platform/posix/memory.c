/* macOS rounds the size of shared memory up to whole pages. So the memory is whole pages
 * everywhere, and its last 8 bytes hold the size that was asked for. */
#include "platform/memory.h"

#include "os.h"
#include "shm.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRAILER sizeof(guint64)

static void fail_to_reserve(gsize size, GError **error) {
    pst_fail_errno(error, pst_shm_judge_errno(),
                   "reserve %" G_GSIZE_FORMAT " bytes of shared memory", size);
}

static gboolean map(PstObject *memory, gsize size, GError **error) {
    void *data = pst_os_map_memory(memory->fd, size);
    if (data == MAP_FAILED) {
        fail_to_reserve(size, error);
        return FALSE;
    }
    memory->map = data;
    memory->map_size = size;
    return TRUE;
}

PstObject *pst_memory_new(gsize size, GError **error) {
    gsize page = (gsize)sysconf(_SC_PAGESIZE);
    gsize whole = (size + TRAILER + page - 1) / page * page;
    PstObject *memory = NULL;
    if (size > (gsize)G_MAXSSIZE - 2 * page)
        errno = ENOMEM;
    else if (whole > pst_shm_get_size_limit())
        errno = EFBIG;
    else
        memory = pst_object_adopt(pst_os_open_memory(whole), "", NULL);
    if (memory == NULL) {
        fail_to_reserve(size, error);
        return NULL;
    }
    if (!map(memory, whole, error)) {
        pst_object_unref(memory);
        return NULL;
    }

    guint64 trailer = GUINT64_TO_LE((guint64)size);
    memcpy((char *)memory->map + whole - TRAILER, &trailer, TRAILER);
    memory->size = size;
    return memory;
}

gboolean pst_memory_accept(PstObject *memory, GError **error) {
    if (memory->map != NULL)
        return TRUE;

    struct stat status;
    if (fstat(memory->fd, &status) < 0)
        return pst_fail_errno(error, PROCSTART_ERROR_IO, "examine shared memory");
    if (pst_os_memory_is_fixed(memory->fd, &status) && status.st_size >= (off_t)TRAILER &&
        (guint64)status.st_size <= (guint64)G_MAXSSIZE) {
        if (!map(memory, (gsize)status.st_size, error))
            return FALSE;
        guint64 trailer;
        memcpy(&trailer, (char *)memory->map + memory->map_size - TRAILER, TRAILER);
        if (GUINT64_FROM_LE(trailer) <= memory->map_size - TRAILER) {
            memory->size = (gsize)GUINT64_FROM_LE(trailer);
            return TRUE;
        }
        munmap(g_steal_pointer(&memory->map), memory->map_size);
    }
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The descriptor is not shared memory of a fixed size.");
    return FALSE;
}

gboolean pst_memory_accept_trusted(PstObject *memory, gsize size) {
    memory->size = size;
    return map(memory, size, NULL);
}

void *pst_memory_get_data(PstObject *memory, gsize *size) {
    if (size != NULL)
        *size = memory->size;
    return memory->map;
}

void pst_memory_advise_fill(void *data, gsize size) {
    pst_os_advise_fill(data, size);
}
