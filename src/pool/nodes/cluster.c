/* Writing and reading the list of nodes, which is "LINK CPUS@NAME CPUS@NAME...", and asking for a
 * link to one of them. */
#include "cluster.h"

#include "platform/memory.h"
#include "platform/relay.h"
#include "platform/self.h"
#include "src/config/lineage.h"
#include "src/config/settings.h"
#include "src/loop/wait_set.h"
#include "src/wire/protocol.h"

#include <string.h>

static char *inherited; /* the variable, if this process has the link that it names */
static gboolean is_loaded;

/* In a static program another constructor may get here first, so the reader calls this too. */
static void load(void) {
    if (is_loaded)
        return;
    is_loaded = TRUE;
    inherited = pst_self_get_setting(PST_CLUSTER_VARIABLE);
    if (inherited != NULL && !pst_relay_keep_link(inherited))
        g_clear_pointer(&inherited, g_free);
}

PROCSTART_CONSTRUCTOR_(pst_cluster_load) {
    load();
}

char *pst_cluster_describe(PstObject *link, int child_fd, const PstNodeInfo *nodes, guint n_nodes) {
    char *link_name = pst_relay_name_link(link, child_fd);
    GString *text = g_string_new(link_name);
    g_free(link_name);
    for (guint i = 0; i < n_nodes; i++)
        g_string_append_printf(text, " %u@%.*s", nodes[i].n_cpus, (int)strcspn(nodes[i].name, " "),
                               nodes[i].name);
    return g_string_free(text, FALSE);
}

static gboolean read_node(char *word, PstNodeInfo *node) {
    char *end = NULL;
    guint64 n_cpus = g_ascii_strtoull(word, &end, 10);
    *node = (PstNodeInfo){end + 1, (guint)n_cpus};
    return *end == '@' && n_cpus >= 1 && n_cpus <= PST_MAX_WORKERS;
}

static PstCluster *read_cluster(const char *text, GError **error) {
    PstCluster *cluster = g_new0(PstCluster, 1);
    cluster->words = g_strsplit(text, " ", -1);
    cluster->n_nodes = g_strv_length(cluster->words) - 1;
    cluster->nodes = g_new(PstNodeInfo, cluster->n_nodes);
    gboolean ok = cluster->n_nodes > 0;
    for (guint i = 0; ok && i < cluster->n_nodes; i++)
        ok = read_node(cluster->words[i + 1], &cluster->nodes[i]);
    if (ok)
        return cluster;
    pst_cluster_free(cluster);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        PST_CLUSTER_VARIABLE " is not a list of nodes. Leave it as procstart-mpi "
                                             "sets it, and use that of the same procstart.");
    return NULL;
}

gboolean pst_cluster_find(PstCluster **cluster, GError **error) {
    load();
    *cluster = NULL;
    if (inherited == NULL || pst_is_child())
        return TRUE;
    *cluster = read_cluster(inherited, error);
    if (*cluster == NULL)
        return FALSE;
    if ((*cluster)->n_nodes == 1)
        g_clear_pointer(cluster, pst_cluster_free);
    return TRUE;
}

void pst_cluster_free(PstCluster *cluster) {
    if (cluster == NULL)
        return;
    g_strfreev(cluster->words);
    g_free(cluster->nodes);
    g_free(cluster);
}

/* A request is so short that it goes in one write, whichever other threads are asking. */
static gboolean send_request(PstObject *relay, guint node, PstObject *theirs, gint64 timeout,
                             GError **error) {
    PstOutbox outbox = {.pieces = NULL};
    pst_object_publish(theirs); /* so that it is kept in transit, as a channel's end is */
    pst_message_add(&outbox, PST_FRAME_CONNECT, PROCSTART_TYPE(uint64), &(guint64){node}, theirs);
    PstIo io = pst_outbox_drain(&outbox, relay, pst_deadline_after(timeout), error);
    pst_outbox_clear(&outbox);
    if (io == PST_IO_AGAIN || io == PST_IO_CLOSED)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED, "procstart-mpi %s.",
                    io == PST_IO_CLOSED ? "has ended" : "does not answer");
    return io == PST_IO_DONE;
}

PstObject *pst_cluster_connect(const PstCluster *cluster, guint node, gint64 timeout,
                               GError **error) {
    PstObject *ours = NULL;
    PstObject *theirs = NULL;
    pst_memory_advise_reuse(PST_CLUSTER_TURNOVER);
    PstObject *relay = pst_relay_open_link(cluster->words[0], error);
    if (relay != NULL && pst_link_new_pair(&ours, &theirs, error) &&
        !send_request(relay, node, theirs, timeout, error))
        g_clear_pointer(&ours, pst_object_unref);
    if (ours != NULL)
        pst_link_widen(ours, PST_CLUSTER_LINK_WIDTH);
    pst_object_unref(theirs);
    pst_object_unref(relay);
    return ours;
}
