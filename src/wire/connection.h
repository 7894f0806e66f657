/* One end of a link, with the frames that wait to be written and the one that is being read. */
#ifndef PST_WIRE_CONNECTION_H
#define PST_WIRE_CONNECTION_H

#include "frame.h"
#include "src/loop/wait_set.h"

/* It starts zeroed, but for the inbox's settings. Frames may be queued before it has its link. */
typedef struct {
    PstObject *link; /* NULL once it is closed */
    PstOutbox outbox;
    PstInbox inbox;
} PstConnection;

/* Writes what goes now. If the other side is gone the rest is dropped, which is no failure: what
 * that side wrote is still to be read, and may say why. */
gboolean pst_connection_flush(PstConnection *connection, GError **error);

/* Adds to a wait what reading and writing depend on. */
void pst_connection_prepare(const PstConnection *connection, PstWaitSet *set);

void pst_connection_close(PstConnection *connection);

#endif
