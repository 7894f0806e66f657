/* Dealing the indexes of workers out to nodes. */
#include "placement.h"

#define UNPLACED G_MAXUINT

static guint get_room(const PstCluster *cluster, guint node, guint n_per_node) {
    return n_per_node != 0 ? n_per_node : cluster->nodes[node].n_cpus;
}

guint64 pst_placement_count(const PstCluster *cluster, guint n_per_node) {
    guint64 count = 0;
    for (guint node = 0; node < cluster->n_nodes; node++)
        count += get_room(cluster, node, n_per_node);
    return count;
}

void pst_placement_update(GArray *places, const PstCluster *cluster, guint n_per_node) {
    guint size = (guint)pst_placement_count(cluster, n_per_node);
    guint *room = g_new(guint, cluster->n_nodes);
    for (guint node = 0; node < cluster->n_nodes; node++)
        room[node] = get_room(cluster, node, n_per_node);
    for (guint unplaced = UNPLACED; places->len < size;)
        g_array_append_val(places, unplaced);

    guint *nodes = &g_array_index(places, guint, 0);
    for (guint index = 0; index < size; index++) {
        if (nodes[index] != UNPLACED && room[nodes[index]] > 0)
            room[nodes[index]]--;
        else
            nodes[index] = UNPLACED;
    }
    for (guint index = 0, turn = 0; index < size; index++) {
        for (; nodes[index] == UNPLACED; turn = (turn + 1) % cluster->n_nodes) {
            if (room[turn] == 0)
                continue;
            room[turn]--;
            nodes[index] = turn;
        }
    }
    g_free(room);
}
