/* Listing the declared globals. */
#include "global.h"

#include "platform/thread.h"

#include <procstart/global.h>

static gint any_defined;

void procstart__register_global(gpointer *module, const char *name, ProcstartGetter_ type,
                                void *(*locate)(void)) {
    /* A definition in a header comes once from each file that includes it. */
    const PstModule *known = g_atomic_pointer_get(module);
    for (const PstSymbol *other = known != NULL ? pst_module_symbols(known, PST_SYMBOL_GLOBAL)
                                                : NULL;
         other != NULL; other = other->next)
        if (((const PstGlobal *)other)->locate() == locate())
            return;

    PstGlobal *global = g_new(PstGlobal, 1);
    *global = (PstGlobal){.symbol.name = name, .type = type, .locate = locate};
    pst_symbol_link(&global->symbol, PST_SYMBOL_GLOBAL, module, NULL);
    g_atomic_int_set(&any_defined, TRUE);
}

GPtrArray *pst_globals_list(void) {
    if (!g_atomic_int_get(&any_defined))
        return NULL;
    /* Both modules and symbols are listed newest first. */
    GPtrArray *globals = g_ptr_array_new();
    for (const PstModule *module = pst_modules(); module != NULL; module = module->next)
        for (const PstSymbol *symbol = pst_module_symbols(module, PST_SYMBOL_GLOBAL);
             symbol != NULL; symbol = symbol->next)
            g_ptr_array_insert(globals, 0, (gpointer)(guintptr)symbol);
    return globals;
}

guint pst_global_count_namesakes(const PstGlobal *global) {
    guint count = 0;
    for (const PstSymbol *other = global->symbol.next; other != NULL; other = other->next)
        count += strcmp(other->name, global->symbol.name) == 0;
    return count;
}

const PstGlobal *pst_global_find_namesake(const PstGlobal *global, guint n_earlier) {
    for (const PstSymbol *other = &global->symbol; other != NULL; other = other->next)
        if (strcmp(other->name, global->symbol.name) == 0 &&
            pst_global_count_namesakes((const PstGlobal *)other) == n_earlier)
            return (const PstGlobal *)other;
    return NULL;
}

void *pst_global_abandon_value(const PstGlobal *global) {
    const ProcstartType *type = global->type();
    void *variable = global->locate();
    if (!pst_is_zero(variable, type->size))
        pst_keep_reachable(g_memdup2(variable, type->size));
    return variable;
}
