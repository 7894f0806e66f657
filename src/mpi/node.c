/* Serving rank 0 until it says that the job is over, or falls silent.
 *
 * Such a rank exits with 0 whatever happens, since launchers mix the ranks' codes into the job's.
 * Nor does it exit for a signal, which would have the launcher kill the program at once. */
#include "node.h"

#include "agent.h"
#include "platform/link.h"
#include "platform/rank.h"
#include "refusal.h"
#include "relay.h"
#include "say.h"

#include <stdlib.h>

/* The launcher must hear of rank 0's code before it hears of this rank's exit. Most kill this rank
 * meanwhile. */
#define TIME_FOR_ABORT (3 * G_TIME_SPAN_SECOND)

typedef enum {
    STAGE_SERVING,
    STAGE_SIGNALLED, /* it has no agents, and starts none */
    STAGE_ENDING,    /* it waits for its agents to end */
    STAGE_ENDED,
    STAGE_LEAVING,
    STAGE_ABORTING,
} Stage;

typedef struct {
    PstRelay relay;
    char **environment;
    GHashTable *agents; /* of PstAgentProcess, by their stream's id */
    Stage stage;
} Node;

static void tell_rank_0(Node *node, PstPacketKind kind, guint32 stream, guint32 count) {
    pst_post_tell(node->relay.post, 0, (PstPacketHeader){kind, stream, count});
}

static void open_stream(Node *node, guint32 id) {
    PstObject *ours = NULL;
    PstObject *theirs = NULL;
    GError *failure = NULL;
    if (node->stage != STAGE_SERVING || !pst_link_new_pair(&ours, &theirs, &failure)) {
        if (failure != NULL)
            pst_say("%s: %s", g_get_host_name(), failure->message);
        g_clear_error(&failure);
        tell_rank_0(node, PST_PACKET_CLOSE, id, 0);
        return;
    }
    pst_link_widen(theirs, PST_CLUSTER_LINK_WIDTH);
    PstAgentProcess *agent = pst_agent_process_start(theirs, node->environment, &failure);
    if (agent != NULL)
        g_hash_table_insert(node->agents, GUINT_TO_POINTER(id), agent);
    else
        pst_refuse_stream(theirs, failure);
    pst_object_unref(theirs);
    pst_relay_add_stream(&node->relay, 0, id, ours);
}

static gboolean hear(gpointer data, guint rank, PstPacketHeader header) {
    Node *node = data;
    PstAgentProcess *agent = g_hash_table_lookup(node->agents, GUINT_TO_POINTER(header.stream));
    switch (header.kind) {
    case PST_PACKET_OPEN:
        if (agent != NULL || pst_relay_has_stream(&node->relay, header.stream))
            return FALSE;
        open_stream(node, header.stream);
        return TRUE;
    case PST_PACKET_CLOSE:
        if (agent != NULL)
            pst_agent_process_dismiss(agent);
        return TRUE;
    case PST_PACKET_END:
        pst_relay_drop_streams(&node->relay, rank);
        node->stage = STAGE_ENDING;
        return TRUE;
    case PST_PACKET_LEAVE:
        node->stage = STAGE_LEAVING;
        return TRUE;
    case PST_PACKET_ABORT:
        node->stage = STAGE_ABORTING;
        return TRUE;
    default:
        return FALSE;
    }
}

static gboolean reap_agent(gpointer id, gpointer agent, gpointer data) {
    Node *node = data;
    if (!pst_relay_has_stream(&node->relay, GPOINTER_TO_UINT(id)))
        pst_agent_process_dismiss(agent);
    return pst_agent_process_reap(agent);
}

static void advance(Node *node) {
    g_hash_table_foreach_remove(node->agents, reap_agent, node);
    int signal_number = pst_rank_get_stop_signal();
    if (node->stage == STAGE_SERVING && signal_number != 0) {
        tell_rank_0(node, PST_PACKET_SIGNALLED, 0, (guint32)signal_number);
        g_hash_table_remove_all(node->agents);
        node->stage = STAGE_SIGNALLED;
    }
    if (node->stage == STAGE_ENDING && g_hash_table_size(node->agents) == 0) {
        tell_rank_0(node, PST_PACKET_ENDED, 0, 0);
        node->stage = STAGE_ENDED;
    }
}

G_GNUC_NORETURN static void leave(const Node *node) {
    if (node->stage == STAGE_LEAVING)
        pst_world_leave(0);
    if (node->stage == STAGE_ABORTING) {
        g_usleep(TIME_FOR_ABORT);
        _Exit(0);
    }
    char *reason = pst_relay_describe_loss(&node->relay, 0);
    pst_say("Node %u (%s) leaves the job. It has lost node 0: %s.", node->relay.roll->world.rank,
            g_get_host_name(), reason);
    g_free(reason);
    _Exit(0);
}

void pst_node_main(const PstRoll *roll, char **environment) {
    Node node = {.environment = environment};
    node.agents = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pst_agent_process_free);
    pst_relay_init(&node.relay, roll, hear, &node);
    while (node.stage < STAGE_LEAVING && !pst_relay_has_lost(&node.relay, 0)) {
        pst_relay_run(&node.relay, NULL);
        advance(&node);
    }
    g_hash_table_remove_all(node.agents);
    leave(&node);
}
