/* Fuzzes what a pool makes of all that a node can say. */
#include "tests/nodes/false-agent.h"

#include <procstart.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static void drop(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                 G_GNUC_UNUSED const char *text, G_GNUC_UNUSED gpointer data) {
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer chooses the type */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    procstart_init(*argc, *argv);
    g_log_set_handler("procstart", G_LOG_LEVEL_WARNING, drop, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size) {
    FalseAgentOutcome outcome = false_agent_play(data, size);
    if (outcome.n_results + outcome.n_errors != FALSE_AGENT_FUTURES)
        g_abort();
    return 0;
}
