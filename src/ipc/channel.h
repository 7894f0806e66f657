/* What the files of a channel share. An end is a link and two queues (queue.h). A message is one
 * record, which holds an envelope, the name of the type, and the encoded value. A value that is
 * too large for that goes in a block (blocks.h), which is the record's last object or is offered by
 * its batch; the record then holds the block's serial number in the value's place. */
#ifndef PST_IPC_CHANNEL_H
#define PST_IPC_CHANNEL_H

#include "queue.h"
#include "src/loop/spinner.h"

#include <procstart/objects.h>

/* The receiver puts a value its skew past an address that is a multiple of this. */
#define PST_VALUE_ALIGNMENT 16

#define PST_MAX_NAME 63

/* More than a record ever takes up besides its value. */
#define PST_MAX_OVERHEAD 128

/* Little-endian. */
typedef struct {
    guint64 fingerprint; /* of the type */
    guint64 size;        /* of the value */
    guint32 generation;  /* of the sender */
    guint8 name_size;
    guint8 skew;
    guint8 in_block;
    guint8 offer; /* which of the batch's objects is the block, if the record has none */
} PstEnvelope;
G_STATIC_ASSERT(sizeof(PstEnvelope) == 24);

#define PST_MAX_OFFER 4

/* The blocks of the last batch in which this copy offered any. The sender's word guards it. */
typedef struct {
    guint32 n_batches; /* the queue's, while that batch is the newest */
    guint n;
    guint64 serials[PST_MAX_OFFER];
} PstOffer;

struct ProcstartChannel {
    gint refs;
    guint side; /* the direction that it receives from */
    guint fork_count;
    guint64 limit;
    PstObject *link;
    PstRegion *region;
    PstQueue in, out;
    PstOffer offer;
    gboolean has_seen_offer; /* that may still be in the link; the receiver's word guards it */
    PstSpinner for_messages, for_lead, for_room;
};

/* CLOSED if the end was left behind in the parent of this forked task. */
gboolean pst_channel_check_usable(ProcstartChannel *channel, GError **error);

/* Sets the error for AGAIN, which means that the time is up, and for CLOSED. TRUE for DONE. */
gboolean pst_channel_judge(PstIo io, const char *awaited, GError **error);

#endif
