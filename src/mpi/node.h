/* The life of every rank but the first: it starts an agent for each stream that rank 0 opens. */
#ifndef PST_MPI_NODE_H
#define PST_MPI_NODE_H

#include "roll.h"

/* The environment is the agents'. */
G_GNUC_NORETURN void pst_node_main(const PstRoll *roll, char **environment);

#endif
