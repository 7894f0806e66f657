/* Files, and the C runtime's descriptors for them. An object that has a descriptor leaves its
 * handle for that descriptor to close. */
#include "platform/file.h"

#include "platform/error.h"
#include "spawn.h"

#include <crtdbg.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

#define N_STREAMS 3

#ifdef __MINGW32__ /* Its headers lack this part of the UCRT. */
_CRTIMP _invalid_parameter_handler __cdecl _set_thread_local_invalid_parameter_handler(
    _invalid_parameter_handler handler);
#endif

static void ignore_parameter(const wchar_t *expression, const wchar_t *function,
                             const wchar_t *file, unsigned line, uintptr_t reserved) {
    (void)expression, (void)function, (void)file, (void)line, (void)reserved;
}

/* Borrowed, or NULL. Left to itself, the C runtime ends a process that asks about a closed fd. */
static HANDLE find_handle(int fd) {
    _invalid_parameter_handler handler =
        _set_thread_local_invalid_parameter_handler(ignore_parameter);
    int mode = _CrtSetReportMode(_CRT_ASSERT, 0);
    intptr_t handle = _get_osfhandle(fd);
    (void)_CrtSetReportMode(_CRT_ASSERT, mode);
    (void)mode;
    _set_thread_local_invalid_parameter_handler(handler);
    /* -2 is a standard stream of a program that has no console. */
    return handle == -1 || handle == -2 ? NULL : (HANDLE)handle;
}

static HANDLE require_handle(int fd, GError **error) {
    HANDLE handle = find_handle(fd);
    if (handle == NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "Cannot use descriptor %d: it is not open in the C runtime.", fd);
    return handle;
}

/* Takes over handle on success. The lowest free number is used, so copies fill the place of each
 * standard stream that is closed. */
static int open_descriptor(HANDLE handle) {
    int fillers[N_STREAMS], n = 0;
    for (int stream = 0; stream < N_STREAMS; stream++) {
        HANDLE copy = find_handle(stream) == NULL ? pst_handle_copy(handle, FALSE) : NULL;
        int filler = copy != NULL ? _open_osfhandle((intptr_t)copy, _O_NOINHERIT) : -1;
        if (filler >= 0)
            fillers[n++] = filler;
        else
            pst_handle_clear(&copy);
    }
    int fd = _open_osfhandle((intptr_t)handle, _O_NOINHERIT | _O_BINARY);
    while (n > 0)
        _close(fillers[--n]);
    return fd;
}

static void close_descriptor(PstObject *file) {
    _close(pst_file_get_fd(file));
    file->handles[0] = NULL;
}

static void forget_handle(PstObject *file) {
    file->handles[0] = NULL;
}

static gboolean add_descriptor(PstObject *file, GError **error) {
    int fd = open_descriptor(file->handles[0]);
    if (fd < 0) {
        int number = errno;
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_IO,
                    "Cannot get a descriptor from the C runtime: %s.", g_strerror(number));
        pst_error_set_errno(error, number);
        return FALSE;
    }
    file->state = GINT_TO_POINTER(fd);
    file->release = close_descriptor;
    return TRUE;
}

static PstObject *copy_file(HANDLE handle, GError **error) {
    HANDLE copy = pst_handle_copy(handle, FALSE);
    if (copy != NULL)
        return pst_object_new(PST_OBJECT_FILE, copy);
    pst_fail(error, PROCSTART_ERROR_IO, "duplicate a descriptor");
    return NULL;
}

PstObject *pst_file_duplicate(int fd, GError **error) {
    HANDLE handle = require_handle(fd, error);
    PstObject *file = handle != NULL ? copy_file(handle, error) : NULL;
    if (file != NULL && !add_descriptor(file, error))
        g_clear_pointer(&file, pst_object_unref);
    return file;
}

PstObject *pst_file_borrow(int fd, GError **error) {
    HANDLE handle = require_handle(fd, error);
    if (handle == NULL)
        return NULL;
    PstObject *file = pst_object_new(PST_OBJECT_FILE, handle);
    file->state = GINT_TO_POINTER(fd);
    file->release = forget_handle;
    return file;
}

PstObject *pst_file_open_null(GError **error) {
    HANDLE handle = CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (handle != INVALID_HANDLE_VALUE)
        return pst_object_new(PST_OBJECT_FILE, handle);
    pst_fail(error, PROCSTART_ERROR_IO, "open the null device");
    return NULL;
}

PstObject *pst_file_get_standard(int stream, GError **error) {
    HANDLE handle = find_handle(stream);
    DWORD flags;
    if (handle == NULL || !GetHandleInformation(handle, &flags))
        return pst_file_open_null(error);
    return pst_file_duplicate_for_child(stream, stream, error);
}

PstObject *pst_file_hold_standard(int stream, GError **error) {
    return pst_file_get_standard(stream, error); /* which is a copy already */
}

gboolean pst_file_accept(PstObject *file, GError **error) {
    if (file->kind == PST_OBJECT_FILE)
        return file->release != NULL || add_descriptor(file, error);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The object is not a file.");
    return FALSE;
}

int pst_file_get_fd(PstObject *file) {
    return file->release != NULL ? GPOINTER_TO_INT(file->state) : -1;
}

int pst_file_release_fd(PstObject *file) {
    int fd = pst_file_get_fd(file);
    file->release = forget_handle;
    pst_object_unref(file);
    return fd;
}
