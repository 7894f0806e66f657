/* Opening the streams and descriptors that one child is given. */
#include "setup.h"

#include "platform/file.h"

static PstObject *open_stream(const PstSnapshot *snapshot, const ProcstartLauncher *launcher,
                              int stream, const PstGrant *grants, PstObject **pipes,
                              GError **error) {
    gboolean is_input = stream == PROCSTART_STREAM_STDIN;
    ProcstartRedirect redirect = launcher->redirects[stream];
    gboolean is_served_by_us =
        redirect == PROCSTART_REDIRECT_CAPTURE || (is_input && launcher->input != NULL);
    if (is_served_by_us || redirect == PROCSTART_REDIRECT_PIPE) {
        PstObject *theirs = NULL;
        pst_pipe_new(is_served_by_us ? PST_PIPE_NONBLOCKING : PST_PIPE_PLAIN, is_input,
                     &pipes[stream], &theirs, error);
        return theirs;
    }
    if (launcher->job.files[stream].path != NULL)
        return pst_object_ref(pst_snapshot_get_file(snapshot, stream));
    if (redirect == PROCSTART_REDIRECT_STDOUT)
        return pst_object_ref(grants[PROCSTART_STREAM_STDOUT].file);
    return redirect == PROCSTART_REDIRECT_NULL ? pst_file_open_null(error)
                                               : pst_snapshot_open_stream(snapshot, stream, error);
}

static gboolean fill_in(PstChildSetup *setup, const PstSnapshot *snapshot,
                        const ProcstartLauncher *launcher, PstObject *link, PstObject **pipes,
                        GError **error) {
    guint n_passed = launcher->passed != NULL ? launcher->passed->len : 0;
    PstGrant *grants = g_new0(PstGrant, PST_N_STREAMS + n_passed);
    *setup = (PstChildSetup){
        .environment = pst_snapshot_get_environment(snapshot),
        .grants = grants,
        .n_grants = PST_N_STREAMS,
        .link = link,
        .own_group = pst_launcher_has_own_group(launcher),
        .detached = launcher->detached,
    };

    for (guint i = 0; i < n_passed; i++) {
        const PstPassedFd *passed = &g_array_index(launcher->passed, PstPassedFd, i);
        PstGrant *grant =
            &grants[passed->child_fd < PST_N_STREAMS ? (gsize)passed->child_fd : setup->n_grants++];
        grant->target = passed->child_fd;
        grant->file = passed->copy != NULL ? pst_object_ref(passed->copy)
                                           : pst_file_borrow(passed->fd, error);
        if (grant->file == NULL)
            return FALSE;
    }
    for (int stream = 0; stream < PST_N_STREAMS; stream++) {
        if (grants[stream].file == NULL)
            grants[stream] =
                (PstGrant){open_stream(snapshot, launcher, stream, grants, pipes, error), stream};
        if (grants[stream].file == NULL)
            return FALSE;
    }
    return TRUE;
}

gboolean pst_setup_init(PstChildSetup *setup, const PstSnapshot *snapshot, PstObject *link,
                        PstObject **pipes, GError **error) {
    gboolean ok = fill_in(setup, snapshot, pst_snapshot_get_launcher(snapshot), link, pipes, error);
    pst_snapshot_set_directory(snapshot, setup);
    setup->options = pst_snapshot_get_options(snapshot);
    return ok;
}

gboolean pst_setup_init_for_server(PstChildSetup *setup, const PstSnapshot *snapshot,
                                   PstObject *link, GError **error) {
    gboolean ok = fill_in(setup, snapshot, pst_launcher_or_default(NULL), link, NULL, error);
    setup->role = "server";
    return ok;
}

void pst_setup_clear(PstChildSetup *setup) {
    for (gsize i = 0; i < setup->n_grants; i++)
        pst_object_unref(setup->grants[i].file);
    g_free((gpointer)(guintptr)setup->grants);
}
