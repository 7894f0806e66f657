/* Sending and receiving packets over MPI, without ever waiting. Those between two ranks keep their
 * order, and a rank that is cut off holds up no other. */
#ifndef PST_MPI_POST_H
#define PST_MPI_POST_H

#include "packet.h"

typedef struct PstPost PstPost;

/* Takes over a packet that has arrived. NULL means that MPI has failed for that rank, or that the
 * rank has sent something that is no packet. */
typedef void (*PstPostReceiver)(gpointer data, guint rank, PstPacket *packet);

/* It lasts as long as the process, since MPI may never let go of a packet. */
PstPost *pst_post_new(guint n_ranks, PstPostReceiver receiver, gpointer data);

guint pst_post_get_n_ranks(const PstPost *post);

/* Takes over the packet. A failure is reported by a later pst_post_advance(). */
void pst_post_send(PstPost *post, guint rank, PstPacket *packet);

/* Sends a packet that is only a header. */
void pst_post_tell(PstPost *post, guint rank, PstPacketHeader header);

gboolean pst_post_is_sending(const PstPost *post, guint rank);

/* The transfers that one call has finished. */
typedef struct {
    gboolean has_received;
    gboolean has_moved; /* anything but pulses, in either direction */
} PstTraffic;

/* Lets MPI work, and calls the receiver. If the caller has reason to think that nothing has come,
 * and no transfer is left, that saves the system calls of looking. */
PstTraffic pst_post_advance(PstPost *post, gboolean may_have_mail);

#endif
