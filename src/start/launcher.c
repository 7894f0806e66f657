/* The public calls that fill a launcher, and the check of its settings before a start. */
#include "launcher.h"

#include "platform/file.h"
#include "src/codec/codec.h"

#include <string.h>

static const ProcstartLauncher defaults = {.time_limit = -1, .size_limit = PST_DEFAULT_SIZE_LIMIT};

const ProcstartLauncher *pst_launcher_or_default(const ProcstartLauncher *launcher) {
    return launcher != NULL ? launcher : &defaults;
}

gboolean pst_launcher_has_own_group(const ProcstartLauncher *launcher) {
    return launcher->own_group || launcher->job.own_session;
}

ProcstartLauncher *procstart_launcher_new(void) {
    return g_memdup2(&defaults, sizeof defaults);
}

void procstart_launcher_free(ProcstartLauncher *launcher) {
    if (launcher == NULL)
        return;
    g_free(launcher->method_where);
    g_strfreev(launcher->environment);
    g_clear_pointer(&launcher->edits, g_ptr_array_unref);
    g_free(launcher->cwd);
    g_clear_pointer(&launcher->passed, g_array_unref);
    g_clear_pointer(&launcher->input, g_bytes_unref);
    g_free(launcher->executable);
    pst_job_settings_clear(&launcher->job);
    g_free(launcher);
}

static void replace_text(char **field, const char *text) {
    g_free(*field);
    *field = g_strdup(text);
}

void procstart_launcher_set_method_at(ProcstartLauncher *launcher, ProcstartMethod method,
                                      const char *where) {
    g_return_if_fail(launcher != NULL);
    launcher->has_method = TRUE;
    launcher->method = method;
    replace_text(&launcher->method_where, where != NULL ? where : "an unknown place");
}

void procstart_launcher_set_fork_with_threads(ProcstartLauncher *launcher, gboolean allowed) {
    g_return_if_fail(launcher != NULL);
    launcher->fork_with_threads = allowed;
}

void procstart_launcher_set_detached(ProcstartLauncher *launcher, gboolean detached) {
    g_return_if_fail(launcher != NULL);
    launcher->detached = detached;
}

void procstart_launcher_set_own_group(ProcstartLauncher *launcher, gboolean own_group) {
    g_return_if_fail(launcher != NULL);
    launcher->own_group = own_group;
}

void procstart_launcher_set_environ(ProcstartLauncher *launcher, const char *const *environment) {
    g_return_if_fail(launcher != NULL);
    g_strfreev(launcher->environment);
    launcher->environment = g_strdupv((char **)(guintptr)environment);
    g_clear_pointer(&launcher->edits, g_ptr_array_unref);
}

void procstart_launcher_setenv(ProcstartLauncher *launcher, const char *name,
                               const char *value_or_null) {
    g_return_if_fail(launcher != NULL && name != NULL);
    if (launcher->edits == NULL)
        launcher->edits = g_ptr_array_new_with_free_func(g_free);
    guint old;
    for (old = 0; old < launcher->edits->len && strcmp(launcher->edits->pdata[old], name) != 0;)
        old += 2;
    if (old < launcher->edits->len)
        g_ptr_array_remove_range(launcher->edits, old, 2);
    g_ptr_array_add(launcher->edits, g_strdup(name));
    g_ptr_array_add(launcher->edits, g_strdup(value_or_null));
}

void procstart_launcher_set_cwd(ProcstartLauncher *launcher, const char *directory) {
    g_return_if_fail(launcher != NULL);
    replace_text(&launcher->cwd, directory);
}

static void forget_target(ProcstartLauncher *launcher, int child_fd) {
    for (guint i = 0; launcher->passed != NULL && i < launcher->passed->len; i++)
        if (g_array_index(launcher->passed, PstPassedFd, i).child_fd == child_fd)
            g_array_remove_index(launcher->passed, i);
    if (child_fd >= 0 && child_fd < PST_N_STREAMS) {
        launcher->redirects[child_fd] = PROCSTART_REDIRECT_INHERIT;
        g_clear_pointer(&launcher->job.files[child_fd].path, g_free);
    }
    if (child_fd == PROCSTART_STREAM_STDIN)
        g_clear_pointer(&launcher->input, g_bytes_unref);
}

void procstart_launcher_redirect(ProcstartLauncher *launcher, ProcstartStream stream,
                                 ProcstartRedirect redirect) {
    g_return_if_fail(launcher != NULL && (guint)stream < PST_N_STREAMS);
    g_return_if_fail((guint)redirect <= PROCSTART_REDIRECT_STDOUT);
    forget_target(launcher, (int)stream);
    launcher->redirects[stream] = redirect;
}

static void clear_passed(gpointer passed) {
    pst_object_unref(((PstPassedFd *)passed)->copy);
}

static void add_passed(ProcstartLauncher *launcher, PstPassedFd passed) {
    if (launcher->passed == NULL) {
        launcher->passed = g_array_new(FALSE, FALSE, sizeof(PstPassedFd));
        g_array_set_clear_func(launcher->passed, clear_passed);
    }
    g_array_append_val(launcher->passed, passed);
}

void procstart_launcher_pass_fd(ProcstartLauncher *launcher, int fd, int child_fd) {
    g_return_if_fail(launcher != NULL);
    forget_target(launcher, child_fd);
    add_passed(launcher, (PstPassedFd){fd, child_fd, NULL});
}

void procstart_launcher_set_input(ProcstartLauncher *launcher, GBytes *input) {
    g_return_if_fail(launcher != NULL);
    if (input != NULL || launcher->input != NULL)
        forget_target(launcher, PROCSTART_STREAM_STDIN);
    launcher->input = input != NULL ? g_bytes_ref(input) : NULL;
}

void procstart_launcher_set_time_limit(ProcstartLauncher *launcher, gint64 time) {
    g_return_if_fail(launcher != NULL);
    launcher->time_limit = time >= 0 && time < G_MAXINT64 / 2 ? time : -1;
}

void procstart_launcher_set_memory_limit(ProcstartLauncher *launcher, guint64 bytes) {
    g_return_if_fail(launcher != NULL);
    launcher->memory_limit = bytes;
}

void procstart_launcher_set_size_limit(ProcstartLauncher *launcher, guint64 bytes) {
    g_return_if_fail(launcher != NULL);
    launcher->size_limit = bytes;
}

void procstart_launcher_set_executable(ProcstartLauncher *launcher, const char *path) {
    g_return_if_fail(launcher != NULL);
    replace_text(&launcher->executable, path);
}

static char *find_stream_problem(const ProcstartLauncher *launcher, PstLaunchUse use) {
    const ProcstartRedirect *redirects = launcher->redirects;
    if (redirects[PROCSTART_STREAM_STDIN] == PROCSTART_REDIRECT_CAPTURE)
        return g_strdup("stdin cannot be captured. Use procstart_launcher_set_input().");
    for (int i = 0; i < PST_N_STREAMS; i++) {
        if (redirects[i] == PROCSTART_REDIRECT_STDOUT && i != PROCSTART_STREAM_STDERR)
            return g_strdup("only stderr can be redirected to stdout.");
        gboolean piped =
            redirects[i] == PROCSTART_REDIRECT_PIPE || redirects[i] == PROCSTART_REDIRECT_CAPTURE;
        if (use == PST_LAUNCH_POOL && (piped || launcher->input != NULL))
            return g_strdup("a pool's workers cannot have a pipe, a capture or input each. Give "
                            "them one file with procstart_launcher_redirect_to_file() or "
                            "procstart_launcher_pass_fd().");
    }
    for (guint i = 0; launcher->passed != NULL && i < launcher->passed->len; i++) {
        int child_fd = g_array_index(launcher->passed, PstPassedFd, i).child_fd;
        if (child_fd < 0)
            return g_strdup_printf("%d is not a descriptor that a child can have.", child_fd);
    }
    return NULL;
}

static char *find_environment_problem(const ProcstartLauncher *launcher) {
    /* Windows has names that start with '='. */
    for (char **entry = launcher->environment; entry != NULL && *entry != NULL; entry++)
        if (**entry == '\0' || strchr(*entry + 1, '=') == NULL)
            return g_strdup_printf("the environment entry \"%s\" is not NAME=value.", *entry);
    for (guint i = 0; launcher->edits != NULL && i < launcher->edits->len; i += 2) {
        const char *name = launcher->edits->pdata[i];
        if (*name == '\0' || strchr(name, '=') != NULL)
            return g_strdup_printf("\"%s\" cannot name an environment variable.", name);
    }
    return NULL;
}

/* Before the start opens anything, which could give a closed number a new meaning. */
static gboolean check_passed(const ProcstartLauncher *launcher, GError **error) {
    for (guint i = 0; launcher->passed != NULL && i < launcher->passed->len; i++) {
        const PstPassedFd *passed = &g_array_index(launcher->passed, PstPassedFd, i);
        if (passed->copy != NULL)
            continue;
        PstObject *file = pst_file_borrow(passed->fd, error);
        if (file == NULL)
            return FALSE;
        pst_object_unref(file);
    }
    return TRUE;
}

gboolean pst_launcher_check(const ProcstartLauncher *launcher, PstLaunchUse use, GError **error) {
    char *problem = NULL;
    if (use == PST_LAUNCH_POOL && launcher->detached)
        problem = g_strdup("a pool's workers cannot be detached.");
    else if ((problem = find_stream_problem(launcher, use)) == NULL)
        problem = find_environment_problem(launcher);
    if (problem == NULL)
        return check_passed(launcher, error);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG, "The launcher is wrong: %s",
                problem);
    g_free(problem);
    return FALSE;
}

ProcstartLauncher *pst_launcher_copy(const ProcstartLauncher *launcher, GError **error) {
    ProcstartLauncher *copy = g_memdup2(launcher, sizeof *launcher);
    copy->method_where = g_strdup(launcher->method_where);
    copy->environment = g_strdupv(launcher->environment);
    copy->edits = NULL;
    for (guint i = 0; launcher->edits != NULL && i < launcher->edits->len; i += 2)
        procstart_launcher_setenv(copy, launcher->edits->pdata[i], launcher->edits->pdata[i + 1]);
    copy->cwd = g_strdup(launcher->cwd);
    copy->input = launcher->input != NULL ? g_bytes_ref(launcher->input) : NULL;
    copy->executable = g_strdup(launcher->executable);
    pst_job_settings_copy(&copy->job, &launcher->job);

    copy->passed = NULL;
    for (guint i = 0; copy != NULL && launcher->passed != NULL && i < launcher->passed->len; i++) {
        PstPassedFd passed = g_array_index(launcher->passed, PstPassedFd, i);
        passed.copy = pst_file_duplicate_for_child(passed.fd, passed.child_fd, error);
        add_passed(copy, passed);
        if (passed.copy == NULL)
            g_clear_pointer(&copy, procstart_launcher_free);
    }
    return copy;
}

char **pst_launcher_make_environment(const ProcstartLauncher *launcher) {
    if (launcher->edits == NULL)
        return g_strdupv(launcher->environment);
    char **environment =
        launcher->environment != NULL ? g_strdupv(launcher->environment) : g_get_environ();
    /* GLib compares names as the OS does, and unsetting removes every entry of the name. */
    for (guint i = 0; i < launcher->edits->len; i += 2) {
        const char *name = launcher->edits->pdata[i];
        environment = g_environ_unsetenv(environment, name);
        if (launcher->edits->pdata[i + 1] != NULL)
            environment = g_environ_setenv(environment, name, launcher->edits->pdata[i + 1], TRUE);
    }
    return environment != NULL ? environment : g_new0(char *, 1);
}
