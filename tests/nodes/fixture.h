/* What the tests of a pool on three nodes share. The nodes have this machine's files and process
 * ids, whether procstart-mpi or its stand-in connects them. */
#ifndef TEST_NODES_FIXTURE_H
#define TEST_NODES_FIXTURE_H

#include "tests/support/test.h"

enum {
    N_NODES = 3
};

typedef struct {
    int node, index, pid;
    int agent; /* its pid, on a node that has one */
} Place;

PROCSTART_DECLARE_TYPE(Place, Place);

/* Makes the file that its argument names, waits until that is gone, and says where it ran. */
PROCSTART_DECLARE_TASK(hold, string, Place);

/* Says where it runs, once as many items are running as the pool has workers. */
PROCSTART_DECLARE_TASK(meet, string, Place);

Place get_place(void);

/* For a task that every worker is to run once: waits for the others. The argument is one from
 * new_meeting(). */
void wait_for_others(const char *meeting);
GStrv new_meeting(guint n);

/* A pool of the default size that is then resized to that many workers on each node. */
ProcstartPool *new_pool(const ProcstartLauncher *launcher, guint n_per_node);

/* Keeps one worker busy until the pool is freed; in an idle pool, that of this node. Each needs a
 * file name of its own. */
ProcstartFuture *occupy_worker(ProcstartPool *pool, const char *name);

/* Runs meet on n workers, and gives their places by node and then by index. */
Place *find_workers(ProcstartPool *pool, guint n);

/* The path that the other nodes are told to run, if it is not NULL. */
extern const char *program_elsewhere;

#endif
