/* The role of an agent, which runs on another node for one pool. It starts that node's workers and
 * stands between them and the pool; src/pool/nodes/messages.h has what the two say.
 *
 *   agent.c         its loop
 *   agent_setup.c   making its workers like the pool's own
 *   agent_worker.c  one worker's orders and news
 */
#ifndef PST_CHILD_AGENT_H
#define PST_CHILD_AGENT_H

#include "agent_backlog.h"
#include "parent.h"
#include "src/loop/monitor.h"
#include "src/pool/nodes/messages.h"
#include "src/wire/connection.h"

typedef struct {
    PstNodeSetup told;
    PstChoice choice;
    PstWorkerSetup setup;
    PstConnection pool;
    gsize n_log_bytes; /* that were queued since the outbox was last empty */
} PstAgent;

/* Reads all that comes before the first order. If that cannot be done it tells the pool, and exits.
 */
void pst_agent_set_up(PstAgent *agent, PstParent *parent);

typedef struct {
    PstAgent *agent;
    guint index;
    PstTransport *transport; /* NULL until it is started, and once it has ended */
    gboolean has_ended;
    gboolean was_busy; /* when the loop last counted */
    PstMonitorEntry entry;

    /* The rest is private. */
    gboolean is_leaving;
    PstBacklog backlog;
    GByteArray *results; /* records that the pool has not been told of yet, or NULL */
    guint n_results;
    gboolean is_told_running; /* the pool knows that its first item has begun */
    gint64 look_at;
} PstAgentWorker;

/* Each of these three queues the news that it causes. value is the frame that followed the order,
 * or NULL; its contents may be taken. */
void pst_agent_worker_start(PstAgentWorker *worker);
void pst_agent_worker_obey(PstAgentWorker *worker, const PstOrder *order, PstFrame *value);
void pst_agent_worker_advance(PstAgentWorker *worker, const PstWaitSet *fired, gint64 now);

/* Waits a moment for its next result, without sleeping, and then advances it. */
void pst_agent_worker_spin(PstAgentWorker *worker, PstSpinner *spinner);

/* Where to receive the argument that it is about to be given, or NULL. It may queue news too. */
GBytes *pst_agent_worker_lend_room(PstAgentWorker *worker, guint64 size);

void pst_agent_worker_prepare(PstAgentWorker *worker, PstWaitSet *set);

/* Queues what the workers have logged, unless the pool is far behind in reading. */
void pst_agent_forward_logs(PstAgent *agent);

#endif
