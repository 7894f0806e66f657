/* From a pool's launcher and snapshot to the frames that set an agent up. */
#include "introduction.h"

#include "cluster.h"
#include "platform/relay.h"
#include "platform/self.h"

#define PULSES_PER_TIMEOUT 4

/* Batch systems and logins give each node its own value of these. */
static const char *const variables_of_a_node[] = {
    "HOSTNAME",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
    "SLURMD_NODENAME",
    "SLURM_NODEID",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_GTIDS",
    "SLURM_TASK_PID",
    "SLURM_CPUS_ON_NODE",
    "SLURM_STEP_GPUS",
    "SLURM_TOPOLOGY_ADDR",
};

static const char *find_problem(const PstWorkerSetup *setup, const PstChoice *choice) {
    const ProcstartLauncher *launcher = setup->launcher;
    if (pst_choice_copies_caller(choice))
        return "another machine cannot make a fork of this process. Use spawn or the fork server";
    if (launcher->passed != NULL && launcher->passed->len > 0)
        return "another machine cannot have a descriptor that its launcher passes. Let the "
               "initializer open the file";
    if (launcher->job.files[PROCSTART_STREAM_STDIN].path != NULL)
        return "workers on several machines cannot share a file as their stdin. Send the input as "
               "arguments";
    if (setup->initializer != NULL && setup->initializer_arg->encoded.objects != NULL)
        return "another machine cannot have the OS object in its initializer's argument. Send "
               "plain data";
    return NULL;
}

gboolean pst_introduction_check(const PstWorkerSetup *setup, const PstChoice *choice,
                                GError **error) {
    const char *problem = find_problem(setup, choice);
    if (problem != NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "The pool spans several nodes, and %s, or keep the pool on this machine with "
                    "procstart_pool_set_local().",
                    problem);
    return problem == NULL;
}

gboolean pst_introduction_share_files(ProcstartLauncher *launcher, GError **error) {
    for (int stream = PROCSTART_STREAM_STDOUT; stream < PST_N_STREAMS; stream++) {
        PstStreamFile *file = &launcher->job.files[stream];
        if (file->path == NULL || file->appends)
            continue;
        PstObject *emptied = pst_file_open_stream(file->path, PST_FILE_REPLACE, error);
        if (emptied == NULL)
            return FALSE;
        pst_object_unref(emptied);
        file->appends = TRUE;
    }
    return TRUE;
}

/* One that the application has changed is meant for its workers, wherever they are. */
static gboolean is_as_at_first(char **environment, const char *name) {
    char *first = NULL;
    gboolean is_same = !pst_self_get_first_setting(name, &first) ||
                       g_strcmp0(first, g_environ_getenv(environment, name)) == 0;
    g_free(first);
    return is_same;
}

static char **list_own_variables(const ProcstartLauncher *launcher, char **environment) {
    char **names = g_new0(char *, G_N_ELEMENTS(variables_of_a_node) + 1);
    gsize n = 0;
    for (gsize i = 0; launcher->environment == NULL && i < G_N_ELEMENTS(variables_of_a_node); i++)
        if (is_as_at_first(environment, variables_of_a_node[i]))
            names[n++] = g_strdup(variables_of_a_node[i]);
    return names;
}

static char *name_program(const ProcstartLauncher *launcher) {
    if (launcher->executable != NULL)
        return g_strdup(launcher->executable);
    return pst_is_initialized() ? pst_relay_get_program() : NULL;
}

void pst_introduction_init(PstNodeSetup *message, const PstWorkerSetup *setup,
                           const PstChoice *choice, gint64 timeout) {
    const ProcstartLauncher *launcher = setup->launcher;
    const PstSnapshot *snapshot = pst_factory_get_snapshot(setup->factory);
    PstChildSetup spawn = {.environment = pst_snapshot_get_environment(snapshot)};
    pst_snapshot_set_directory(snapshot, &spawn);
    pst_snapshot_adapt_to_loader(snapshot, &spawn);

    *message = (PstNodeSetup){
        .version = g_strdup(procstart_get_version()),
        .pulse_interval = timeout / PULSES_PER_TIMEOUT,
        .method = (gint32)choice->method,
        .chooser = g_strdup(choice->chooser),
        .has_initializer = setup->initializer != NULL,
        .program = name_program(launcher),
        .environment = g_environ_unsetenv(g_strdupv(spawn.environment), PST_CLUSTER_VARIABLE),
        .own_variables = list_own_variables(launcher, spawn.environment),
        .caller_directory = pst_directory_get_path(NULL),
        .worker_directory = g_strdup(spawn.directory),
        .fork_with_threads = launcher->fork_with_threads,
        .own_group = launcher->own_group,
        .time_limit = launcher->time_limit,
        .memory_limit = launcher->memory_limit,
        .size_limit = launcher->size_limit,
        .backtrace = launcher->backtrace,
        .forward_logs = launcher->forward_logs,
    };
    for (int stream = 0; stream < PST_N_STREAMS; stream++)
        message->redirects[stream] = (gint32)launcher->redirects[stream];
    pst_job_settings_copy(&message->job, &launcher->job);
}

void pst_introduction_queue(PstNodeSetup message, guint node, char *title,
                            const PstWorkerSetup *setup, PstOutbox *outbox) {
    PstSnapshot *snapshot = pst_factory_get_snapshot(setup->factory);
    message.node = node;
    message.title = title;
    pst_snapshot_queue_greeting(snapshot, PST_ROLE_AGENT, outbox);
    pst_message_add(outbox, PST_FRAME_NODE_SETUP, PROCSTART_TYPE(PstNodeSetup), &message, NULL);
    pst_snapshot_queue_greeting(snapshot, PST_ROLE_WORKER, outbox);
    pst_worker_setup_queue_initializer(setup, outbox);
}
