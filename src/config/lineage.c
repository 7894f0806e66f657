/* The facts of lineage.h. */
#include "lineage.h"

#include "platform/thread.h"

#include <procstart/pool.h>

static gint init_rank;
static gboolean is_child;
static guint32 own_generation;
static guint32 own_node;
static PstChildMain child_main;
static int worker_index = -1;
static guint worker_fork_count;

PstInitRank pst_get_init_rank(void) {
    return (PstInitRank)g_atomic_int_get(&init_rank);
}

void pst_set_init_rank(PstInitRank rank) {
    g_atomic_int_set(&init_rank, rank);
}

gboolean pst_is_initialized(void) {
    return pst_get_init_rank() != PST_INIT_NONE;
}

gboolean pst_is_child(void) {
    return is_child;
}

void pst_note_child(void) {
    is_child = TRUE;
}

guint32 pst_get_generation(void) {
    return own_generation;
}

void pst_set_generation(guint32 generation) {
    own_generation = generation;
}

PstChildMain pst_get_child_main(void) {
    return child_main;
}

void pst_set_child_main(PstChildMain function) {
    child_main = function;
}

void pst_set_worker_index(int index) {
    worker_index = index;
    worker_fork_count = pst_get_fork_count();
}

int procstart_worker_get_index(void) {
    return worker_fork_count == pst_get_fork_count() ? worker_index : -1;
}

guint32 pst_get_node(void) {
    return own_node;
}

void pst_set_node(guint32 node) {
    own_node = node;
}

int procstart_worker_get_node(void) {
    return procstart_worker_get_index() >= 0 ? (int)own_node : -1;
}
