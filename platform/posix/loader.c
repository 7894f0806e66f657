/* Making a new run of this program load the shared libraries that this run did.
 *
 * The loader read its variables once, in the directory where the process began. Both may have
 * changed since, so they are noted when this library loads. */
#include "platform/inherit.h"

#include "platform/self.h"

#include <stdlib.h>
#include <string.h>

#ifdef __ELF__
#include <link.h>
const char *const pst_loader_variables[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", NULL};
#else
const char *const pst_loader_variables[] = {"DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES", NULL};
#endif

#define N_VARIABLES (G_N_ELEMENTS(pst_loader_variables) - 1)
#define SEARCH_PATH 0 /* the first variable lists folders, and the others list libraries */

static char *values_at_load[N_VARIABLES];
static char *first_values[N_VARIABLES]; /* atomic; made when first needed, and "" if unset */
static char *first_directory;           /* only if something is relative to it */
static gboolean has_relative_library;

#ifdef __ELF__
/* The kernel's own library has a name that is relative, and no file. */
static int note_relative_library(struct dl_phdr_info *image, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *name = image->dlpi_name;
    if (name != NULL && *name != '\0' && *name != '/' && !g_str_has_prefix(name, "linux-"))
        has_relative_library = TRUE;
    return 0;
}
#endif

static gboolean is_relative(const char *folder) {
    return *folder != '/' && *folder != '$'; /* as in $ORIGIN */
}

static gboolean has_relative_folder(const char *path) {
    if (path == NULL || *path == '\0')
        return FALSE;
    for (const char *colon = path; (colon = strchr(colon, ':')) != NULL;)
        if (is_relative(++colon))
            return TRUE;
    return is_relative(path);
}

__attribute__((constructor(101))) static void note_start(void) {
    for (gsize i = 0; i < N_VARIABLES; i++)
        values_at_load[i] = g_strdup(getenv(pst_loader_variables[i]));
#ifdef __ELF__
    dl_iterate_phdr(note_relative_library, NULL);
#endif
    if (has_relative_library || has_relative_folder(values_at_load[SEARCH_PATH]))
        first_directory = pst_directory_get_path(NULL);
}

static gboolean first_directory_exists(void) {
    return first_directory != NULL && pst_directory_has_path(first_directory, first_directory);
}

const char *pst_loader_get_directory(void) {
    return has_relative_library && first_directory_exists() ? first_directory : NULL;
}

/* This library may have been loaded long after the start. An emulator, though, may give the program
 * variables that the kernel never saw. */
static const char *get_first_value(gsize index) {
    if (g_atomic_pointer_get(&first_values[index]) == NULL) {
        char *value = NULL;
        if (!pst_self_get_first_setting(pst_loader_variables[index], &value) || value == NULL)
            value = g_strdup(values_at_load[index] != NULL ? values_at_load[index] : "");
        if (!g_atomic_pointer_compare_and_exchange(&first_values[index], NULL, value))
            g_free(value);
    }
    return g_atomic_pointer_get(&first_values[index]);
}

/* Takes the entry. */
static void add_once(GPtrArray *list, char *entry) {
    if (g_ptr_array_find_with_equal_func(list, entry, g_str_equal, NULL))
        g_free(entry);
    else
        g_ptr_array_add(list, entry);
}

/* Relative entries are taken from base, unless that is NULL. An empty one is the directory. */
static void add_entries(GPtrArray *list, const char *value, const char *base) {
    char **entries = g_strsplit(value, ":", -1);
    for (char **entry = entries; *entry != NULL; entry++)
        add_once(list, base != NULL && is_relative(*entry) ? g_build_filename(base, *entry, NULL)
                                                           : g_strdup(*entry));
    g_strfreev(entries);
}

#ifdef __ELF__
static int add_folder_of_library(struct dl_phdr_info *image, size_t size, void *list) {
    (void)size;
    const char *name = image->dlpi_name;
    const char *base = name == NULL || *name == '/' ? "/" : pst_loader_get_directory();
    if (name == NULL || strchr(name, '/') == NULL || base == NULL)
        return 0;
    char *path = g_build_filename(base, name, NULL);
    add_once(list, g_path_get_dirname(path));
    g_free(path);
    return 0;
}
#endif

static void list_folders(GPtrArray *list, const char *first, const char *wanted) {
    gboolean can_be_base = first_directory_exists() && strpbrk(first_directory, ":;$") == NULL;
    add_entries(list, first, can_be_base ? first_directory : NULL);
    if (*wanted == '\0' || strcmp(wanted, first) == 0)
        return;
        /* New folders would be searched before the program's run path and the system's. */
#ifdef __ELF__
    dl_iterate_phdr(add_folder_of_library, list);
#endif
    add_entries(list, wanted, NULL);
}

char *pst_loader_choose_value(const char *name, const char *wanted) {
    gsize index = 0;
    while (index + 1 < N_VARIABLES && strcmp(pst_loader_variables[index], name) != 0)
        index++;
    const char *first = get_first_value(index);
    const char *given = wanted != NULL ? wanted : "";
    if (strcmp(given, first) == 0 && (index != SEARCH_PATH || !has_relative_folder(first)))
        return g_strdup(wanted);

    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    if (index == SEARCH_PATH) {
        list_folders(list, first, given);
    } else {
        /* A launcher may add a library. What the caller set for itself is for its programs. */
        add_entries(list, first, NULL);
        if (g_strcmp0(wanted, getenv(name)) != 0)
            add_entries(list, given, NULL);
    }
    g_ptr_array_add(list, NULL);
    char *value = list->len > 1 ? g_strjoinv(":", (char **)list->pdata) : NULL;
    g_ptr_array_unref(list);
    return value;
}
