/* The other nodes of a pool that spans them, from its start until its workers are gone. Everything
 * here is under the pool's lock, unless it says otherwise. */
#ifndef PST_POOL_NODES_NODES_H
#define PST_POOL_NODES_NODES_H

#include "cluster.h"
#include "node.h"

/* Without the lock: asks for an agent on each node but the first. */
PstNodes *pst_nodes_connect(const PstCluster *cluster, gint64 timeout, GError **error);

/* Takes NULL. */
void pst_nodes_free(PstNodes *nodes);

/* Tells the agents how to start their workers. The context is borrowed. */
void pst_nodes_set_up(PstNodes *nodes, PstNodeContext *context, const PstWorkerSetup *setup,
                      const PstChoice *choice);

/* number is not 0. */
PstNode *pst_nodes_get(const PstNodes *nodes, guint number);

/* The workers that have news are woken, and must be advanced next. */
void pst_nodes_advance(PstNodes *nodes, const PstWaitSet *fired);
void pst_nodes_prepare(PstNodes *nodes, PstWaitSet *set);

/* Reaches a worker on whichever node the setup places it. */
extern const PstTransportClass pst_node_transport;

#endif
