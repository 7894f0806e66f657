/* The child's working directory. CreateProcessW takes none of MAX_PATH or more, not even from a
 * program that has opted in to long paths, so a long one is given by its short name. */
#include "spawn.h"

#include <string.h>
#include <wchar.h>

/* MAX_PATH counts the terminator, and a backslash that Windows appends. */
#define LONGEST_DIRECTORY (MAX_PATH - 2)

#define LONG_PREFIX L"\\\\?\\"
#define LONG_SHARE_PREFIX L"\\\\?\\UNC"

static gboolean has_prefix(const wchar_t *text, const wchar_t *prefix) {
    return wcsncmp(text, prefix, wcslen(prefix)) == 0;
}

static wchar_t *join(const wchar_t *first, const wchar_t *second) {
    gsize n = wcslen(first);
    wchar_t *joined = g_new(wchar_t, n + wcslen(second) + 1);
    memcpy(joined, first, n * sizeof *first);
    memcpy(joined + n, second, (wcslen(second) + 1) * sizeof *second);
    return joined;
}

/* Only in this form does every program's call take a long absolute path. */
static wchar_t *add_long_prefix(const wchar_t *path) {
    if (wcslen(path) <= LONGEST_DIRECTORY || has_prefix(path, LONG_PREFIX))
        return join(L"", path);
    return has_prefix(path, L"\\\\") ? join(LONG_SHARE_PREFIX, path + 1) : join(LONG_PREFIX, path);
}

static wchar_t *remove_long_prefix(const wchar_t *path) {
    if (has_prefix(path, LONG_SHARE_PREFIX L"\\"))
        return join(L"\\", path + wcslen(LONG_SHARE_PREFIX));
    return join(L"", has_prefix(path, LONG_PREFIX) ? path + wcslen(LONG_PREFIX) : path);
}

/* A volume may have short names switched off, and then gives the long one back. */
static wchar_t *shorten(const wchar_t *path, const char *shown, GError **error) {
    wchar_t buffer[2 * MAX_PATH];
    DWORD length = GetShortPathNameW(path, buffer, G_N_ELEMENTS(buffer));
    wchar_t *name = length > 0 && length < G_N_ELEMENTS(buffer) ? remove_long_prefix(buffer) : NULL;
    if (name != NULL && wcslen(name) <= LONGEST_DIRECTORY)
        return name;
    g_free(name);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "Cannot enter the working directory \"%s\": Windows starts no process in one of "
                "more than %d characters, and it has no shorter name. Choose a shorter one, or map "
                "it to a drive with subst.",
                shown, LONGEST_DIRECTORY);
    return NULL;
}

static gboolean check_directory(const wchar_t *path, const char *shown, GError **error) {
    DWORD attributes = path != NULL ? GetFileAttributesW(path) : INVALID_FILE_ATTRIBUTES;
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY))
        return TRUE;
    if (attributes != INVALID_FILE_ATTRIBUTES)
        SetLastError(ERROR_DIRECTORY);
    return pst_fail(error,
                    GetLastError() == ERROR_ACCESS_DENIED ? PROCSTART_ERROR_START_FAILED
                                                          : PROCSTART_ERROR_NOT_FOUND,
                    "enter the working directory \"%s\"", shown);
}

static wchar_t *find_named(const char *directory, GError **error) {
    if (!pst_check_text(directory, "the working directory", error))
        return NULL;
    wchar_t *full = pst_path_make_absolute(directory);
    wchar_t *path = full != NULL ? add_long_prefix(full) : NULL;
    wchar_t *found = NULL;
    if (check_directory(path, directory, error))
        found = wcslen(path) <= LONGEST_DIRECTORY ? g_steal_pointer(&path)
                                                  : shorten(path, directory, error);
    g_free(path);
    g_free(full);
    return found;
}

gboolean pst_directory_find(const char *directory, wchar_t **path, GError **error) {
    *path = NULL;
    if (directory == NULL && GetCurrentDirectoryW(0, NULL) <= LONGEST_DIRECTORY + 1)
        return TRUE;
    char *current = directory == NULL ? g_get_current_dir() : NULL;
    *path = find_named(directory != NULL ? directory : current, error);
    g_free(current);
    return *path != NULL;
}
