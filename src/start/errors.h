/* The wording of what goes wrong with a start. A message about a task ends with the method and who
 * chose it; the choice is NULL where there is none, as for a program. */
#ifndef PST_START_ERRORS_H
#define PST_START_ERRORS_H

#include "src/config/guard.h"

/* A start has one code, START_FAILED, for every system call that can fail in it. */
void pst_note_start_failure(GError **error);

void pst_error_append_method(GError *error, const PstChoice *choice);

/* Does both, and prefixes "Cannot <verb> <name>(): ". With a NULL name, the verb stands alone. */
void pst_error_refuse(GError **error, const PstChoice *choice, const char *verb, const char *name);

#endif
