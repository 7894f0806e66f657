/* On which node the worker with each index is. This is a pure function. */
#ifndef PST_POOL_NODES_PLACEMENT_H
#define PST_POOL_NODES_PLACEMENT_H

#include "cluster.h"

/* How many workers there are with that many on each node, or with 0 one for each CPU. */
guint64 pst_placement_count(const PstCluster *cluster, guint n_per_node);

/* Sets that many places, each a guint, and leaves any further ones as they are. A worker keeps its
 * place while its node has room, and the others go round the nodes. */
void pst_placement_update(GArray *places, const PstCluster *cluster, guint n_per_node);

#endif
