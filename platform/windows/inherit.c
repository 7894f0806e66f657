/* The locale, the directory, and the DLLs, as a child is to have them. */
#include "platform/inherit.h"

#include "internal.h"
#include "platform/self.h"
#include "spawn.h"

#include <locale.h>
#include <procstart/registry.h>
#include <psapi.h>
#include <wchar.h>

/* A thread that has a locale of its own reports that one. Its name need not be ASCII. */
void pst_locale_save(PstLocale *locale) {
    const wchar_t *name = _wsetlocale(LC_ALL, NULL);
    *locale = (PstLocale){.process = pst_narrow(name != NULL ? name : L"C")};
}

gboolean pst_locale_restore(const PstLocale *locale, GError **error) {
    wchar_t *name = g_utf8_to_utf16(locale->process, -1, NULL, NULL, NULL);
    gboolean ok = name != NULL && _wsetlocale(LC_ALL, name) != NULL;
    g_free(name);
    if (!ok)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                    "The child cannot load the caller's locale, \"%s\". Install it.",
                    locale->process);
    return ok;
}

static wchar_t *find_directory(const char *directory, GError **error) {
    wchar_t *path = NULL;
    pst_directory_find(directory != NULL ? directory : ".", &path, error);
    return path;
}

char *pst_directory_get_path(const char *directory) {
    wchar_t *full = find_directory(directory, NULL);
    char *path = full != NULL ? pst_narrow(full) : NULL;
    g_free(full);
    return path;
}

gboolean pst_directory_has_path(const char *directory, const char *path) {
    wchar_t *real = find_directory(directory, NULL);
    wchar_t *named = g_path_is_absolute(path) ? find_directory(path, NULL) : NULL;
    gboolean same = real != NULL && named != NULL && _wcsicmp(real, named) == 0;
    g_free(real);
    g_free(named);
    return same;
}

gboolean pst_directory_can_enter(const char *directory) {
    (void)directory;
    return TRUE; /* a process never loses the right to the directory that it is in */
}

/* A directory cannot be renamed or removed while a worker is in it, so its path will do. */
gboolean pst_directory_hold(const char *directory, PstObject **held, GError **error) {
    (void)directory, (void)error;
    *held = NULL;
    return TRUE;
}

gboolean pst_directory_enter(const char *path, GError **error) {
    wchar_t *full = find_directory(path, error);
    gboolean ok = full != NULL && (SetCurrentDirectoryW(full) ||
                                   pst_fail(error, PROCSTART_ERROR_START_FAILED,
                                            "enter the working directory \"%s\"", path));
    g_free(full);
    return ok;
}

/* The loader looks beside the program, in the system's folders, in the directory and along PATH. */
const char *const pst_loader_variables[] = {"PATH", NULL};

static char *first_path;
static char *first_directory;

PROCSTART_CONSTRUCTOR_(pst_loader_note_start) {
    first_path = pst_self_get_setting("PATH");
    first_directory = pst_directory_get_path(NULL);
}

char *pst_loader_choose_value(const char *name, const char *wanted) {
    (void)name;
    /* Windows reads PATH anew for each DLL, so the child's own takes effect once it is restored. */
    return g_strdup(first_path != NULL ? first_path : wanted);
}

static gboolean lies_in_first_directory(HMODULE module) {
    wchar_t *wide = pst_module_get_path(module);
    char *path = pst_narrow(wide);
    char *folder = g_path_get_dirname(path);
    gboolean inside = pst_directory_has_path(first_directory, folder);
    g_free(folder);
    g_free(path);
    g_free(wide);
    return inside;
}

static gboolean has_dll_from_first_directory(void) {
    HMODULE modules[1024];
    DWORD size = 0;
    if (first_directory == NULL || lies_in_first_directory(NULL) ||
        !K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size))
        return FALSE;
    for (gsize i = 0; i < MIN(size / sizeof(HMODULE), G_N_ELEMENTS(modules)); i++)
        if (lies_in_first_directory(modules[i]))
            return TRUE;
    return FALSE;
}

const char *pst_loader_get_directory(void) {
    enum {
        UNKNOWN,
        NEEDED,
        NOT_NEEDED
    };
    static gint need = UNKNOWN;
    if (g_atomic_int_get(&need) == UNKNOWN)
        g_atomic_int_set(&need, has_dll_from_first_directory() ? NEEDED : NOT_NEEDED);
    return g_atomic_int_get(&need) == NEEDED ? first_directory : NULL;
}

/* A new process gets none of this from its parent, so a replacement has nothing to put right. */
void pst_process_state_save(PstProcessState *state) {
    *state = (PstProcessState){.umask = 0};
}

void pst_process_state_restore(const PstProcessState *state, gboolean same_program) {
    (void)state, (void)same_program;
}
