/* The roles that a child can be given. entry.c has their table, and calls one after the greeting.
 */
#ifndef PST_CHILD_ENTRY_H
#define PST_CHILD_ENTRY_H

#include "exit.h"
#include "parent.h"
#include "src/config/lineage.h"

G_GNUC_NORETURN void pst_task_main(PstParent *parent);
G_GNUC_NORETURN void pst_server_main(PstParent *parent);
G_GNUC_NORETURN void pst_worker_main(PstParent *parent);
G_GNUC_NORETURN void pst_agent_main(PstParent *parent);

#endif
