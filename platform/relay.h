/* The link to procstart-mpi. A program inherits it as a plain descriptor, perhaps through a script
 * or a debugger, and a variable names it. Windows has no such link. */
#ifndef PST_PLATFORM_RELAY_H
#define PST_PLATFORM_RELAY_H

#include "object.h"

/* A word for the link as a child will have it, by which the child can tell it from any other file
 * on that number. */
char *pst_relay_name_link(PstObject *link, int child_fd);

/* Whether this process has the link whose name the text begins with. If so, the programs that it
 * runs will not have it. Safe in a constructor. */
gboolean pst_relay_keep_link(const char *text);

/* A copy of that link. CLOSED if the host has closed it. */
PstObject *pst_relay_open_link(const char *text, GError **error);

/* The absolute path of this program, for other machines to run; or NULL. */
char *pst_relay_get_program(void);

#endif
