/* Turns a launcher into what the platform needs for one start. */
#ifndef PST_START_SETUP_H
#define PST_START_SETUP_H

#include "platform/child.h"
#include "snapshot.h"

/* pipes gets the caller's end of each stream that has one, and may be NULL if none has. On failure
 * it may hold some. link is borrowed, and may be NULL. Clear the setup either way. */
gboolean pst_setup_init(PstChildSetup *setup, const PstSnapshot *snapshot, PstObject *link,
                        PstObject **pipes, GError **error);

/* For a process that forks the children. Of the launcher's options it gets only the variables. */
gboolean pst_setup_init_for_server(PstChildSetup *setup, const PstSnapshot *snapshot,
                                   PstObject *link, GError **error);

void pst_setup_clear(PstChildSetup *setup);

#endif
