/* Handles are plentiful here, so each region is a section of its own, committed piece by piece. */
#include "platform/region.h"

#include "internal.h"

static gboolean fail_to_reserve(GError **error) {
    return pst_fail(error, PROCSTART_ERROR_TOO_LARGE, "reserve shared memory for a channel");
}

PstRegion *pst_region_new(gsize wanted, gsize least, GError **error) {
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE | SEC_RESERVE, 0,
                                        (DWORD)wanted, NULL);
    if (section == NULL) {
        fail_to_reserve(error);
        return NULL;
    }
    PstObject *file = pst_object_new(PST_OBJECT_MEMORY, section);
    PstRegion *region = pst_region_open(file, 0, wanted, least, error);
    pst_object_unref(file);
    return region;
}

PstRegion *pst_region_open(PstObject *file, guint32 place, gsize wanted, gsize least,
                           GError **error) {
    (void)least;
    void *view = MapViewOfFile(file->handles[0], FILE_MAP_WRITE, 0, 0, wanted);
    if (view == NULL) {
        pst_fail(error,
                 GetLastError() == ERROR_NOT_ENOUGH_MEMORY ? PROCSTART_ERROR_TOO_LARGE
                                                           : PROCSTART_ERROR_BAD_MESSAGE,
                 "map a channel's memory");
        return NULL;
    }
    PstRegion *region = g_atomic_rc_box_new(PstRegion);
    *region = (PstRegion){view, wanted, pst_object_ref(file), place};
    return region;
}

PstRegion *pst_region_ref(PstRegion *region) {
    return g_atomic_rc_box_acquire(region);
}

static void clear_region(gpointer data) {
    PstRegion *region = data;
    UnmapViewOfFile(region->data);
    pst_object_unref(region->file);
}

void pst_region_unref(PstRegion *region) {
    if (region != NULL)
        g_atomic_rc_box_release_full(region, clear_region);
}

gboolean pst_region_reserve(PstRegion *region, gsize offset, gsize size, GError **error) {
    return VirtualAlloc(region->data + offset, size, MEM_COMMIT, PAGE_READWRITE) != NULL ||
           fail_to_reserve(error);
}

/* The section goes with its last handle. */
void pst_region_discard(PstRegion *region, gsize offset, gsize size) {
    (void)region, (void)offset, (void)size;
}
