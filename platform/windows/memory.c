/* Shared memory is an unnamed file mapping. */
#include "platform/memory.h"

#include "internal.h"

HANDLE pst_section_new(guint64 size) {
    return CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE | SEC_COMMIT,
                              (DWORD)(size >> 32), (DWORD)size, NULL);
}

void *pst_section_map(HANDLE section, guint64 least, gsize *size) {
    MEMORY_BASIC_INFORMATION region;
    void *view = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    if (view == NULL)
        return NULL;
    if (VirtualQuery(view, &region, sizeof region) == 0 || region.State != MEM_COMMIT ||
        region.RegionSize < least) {
        UnmapViewOfFile(view);
        SetLastError(ERROR_INVALID_DATA);
        return NULL;
    }
    if (size != NULL)
        *size = region.RegionSize;
    return view;
}

static void unmap(PstObject *memory) {
    UnmapViewOfFile(memory->state);
}

static gboolean map(PstObject *memory) {
    memory->state = pst_section_map(memory->handles[0], memory->detail, NULL);
    if (memory->state != NULL)
        memory->release = unmap;
    return memory->state != NULL;
}

/* Wine grants a section of any size, and Windows fills the disk with paging file before it refuses.
 */
static gboolean exceeds_commit_limit(gsize size) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    if (!GlobalMemoryStatusEx(&status) || size <= status.ullTotalPageFile)
        return FALSE;
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return TRUE;
}

PstObject *pst_memory_new(gsize size, GError **error) {
    HANDLE section = exceeds_commit_limit(size) ? NULL : pst_section_new(MAX(size, 1));
    PstObject *memory = NULL;
    if (section != NULL) {
        memory = pst_object_new(PST_OBJECT_MEMORY, section);
        memory->detail = size;
        if (map(memory))
            return memory;
    }
    pst_fail(error, PROCSTART_ERROR_TOO_LARGE, "reserve %" G_GSIZE_FORMAT " bytes of shared memory",
             size);
    pst_object_unref(memory);
    return NULL;
}

gboolean pst_memory_accept(PstObject *memory, GError **error) {
    if (memory->kind != PST_OBJECT_MEMORY) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                            "The object is not shared memory.");
        return FALSE;
    }
    if (memory->state != NULL || map(memory))
        return TRUE;
    return pst_fail(error,
                    GetLastError() == ERROR_NOT_ENOUGH_MEMORY ? PROCSTART_ERROR_TOO_LARGE
                                                              : PROCSTART_ERROR_BAD_MESSAGE,
                    "map %" G_GUINT64_FORMAT " bytes of shared memory", memory->detail);
}

gboolean pst_memory_accept_trusted(PstObject *memory, gsize size) {
    return pst_memory_accept(memory, NULL) && memory->detail == size;
}

void *pst_memory_get_data(PstObject *memory, gsize *size) {
    if (size != NULL)
        *size = (gsize)memory->detail;
    return memory->state;
}

/* Large pages need a privilege on Windows, and cannot be asked for after the allocation. */
void pst_memory_advise_fill(void *data, gsize size) {
    (void)data;
    (void)size;
}
