/* Text on its way to and from the system: UTF-16, and the reasons for errors. */
#include "internal.h"

#include "platform/error.h"

#include <errno.h>
#include <string.h>

/* The C runtime has such a table too, but does not export it. */
static int find_nearest_errno(DWORD code) {
    static const struct {
        DWORD code;
        int number;
    } table[] = {
        {ERROR_SUCCESS, 0},
        {ERROR_FILE_NOT_FOUND, ENOENT},
        {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_INVALID_DRIVE, ENOENT},
        {ERROR_INVALID_NAME, ENOENT},
        {ERROR_BAD_PATHNAME, ENOENT},
        {ERROR_BAD_NETPATH, ENOENT},
        {ERROR_MOD_NOT_FOUND, ENOENT},
        {ERROR_DIRECTORY, ENOTDIR},
        {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
        {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_SHARING_VIOLATION, EACCES},
        {ERROR_LOCK_VIOLATION, EACCES},
        {ERROR_WRITE_PROTECT, EROFS},
        {ERROR_PRIVILEGE_NOT_HELD, EPERM},
        {ERROR_FILE_EXISTS, EEXIST},
        {ERROR_ALREADY_EXISTS, EEXIST},
        {ERROR_BAD_FORMAT, ENOEXEC},
        {ERROR_BAD_EXE_FORMAT, ENOEXEC},
        {ERROR_EXE_MACHINE_TYPE_MISMATCH, ENOEXEC},
        {ERROR_INVALID_HANDLE, EBADF},
        {ERROR_INVALID_PARAMETER, EINVAL},
        {ERROR_TOO_MANY_OPEN_FILES, EMFILE},
        {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
        {ERROR_OUTOFMEMORY, ENOMEM},
        {ERROR_COMMITMENT_LIMIT, ENOMEM},
        {ERROR_NOT_ENOUGH_QUOTA, ENOMEM},
        {ERROR_NO_SYSTEM_RESOURCES, ENOMEM},
        {ERROR_NO_PROC_SLOTS, EAGAIN},
        {ERROR_MAX_THRDS_REACHED, EAGAIN},
        {ERROR_DISK_FULL, ENOSPC},
        {ERROR_HANDLE_DISK_FULL, ENOSPC},
        {ERROR_BROKEN_PIPE, EPIPE},
        {ERROR_NO_DATA, EPIPE},
        {ERROR_NOT_SUPPORTED, ENOTSUP},
        {ERROR_CALL_NOT_IMPLEMENTED, ENOSYS},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].code == code)
            return table[i].number;
    return EIO;
}

static char *describe_error(DWORD code) {
    char *reason = g_strchomp(g_win32_error_message((int)code));
    if (g_str_has_suffix(reason, "."))
        reason[strlen(reason) - 1] = '\0';
    return reason;
}

gboolean pst_fail(GError **error, ProcstartError code, const char *what, ...) {
    DWORD cause = GetLastError();
    va_list arguments;
    va_start(arguments, what);
    char *action = g_strdup_vprintf(what, arguments);
    va_end(arguments);
    char *reason = describe_error(cause);
    g_set_error(error, PROCSTART_ERROR, code, "Cannot %s: %s (Windows error %lu).", action, reason,
                cause);
    pst_error_set_errno(error, find_nearest_errno(cause));
    g_free(reason);
    g_free(action);
    return FALSE;
}

wchar_t *pst_widen(const char *text, const char *field, GError **error) {
    const char *end;
    if (g_utf8_validate(text, -1, &end))
        return g_utf8_to_utf16(text, -1, NULL, NULL, NULL);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "Cannot pass %s to Windows: it is not valid UTF-8 at byte %" G_GSIZE_FORMAT
                ". Convert it to UTF-8 first.",
                field, (gsize)(end - text));
    return NULL;
}

char *pst_narrow(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = g_malloc0((gsize)size + 1);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}
