/* In a new child: taking on what its greeting hands down. */
#ifndef PST_CHILD_INHERIT_H
#define PST_CHILD_INHERIT_H

#include "parent.h"

/* Reads the globals that follow the greeting, too. It gives up if any of it fails. */
void pst_child_inherit(PstParent *parent, gboolean spawned);

#endif
