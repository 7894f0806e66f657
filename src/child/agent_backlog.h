/* The items that an agent has for one worker. The way to the pool is long, so they may be several
 * times what the worker's memory holds, and the rest wait here. */
#ifndef PST_CHILD_AGENT_BACKLOG_H
#define PST_CHILD_AGENT_BACKLOG_H

#include "src/pool/transport/transport.h"

/* It starts zeroed. */
typedef struct {
    guint n_given; /* that are outstanding with the worker */

    /* The rest is private. */
    GQueue given;
    GQueue waiting;
    guint n_finished; /* of the first given batch */
    guint64 offset;   /* for the next one */
} PstBacklog;

/* The batch must be one that an idle worker could be given. */
void pst_backlog_add(PstBacklog *backlog, GBytes *records, guint count);

gboolean pst_backlog_has_waiting(const PstBacklog *backlog);

/* The next waiting batch, if the worker has room for it. It then counts as given. */
gboolean pst_backlog_take(PstBacklog *backlog, PstItems *items);

void pst_backlog_finish(PstBacklog *backlog, guint n);

/* Drops all but the first n of the given items. With 0 it holds no memory afterwards. */
void pst_backlog_keep(PstBacklog *backlog, guint n);

#endif
