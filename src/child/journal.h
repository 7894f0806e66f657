/* The child's end of its journal; see src/wire/journal.h. */
#ifndef PST_CHILD_JOURNAL_H
#define PST_CHILD_JOURNAL_H

#include "parent.h"

/* Begins to keep the journal that the parent asked for, if any, or gives up. */
void pst_child_open_journal(PstParent *parent);

#endif
