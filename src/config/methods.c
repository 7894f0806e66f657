/* The start methods, their names, and which of them this OS has. */
#include "methods.h"

#include "platform/fork.h"
#include "trim.h"

#include <string.h>

static const PstMethod methods[] = {
    {PROCSTART_METHOD_SPAWN,
     .spellings = {"spawn", "posixspawn", "createprocess", "createprocessw"}},
    {PROCSTART_METHOD_FORK, .spellings = {"fork"}, .forks = TRUE, .copies_caller = TRUE},
    {PROCSTART_METHOD_FORKSERVER, .spellings = {"forkserver"}, .forks = TRUE},
};

const PstMethod *pst_method_find(ProcstartMethod method) {
    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++)
        if (methods[i].method == method)
            return &methods[i];
    return NULL;
}

gboolean procstart_method_is_available(ProcstartMethod method) {
    const PstMethod *found = pst_method_find(method);
    return found != NULL && (!found->forks || pst_fork_is_available());
}

const char *procstart_method_to_string(ProcstartMethod method) {
    const PstMethod *found = pst_method_find(method);
    g_return_val_if_fail(found != NULL, NULL);
    return found->spellings[0];
}

static char *list_names(gboolean available_only) {
    const char *names[G_N_ELEMENTS(methods)];
    gsize n = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++)
        if (!available_only || procstart_method_is_available(methods[i].method))
            names[n++] = methods[i].spellings[0];

    GString *list = g_string_new(NULL);
    for (gsize i = 0; i < n; i++) {
        if (i > 0)
            g_string_append(list, i + 1 < n ? ", " : " or ");
        g_string_append(list, names[i]);
    }
    return g_string_free(list, FALSE);
}

char *pst_list_methods(void) {
    return list_names(TRUE);
}

gboolean pst_check_method(ProcstartMethod method, GError **error) {
    if (procstart_method_is_available(method))
        return TRUE;
    char *available = pst_list_methods();
    if (pst_method_find(method) != NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_METHOD_UNAVAILABLE,
                    "The start method %s is not available on this OS. Use %s.",
                    procstart_method_to_string(method), available);
    else
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "%d is not a start method. Use %s.", (int)method, available);
    g_free(available);
    return FALSE;
}

/* Lower case, without the marks that people put between words. */
static char *fold(const char *text) {
    char *name = pst_trim_value(text);
    char *end = name;
    for (const char *at = name; *at != '\0'; at++)
        if (strchr("-_ ", *at) == NULL || at == name)
            *end++ = g_ascii_tolower(*at);
    *end = '\0';
    return name;
}

gboolean procstart_method_from_string(const char *text, ProcstartMethod *method, GError **error) {
    g_return_val_if_fail(text != NULL && method != NULL, FALSE);
    char *name = fold(text);
    gsize i = 0;
    while (i < G_N_ELEMENTS(methods) && !g_strv_contains(methods[i].spellings, name))
        i++;
    g_free(name);
    if (i < G_N_ELEMENTS(methods)) {
        *method = methods[i].method;
        return TRUE;
    }

    char *all = list_names(FALSE);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "\"%s\" is not a start method. Use %s.", text, all);
    g_free(all);
    return FALSE;
}
