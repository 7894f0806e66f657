/* The names by which callbacks cross. A name is one to three strings:
 *
 *   between processes   name               in the main program
 *                       name, path         from another program, which may keep it elsewhere
 *                       name, path, build  in a shared object
 *   stored              name               in the module that defines the callback's type
 *                       name, stem         in another: "blur" for libblur.so.2, "" for the program
 */
#ifndef PST_REGISTRY_CALLBACK_H
#define PST_REGISTRY_CALLBACK_H

#include "type.h"

#define PST_CALLBACK_MAX_PARTS 3

typedef void (*PstFunction)(void);

/* The parts have no NUL. */
typedef struct {
    gsize count;
    const char *parts[PST_CALLBACK_MAX_PARTS];
    gsize sizes[PST_CALLBACK_MAX_PARTS];
} PstCallbackName;

/* The message of an error from these two is the rest of a sentence that opens with a path, as in
 * "is a function that is not registered". stored asks for a name that outlives the build. */
gboolean pst_callback_get_name(const ProcstartType *type, PstFunction function, gboolean stored,
                               PstCallbackName *name, GError **error);
PstFunction pst_callback_find(const ProcstartType *type, const PstCallbackName *name,
                              gboolean stored, gboolean may_load, GError **error);

#endif
