/* A task as a symbol, for the code that names it to another process. */
#ifndef PST_REGISTRY_TASK_H
#define PST_REGISTRY_TASK_H

#include "symbol.h"

/* A task begins with its symbol, so a symbol of that kind can be cast back. */
const PstSymbol *pst_task_get_symbol(const ProcstartTask *task);

/* CONFIG if the task or one of its types is badly defined. */
gboolean pst_task_check(const ProcstartTask *task, GError **error);

#endif
