/* A queue in the kernel that watches many objects, so that a wait costs what is ready and not what
 * is watched. The poller is itself an object, which is ready while any of its members is. */
#ifndef PST_PLATFORM_POLLER_H
#define PST_PLATFORM_POLLER_H

#include "object.h"

#define PST_POLLER_BATCH 64

typedef enum {
    PST_INTEREST_READ = 1 << 0,
    PST_INTEREST_WRITE = 1 << 1,
} PstInterest;

/* NULL if this OS has no such queue, or cannot make one now. pst_wait() does the job then. */
PstObject *pst_poller_new(void);

/* Changes what is watched of a member. before is 0 for a new one, and after is 0 to remove it,
 * which must happen before the object is freed. After FALSE the poller is of no more use. */
gboolean pst_poller_change(PstObject *poller, PstObject *member, PstInterest before,
                           PstInterest after);

/* Never blocks. Returns how many ready members it stored, which are borrowed. */
gsize pst_poller_list_ready(PstObject *poller, PstObject *ready[PST_POLLER_BATCH]);

#endif
