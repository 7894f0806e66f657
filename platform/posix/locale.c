/* Carrying the caller's locale to a child, by the names of its parts. */
#include "platform/inherit.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>

#ifdef __linux__
#define NAME_OF(locale, category, mask) nl_langinfo_l(_NL_LOCALE_NAME(category), locale)
#else
#include <xlocale.h>
#define NAME_OF(locale, category, mask) querylocale(mask, locale)
#endif

static const struct {
    int category;
    int mask;
} parts[] = {
    {LC_CTYPE, LC_CTYPE_MASK},
    {LC_NUMERIC, LC_NUMERIC_MASK},
    {LC_TIME, LC_TIME_MASK},
    {LC_COLLATE, LC_COLLATE_MASK},
    {LC_MONETARY, LC_MONETARY_MASK},
    {LC_MESSAGES, LC_MESSAGES_MASK},
#ifdef __GLIBC__
    {LC_PAPER, LC_PAPER_MASK},
    {LC_NAME, LC_NAME_MASK},
    {LC_ADDRESS, LC_ADDRESS_MASK},
    {LC_TELEPHONE, LC_TELEPHONE_MASK},
    {LC_MEASUREMENT, LC_MEASUREMENT_MASK},
    {LC_IDENTIFICATION, LC_IDENTIFICATION_MASK},
#endif
};

/* With each folder absolute, since the child may be in another directory. */
static char *get_search_path(void) {
    const char *path = g_getenv("LOCPATH");
    if (path == NULL || *path == '\0')
        return NULL;
    char **folders = g_strsplit(path, ":", -1);
    for (char **folder = folders; *folder != NULL; folder++) {
        char *absolute = **folder != '/' ? pst_directory_get_path(*folder) : NULL;
        if (absolute != NULL) {
            g_free(*folder);
            *folder = absolute;
        }
    }
    char *joined = g_strjoinv(":", folders);
    g_strfreev(folders);
    return joined;
}

void pst_locale_save(PstLocale *locale) {
    *locale = (PstLocale){g_strdup(setlocale(LC_ALL, NULL)), NULL, get_search_path()};
    locale_t own = uselocale((locale_t)0);
    if (own == LC_GLOBAL_LOCALE)
        return;
    locale->thread = g_new0(char *, G_N_ELEMENTS(parts) + 1);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        locale->thread[i] = g_strdup(NAME_OF(own, parts[i].category, parts[i].mask));
}

/* Returns the name that is missing, or NULL. */
static const char *load_locale(const PstLocale *locale) {
    static locale_t own; /* the thread has it for good */
    if (setlocale(LC_ALL, locale->process) == NULL)
        return locale->process;
    if (locale->thread == NULL)
        return NULL;

    locale_t made = (locale_t)0;
    for (gsize i = 0; i < G_N_ELEMENTS(parts) && locale->thread[i] != NULL; i++) {
        locale_t more = newlocale(parts[i].mask, locale->thread[i], made);
        if (more == (locale_t)0)
            return locale->thread[i];
        own = made = more;
    }
    uselocale(own);
    return NULL;
}

static void set_search_path(const char *path) {
    if (path != NULL)
        g_setenv("LOCPATH", path, TRUE);
    else
        g_unsetenv("LOCPATH");
}

gboolean pst_locale_restore(const PstLocale *locale, GError **error) {
    if (locale->thread == NULL && g_strcmp0(locale->process, setlocale(LC_ALL, NULL)) == 0)
        return TRUE;
    char *own_path = g_strdup(g_getenv("LOCPATH"));
    set_search_path(locale->search_path);
    const char *missing = load_locale(locale);
    set_search_path(own_path);
    g_free(own_path);
    if (missing != NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                    "The child cannot load the caller's locale, \"%s\". Install it, or keep "
                    "LOCPATH as it was for setlocale().",
                    missing);
    return missing == NULL;
}
