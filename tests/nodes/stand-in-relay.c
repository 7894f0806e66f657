/* Usage: stand-in-relay HOST N_NODES PROGRAM [ARGUMENT...]
 *
 * Does for a program what procstart-mpi does, with no MPI: every node is this machine, and an agent
 * gets the pool's own link. The nodes have 2, 1, 2, 1... CPUs. */
#include "platform/child.h"
#include "platform/file.h"
#include "src/loop/wait_set.h"
#include "src/pool/nodes/cluster.h"
#include "src/wire/protocol.h"

#include <stdlib.h>

#define LINK_FD 3
#define N_STREAMS 3

static void check(gboolean ok, const GError *error) {
    if (ok)
        return;
    g_printerr("stand-in-relay: %s\n", error->message);
    exit(1);
}

static PstChild *start(const char *const *argv, PstChildSetup setup, PstObject *passed) {
    GError *error = NULL;
    PstGrant grants[N_STREAMS + 1] = {[N_STREAMS] = {passed, LINK_FD}};
    for (int i = 0; i < N_STREAMS; i++)
        grants[i] = (PstGrant){pst_file_get_standard(i, NULL), i};
    setup.grants = grants;
    setup.n_grants = passed != NULL ? N_STREAMS + 1 : N_STREAMS;
    PstChild *child = pst_child_spawn(argv, &setup, &error);
    check(child != NULL, error);
    for (int i = 0; i < N_STREAMS; i++)
        pst_object_unref(grants[i].file);
    return child;
}

static PstChild *start_program(char **argv, guint n_nodes, PstObject *link) {
    g_autofree PstNodeInfo *nodes = g_new(PstNodeInfo, n_nodes);
    for (guint i = 0; i < n_nodes; i++) {
        g_autofree char *name = g_strdup_printf("n%u", i);
        nodes[i] = (PstNodeInfo){g_intern_string(name), 2 - i % 2};
    }
    g_autofree char *cluster = pst_cluster_describe(link, LINK_FD, nodes, n_nodes);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), PST_CLUSTER_VARIABLE, cluster, TRUE);
    environment = g_environ_setenv(environment, "TEST_STAND_IN_RELAY", "1", TRUE);
    return start((const char *const *)argv, (PstChildSetup){.environment = environment}, link);
}

static PstChild *start_agent(const char *host, const PstFrame *request) {
    g_autofree char *node = g_strdup_printf("%u", pst_count_read(request));
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SLURM_NODEID", node, TRUE);
    PstChildSetup setup = {.environment = environment,
                           .link = g_ptr_array_index(request->body.objects, 0),
                           .role = "agent",
                           .own_group = TRUE};
    return start((const char *const[]){host, NULL}, setup, NULL);
}

static void forget_ended(GPtrArray *agents) {
    PstExit exit;
    for (guint i = agents->len; i > 0; i--)
        if (pst_child_reap(g_ptr_array_index(agents, i - 1), &exit))
            g_ptr_array_remove_index_fast(agents, i - 1);
}

int main(int argc, char **argv) {
    GError *error = NULL;
    PstObject *ours;
    PstObject *theirs;
    if (argc < 4)
        return 2;
    check(pst_link_new_pair(&ours, &theirs, &error), error);
    PstChild *program = start_program(argv + 3, (guint)strtoul(argv[2], NULL, 10), theirs);
    GPtrArray *agents = g_ptr_array_new_with_free_func((GDestroyNotify)pst_child_discard);

    PstInbox inbox = {.limit = G_MAXUINT8};
    PstExit exit;
    while (!pst_child_reap(program, &exit)) {
        PstFrame request;
        if (pst_inbox_read(&inbox, ours, FALSE, &request, NULL) == PST_IO_DONE) {
            g_ptr_array_add(agents, start_agent(argv[1], &request));
            pst_frame_clear(&request);
        } else {
            pst_wait_for(ours, FALSE, pst_deadline_after(PST_MILLISECONDS(20)));
        }
        forget_ended(agents);
    }
    g_ptr_array_unref(agents);
    pst_child_free(program);
    pst_object_unref(ours);
    pst_object_unref(theirs);
    return exit.kind == PST_EXIT_CODE ? exit.value : 1;
}
