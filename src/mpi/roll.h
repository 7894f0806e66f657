/* The roll call with which a job begins: who the nodes are, and whether they fit together. */
#ifndef PST_MPI_ROLL_H
#define PST_MPI_ROLL_H

#include "src/pool/nodes/cluster.h"
#include "world.h"

typedef struct {
    PstWorld world;
    gint64 timeout;     /* rank 0's PROCSTART_NODE_TIMEOUT, which holds for all */
    PstNodeInfo *nodes; /* on rank 0 only */
} PstRoll;

/* Every rank calls it, and all get the same answer. After FALSE rank 0 has said why. */
gboolean pst_roll_call(PstRoll *roll, PstWorld world);

#endif
