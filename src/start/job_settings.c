/* Checking a launcher's settings for job control, and finding the user and files that they name. */
#include "job_settings.h"

#include "platform/error.h"

#include <procstart/launcher.h>

#include <errno.h>

#define MOST_URGENT (-20)
#define LEAST_URGENT 19

void pst_job_settings_copy(PstJobSettings *copy, const PstJobSettings *settings) {
    *copy = *settings;
    copy->user = g_strdup(settings->user);
    copy->argv0 = g_strdup(settings->argv0);
    for (int i = 0; i < PST_N_STREAMS; i++)
        copy->files[i].path = g_strdup(settings->files[i].path);
}

void pst_job_settings_clear(PstJobSettings *settings) {
    g_free(settings->user);
    g_free(settings->argv0);
    for (int i = 0; i < PST_N_STREAMS; i++)
        g_free(settings->files[i].path);
}

static gboolean check(const PstJobSettings *settings, gboolean is_program, GError **error) {
    if (settings->has_priority &&
        (settings->priority < MOST_URGENT || settings->priority > LEAST_URGENT)) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "The launcher is wrong: %d is not a priority. Give one from %d to %d.",
                    settings->priority, MOST_URGENT, LEAST_URGENT);
        pst_error_set_errno(error, EINVAL);
        return FALSE;
    }
    if (is_program || (settings->argv0 == NULL && !settings->is_verbatim))
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "The launcher is wrong: procstart_launcher_set_%s() is for programs only, and this "
                "is a task.",
                settings->argv0 != NULL ? "argv0" : "verbatim");
    return FALSE;
}

static gboolean name_one_file(const PstStreamFile *a, const PstStreamFile *b) {
    if (a->path == NULL || b->path == NULL)
        return FALSE;
    char *first = g_canonicalize_filename(a->path, NULL);
    char *second = g_canonicalize_filename(b->path, NULL);
    gboolean same = g_str_equal(first, second);
    g_free(first);
    g_free(second);
    return same;
}

/* Opened twice, one file would have two positions, and each stream would overwrite the other. */
static gboolean open_files(PstJobSetup *setup, const PstStreamFile *files, GError **error) {
    for (int i = 0; i < PST_N_STREAMS; i++) {
        if (files[i].path == NULL)
            continue;
        PstFileUse use = files[i].appends ? PST_FILE_APPEND : PST_FILE_REPLACE;
        if (i == PROCSTART_STREAM_STDERR &&
            name_one_file(&files[PROCSTART_STREAM_STDOUT], &files[i]))
            setup->files[i] = pst_object_ref(setup->files[PROCSTART_STREAM_STDOUT]);
        else
            setup->files[i] = pst_file_open_stream(
                files[i].path, i == PROCSTART_STREAM_STDIN ? PST_FILE_READ : use, error);
        if (setup->files[i] == NULL)
            return FALSE;
    }
    return TRUE;
}

/* The caller enforces the limit on the child. This one is for a program's descendants, and for a
 * caller that is suspended or gone, so it comes later. */
static guint64 choose_cpu_seconds(const PstJobSettings *settings) {
    return (guint64)(settings->cpu_limit / G_USEC_PER_SEC + settings->grace / G_USEC_PER_SEC) + 3;
}

gboolean pst_job_setup_init(PstJobSetup *setup, const PstJobSettings *settings, gboolean is_program,
                            guint64 memory_limit, GError **error) {
    *setup = (PstJobSetup){.user = NULL};
    if (!check(settings, is_program, error) ||
        (settings->user != NULL && (setup->user = pst_user_find(settings->user, error)) == NULL))
        return FALSE;
    setup->options = (PstChildOptions){
        .own_session = settings->own_session,
        .resets_signals = settings->resets_signals,
        .will_be_asked = settings->grace > 0,
        .has_priority = settings->has_priority,
        .priority = settings->priority,
        .user = setup->user,
        .memory_limit = memory_limit,
        .cpu_seconds = is_program && settings->has_cpu_limit ? choose_cpu_seconds(settings) : 0,
        .argv0 = settings->argv0,
        .is_verbatim = settings->is_verbatim,
    };
    return open_files(setup, settings->files, error);
}

void pst_job_setup_clear(PstJobSetup *setup) {
    g_free(setup->user);
    for (int i = 0; i < PST_N_STREAMS; i++)
        pst_object_unref(setup->files[i]);
}
