/* The loop that every rank runs: it moves the streams' bytes, keeps the heartbeat, and sleeps when
 * there is nothing to do. Rank 0's partners are all other ranks, and theirs is rank 0. */
#ifndef PST_MPI_RELAY_H
#define PST_MPI_RELAY_H

#include "naps.h"
#include "roll.h"
#include "src/loop/countdown.h"
#include "stream.h"

typedef struct {
    PstCountdown silence;
    gboolean is_silent;  /* for longer than the timeout; it may yet come back */
    const char *failure; /* why it is given up for good, as the end of a sentence; or NULL */
} PstPartner;

/* Gets each packet that is not part of a stream's traffic, and each CLOSE. FALSE if that rank
 * should not have sent it. */
typedef gboolean (*PstRelayListener)(gpointer data, guint rank, PstPacketHeader header);

/* It must stay at its address. */
typedef struct {
    const PstRoll *roll;
    PstPost *post;
    PstPartner *partners; /* by rank */
    GHashTable *streams;  /* by id */
    PstMonitor monitor;
    PstRelayListener listener;
    gpointer data;
    PstNaps naps;
    gint64 next_pulse;
    gint64 next_silence_check;
} PstRelay;

void pst_relay_init(PstRelay *relay, const PstRoll *roll, PstRelayListener listener, gpointer data);

/* Takes over the link. */
void pst_relay_add_stream(PstRelay *relay, guint rank, guint32 id, PstObject *link);
gboolean pst_relay_has_stream(const PstRelay *relay, guint32 id);

/* Closes the links of all streams with that rank, at once. It is not told. */
void pst_relay_drop_streams(PstRelay *relay, guint rank);

/* Why the rank cannot be reached, as the end of a sentence; or NULL. */
char *pst_relay_describe_loss(const PstRelay *relay, guint rank);
gboolean pst_relay_has_lost(const PstRelay *relay, guint rank);

/* Works for a few milliseconds, or until the object, which may be NULL, can be read. */
void pst_relay_run(PstRelay *relay, PstObject *object);

#endif
