/* The variables that PROCSTART_DEFINE_GLOBAL declares. */
#ifndef PST_REGISTRY_GLOBAL_H
#define PST_REGISTRY_GLOBAL_H

#include "symbol.h"

typedef struct PstGlobal {
    PstSymbol symbol;
    ProcstartGetter_ type;
    void *(*locate)(void);
} PstGlobal;

/* All of them, in the order of their definition, or NULL if there are none. */
GPtrArray *pst_globals_list(void);

/* Static variables of one module may share a name. This counts those that were defined earlier. */
guint pst_global_count_namesakes(const PstGlobal *global);

/* The one with that count among the global and its earlier namesakes, or NULL. */
const PstGlobal *pst_global_find_namesake(const PstGlobal *global, guint n_earlier);

/* Returns the variable, for overwriting. What it held may be a literal or be shared, and so is
 * neither freed nor left to look like a leak. */
void *pst_global_abandon_value(const PstGlobal *global);

#endif
