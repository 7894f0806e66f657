/* The registered callbacks, found by address or by name. */
#include "callback.h"

#include "symbol.h"

typedef struct {
    PstSymbol symbol;
    ProcstartGetter_ type;
    PstFunction function;
} Callback;

void procstart__register_callback(gpointer *module, const char *name, ProcstartGetter_ type,
                                  void (*function)(void)) {
    Callback *callback = g_new(Callback, 1);
    *callback = (Callback){.symbol.name = name, .type = type, .function = function};
    pst_symbol_link(&callback->symbol, PST_SYMBOL_CALLBACK, module, NULL);
}

static const Callback *first_in(const PstModule *module) {
    return (const Callback *)pst_module_symbols(module, PST_SYMBOL_CALLBACK);
}

static const Callback *next_after(const Callback *callback) {
    return (const Callback *)callback->symbol.next;
}

/* By name, because a plugin has its own definition of a callback type of its host. */
static gboolean has_type(const Callback *callback, const ProcstartType *type) {
    const ProcstartType *own = callback->type();
    return own == type || strcmp(own->name, type->name) == 0;
}

/* One of the wanted type if there is one, else one of any type. */
static const Callback *find_function(const ProcstartType *type, PstFunction function) {
    const Callback *found = NULL;
    for (const PstModule *module = pst_modules(); module != NULL; module = module->next) {
        for (const Callback *callback = first_in(module); callback != NULL;
             callback = next_after(callback)) {
            if (callback->function != function)
                continue;
            if (callback->type() == type)
                return callback;
            if (found == NULL || has_type(callback, type))
                found = callback;
        }
    }
    return found;
}

static gboolean check_usable(const Callback *callback, const ProcstartType *type,
                             ProcstartError code, GError **error) {
    const PstSymbol *symbol = &callback->symbol;
    for (const Callback *other = first_in(symbol->module); other != NULL;
         other = next_after(other)) {
        if (other->symbol.name[0] == symbol->name[0] &&
            (other->function != callback->function || other->type != callback->type) &&
            strcmp(other->symbol.name, symbol->name) == 0) {
            g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        "is one of two callbacks in %s that are named %s.\nRename one of them.",
                        pst_module_describe(symbol->module->path), symbol->name);
            return FALSE;
        }
    }
    if (has_type(callback, type))
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, code,
                "is %s(), which is registered as a %s and not as a %s.\nGive "
                "PROCSTART_DEFINE_CALLBACK the member's type.",
                symbol->name, callback->type()->name, type->name);
    return FALSE;
}

/* What stays of a module's path when it is moved, gets a new version or is built for another OS. */
static const char *get_stem(const PstModule *module, gsize *size) {
    const char *stem = module->path != NULL ? module->path : "";
    for (const char *at = stem; *at != '\0'; at++) {
        if (G_IS_DIR_SEPARATOR(*at))
            stem = at + 1;
    }
    if (g_str_has_prefix(stem, "lib"))
        stem += strlen("lib");
    *size = strcspn(stem, ".");
    return stem;
}

static void add_part(PstCallbackName *name, const char *part) {
    name->parts[name->count] = part;
    name->sizes[name->count++] = strlen(part);
}

gboolean pst_callback_get_name(const ProcstartType *type, PstFunction function, gboolean stored,
                               PstCallbackName *name, GError **error) {
    const Callback *callback = find_function(type, function);
    if (callback == NULL) {
        g_set_error_literal(
            error, PROCSTART_ERROR, PROCSTART_ERROR_NOT_SENDABLE,
            "is a function that is not registered.\nAdd PROCSTART_DEFINE_CALLBACK for it.");
        return FALSE;
    }
    if (!check_usable(callback, type, PROCSTART_ERROR_NOT_SENDABLE, error))
        return FALSE;

    PstModule *module = callback->symbol.module;
    name->count = 0;
    add_part(name, callback->symbol.name);
    if (stored) {
        if (module->anchor != type->anchor)
            name->parts[name->count++] = get_stem(module, &name->sizes[1]);
    } else if (pst_registry_is_foreign() && module->own) {
        add_part(name, module->path != NULL ? module->path : "");
    } else if (module->path != NULL) {
        add_part(name, module->path);
        add_part(name, pst_registry_is_foreign() ? "" : pst_module_build(module));
    }
    return TRUE;
}

static const PstSymbol *find_by_stem(const char *name, const char *stem) {
    for (const PstModule *module = pst_modules(); module != NULL; module = module->next) {
        gsize size;
        const char *own = get_stem(module, &size);
        const PstSymbol *symbol = pst_module_find(module, PST_SYMBOL_CALLBACK, name);
        if (symbol != NULL && size == strlen(stem) && memcmp(own, stem, size) == 0)
            return symbol;
    }
    return NULL;
}

static const PstSymbol *find_stored(const ProcstartType *type, char **parts, GError **error) {
    const PstSymbol *symbol = parts[1] != NULL ? find_by_stem(parts[0], parts[1])
                                               : pst_module_find(g_atomic_pointer_get(type->anchor),
                                                                 PST_SYMBOL_CALLBACK, parts[0]);
    if (symbol == NULL)
        symbol = pst_symbol_find_anywhere(PST_SYMBOL_CALLBACK, parts[0], FALSE);
    if (symbol == NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                    "No callback %s() is registered here, or several modules have one.\nLoad its "
                    "module first, or add PROCSTART_DEFINE_CALLBACK for it.",
                    parts[0]);
    return symbol;
}

static const PstSymbol *find_sent(char **parts, gboolean may_load, GError **error) {
    PstReference reference = {PST_SYMBOL_CALLBACK, parts[0],
                              parts[1] != NULL && *parts[1] != '\0' ? parts[1] : NULL,
                              parts[2] != NULL ? parts[2] : ""};
    const PstSymbol *symbol = NULL;
    if (parts[1] != NULL && parts[2] == NULL) {
        symbol = pst_symbol_resolve(&reference, FALSE, NULL);
        if (symbol == NULL)
            symbol = pst_symbol_find_anywhere(PST_SYMBOL_CALLBACK, parts[0], FALSE);
    }
    if (symbol == NULL)
        symbol = pst_symbol_resolve(&reference, may_load, error);
    return symbol != NULL && pst_symbol_check_build(symbol, &reference, error) ? symbol : NULL;
}

PstFunction pst_callback_find(const ProcstartType *type, const PstCallbackName *name,
                              gboolean stored, gboolean may_load, GError **error) {
    char *parts[PST_CALLBACK_MAX_PARTS] = {g_strndup(name->parts[0], name->sizes[0])};
    for (gsize i = 1; i < name->count; i++)
        parts[i] = g_strndup(name->parts[i], name->sizes[i]);

    const PstSymbol *symbol =
        stored ? find_stored(type, parts, error) : find_sent(parts, may_load, error);
    for (gsize i = 0; i < PST_CALLBACK_MAX_PARTS; i++)
        g_free(parts[i]);

    const Callback *callback = (const Callback *)symbol;
    if (callback == NULL) {
        g_prefix_error(error, "cannot be found: ");
        return NULL;
    }
    return check_usable(callback, type, PROCSTART_ERROR_MISMATCH, error) ? callback->function
                                                                         : NULL;
}
