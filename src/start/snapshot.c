/* Taking a snapshot, and telling a child of it. */
#include "snapshot.h"

#include "platform/file.h"
#include "platform/module.h"
#include "src/config/lineage.h"
#include "src/registry/global.h"

struct PstSnapshot {
    const ProcstartLauncher *launcher;
    PstHello hello;            /* but for its role */
    PstEncoded *global_values; /* one for each of the greeting's globals */
    char **environment;
    char **loader_environment; /* NULL if the other will do */
    const char *loader_directory;
    PstJobSetup job;

    /* Only a pool's, since a process starts at once. */
    char *directory;
    PstObject *open_directory;
    PstObject *streams[PST_N_STREAMS];
};

/* Sets a variable, or unsets it for NULL. NULL as the environment stands for the caller's. */
static void edit_environment(char ***environment, const char *name, const char *value) {
    *environment = g_environ_unsetenv(*environment != NULL ? *environment : g_get_environ(), name);
    if (value != NULL)
        *environment = g_environ_setenv(*environment, name, value, TRUE);
    if (*environment == NULL)
        *environment = g_new0(char *, 1);
}

static const char *get_variable(const PstSnapshot *snapshot, const char *name) {
    return snapshot->environment != NULL ? g_environ_getenv(snapshot->environment, name)
                                         : g_getenv(name);
}

/* Shells and make believe PWD. One that the launcher gives is the caller's business. */
static void correct_pwd(PstSnapshot *snapshot) {
    const ProcstartLauncher *launcher = snapshot->launcher;
    const char *pwd = get_variable(snapshot, "PWD");
    if (pwd == NULL || g_strcmp0(pwd, g_getenv("PWD")) != 0 ||
        pst_directory_has_path(launcher->cwd, pwd))
        return;
    if (launcher->edits != NULL)
        for (guint i = 0; i < launcher->edits->len; i += 2)
            if (g_str_equal(launcher->edits->pdata[i], "PWD"))
                return;
    char *path = pst_directory_get_path(launcher->cwd);
    edit_environment(&snapshot->environment, "PWD", path);
    g_free(path);
}

/* A process that has dropped its rights may be in a directory that it could not enter again. */
static gboolean is_only_inheritable(const ProcstartLauncher *launcher) {
    return launcher->cwd == NULL && !pst_directory_can_enter(NULL);
}

/* A spawned child loads under the variables, and in the directory, that found this process its
 * libraries. Its greeting then tells it its own. */
static void keep_libraries(PstSnapshot *snapshot) {
    GPtrArray *own_variables = g_ptr_array_new();
    for (const char *const *name = pst_loader_variables; *name != NULL; name++) {
        const char *wanted = get_variable(snapshot, *name);
        char *value = pst_loader_choose_value(*name, wanted);
        if (g_strcmp0(value, wanted) != 0) {
            if (snapshot->loader_environment == NULL)
                snapshot->loader_environment = g_strdupv(snapshot->environment);
            edit_environment(&snapshot->loader_environment, *name, value);
            g_ptr_array_add(own_variables,
                            g_strconcat(*name, wanted != NULL ? "=" : NULL, wanted, NULL));
        }
        g_free(value);
    }
    g_ptr_array_add(own_variables, NULL);
    snapshot->hello.variables = (char **)g_ptr_array_free(own_variables, FALSE);

    const char *directory = pst_loader_get_directory();
    if (directory != NULL && pst_directory_can_enter(directory) &&
        !is_only_inheritable(snapshot->launcher))
        snapshot->hello.directory = pst_directory_get_path(snapshot->launcher->cwd);
    if (snapshot->hello.directory != NULL)
        snapshot->loader_directory = directory;
}

static gboolean add_global(PstSnapshot *snapshot, const PstGlobal *global, GError **error) {
    PstHello *hello = &snapshot->hello;
    PstCodecFlags flags = PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | hello->codec_flags |
                          (hello->copy ? PST_CODEC_INHERITED : 0);
    GBytes *description = pst_global_describe(global, error);
    PstEncoded *value = &snapshot->global_values[hello->n_globals];
    if (description != NULL &&
        pst_encode(global->type(), global->locate(), flags, hello->size_limit, value, error)) {
        hello->globals[hello->n_globals++] = g_bytes_ref(description);
        return TRUE;
    }
    pst_encoded_clear(value);
    g_prefix_error(error, "The global \"%s\", in %s, cannot cross: ", global->symbol.name,
                   pst_module_describe(global->symbol.module->path));
    return FALSE;
}

static gboolean encode_globals(PstSnapshot *snapshot, GError **error) {
    GPtrArray *globals = pst_globals_list();
    if (globals == NULL)
        return TRUE;
    snapshot->hello.globals = g_new0(GBytes *, globals->len);
    snapshot->global_values = g_new0(PstEncoded, globals->len);

    /* Without procstart_init() the child is procstart-host, which has nothing of this program. */
    gboolean has_program = pst_is_initialized() || snapshot->hello.foreign;
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < globals->len; i++) {
        const PstGlobal *global = globals->pdata[i];
        if (has_program || global->symbol.module->path != NULL)
            ok = add_global(snapshot, global, error);
    }
    g_ptr_array_unref(globals);
    return ok;
}

static gboolean prepare_greeting(PstSnapshot *snapshot, gboolean child_is_copy, GError **error) {
    const ProcstartLauncher *launcher = snapshot->launcher;
    PstHello *hello = &snapshot->hello;
    hello->foreign = launcher->executable != NULL;
    hello->copy = child_is_copy;
    hello->generation = pst_get_generation() + 1;
    hello->size_limit = launcher->size_limit;
    hello->memory_limit = launcher->memory_limit;
    hello->codec_flags = launcher->codec_flags;
    hello->node = pst_get_node();
    if ((hello->codec_flags & PST_CODEC_NODES) && !hello->foreign && pst_is_initialized())
        hello->build = pst_module_get_build_id(NULL);
    pst_guard_export(&hello->guard);
    if (!hello->copy)
        pst_locale_save(&hello->locale);
    if (!hello->copy && !hello->foreign)
        keep_libraries(snapshot);
    return encode_globals(snapshot, error);
}

/* The background thread starts replacements, long after the host may have changed all this. */
static gboolean hold_for_replacements(PstSnapshot *snapshot, GError **error) {
    const ProcstartLauncher *launcher = snapshot->launcher;
    if (snapshot->environment == NULL)
        snapshot->environment = g_get_environ();
    if (!snapshot->hello.copy) {
        snapshot->hello.state = g_new(PstProcessState, 1);
        pst_process_state_save(snapshot->hello.state);
        if (launcher->job.resets_signals)
            snapshot->hello.state->ignored_signals = 0;
    }
    for (int stream = 0; stream < PST_N_STREAMS; stream++) {
        if (launcher->redirects[stream] != PROCSTART_REDIRECT_INHERIT)
            continue;
        snapshot->streams[stream] = pst_file_hold_standard(stream, error);
        if (snapshot->streams[stream] == NULL)
            return FALSE;
    }
    if (is_only_inheritable(launcher))
        return TRUE;
    snapshot->directory = pst_directory_get_path(launcher->cwd);
    return pst_directory_hold(launcher->cwd, &snapshot->open_directory, error);
}

PstSnapshot *pst_snapshot_take(const ProcstartLauncher *launcher, PstLaunchUse use,
                               gboolean child_is_copy, GError **error) {
    PstSnapshot *snapshot = g_atomic_rc_box_new0(PstSnapshot);
    snapshot->launcher = launcher;
    snapshot->environment = pst_launcher_make_environment(launcher);
    correct_pwd(snapshot);
    gboolean is_program = use == PST_LAUNCH_PROGRAM;
    if ((is_program || prepare_greeting(snapshot, child_is_copy, error)) &&
        pst_job_setup_init(&snapshot->job, &launcher->job, is_program,
                           is_program ? launcher->memory_limit : 0, error) &&
        (use != PST_LAUNCH_POOL || hold_for_replacements(snapshot, error)))
        return snapshot;
    pst_snapshot_unref(snapshot);
    return NULL;
}

PstSnapshot *pst_snapshot_ref(PstSnapshot *snapshot) {
    return g_atomic_rc_box_acquire(snapshot);
}

static void clear_greeting(PstSnapshot *snapshot) {
    for (guint i = 0; i < snapshot->hello.n_globals; i++)
        pst_encoded_clear(&snapshot->global_values[i]);
    g_free(snapshot->global_values);
    pst_hello_clear(&snapshot->hello);
}

void pst_snapshot_replace_greeting(PstSnapshot *snapshot, const PstHello *hello,
                                   PstEncoded *global_values) {
    clear_greeting(snapshot);
    snapshot->hello = *hello;
    snapshot->global_values = global_values;
}

static void clear_snapshot(gpointer data) {
    PstSnapshot *snapshot = data;
    clear_greeting(snapshot);
    pst_job_setup_clear(&snapshot->job);
    g_strfreev(snapshot->environment);
    g_strfreev(snapshot->loader_environment);
    g_free(snapshot->directory);
    pst_object_unref(snapshot->open_directory);
    for (int stream = 0; stream < PST_N_STREAMS; stream++)
        pst_object_unref(snapshot->streams[stream]);
}

void pst_snapshot_unref(PstSnapshot *snapshot) {
    if (snapshot != NULL)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

const ProcstartLauncher *pst_snapshot_get_launcher(const PstSnapshot *snapshot) {
    return snapshot->launcher;
}

PstChildOptions pst_snapshot_get_options(const PstSnapshot *snapshot) {
    return snapshot->job.options;
}

PstObject *pst_snapshot_get_file(const PstSnapshot *snapshot, int stream) {
    return snapshot->job.files[stream];
}

char **pst_snapshot_get_environment(const PstSnapshot *snapshot) {
    return snapshot->environment;
}

void pst_snapshot_set_directory(const PstSnapshot *snapshot, PstChildSetup *setup) {
    setup->directory = snapshot->directory != NULL ? snapshot->directory : snapshot->launcher->cwd;
    setup->open_directory = snapshot->open_directory;
}

PstObject *pst_snapshot_open_stream(const PstSnapshot *snapshot, int stream, GError **error) {
    return snapshot->streams[stream] != NULL ? pst_object_ref(snapshot->streams[stream])
                                             : pst_file_get_standard(stream, error);
}

void pst_snapshot_adapt_to_loader(const PstSnapshot *snapshot, PstChildSetup *setup) {
    if (snapshot->loader_environment != NULL)
        setup->environment = snapshot->loader_environment;
    if (snapshot->loader_directory != NULL) {
        setup->directory = snapshot->loader_directory;
        setup->open_directory = NULL;
    } else if (setup->open_directory != NULL && is_only_inheritable(snapshot->launcher) &&
               !pst_directory_can_enter(snapshot->directory)) {
        setup->directory = NULL; /* the rights were dropped after the pool's start */
        setup->open_directory = NULL;
    }
}

static void release_snapshot(gpointer snapshot) {
    pst_snapshot_unref(snapshot);
}

void pst_snapshot_queue_greeting(PstSnapshot *snapshot, PstRole role, PstOutbox *outbox) {
    PstHello hello = snapshot->hello;
    hello.role = role;
    if (role == PST_ROLE_AGENT) /* it is procstart-host */
        hello.build = NULL;
    if (role == PST_ROLE_SERVER ||
        role == PST_ROLE_AGENT) { /* each of its children is told for itself */
        hello.locale = (PstLocale){.process = NULL};
        hello.directory = NULL;
        hello.globals = NULL;
        hello.n_globals = 0;
    }
    pst_hello_add(outbox, &hello);
    for (guint i = 0; i < hello.n_globals; i++)
        pst_outbox_add(outbox, PST_FRAME_VALUE, &snapshot->global_values[i], release_snapshot,
                       pst_snapshot_ref(snapshot));
}
