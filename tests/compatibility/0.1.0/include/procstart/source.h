/** # Event loops */
#ifndef PROCSTART_SOURCE_H
#define PROCSTART_SOURCE_H

#include "base.h"

G_BEGIN_DECLS

/** A source that dispatches while the pollfd of a process, channel or pool is ready. Its callback
 * is a GSourceFunc. Destroy it before the object that the pollfd belongs to. */
PROCSTART_API_ GSource *procstart_source_new(const GPollFD *pollfd);

G_END_DECLS

#endif
