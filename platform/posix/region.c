/* Regions are handed out in turn from a sparse file, and a place is never used again. Each begins
 * with the file's serial number, so that a process keeps one descriptor of a file however often it
 * receives it. */
#include "platform/region.h"

#include "os.h"
#include "platform/identity.h"
#include "platform/thread.h"
#include "shm.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PLACES_IN_A_FILE 256
#define PREFIX 128

/* A multiple of every system's page size. */
#define PLACE_ALIGNMENT ((gsize)64 << 10)

typedef struct {
    guint64 serial;
    PstObject *object;
    guint n_regions;
} File;

typedef struct {
    PstRegion public;
    gint refs;
    File *file;
    gsize offset;
} Region;

/* Under the leaf lock. */
static GSList *files;
static struct {
    File *file; /* that this process hands out, or NULL */
    guint fork_count;
    guint32 next, n_places;
    gsize size;
} supply;

static gsize get_page_size(void) {
    return (gsize)sysconf(_SC_PAGESIZE);
}

static gsize get_stride(gsize wanted) {
    return (PREFIX + wanted + PLACE_ALIGNMENT - 1) / PLACE_ALIGNMENT * PLACE_ALIGNMENT;
}

/* Needs the lock. A file that a fork has closed is of no use. */
static File *hold_file(guint64 serial, PstObject *object) {
    for (GSList *node = files; node != NULL; node = node->next) {
        File *file = node->data;
        if (file->serial == serial && file->object->fd >= 0) {
            file->n_regions++;
            return file;
        }
    }
    File *file = g_new(File, 1);
    *file = (File){serial, pst_object_ref(object), 1};
    object->published = TRUE;
    files = g_slist_prepend(files, file);
    return file;
}

static void release_file(File *file) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    gboolean last = --file->n_regions == 0;
    if (last)
        files = g_slist_remove(files, file);
    if (last && supply.file == file)
        supply.file = NULL;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (last) {
        pst_object_unref(file->object);
        g_free(file);
    }
}

static gboolean fail_to_reserve(GError **error) {
    return pst_fail_errno(error, pst_shm_judge_errno(), "reserve shared memory for a channel");
}

static Region *map_region(PstObject *object, guint32 place, gsize stride, gsize file_size,
                          GError **error) {
    gsize offset = place * stride;
    gsize size = MIN(stride, file_size - offset);
    guint8 *map = MAP_FAILED;
    if (pst_os_reserve_memory(object->fd, offset, PREFIX))
        map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, object->fd, (off_t)offset);
    if (map == MAP_FAILED) {
        fail_to_reserve(error);
        return NULL;
    }
    Region *region = g_new(Region, 1);
    *region = (Region){{map + PREFIX, size - PREFIX, NULL, place}, .refs = 1, .offset = offset};
    return region;
}

static PstRegion *attach_file(Region *region, File *file) {
    region->file = file;
    region->public.file = file->object;
    return &region->public;
}

static File *take_place(guint32 *place, gsize *file_size) {
    File *file = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    if (supply.file != NULL && supply.fork_count == pst_get_fork_count() &&
        supply.next < supply.n_places) {
        file = supply.file;
        file->n_regions++;
        *place = supply.next++;
        *file_size = supply.size;
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return file;
}

/* The caller has its first place. */
static File *open_supply(gsize stride, gsize least, gsize *size, GError **error) {
    *size = (gsize)MIN(pst_shm_get_size_limit(), (guint64)stride * PLACES_IN_A_FILE);
    *size -= *size % get_page_size();
    errno = EFBIG;
    PstObject *object = *size >= PREFIX + least
                            ? pst_object_adopt(pst_os_open_sparse_memory(*size), "", NULL)
                            : NULL;
    if (object == NULL) {
        fail_to_reserve(error);
        return NULL;
    }
    guint64 serial = pst_identity_new_serial();
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    File *file = supply.file = hold_file(serial, object);
    supply.fork_count = pst_get_fork_count();
    supply.next = 1;
    supply.n_places = (guint32)(*size / stride);
    supply.size = *size;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    pst_object_unref(object);
    return file;
}

PstRegion *pst_region_new(gsize wanted, gsize least, GError **error) {
    guint32 place = 0;
    gsize file_size = 0;
    File *file = take_place(&place, &file_size);
    if (file == NULL && !(file = open_supply(get_stride(wanted), least, &file_size, error)))
        return NULL;
    Region *region = map_region(file->object, place, get_stride(wanted), file_size, error);
    if (region == NULL) {
        release_file(file);
        return NULL;
    }
    memcpy(region->public.data - PREFIX, &file->serial, sizeof file->serial);
    return attach_file(region, file);
}

PstRegion *pst_region_open(PstObject *file, guint32 place, gsize wanted, gsize least,
                           GError **error) {
    struct stat status;
    gsize stride = get_stride(wanted);
    if (fstat(file->fd, &status) < 0) {
        pst_fail_errno(error, PROCSTART_ERROR_IO, "examine a channel's memory");
        return NULL;
    }
    guint64 file_size = MIN((guint64)status.st_size, (guint64)stride * PLACES_IN_A_FILE);
    if (!pst_os_memory_is_sealed(file->fd) ||
        (guint64)place * stride + PREFIX + least > file_size) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                            "The descriptor is not a channel's memory.");
        return NULL;
    }
    Region *region = map_region(file, place, stride, (gsize)file_size, error);
    if (region == NULL)
        return NULL;

    guint64 serial;
    memcpy(&serial, region->public.data - PREFIX, sizeof serial);
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    File *held = hold_file(serial, file);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return attach_file(region, held);
}

PstRegion *pst_region_ref(PstRegion *region) {
    g_atomic_int_inc(&((Region *)region)->refs);
    return region;
}

void pst_region_unref(PstRegion *region) {
    if (region == NULL || !g_atomic_int_dec_and_test(&((Region *)region)->refs))
        return;
    munmap(region->data - PREFIX, region->size + PREFIX);
    release_file(((Region *)region)->file);
    g_free(region);
}

gboolean pst_region_reserve(PstRegion *region, gsize offset, gsize size, GError **error) {
    return pst_os_reserve_memory(region->file->fd, ((Region *)region)->offset + PREFIX + offset,
                                 size) ||
           fail_to_reserve(error);
}

void pst_region_discard(PstRegion *region, gsize offset, gsize size) {
    gsize page = get_page_size();
    gsize first = (PREFIX + offset + page - 1) / page * page;
    gsize end = (PREFIX + offset + size) / page * page;
    if (first < end)
        pst_os_discard_memory(region->data - PREFIX + first, end - first);
}
