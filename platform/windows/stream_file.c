/* The files that a launcher names or passes as a child's streams.
 *
 * Append mode is a flag of the C runtime's descriptor, which seeks before each write. The handle
 * that a child inherits knows nothing of it. A handle appends by itself if it has the right to
 * append and not the right to write. */
#include "platform/child_options.h"
#include "platform/file.h"
#include "spawn.h"

#include <fcntl.h>
#include <io.h>

#define APPEND_ONLY (FILE_GENERIC_WRITE & ~FILE_WRITE_DATA)

PstUser *pst_user_find(const char *name, GError **error) {
    SetLastError(ERROR_NOT_SUPPORTED);
    pst_fail(error, PROCSTART_ERROR_CONFIG,
             "run the child as the user \"%s\", which on Windows takes a password", name);
    return NULL;
}

static HANDLE open_path(const wchar_t *path, DWORD access, DWORD disposition) {
    return CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                       disposition, FILE_ATTRIBUTE_NORMAL, NULL);
}

PstObject *pst_file_open_stream(const char *path, PstFileUse use, GError **error) {
    wchar_t *wide = pst_widen(path, "the name of a stream's file", error);
    if (wide == NULL)
        return NULL;
    /* Some programs ask for the attributes of their streams. */
    HANDLE handle = use == PST_FILE_READ ? open_path(wide, GENERIC_READ, OPEN_EXISTING)
                    : use == PST_FILE_APPEND
                        ? open_path(wide, APPEND_ONLY | FILE_READ_ATTRIBUTES, OPEN_ALWAYS)
                        : open_path(wide, GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_ALWAYS);
    DWORD failure = GetLastError();
    g_free(wide);
    if (handle != INVALID_HANDLE_VALUE)
        return pst_object_new(PST_OBJECT_FILE, handle);

    gboolean missing = failure == ERROR_FILE_NOT_FOUND || failure == ERROR_PATH_NOT_FOUND;
    SetLastError(failure);
    pst_fail(error, missing ? PROCSTART_ERROR_NOT_FOUND : PROCSTART_ERROR_START_FAILED,
             "open \"%s\" for the child to %s", path, use == PST_FILE_READ ? "read" : "write");
    return NULL;
}

static gint64 get_position(HANDLE file) {
    LARGE_INTEGER position;
    return SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = 0}, &position, FILE_CURRENT)
               ? position.QuadPart
               : -1;
}

/* No call tells the mode. But a write from an address that no process can read writes nothing, and
 * in append mode it has sought the end by then. That shows nothing if the file is at its end, where
 * the child overwrites nothing either. */
static gboolean is_appending(int fd, HANDLE file, gint64 position) {
    LARGE_INTEGER size;
    if (position < 0 || !GetFileSizeEx(file, &size) || position >= size.QuadPart)
        return FALSE;
    int copy = _dup(fd); /* in text mode the C runtime would read the address itself */
    if (copy < 0)
        return FALSE;
    if (_setmode(copy, _O_BINARY) >= 0)
        (void)_write(copy, (const void *)(guintptr)-4096, 1);
    _close(copy);
    return get_position(file) >= size.QuadPart;
}

HANDLE pst_file_copy_for_child(HANDLE file, int fd, int child_fd, gboolean inheritable) {
    gint64 position =
        fd >= 0 && child_fd != 0 && GetFileType(file) == FILE_TYPE_DISK ? get_position(file) : -1;
    if (!is_appending(fd, file, position))
        return pst_handle_copy(file, inheritable);

    /* The position only matters for reading. */
    char nothing;
    DWORD count, access = APPEND_ONLY;
    if (ReadFile(file, &nothing, 0, &count, NULL)) {
        access |= FILE_GENERIC_READ;
        SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = position}, NULL, FILE_BEGIN);
    }
    HANDLE self = GetCurrentProcess(), copy = NULL;
    return DuplicateHandle(self, file, self, &copy, access, inheritable, 0) ? copy : NULL;
}

PstObject *pst_file_duplicate_for_child(int fd, int child_fd, GError **error) {
    PstObject *borrowed = pst_file_borrow(fd, error);
    if (borrowed == NULL)
        return NULL;
    HANDLE copy = pst_file_copy_for_child(borrowed->handles[0], fd, child_fd, FALSE);
    if (copy == NULL)
        pst_fail(error, PROCSTART_ERROR_IO, "duplicate a descriptor");
    pst_object_unref(borrowed);
    return copy != NULL ? pst_object_new(PST_OBJECT_FILE, copy) : NULL;
}
