/* Turning a list of variables into a child's environment block. */
#include "spawn.h"

#include <string.h>
#include <wchar.h>

/* A name may start with '=', as those do that hold each drive's working directory. */
static int measure_name(const wchar_t *entry) {
    return 1 + (int)wcscspn(entry + 1, L"=");
}

/* As Windows wants the block sorted: by code unit, without regard to case or locale. */
static int compare_names(gconstpointer first, gconstpointer second) {
    const wchar_t *a = *(wchar_t *const *)first, *b = *(wchar_t *const *)second;
    return CompareStringOrdinal(a, measure_name(a), b, measure_name(b), TRUE) - CSTR_EQUAL;
}

static wchar_t *widen_entry(const char *entry, GError **error) {
    const char *equals = *entry != '\0' ? strchr(entry + 1, '=') : NULL;
    if (equals != NULL && g_utf8_validate(entry, -1, NULL))
        return g_utf8_to_utf16(entry, -1, NULL, NULL, NULL);

    char *name = g_utf8_make_valid(entry, equals != NULL ? equals - entry : -1);
    char *field = g_strdup_printf("the environment variable \"%s\"", name);
    if (equals != NULL)
        g_free(pst_widen(entry, field, error));
    else
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "Cannot pass %s: it has no value. Write it as NAME=value.", field);
    g_free(field);
    g_free(name);
    return NULL;
}

/* Without it, Winsock and the system's random numbers fail in the child. */
static wchar_t *make_system_root(void) {
    static const wchar_t prefix[] = L"SystemRoot=";
    wchar_t *entry = g_new0(wchar_t, G_N_ELEMENTS(prefix) + MAX_PATH);
    wmemcpy(entry, prefix, G_N_ELEMENTS(prefix));
    GetSystemWindowsDirectoryW(entry + wcslen(prefix), MAX_PATH);
    return entry;
}

static wchar_t *join_entries(const GPtrArray *sorted) {
    GArray *block = g_array_new(TRUE, FALSE, sizeof(wchar_t));
    for (guint i = 0; i < sorted->len; i++) {
        if (i + 1 == sorted->len || compare_names(&sorted->pdata[i], &sorted->pdata[i + 1]) != 0)
            g_array_append_vals(block, sorted->pdata[i], (guint)wcslen(sorted->pdata[i]) + 1);
    }
    return (wchar_t *)g_array_free(block, FALSE);
}

wchar_t *pst_environment_block_new(char **environment, GError **error) {
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    wchar_t *block = NULL;
    g_ptr_array_add(entries, make_system_root());
    for (; *environment != NULL; environment++) {
        wchar_t *entry = widen_entry(*environment, error);
        if (entry == NULL)
            goto out;
        g_ptr_array_add(entries, entry);
    }
    g_ptr_array_sort(entries, compare_names); /* stable, so the last of a name stays last */
    block = join_entries(entries);
out:
    g_ptr_array_unref(entries);
    return block;
}

const char *pst_environment_get_path(char **environment) {
    static const char prefix[] = "PATH=";
    const char *path = NULL;
    for (; environment != NULL && *environment != NULL; environment++) {
        if (g_ascii_strncasecmp(*environment, prefix, strlen(prefix)) == 0)
            path = *environment + strlen(prefix);
    }
    if (path == NULL)
        path = g_getenv("PATH");
    return path != NULL ? path : "";
}
