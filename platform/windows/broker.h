/* The processes that hold batches (see handle_batch.h), and this process's work as one of them. */
#ifndef PST_PLATFORM_WINDOWS_BROKER_H
#define PST_PLATFORM_WINDOWS_BROKER_H

#include "handle_batch.h"

typedef struct {
    guint64 detail;
    guint32 kind;
    LONG handles[PST_MAX_HANDLES]; /* in the broker; whoever swaps one for 0 owns it */
} PstParked;

#define PST_MANIFEST_MAGIC 0x31706d70u

typedef struct {
    guint64 key;
    guint64 link_id;
    guint32 magic;
    guint32 n;
    guint32 receiver_life; /* a handle in the broker, which alone closes it */
    LONG closed;           /* the broker has let go, and will not look again */
    PstParked objects[];
} PstManifest;

typedef enum {
    PST_NOTICE_PARKED,
    PST_NOTICE_SETTLED,
} PstNotice;

/* In a starting child: takes over an ancestor's handles. The topmost comes first. */
void pst_broker_add_ancestor(HANDLE process, HANDLE mailbox);

/* Appends, for a child, the borrowed process and mailbox of each living ancestor and of this one.
 */
gboolean pst_broker_list(GPtrArray *handles, GError **error);

/* FALSE if this process is no child. */
gboolean pst_broker_get_parent(PstBroker *broker);

/* Where to park for a receiver that is not known. */
gboolean pst_broker_choose(PstBroker *broker, GError **error);

/* FALSE unless id is this process or an ancestor. */
gboolean pst_broker_find(DWORD id, PstBroker *broker);

/* Maps the manifest. NULL if the ticket is false or used up, or the broker is gone. */
PstManifest *pst_broker_open(const PstBroker *broker, const PstTicket *ticket);

/* Closes one handle in the broker, and all that the manifest still lists. */
void pst_broker_close_handle(const PstBroker *broker, LONG value);
void pst_broker_empty(const PstBroker *broker, PstManifest *manifest);

void pst_broker_notify(const PstBroker *broker, PstNotice notice, const PstTicket *ticket);

/* Closes at once this process's batches of a link that have no receiver left. Otherwise the I/O
 * thread does that a moment later. */
void pst_broker_sweep(guint64 link_id);

#endif
