/* The one table of start methods. Other code asks for a method's properties, and lists none. */
#ifndef PST_CONFIG_METHODS_H
#define PST_CONFIG_METHODS_H

#include <procstart/error.h>
#include <procstart/method.h>

typedef struct {
    ProcstartMethod method;
    const char *spellings[5]; /* its name, other names in lower case with no marks, and NULL */
    gboolean forks;           /* a child is a copy of a process, and begins inside the library */
    gboolean copies_caller;   /* that process is the caller, whose memory the child has */
} PstMethod;

/* NULL if the number is no method. */
const PstMethod *pst_method_find(ProcstartMethod method);

/* "spawn, fork or forkserver", as far as this OS has them. Free it with g_free(). */
char *pst_list_methods(void);

/* CONFIG if it is no method at all, METHOD_UNAVAILABLE if this OS lacks it. */
gboolean pst_check_method(ProcstartMethod method, GError **error);

#endif
