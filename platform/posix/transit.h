/* Keeping sockets open while they are in transit.
 *
 * The garbage collector of macOS shuts down a socket whose only reference is in a message. So the
 * portable build sends a receipt along: the writing end of a pipe, which closes when the message is
 * claimed or thrown away. Until then the sockets are kept open. */
#ifndef PST_POSIX_TRANSIT_H
#define PST_POSIX_TRANSIT_H

#include "posix.h"

/* Defined in linux/ or portable/. */
extern const gboolean pst_os_flushes_sockets_in_transit;
extern const gboolean pst_os_peeks_descriptors; /* MSG_PEEK gives copies of them */

/* Keeps those of the objects that need it, and sets *receipt to what must be sent with them, or to
 * NULL if none does. Those that need it are the published sockets. */
gboolean pst_transit_keep(const PstObject *link, PstObject *const *objects, gsize n,
                          PstObject **receipt, GError **error);

/* Lets go of what has arrived. Otherwise a thread does that a moment later. */
void pst_transit_sweep(void);

/* Before a child exits: waits until its parent has what this process itself keeps for it, or is
 * gone. The receiver of what was sent over a channel may be waiting for this exit. */
void pst_transit_finish(void);

#endif
