/* How a parent names a task or a global to its child: by module, build and name, and with its
 * types, so that the child can compare them with its own. */
#ifndef PST_WIRE_DESCRIPTION_H
#define PST_WIRE_DESCRIPTION_H

#include "src/registry/registry.h"

typedef struct PstGlobal PstGlobal;

/* Both are (transfer none), and made once. CONFIG if it or a type is badly defined. */
GBytes *pst_task_describe(const ProcstartTask *task, GError **error);
GBytes *pst_global_describe(const PstGlobal *global, GError **error);

/* In a fork server: does once what each of its children would do to read its first description. */
void pst_descriptions_prepare(void);

/* In a child: finds the described task, and loads its module if need be. MISMATCH names the missing
 * function, the module whose build differs, or the type and its first differing field. */
const ProcstartTask *pst_task_resolve(const guint8 *description, gsize size, GError **error);

/* The same for a global. Another program need not have it, and then gets TRUE with NULL. */
gboolean pst_global_resolve(GBytes *description, const PstGlobal **global, GError **error);

#endif
