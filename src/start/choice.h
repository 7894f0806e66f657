/* Settling by which method a task or a pool starts its children. */
#ifndef PST_START_CHOICE_H
#define PST_START_CHOICE_H

#include "launcher.h"
#include "src/config/guard.h"

#include <procstart/registry.h>

/* Checks the launcher and fixes the method; the caller frees the chooser. Success must be followed
 * by pst_choice_settle(), and until then the global method cannot be changed. */
gboolean pst_choice_make(PstChoice *choice, const ProcstartLauncher *launcher, PstLaunchUse use,
                         GError **error);

/* user is the task or call by which the method now counts as used, or NULL if the start was
 * refused.
 */
void pst_choice_settle(const ProcstartLauncher *launcher, const char *user);

/* Whether the children have this process's memory. */
gboolean pst_choice_copies_caller(const PstChoice *choice);

/* Whether a child could run the task, or with NULL anything. Call it with no lock held. */
gboolean pst_check_task(const ProcstartLauncher *launcher, const ProcstartTask *task,
                        GError **error);

#endif
