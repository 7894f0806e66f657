/* What the other layers use of the registry. Errors here give the path, the cause and the fix, as
 * whole sentences; the caller adds the task and the start method. */
#ifndef PST_REGISTRY_REGISTRY_H
#define PST_REGISTRY_REGISTRY_H

#include "platform/compiler.h"
#include "platform/object.h"

#include <procstart/registry.h>

/* Marks the definition of a function that a pool calls for each item. With a scalar the call would
 * cost more than the work, so GCC's link-time optimiser is told to inline it in other files. */
#if defined(__GNUC__) && !defined(__clang__)
#define PST_PER_ITEM __attribute__((always_inline)) inline
#else
#define PST_PER_ITEM
#endif

/* ---- types ---- */

const char *pst_type_get_name(const ProcstartType *type);
gsize pst_type_get_size(const ProcstartType *type); /* of the C type; 0 for none */

/* CONFIG if the type, or one that it reaches, is badly defined. Cheap after the first call. */
gboolean pst_type_check(const ProcstartType *type, GError **error);

/* A hash of a checked type's signature, the same for every word size and byte order. */
guint64 pst_type_get_fingerprint(const ProcstartType *type);

/* A built-in type whose C value is a pointer, or NULL, that stands for an OS object. */
typedef struct {
    const char *name;
    PstObject *(*unwrap)(gpointer value);                /* (transfer none) */
    gpointer (*wrap)(PstObject *object, GError **error); /* takes a reference of its own */
    GDestroyNotify unref;                                /* must take NULL */

    /* For a value that also has a place in a memory file, which other values may share. Both are
     * NULL otherwise. wrap_placed is then called instead of wrap. */
    PstObject *(*get_place)(gpointer value, guint32 *place); /* (transfer none) */
    gpointer (*wrap_placed)(PstObject *object, PstObject *file, guint32 place, GError **error);
} PstObjectClass;

/* Builds the type once, and keeps it in *once. */
const ProcstartType *pst_type_for_objects(gpointer *once, const PstObjectClass *object_class);

/* Closes the resources that this process opened, newest first. */
void pst_resources_close(void);

/* ---- tasks ---- */

const char *pst_task_get_name(const ProcstartTask *task);
const ProcstartType *pst_task_get_input(const ProcstartTask *task);
const ProcstartType *pst_task_get_output(const ProcstartTask *task);
gboolean pst_task_is_in_main_program(const ProcstartTask *task);
gboolean pst_task_invoke(const ProcstartTask *task, const void *arg, void *result, GError **error);

/* In a child that is another program than its parent, and in what it forks: builds are not
 * compared, and a task or callback that this program has under the same name needs no module. */
void pst_registry_set_foreign(gboolean foreign);

/* Whether this thread is loading a module for its parent. */
gboolean pst_registry_is_loading(void);

#endif
