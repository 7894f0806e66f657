/* Writing the description of a task or a global, and finding what it describes. */
#include "description.h"

#include "src/codec/codec.h"
#include "src/registry/global.h"

typedef struct {
    char *name;
    char *path; /* NULL for the main program */
    char *build;
    guint32 n_namesakes; /* of a global */
    /* Of a task's argument and result, or of a global and nothing. */
    guint64 fingerprints[2];
    char *signatures[2]; /* they are read only to explain a difference */
} PstDescription;

PROCSTART_DEFINE_STRUCT(PstDescription, PROCSTART_FIELD(PstDescription, name, string),
                        PROCSTART_FIELD(PstDescription, path, string),
                        PROCSTART_FIELD(PstDescription, build, string),
                        PROCSTART_FIELD(PstDescription, n_namesakes, uint32),
                        PROCSTART_FIELD_FIXED(PstDescription, fingerprints, uint64),
                        PROCSTART_FIELD_FIXED(PstDescription, signatures, string));

static GBytes *get_cached(const PstSymbol *symbol) {
    return g_atomic_pointer_get(&((PstSymbol *)symbol)->description);
}

static GBytes *describe(const PstSymbol *symbol, guint n_namesakes, const ProcstartType *first,
                        const ProcstartType *second, GError **error) {
    PstDescription description = {
        .name = g_strdup(symbol->name),
        .path = g_strdup(symbol->module->path),
        .build = g_strdup(pst_module_build(symbol->module)),
        .n_namesakes = n_namesakes,
        .fingerprints = {pst_type_get_fingerprint(first), pst_type_get_fingerprint(second)},
        .signatures = {pst_type_get_signature(first), pst_type_get_signature(second)},
    };
    GBytes *bytes = procstart_encode(PstDescription, &description, error);
    procstart_clear(PstDescription, &description);
    if (bytes == NULL)
        return NULL;
    if (!g_atomic_pointer_compare_and_exchange(&((PstSymbol *)symbol)->description, NULL, bytes))
        g_bytes_unref(bytes);
    return get_cached(symbol);
}

GBytes *pst_task_describe(const ProcstartTask *task, GError **error) {
    const PstSymbol *symbol = pst_task_get_symbol(task);
    GBytes *cached = get_cached(symbol);
    if (cached != NULL || !pst_task_check(task, error))
        return cached;
    return describe(symbol, 0, pst_task_get_input(task), pst_task_get_output(task), error);
}

GBytes *pst_global_describe(const PstGlobal *global, GError **error) {
    GBytes *cached = get_cached(&global->symbol);
    if (cached != NULL || !pst_type_check(global->type(), error))
        return cached;
    return describe(&global->symbol, pst_global_count_namesakes(global), global->type(),
                    global->type(), error);
}

void pst_descriptions_prepare(void) {
    pst_type_check(PROCSTART_TYPE(PstDescription), NULL);
    for (const PstModule *module = pst_modules(); module != NULL; module = module->next)
        pst_module_build((PstModule *)module);
}

static gboolean read_description(const guint8 *data, gsize size, PstDescription *description,
                                 GError **error) {
    PstSource source = {.data = data, .size = size};
    if (!pst_decode(PROCSTART_TYPE(PstDescription), &source, 0, description, error))
        return FALSE;
    if (description->name != NULL && description->build != NULL &&
        description->signatures[0] != NULL && description->signatures[1] != NULL)
        return TRUE;
    procstart_clear(PstDescription, description);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The description of a task or a global is malformed.");
    return FALSE;
}

/* what is like "argument of", and suffix follows the name. */
static gboolean check_same_type(const ProcstartType *type, const PstDescription *description,
                                int index, const char *what, const char *suffix, GError **error) {
    if (!pst_type_check(type, error))
        return FALSE;
    if (pst_type_get_fingerprint(type) == description->fingerprints[index])
        return TRUE;
    char *ours = pst_type_get_signature(type);
    char *difference = pst_signature_compare(description->signatures[index], ours);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                "The two sides differ on the %s %s%s: %s.\nBuild both from the same definitions.",
                what, description->name, suffix, difference);
    g_free(difference);
    g_free(ours);
    return FALSE;
}

const ProcstartTask *pst_task_resolve(const guint8 *description, gsize size, GError **error) {
    PstDescription parts = {.name = NULL};
    if (!read_description(description, size, &parts, error))
        return NULL;

    /* The build comes last, because a missing function or a changed field says more. */
    PstReference reference = {PST_SYMBOL_TASK, parts.name, parts.path, parts.build};
    const ProcstartTask *task = (const ProcstartTask *)pst_symbol_resolve(&reference, TRUE, error);
    gboolean ok =
        task != NULL &&
        check_same_type(pst_task_get_input(task), &parts, 0, "argument of", "()", error) &&
        check_same_type(pst_task_get_output(task), &parts, 1, "result of", "()", error) &&
        pst_symbol_check_build(pst_task_get_symbol(task), &reference, error);
    procstart_clear(PstDescription, &parts);
    return ok ? task : NULL;
}

gboolean pst_global_resolve(GBytes *description, const PstGlobal **global, GError **error) {
    gsize size;
    const guint8 *data = g_bytes_get_data(description, &size);
    PstDescription parts = {.name = NULL};
    if (!read_description(data, size, &parts, error))
        return FALSE;

    gboolean optional = pst_registry_is_foreign();
    PstReference reference = {PST_SYMBOL_GLOBAL, parts.name, parts.path, parts.build};
    const PstSymbol *newest = pst_symbol_resolve(&reference, TRUE, optional ? NULL : error);
    *global = newest != NULL
                  ? pst_global_find_namesake((const PstGlobal *)newest, parts.n_namesakes)
                  : NULL;
    gboolean ok = newest == NULL ? optional : pst_symbol_check_build(newest, &reference, error);
    if (ok && *global != NULL)
        ok = check_same_type((*global)->type(), &parts, 0, "global", "", error);
    procstart_clear(PstDescription, &parts);
    return ok;
}
