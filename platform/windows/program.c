/* Finding the program. CreateProcessW's own search is not used: it reads
 * the parent's PATH, and tries the current directory first. */
#include "platform/error.h"
#include "spawn.h"

#include <errno.h>
#include <string.h>

#define BATCH_FILE_ADVICE                                                                          \
    "it is a batch file, and cmd.exe would take its arguments for commands. Start cmd.exe "        \
    "yourself if you trust them, with procstart_launcher_set_verbatim() to keep your quotes."

wchar_t *pst_path_make_absolute(const char *path) {
    wchar_t *wide = g_utf8_to_utf16(path, -1, NULL, NULL, NULL), *full = NULL;
    DWORD room = 0, needed = MAX_PATH;
    /* Another thread may change the current directory between two calls. */
    while (wide != NULL && needed >= room && needed != 0) {
        room = needed + 1;
        g_free(full);
        full = g_new(wchar_t, room);
        needed = GetFullPathNameW(wide, room, full, NULL);
    }
    if (needed == 0)
        g_clear_pointer(&full, g_free);
    g_free(wide);
    return full;
}

gboolean pst_check_text(const char *text, const char *field, GError **error) {
    wchar_t *wide = pst_widen(text, field, error);
    gboolean valid = wide != NULL;
    g_free(wide);
    return valid;
}

static gboolean has_drive(const char *path) {
    return g_ascii_isalpha(path[0]) && path[1] == ':';
}

static const char *get_last_part(const char *path) {
    const char *part = path;
    for (; *path != '\0'; path++) {
        if (G_IS_DIR_SEPARATOR(*path))
            part = path + 1;
    }
    return part;
}

/* Both the file and the stream in "file:stream" count. */
static gboolean names_batch_file(const char *path) {
    char *lower = g_ascii_strdown(get_last_part(path), -1);
    char **parts = g_strsplit(lower, ":", -1);
    gboolean batch = FALSE;
    for (char **part = parts; *part != NULL; part++) {
        for (gsize n = strlen(*part); n > 0 && strchr(". ", (*part)[n - 1]) != NULL; n--)
            (*part)[n - 1] = '\0';
        batch |= g_str_has_suffix(*part, ".bat") || g_str_has_suffix(*part, ".cmd");
    }
    g_strfreev(parts);
    g_free(lower);
    return batch;
}

static gboolean check_not_batch(const char *path, const char *name, GError **error) {
    if (!names_batch_file(path))
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "Cannot run \"%s\": " BATCH_FILE_ADVICE, name);
    return FALSE;
}

/* Whatever else CreateProcessW accepts, it hands to an interpreter. What cannot be read, such as
 * the alias of a packaged application, is left for it to judge. */
static gboolean check_image(const wchar_t *path, const char *shown, GError **error) {
    char magic[2] = {0};
    DWORD count;
    HANDLE file =
        CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return TRUE;
    gboolean foreign =
        GetFileType(file) != FILE_TYPE_DISK || (ReadFile(file, magic, sizeof magic, &count, NULL) &&
                                                memcmp(magic, "MZ", sizeof magic) != 0);
    CloseHandle(file);
    if (foreign)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                    "Cannot run \"%s\": it is not a Windows program.", shown);
    return !foreign;
}

/* A relative path starts at the child's working directory. */
static wchar_t *try_path(const char *path, const char *suffix, const char *directory,
                         DWORD unwanted) {
    gboolean relative = directory != NULL && !G_IS_DIR_SEPARATOR(*path) && !has_drive(path);
    char *whole = relative ? g_strconcat(directory, "\\", path, suffix, NULL)
                           : g_strconcat(path, suffix, NULL);
    wchar_t *full = pst_path_make_absolute(whole);
    DWORD attributes = full != NULL ? GetFileAttributesW(full) : INVALID_FILE_ATTRIBUTES;
    if (attributes == INVALID_FILE_ATTRIBUTES || (attributes & unwanted))
        g_clear_pointer(&full, g_free);
    g_free(whole);
    return full;
}

typedef wchar_t *(*Lookup)(const char *path, const char *directory);

static wchar_t *try_program(const char *path, const char *directory) {
    static const char *const suffixes[] = {"", ".com", ".exe"};
    wchar_t *found = NULL;
    gsize first = strchr(get_last_part(path), '.') != NULL ? 0 : 1;
    for (gsize i = first; i < G_N_ELEMENTS(suffixes) && found == NULL; i++)
        found = try_path(path, suffixes[i], directory, FILE_ATTRIBUTE_DIRECTORY);
    return found;
}

static wchar_t *try_batch_file(const char *path, const char *directory) {
    wchar_t *found = try_path(path, ".bat", directory, FILE_ATTRIBUTE_DIRECTORY);
    return found != NULL ? found : try_path(path, ".cmd", directory, FILE_ATTRIBUTE_DIRECTORY);
}

/* Gives the next folder of a PATH, in which quotes protect semicolons. */
static GString *take_folder(const char **rest) {
    GString *folder = g_string_new(NULL);
    gboolean quoted = FALSE;
    while (**rest != '\0') {
        char c = *(*rest)++;
        if (c == ';' && !quoted)
            break;
        if (c == '"')
            quoted = !quoted;
        else
            g_string_append_c(folder, c);
    }
    return folder;
}

static wchar_t *search_path(const char *name, const PstChildSetup *setup, Lookup look_up) {
    const char *rest = pst_environment_get_path(setup->environment);
    wchar_t *found = NULL;
    while (*rest != '\0' && found == NULL) {
        GString *folder = take_folder(&rest);
        if (folder->len > 0) {
            g_string_append_printf(folder, "\\%s", name);
            found = look_up(folder->str, setup->directory);
        }
        g_string_free(folder, TRUE);
    }
    return found;
}

/* An application's helpers are installed beside it, where CreateProcessW would look too. */
static wchar_t *search_beside_self(const char *name, Lookup look_up) {
    wchar_t *wide = pst_module_get_path(NULL);
    char *self = pst_narrow(wide);
    char *path = g_strdup_printf("%.*s%s", (int)(get_last_part(self) - self), self, name);
    wchar_t *found = look_up(path, NULL);
    g_free(path);
    g_free(self);
    g_free(wide);
    return found;
}

static gboolean is_bare(const char *name) {
    return get_last_part(name) == name && !has_drive(name);
}

static wchar_t *locate(const char *name, const PstChildSetup *setup, Lookup look_up) {
    if (*name == '\0')
        return NULL;
    if (!is_bare(name))
        return look_up(name, setup->directory);
    wchar_t *found = search_path(name, setup, look_up);
    return found != NULL ? found : search_beside_self(name, look_up);
}

/* What a shell runs as "npm" is npm.cmd, so "not found" alone would puzzle. */
static void refuse_missing(const char *name, const PstChildSetup *setup, GError **error) {
    GString *message = g_string_new(NULL);
    g_string_printf(message, "Cannot find the program \"%s\"", name);
    if (is_bare(name))
        g_string_append_printf(message, " in PATH, which is \"%s\", or beside this program.",
                               pst_environment_get_path(setup->environment));
    else
        g_string_append(message, ": there is no such file.");

    wchar_t *batch_file = locate(name, setup, try_batch_file);
    if (batch_file != NULL) {
        char *shown = pst_narrow(batch_file);
        g_string_append_printf(message, " There is \"%s\", but " BATCH_FILE_ADVICE, shown);
        g_free(shown);
    }
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_NOT_FOUND, message->str);
    pst_error_set_errno(error, ENOENT);
    g_string_free(message, TRUE);
    g_free(batch_file);
}

wchar_t *pst_program_find(const char *name, const PstChildSetup *setup, GError **error) {
    if (!pst_check_text(name, "the program's name", error) || !check_not_batch(name, name, error))
        return NULL;
    wchar_t *found = locate(name, setup, try_program);
    if (found == NULL && !is_bare(name))
        found = try_path(name, "", setup->directory, 0);
    if (found == NULL) {
        refuse_missing(name, setup, error);
        return NULL;
    }
    char *shown = pst_narrow(found);
    if (!check_not_batch(shown, name, error) || !check_image(found, name, error))
        g_clear_pointer(&found, g_free);
    g_free(shown);
    return found;
}
