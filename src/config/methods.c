/* The start methods' names, and which of them this OS has. */
#include "settings.h"

#include "platform/fork.h"

#include <string.h>

static gboolean is_method(ProcstartMethod method) {
    return method >= PROCSTART_METHOD_SPAWN && method <= PROCSTART_METHOD_FORKSERVER;
}

gboolean procstart_method_is_available(ProcstartMethod method) {
    return method == PROCSTART_METHOD_SPAWN || (is_method(method) && pst_fork_is_available());
}

const char *procstart_method_to_string(ProcstartMethod method) {
    static const char names[][12] = {"spawn", "fork", "forkserver"};
    g_return_val_if_fail(is_method(method), NULL);
    return names[method - PROCSTART_METHOD_SPAWN];
}

const char *pst_list_methods(void) {
    return pst_fork_is_available() ? "spawn, fork or forkserver" : "spawn";
}

gboolean pst_check_method(ProcstartMethod method, GError **error) {
    if (procstart_method_is_available(method))
        return TRUE;
    if (is_method(method))
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_METHOD_UNAVAILABLE,
                    "The start method %s is not available on this OS. Use %s.",
                    procstart_method_to_string(method), pst_list_methods());
    else
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "%d is not a start method. Use %s.", (int)method, pst_list_methods());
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
    static const struct {
        char name[16];
        ProcstartMethod method;
    } spellings[] = {
        {"spawn", PROCSTART_METHOD_SPAWN},         {"posixspawn", PROCSTART_METHOD_SPAWN},
        {"createprocess", PROCSTART_METHOD_SPAWN}, {"createprocessw", PROCSTART_METHOD_SPAWN},
        {"fork", PROCSTART_METHOD_FORK},           {"forkserver", PROCSTART_METHOD_FORKSERVER},
    };
    g_return_val_if_fail(text != NULL && method != NULL, FALSE);

    char *name = fold(text);
    gsize i = 0;
    while (i < G_N_ELEMENTS(spellings) && strcmp(name, spellings[i].name) != 0)
        i++;
    g_free(name);
    if (i < G_N_ELEMENTS(spellings)) {
        *method = spellings[i].method;
        return TRUE;
    }
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "\"%s\" is not a start method. Use spawn, fork or forkserver.", text);
    return FALSE;
}
