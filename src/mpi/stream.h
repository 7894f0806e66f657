/* One end of a byte stream between a pool and an agent: it carries a local link's bytes to another
 * rank, and back.
 *
 * Each side may send only a window of bytes that the other has not yet passed on to its link. So
 * every packet can be taken in at once, and a stream that nobody reads holds up no other. */
#ifndef PST_MPI_STREAM_H
#define PST_MPI_STREAM_H

#include "post.h"
#include "src/loop/monitor.h"

typedef struct {
    guint32 id;
    guint rank; /* that has the other end */
    PstPost *post;
    PstObject *link;
    PstMonitorEntry entry;

    gsize window;         /* the same at both ends */
    gsize credit;         /* how much more may be sent */
    GQueue arrived;       /* the packets that the link has not taken yet */
    gsize n_written;      /* of the first of them */
    gsize n_uncredited;   /* the bytes that have arrived, and for which no credit has gone back */
    gsize n_passed;       /* those of them that the link has taken */
    gboolean has_hung_up; /* the link's other end is gone, but its last bytes are still unread */
    gboolean is_closing;  /* the other rank's end has closed */
} PstStream;

/* Takes over the link. */
PstStream *pst_stream_new(PstPost *post, guint rank, guint32 id, PstObject *link);
void pst_stream_free(PstStream *stream);

/* Takes over a DATA, CREDIT or CLOSE packet. FALSE if it breaks the rules. */
gboolean pst_stream_receive(PstStream *stream, PstPacket *packet);

/* Moves what can be moved, and adds what to wait for. FALSE once the stream is over. */
gboolean pst_stream_advance(PstStream *stream, PstWaitSet *awaited);

#endif
