/* The facts that an error of our domain carries beside its message. They survive g_error_copy(). */
#ifndef PST_PLATFORM_ERROR_H
#define PST_PLATFORM_ERROR_H

#include "child.h"

/* Where a child crashed. The copies of an error share it, in an atomic GRcBox. */
typedef struct {
    char *record; /* as the child left it; see crash.h */
    char *text;   /* atomic; made from that when it is first asked for */
} PstBacktrace;

/* Takes the record. */
PstBacktrace *pst_backtrace_new(char *record);
void pst_backtrace_unref(PstBacktrace *backtrace); /* takes NULL */

/* Several copies of the library in one process share the domain, so this layout must never change.
 */
typedef struct {
    int signal;
    gboolean has_exit_code;
    int exit_code;
    int errno_value;
    PstBacktrace *backtrace; /* a reference, or NULL */
    gint64 reserved[4];
} PstErrorFacts;

/* NULL for NULL, and for an error of another domain. */
PstErrorFacts *pst_error_get_facts(const GError *error);

/* Says how the child that the error is about ended. Either pointer may be NULL. */
void pst_error_set_exit(GError *error, PstExit exit, PstBacktrace *backtrace);

/* For an error that has just been set. error may be NULL. */
void pst_error_set_errno(GError **error, int number);

#endif
