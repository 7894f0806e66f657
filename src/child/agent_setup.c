/* Rebuilding a pool's launcher and snapshot on another node. */
#include "agent.h"

#include "platform/thread.h"

#include <string.h>

static gboolean read_setup(PstParent *parent, PstNodeSetup *told, GError **error) {
    PstFrame frame;
    pst_parent_read(parent, &frame);
    gboolean is_read = frame.kind == PST_FRAME_NODE_SETUP &&
                       pst_decode(PROCSTART_TYPE(PstNodeSetup), &frame.body, 0, told, NULL);
    pst_frame_clear(&frame);
    if (is_read && strcmp(told->version, procstart_get_version()) == 0)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                "It has procstart %s, and the program has %s. Install the same on every node.",
                procstart_get_version(), is_read ? told->version : "another");
    return FALSE;
}

static ProcstartLauncher *make_launcher(const PstNodeSetup *told) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    launcher->environment =
        told->environment != NULL ? g_strdupv(told->environment) : g_new0(char *, 1);
    for (char **name = told->own_variables; *name != NULL; name++)
        procstart_launcher_setenv(launcher, *name, g_getenv(*name));
    launcher->executable = g_strdup(told->program);
    launcher->cwd = g_strdup(told->worker_directory);
    launcher->fork_with_threads = told->fork_with_threads;
    launcher->own_group = told->own_group;
    for (int stream = 0; stream < PST_N_STREAMS; stream++)
        launcher->redirects[stream] = (ProcstartRedirect)told->redirects[stream];
    launcher->time_limit = told->time_limit;
    launcher->memory_limit = told->memory_limit;
    launcher->size_limit = told->size_limit;
    launcher->backtrace = told->backtrace;
    pst_job_settings_copy(&launcher->job, &told->job);
    return launcher;
}

/* Paths in the launcher are relative to the caller's directory. If only that is missing here, the
 * start says what it could not find. */
static gboolean make_factory(PstAgent *agent, GError **error) {
    const PstNodeSetup *told = &agent->told;
    if (told->caller_directory != NULL)
        pst_directory_enter(told->caller_directory, NULL);
    agent->choice = (PstChoice){(ProcstartMethod)told->method, told->chooser};
    agent->setup.launcher = make_launcher(told);
    agent->setup.factory =
        pst_factory_new(agent->setup.launcher, &agent->choice, PST_LAUNCH_POOL, error);
    return agent->setup.factory != NULL;
}

static gboolean read_greeting(PstParent *parent, PstAgent *agent, GError **error) {
    PstFrame frame;
    PstHello hello;
    pst_parent_read(parent, &frame);
    gboolean is_read = pst_hello_read(&frame, &hello, error);
    pst_frame_clear(&frame);
    if (!is_read)
        return FALSE;

    hello.node = agent->told.node;
    PstEncoded *values = g_new0(PstEncoded, hello.n_globals);
    for (guint i = 0; i < hello.n_globals; i++) {
        pst_parent_read(parent, &frame);
        values[i] = pst_frame_get_body(&frame);
        pst_keep_reachable(frame.body.owner); /* it lasts as long as the agent */
    }
    pst_snapshot_replace_greeting(pst_factory_get_snapshot(agent->setup.factory), &hello, values);
    return TRUE;
}

static void read_initializer(PstParent *parent, PstWorkerSetup *setup) {
    PstFrame frame;
    pst_parent_read(parent, &frame);
    setup->initializer = frame.body.owner;
    pst_parent_read(parent, &frame);
    setup->initializer_arg = pst_out_of_line_adopt(&frame);
}

void pst_agent_set_up(PstAgent *agent, PstParent *parent) {
    GError *failure = NULL;
    if (!read_setup(parent, &agent->told, &failure) || !make_factory(agent, &failure) ||
        !read_greeting(parent, agent, &failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    if (agent->told.has_initializer)
        read_initializer(parent, &agent->setup);
    agent->setup.logs = agent->told.forward_logs ? pst_log_queue_new() : NULL;
    agent->setup.tasks = g_ptr_array_new();
    agent->setup.scratch = g_malloc(PST_MAX_OUTSTANDING_BYTES);
    agent->pool = (PstConnection){.link = parent->link, .inbox = parent->inbox};
    agent->pool.inbox.is_shared = TRUE;
}
