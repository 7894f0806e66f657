/* The nodes of a job, as procstart-mpi tells the program that it starts.
 *
 * That program has a link to procstart-mpi, and a variable that names the link and lists the nodes.
 * For each pool and node it sends CONNECT, with the node's number and one end of a new link.
 * procstart-mpi starts an agent there, and carries the bytes between the two without reading them.
 * If it cannot, it answers on the new link with a FAILURE. */
#ifndef PST_POOL_NODES_CLUSTER_H
#define PST_POOL_NODES_CLUSTER_H

#include "platform/object.h"

#define PST_CLUSTER_VARIABLE "PROCSTART_NODES"

/* How much each link on the way to an agent holds, so that a large value goes in large pieces. */
#define PST_CLUSTER_LINK_WIDTH ((gsize)1 << 20)

/* About how much memory a pool and an agent need for the small items that are on their way. */
#define PST_CLUSTER_TURNOVER ((gsize)4 << 20)

typedef struct {
    const char *name;
    guint n_cpus; /* at least 1 */
} PstNodeInfo;

/* The variable's value, for a program that will have the link as child_fd. It runs on node 0. */
char *pst_cluster_describe(PstObject *link, int child_fd, const PstNodeInfo *nodes, guint n_nodes);

typedef struct {
    guint n_nodes;
    PstNodeInfo *nodes;
    char **words; /* of the variable; the names point into them */
} PstCluster;

/* *cluster is NULL unless this is the program that procstart-mpi started, on several nodes. CONFIG
 * if the variable has been spoiled. */
gboolean pst_cluster_find(PstCluster **cluster, GError **error);
void pst_cluster_free(PstCluster *cluster); /* takes NULL */

/* Our end of a new link to an agent on that node. It waits for procstart-mpi to take the request,
 * for at most the timeout. */
PstObject *pst_cluster_connect(const PstCluster *cluster, guint node, gint64 timeout,
                               GError **error);

#endif
