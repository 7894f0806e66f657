/* The caller's ends of a child's standard streams: input to feed, output to capture, plain pipes.
 */
#ifndef PST_PROCESS_STREAMS_H
#define PST_PROCESS_STREAMS_H

#include "src/loop/wait_set.h"
#include "src/start/launcher.h"

typedef struct {
    gboolean on;
    guint8 *data;
    gsize size;
    gsize capacity;
    GBytes *whole; /* once the child has ended */
    GBytes *taken; /* what was whole until it was read; the application may have borrowed it */
    gboolean is_read_live;
    gboolean is_announced; /* as ready to be read */
    PstObject *flag;       /* raised while it is; NULL until an event loop asks */
} PstCapture;

typedef struct {
    PstObject *pipes[PST_N_STREAMS];
    PstCapture captures[PST_N_STREAMS];
    GBytes *input;
    gboolean is_input_borrowed; /* it is the application's own GBytes */
    gsize n_fed;
    guint64 limit;
    gboolean discarding; /* nobody will ask for the output */
} PstStreams;

void pst_streams_init(PstStreams *streams, const ProcstartLauncher *launcher);
void pst_streams_clear(PstStreams *streams);

/* Whether the child could get stuck if nobody moved them. */
gboolean pst_streams_need_moving(const PstStreams *streams);

void pst_streams_prepare(const PstStreams *streams, PstWaitSet *set);

/* Moves those that fired, or all. TOO_LARGE if a capture has passed the limit. */
gboolean pst_streams_move(PstStreams *streams, const PstWaitSet *fired, gboolean all,
                          GError **error);

/* After the child has ended, and a last move. What its descendants write later is not waited for.
 */
void pst_streams_finish(PstStreams *streams);

void pst_streams_close_plain(PstStreams *streams);

/* Lets go of the plain pipes and the application's input, and from now on drops what is captured.
 */
void pst_streams_discard(PstStreams *streams);

/* Whether a capture holds something, or is at its end. */
gboolean pst_streams_can_read(const PstStreams *streams, ProcstartStream stream);

/* Takes what it holds. NULL if that is nothing. */
GBytes *pst_streams_read(PstStreams *streams, ProcstartStream stream);

/* Borrowed: a flag that is raised while it can be read. */
PstObject *pst_streams_get_flag(PstStreams *streams, ProcstartStream stream, GError **error);

/* Brings the flags up to date. Returns whether a capture that is read live has become ready. */
gboolean pst_streams_announce(PstStreams *streams);

/* Gives up a plain pipe, or returns -1. */
int pst_streams_take(PstStreams *streams, ProcstartStream stream);

#endif
