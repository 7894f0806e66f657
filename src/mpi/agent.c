/* Finding, starting and ending procstart-host. */
#include "agent.h"

#include "platform/file.h"
#include "platform/relay.h"

#define HOST_NAME "procstart-host"
#define GRACE (3 * G_TIME_SPAN_SECOND)

/* It lies beside this program in a build tree, and at a fixed relative place in an installed one.
 * If it is at neither, the start fails and names the second. */
static char *find_host(void) {
    char *program = pst_relay_get_program();
    char *folder = g_path_get_dirname(program != NULL ? program : "/");
    char *path = g_build_filename(folder, HOST_NAME, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_free(path);
        path = g_canonicalize_filename(PST_HOST_DIR "/" HOST_NAME, folder);
    }
    g_free(folder);
    g_free(program);
    return path;
}

static PstChild *spawn_host(PstObject *link, char **environment, GError **error) {
    PstGrant grants[] = {{NULL, 0}, {NULL, 1}, {NULL, 2}};
    PstChildSetup setup = {.environment = environment,
                           .grants = grants,
                           .n_grants = G_N_ELEMENTS(grants),
                           .link = link,
                           .role = "agent",
                           .own_group = TRUE};
    gboolean ok = TRUE;
    for (int i = 0; ok && i < (int)G_N_ELEMENTS(grants); i++) {
        grants[i].file = i == 0 ? pst_file_open_null(error) : pst_file_get_standard(i, error);
        ok = grants[i].file != NULL;
    }
    char *path = find_host();
    PstChild *child = ok ? pst_child_spawn((const char *[]){path, NULL}, &setup, error) : NULL;
    g_free(path);
    for (gsize i = 0; i < G_N_ELEMENTS(grants); i++)
        pst_object_unref(grants[i].file);
    return child;
}

PstAgentProcess *pst_agent_process_start(PstObject *link, char **environment, GError **error) {
    PstChild *child = spawn_host(link, environment, error);
    if (child == NULL)
        return NULL;
    PstAgentProcess *agent = g_new0(PstAgentProcess, 1);
    agent->child = child;
    return agent;
}

void pst_agent_process_dismiss(PstAgentProcess *agent) {
    if (!agent->grace.is_running)
        pst_countdown_start(&agent->grace, GRACE, g_get_monotonic_time());
}

gboolean pst_agent_process_reap(PstAgentProcess *agent) {
    PstExit exit;
    if (pst_countdown_update(&agent->grace, g_get_monotonic_time()))
        pst_child_stop(agent->child, PST_STOP_KILL);
    return pst_child_reap(agent->child, &exit);
}

void pst_agent_process_free(PstAgentProcess *agent) {
    pst_child_discard(agent->child);
    g_free(agent);
}
