/* Keeping a pool's nodes, and folding their waits into one. */
#include "nodes.h"

#include "introduction.h"

struct PstNodes {
    PstNodeContext *context;
    GPtrArray *list; /* node 1 comes first */
    PstMonitor monitor;
};

PstNodes *pst_nodes_connect(const PstCluster *cluster, gint64 timeout, GError **error) {
    PstNodes *nodes = g_new0(PstNodes, 1);
    nodes->list = g_ptr_array_new();
    for (guint number = 1; number < cluster->n_nodes; number++) {
        char *title = g_strdup_printf("node %u (%s)", number, cluster->nodes[number].name);
        PstObject *link = pst_cluster_connect(cluster, number, timeout, error);
        if (link == NULL) {
            g_prefix_error(error, "It cannot reach %s: ", title);
            g_free(title);
            pst_nodes_free(nodes);
            return NULL;
        }
        g_ptr_array_add(nodes->list, pst_node_new(title, link));
    }
    return nodes;
}

void pst_nodes_free(PstNodes *nodes) {
    if (nodes == NULL)
        return;
    for (guint i = 0; i < nodes->list->len; i++) {
        PstNode *node = g_ptr_array_index(nodes->list, i);
        pst_monitor_remove(&nodes->monitor, &node->entry);
        pst_node_free(node);
    }
    pst_monitor_clear(&nodes->monitor);
    g_ptr_array_unref(nodes->list);
    g_free(nodes);
}

PstNode *pst_nodes_get(const PstNodes *nodes, guint number) {
    return g_ptr_array_index(nodes->list, number - 1);
}

void pst_nodes_set_up(PstNodes *nodes, PstNodeContext *context, const PstWorkerSetup *setup,
                      const PstChoice *choice) {
    PstNodeSetup message;
    nodes->context = context;
    context->n_lost = 0;
    pst_introduction_init(&message, setup, choice, context->timeout);
    for (guint number = 1; number <= nodes->list->len; number++) {
        PstNode *node = pst_nodes_get(nodes, number);
        pst_node_join(node, context);
        pst_introduction_queue(message, number, node->title, setup, &node->connection.outbox);
        pst_node_flush(node);
    }
    procstart_clear(PstNodeSetup, &message);
}

void pst_nodes_advance(PstNodes *nodes, const PstWaitSet *fired) {
    gint64 now = g_get_monotonic_time();
    pst_monitor_collect(&nodes->monitor, fired, now);
    for (PstMonitorEntry *entry; (entry = pst_monitor_take_ready(&nodes->monitor)) != NULL;) {
        pst_node_advance(entry->owner, &entry->awaited, now);
        pst_wait_set_unmark_all(&entry->awaited);
    }
}

void pst_nodes_prepare(PstNodes *nodes, PstWaitSet *set) {
    for (PstNode *node; (node = g_queue_peek_head(&nodes->context->changed)) != NULL;) {
        PstWaitSet awaited;
        pst_wait_set_init(&awaited);
        pst_node_prepare(node, &awaited);
        pst_monitor_update(&nodes->monitor, &node->entry, &awaited);
    }
    pst_monitor_prepare(&nodes->monitor, set);
}
