/* The launcher's calls for job control. */
#include "launcher.h"

#include <procstart/job-control.h>

/* A time that is added to the clock must not overflow it. */
#define LONGEST_TIME (G_MAXINT64 / 4)

static void replace_text(char **field, const char *text) {
    char *copy = g_strdup(text);
    g_free(*field);
    *field = copy;
}

void procstart_launcher_set_grace(ProcstartLauncher *launcher, gint64 grace) {
    g_return_if_fail(launcher != NULL);
    launcher->job.grace = CLAMP(grace, 0, LONGEST_TIME);
}

void procstart_launcher_set_cpu_limit(ProcstartLauncher *launcher, gint64 time) {
    g_return_if_fail(launcher != NULL);
    launcher->job.has_cpu_limit = time >= 0 && time < LONGEST_TIME;
    launcher->job.cpu_limit = time;
}

void procstart_launcher_set_priority(ProcstartLauncher *launcher, int nice) {
    g_return_if_fail(launcher != NULL);
    launcher->job.has_priority = TRUE;
    launcher->job.priority = nice;
}

void procstart_launcher_set_own_session(ProcstartLauncher *launcher, gboolean own_session) {
    g_return_if_fail(launcher != NULL);
    launcher->job.own_session = own_session;
}

void procstart_launcher_set_user(ProcstartLauncher *launcher, const char *user) {
    g_return_if_fail(launcher != NULL);
    replace_text(&launcher->job.user, user);
}

void procstart_launcher_set_reset_signals(ProcstartLauncher *launcher, gboolean reset) {
    g_return_if_fail(launcher != NULL);
    launcher->job.resets_signals = reset;
}

void procstart_launcher_redirect_to_file(ProcstartLauncher *launcher, ProcstartStream stream,
                                         const char *path, gboolean append) {
    g_return_if_fail(launcher != NULL && (guint)stream < PST_N_STREAMS);
    if (path != NULL || launcher->job.files[stream].path != NULL)
        procstart_launcher_redirect(launcher, stream, PROCSTART_REDIRECT_INHERIT);
    launcher->job.files[stream] = (PstStreamFile){g_strdup(path), append};
}

void procstart_launcher_set_argv0(ProcstartLauncher *launcher, const char *argv0) {
    g_return_if_fail(launcher != NULL);
    replace_text(&launcher->job.argv0, argv0);
}

void procstart_launcher_set_verbatim(ProcstartLauncher *launcher, gboolean verbatim) {
    g_return_if_fail(launcher != NULL);
    launcher->job.is_verbatim = verbatim;
}
