/* Tasks, callbacks and globals, by module and name. Nothing is ever taken out of the lists, so they
 * are read with no lock. */
#ifndef PST_REGISTRY_SYMBOL_H
#define PST_REGISTRY_SYMBOL_H

#include "type.h"

typedef enum {
    PST_SYMBOL_TASK,
    PST_SYMBOL_CALLBACK,
    PST_SYMBOL_GLOBAL,
    PST_N_SYMBOL_KINDS,
} PstSymbolKind;

typedef struct PstModule PstModule;

typedef struct PstSymbol {
    struct PstSymbol *next;
    PstModule *module;
    const char *name;
    GBytes *description; /* atomic; src/wire/description.c makes it when it is first needed */
} PstSymbol;

struct PstModule {
    PstModule *next;
    gpointer *anchor;
    char *path;     /* NULL for the main program */
    char *build_id; /* atomic; made when first needed */
    gboolean own;   /* a foreign child had it before it heard from its parent */
    PstSymbol *symbols[PST_N_SYMBOL_KINDS]; /* atomic */
};

/* Pins the module that holds anchor, and lists the symbol in it. With once, which may be NULL, it
 * lists nothing if another thread was first. */
gboolean pst_symbol_link(PstSymbol *symbol, PstSymbolKind kind, gpointer *anchor, gpointer *once);

const PstModule *pst_modules(void);
const PstSymbol *pst_module_symbols(const PstModule *module, PstSymbolKind kind);

/* module may be NULL. */
const PstSymbol *pst_module_find(const PstModule *module, PstSymbolKind kind, const char *name);

/* For messages. */
const char *pst_module_describe(const char *path);

/* "" if the module has none. */
const char *pst_module_build(PstModule *module);

/* The main program's symbol, or else the only one of that name. */
const PstSymbol *pst_symbol_find_anywhere(PstSymbolKind kind, const char *name, gboolean own_only);

/* How another process names a symbol. */
typedef struct {
    PstSymbolKind kind;
    const char *name;
    const char *path;  /* NULL for the main program */
    const char *build; /* "" if it is not known */
} PstReference;

/* Both fail with MISMATCH. */
const PstSymbol *pst_symbol_resolve(const PstReference *reference, gboolean may_load,
                                    GError **error);
gboolean pst_symbol_check_build(const PstSymbol *symbol, const PstReference *reference,
                                GError **error);

gboolean pst_registry_is_foreign(void);

/* A task begins with its symbol, so a symbol of that kind can be cast back. */
const PstSymbol *pst_task_get_symbol(const ProcstartTask *task);

/* CONFIG if the task or one of its types is badly defined. */
gboolean pst_task_check(const ProcstartTask *task, GError **error);

#endif
