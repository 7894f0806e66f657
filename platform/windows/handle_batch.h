/* Objects on their way over a link.
 *
 * A handle must belong to some process, yet the sender may exit. So the sender parks copies in a
 * broker. Between a parent and its child, that is the receiver. Over a channel the receiver is not
 * known, and it is the sender's topmost ancestor that still runs, or else the sender. Any two
 * holders of a channel agree on that for as long as they have a living ancestor in common.
 *
 * The copies are listed in a manifest, a section that the broker holds too, and the link carries
 * only a ticket for it. A ticket is worth nothing without the manifest's random key, and each
 * listed handle can be taken once, so no garbage on a link makes anybody close a handle. The broker
 * watches the receiving end, and closes what is left when every copy of that end is gone. */
#ifndef PST_PLATFORM_WINDOWS_HANDLE_BATCH_H
#define PST_PLATFORM_WINDOWS_HANDLE_BATCH_H

#include "internal.h"

typedef struct {
    guint64 key;
    guint32 broker;   /* its process id */
    guint32 manifest; /* a handle in the broker */
} PstTicket;

typedef struct {
    HANDLE process;
    HANDLE mailbox; /* NULL for this process, and for a child: its batches go when it does */
    DWORD id;
} PstBroker;

/* Where a link end's writes lead. */
typedef struct {
    guint64 link_id;
    HANDLE life;             /* the sender's PST_LINK_PEER_LIFE */
    const PstBroker *holder; /* the only process with the other end, or NULL if that is not known */
} PstDestination;

gboolean pst_handle_batch_park(PstObject *const *objects, gsize n,
                               const PstDestination *destination, PstTicket *ticket,
                               GError **error);

/* Both use the ticket up, whatever comes of it. holder is NULL, or the one it was parked with. */
gboolean pst_handle_batch_claim(const PstTicket *ticket, gsize n, GPtrArray *objects,
                                GError **error);
void pst_handle_batch_discard(const PstTicket *ticket, const PstBroker *holder);

/* Both mark a connection, whose ends are never sent on. The first is called in the parent, on the
 * child's end, before the other end is used. */
void pst_link_give_to_child(PstObject *link, HANDLE process);
void pst_link_lead_to_parent(PstObject *link);

#endif
