/* Listing symbols by module, and finding the one that another process names. */
#include "symbol.h"

#include "platform/module.h"
#include "platform/thread.h"

static PstModule *modules;
static gint foreign;

static gint n_loading; /* spares most callers the thread-local look-up */
static GPrivate loading;

static PstModule *get_module(gpointer *anchor) {
    PstModule *module = g_atomic_pointer_get(anchor);
    if (module != NULL)
        return module;

    char *path = pst_module_pin(anchor);
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
    module = g_atomic_pointer_get(anchor);
    if (module == NULL) {
        module = g_new(PstModule, 1);
        *module = (PstModule){.next = modules,
                              .anchor = anchor,
                              .path = g_steal_pointer(&path),
                              .own = !pst_registry_is_foreign()};
        g_atomic_pointer_set(&modules, module);
        g_atomic_pointer_set(anchor, module);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));
    g_free(path);
    return module;
}

gboolean pst_symbol_link(PstSymbol *symbol, PstSymbolKind kind, gpointer *anchor, gpointer *once) {
    PstModule *module = get_module(anchor);
    symbol->module = module;

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_REGISTRY));
    gboolean first = once == NULL || g_atomic_pointer_get(once) == NULL;
    if (first) {
        symbol->next = module->symbols[kind];
        g_atomic_pointer_set(&module->symbols[kind], symbol);
        if (once != NULL)
            g_atomic_pointer_set(once, symbol);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_REGISTRY));
    return first;
}

const PstModule *pst_modules(void) {
    return g_atomic_pointer_get(&modules);
}

const PstSymbol *pst_module_symbols(const PstModule *module, PstSymbolKind kind) {
    return g_atomic_pointer_get(&((PstModule *)module)->symbols[kind]);
}

const PstSymbol *pst_module_find(const PstModule *module, PstSymbolKind kind, const char *name) {
    const PstSymbol *symbol = module != NULL ? pst_module_symbols(module, kind) : NULL;
    while (symbol != NULL && strcmp(symbol->name, name) != 0)
        symbol = symbol->next;
    return symbol;
}

const char *pst_module_describe(const char *path) {
    return path != NULL ? path : "the main program";
}

const char *pst_module_build(PstModule *module) {
    if (g_atomic_pointer_get(&module->build_id) == NULL) {
        char *id = pst_module_get_build_id(module->anchor);
        if (id == NULL)
            id = g_strdup("");
        if (!g_atomic_pointer_compare_and_exchange(&module->build_id, NULL, id))
            g_free(id);
    }
    return g_atomic_pointer_get(&module->build_id);
}

const PstSymbol *pst_symbol_find_anywhere(PstSymbolKind kind, const char *name, gboolean own_only) {
    const PstSymbol *found = NULL;
    guint n_found = 0;
    for (const PstModule *module = pst_modules(); module != NULL; module = module->next) {
        const PstSymbol *symbol = pst_module_find(module, kind, name);
        if (symbol != NULL && module->path == NULL)
            return symbol;
        if (symbol != NULL && (module->own || !own_only)) {
            found = symbol;
            n_found++;
        }
    }
    return n_found == 1 ? found : NULL;
}

static const PstModule *find_by_path(const char *path) {
    const PstModule *module = pst_modules();
    while (module != NULL && g_strcmp0(module->path, path) != 0)
        module = module->next;
    return module;
}

/* The loader may have had the file already, under another of its names. */
static const PstModule *find_by_build(const char *build) {
    PstModule *module = *build != '\0' ? g_atomic_pointer_get(&modules) : NULL;
    while (module != NULL && strcmp(pst_module_build(module), build) != 0)
        module = module->next;
    return module;
}

static gboolean load(const char *path, GError **error) {
    gpointer before = g_private_get(&loading);
    g_atomic_int_inc(&n_loading);
    g_private_set(&loading, &loading);
    gboolean loaded = pst_module_load(path, error);
    g_private_set(&loading, before);
    g_atomic_int_add(&n_loading, -1);
    return loaded;
}

gboolean pst_registry_is_loading(void) {
    return g_atomic_int_get(&n_loading) != 0 && g_private_get(&loading) != NULL;
}

static void fail_missing(const PstReference *reference, gboolean is_loaded, GError **error) {
    const char *module = pst_module_describe(reference->path);
    if (reference->kind == PST_SYMBOL_TASK)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "The child has no task %s() in %s.\nBuild both sides from the same source, "
                    "with PROCSTART_DEFINE_TASK for it.",
                    reference->name, module);
    else if (reference->kind == PST_SYMBOL_GLOBAL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "The child has no global \"%s\" in %s.\nThe file was replaced after it was "
                    "loaded: restart the program.",
                    reference->name, module);
    else if (is_loaded)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "The receiver has no callback %s() in %s.\nBuild both sides from the same "
                    "source, with PROCSTART_DEFINE_CALLBACK for it.",
                    reference->name, module);
    else
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "The callback %s() is in %s, which the receiver has not loaded.\nLoad it there "
                    "first: only a parent can have a module loaded.",
                    reference->name, module);
}

const PstSymbol *pst_symbol_resolve(const PstReference *reference, gboolean may_load,
                                    GError **error) {
    const PstModule *module = find_by_path(reference->path);
    const PstSymbol *symbol = pst_module_find(module, reference->kind, reference->name);
    if (symbol == NULL && pst_registry_is_foreign())
        symbol = pst_symbol_find_anywhere(reference->kind, reference->name, TRUE);
    if (symbol != NULL)
        return symbol;

    if (module == NULL && reference->path != NULL) {
        if (may_load && !load(reference->path, error))
            return NULL;
        module = find_by_path(reference->path);
        if (module == NULL)
            module = find_by_build(reference->build);
        symbol = pst_module_find(module, reference->kind, reference->name);
    }
    if (symbol == NULL)
        fail_missing(reference, module != NULL || may_load || reference->path == NULL, error);
    return symbol;
}

gboolean pst_symbol_check_build(const PstSymbol *symbol, const PstReference *reference,
                                GError **error) {
    if (pst_registry_is_foreign() || *reference->build == '\0' ||
        strcmp(pst_module_build(symbol->module), reference->build) == 0)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                "The two sides have different builds of %s, which holds %s%s.\nThe file was "
                "replaced after it was loaded: restart the program.",
                pst_module_describe(reference->path), reference->name,
                reference->kind == PST_SYMBOL_GLOBAL ? "" : "()");
    return FALSE;
}

void pst_registry_set_foreign(gboolean is_foreign) {
    g_atomic_int_set(&foreign, is_foreign);
}

gboolean pst_registry_is_foreign(void) {
    return g_atomic_int_get(&foreign);
}
