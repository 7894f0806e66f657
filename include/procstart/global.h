/** # Globals */
#ifndef PROCSTART_GLOBAL_H
#define PROCSTART_GLOBAL_H

#include "registry.h"

G_BEGIN_DECLS

/* The macro's arguments are a name and a type, which take no parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

/** Declares, at file scope, a global or static variable that tasks read. T is its described type,
 * which may be any that an argument may have. It works in programs and in shared objects.
 *
 * The value is encoded at each start of a task or a pool, on the thread that starts it, and is set
 * in the child before any task runs, under every method. A value that cannot cross fails the start,
 * as an argument would. The child keeps its copy until it ends, and the parent never gets it back.
 * Since 0.2.0. */
#define PROCSTART_DEFINE_GLOBAL(variable, T)                                                       \
    PROCSTART_DEFINE_GLOBAL_(variable, procstart__c_##T, procstart__type_##T)

/* The address comes from a function, so that a thread-local variable is the calling thread's. */
#define PROCSTART_DEFINE_GLOBAL_(variable, C, getter)                                              \
    PROCSTART_ASSERT_(PROCSTART_IS_(&variable, C *) ||                                             \
                          (PROCSTART_IS_STRING_(C) && PROCSTART_IS_(&variable, const char **)),    \
                      "procstart: " #variable " is const, or has the wrong type for its global");  \
    static void *procstart__locate_##variable(void) {                                              \
        return PROCSTART_CAST_(void *, &variable);                                                 \
    }                                                                                              \
    PROCSTART_CONSTRUCTOR_(procstart__link_global_##variable) {                                    \
        procstart__register_global(&procstart__module, #variable, getter,                          \
                                   procstart__locate_##variable);                                  \
    }                                                                                              \
    PROCSTART_END_

PROCSTART_API_ void procstart__register_global(gpointer *module, const char *name,
                                               ProcstartGetter_ type, void *(*locate)(void));

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

G_END_DECLS

#endif
