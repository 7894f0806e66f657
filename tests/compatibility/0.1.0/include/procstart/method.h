/** # Entry and the start method */
#ifndef PROCSTART_METHOD_H
#define PROCSTART_METHOD_H

#include "base.h"

G_BEGIN_DECLS

/** The right to choose the global start method. It is never freed. */
typedef struct ProcstartOwner ProcstartOwner;

/** The first line of main(). In a child started by procstart it does not return. The first call
 * returns the owner; a later one logs a critical and returns NULL. */
#define procstart_init(argc, argv) procstart_init_at(argc, argv, G_STRLOC)
PROCSTART_API_ ProcstartOwner *procstart_init_at(int argc, char **argv, const char *where);

/** How the process that runs a task comes to be. */
typedef enum {
    PROCSTART_METHOD_SPAWN = 1,  /* posix_spawn or CreateProcess; the default everywhere */
    PROCSTART_METHOD_FORK,       /* a copy of the caller */
    PROCSTART_METHOD_FORKSERVER, /* a copy of a small process that was spawned once */
} ProcstartMethod;

/** Whether this OS has the method. */
PROCSTART_API_ gboolean procstart_method_is_available(ProcstartMethod method);

/** "spawn", "fork" or "forkserver". */
PROCSTART_API_ const char *procstart_method_to_string(ProcstartMethod method);

/** Reads a method's name in any of the forms that PROCSTART_METHOD takes. Fails with CONFIG. */
PROCSTART_API_ gboolean procstart_method_from_string(const char *text, ProcstartMethod *method,
                                                     GError **error);

/** The global method. Reading it changes nothing. */
PROCSTART_API_ ProcstartMethod procstart_get_method(void);

/** Says who chose the global method, where and why, and lists the refused attempts and the
 * overrides. It changes nothing. Free the text with g_free(). */
PROCSTART_API_ char *procstart_explain_method(void);

/** Chooses the global method. The first choice stands: repeating it succeeds, and a different one
 * is refused with METHOD_REFUSED. */
#define procstart_set_method(owner, method, error)                                                 \
    procstart_set_method_at(owner, method, G_STRLOC, error)
PROCSTART_API_ gboolean procstart_set_method_at(ProcstartOwner *owner, ProcstartMethod method,
                                                const char *where, GError **error);

/** Replaces a choice, never silently: it needs a reason, and logs a warning that names both sides.
 * It cannot replace PROCSTART_METHOD. */
#define procstart_override_method(owner, method, reason, error)                                    \
    procstart_override_method_at(owner, method, reason, G_STRLOC, error)
PROCSTART_API_ gboolean procstart_override_method_at(ProcstartOwner *owner, ProcstartMethod method,
                                                     const char *reason, const char *where,
                                                     GError **error);

/** For libraries: this process can no longer be forked safely, under any launcher. */
#define procstart_forbid_fork(reason) procstart_forbid_fork_at(reason, G_STRLOC)
PROCSTART_API_ void procstart_forbid_fork_at(const char *reason, const char *where);

G_END_DECLS

#endif
