/* The fork server's own side: one thread that forks on request and reports how its children end. */
#include "server.h"

#include "options.h"
#include "os.h"
#include "platform/file.h"
#include "platform/link.h"
#include "platform/self.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    guint64 serial;
    gboolean own_group;
    gboolean asked;
    PstObject *reports;
} Entry;

static GHashTable *children; /* pid to Entry */
static PstObject *child_ended;

/* If the parent has closed the pipe this raises SIGPIPE, which is blocked here. */
static gboolean report(PstObject *reports, PstReport record) {
    gsize moved = 0;
    return pst_pipe_write(reports, &record, sizeof record, &moved, NULL) == PST_IO_DONE;
}

static void entry_free(gpointer data) {
    Entry *entry = data;
    pst_object_unref(entry->reports);
    g_free(entry);
}

static void reap_children(void) {
    pst_flag_lower(child_ended);
    for (;;) {
        siginfo_t info = {.si_signo = 0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
            return;
        Entry *entry = g_hash_table_lookup(children, GINT_TO_POINTER(info.si_pid));
        PstExit exit = {.kind = PST_EXIT_UNKNOWN};
        if (pst_reap_pid(info.si_pid, entry != NULL && entry->own_group && entry->asked, &exit) ==
            0) {
            /* macOS also reports a child that was only suspended, until that news is taken. */
            waitid(P_PID, (id_t)info.si_pid, &info, WSTOPPED | WCONTINUED | WNOHANG);
            continue;
        }
        if (entry != NULL)
            report(entry->reports,
                   (PstReport){.kind = PST_REPORT_ENDED, .pid = info.si_pid, .exit = exit});
        g_hash_table_remove(children, GINT_TO_POINTER(info.si_pid));
    }
}

static void read_or_exit(PstObject *link, void *data, gsize size) {
    for (gsize done = 0, moved = 0; done < size; done += moved) {
        PstIo io = pst_link_read(link, (char *)data + done, size - done, TRUE, &moved, NULL);
        if (io == PST_IO_AGAIN)
            pst_wait(&(PstWaitItem){.object = link}, 1, -1);
        else if (io != PST_IO_DONE)
            pst_self_exit(0);
    }
}

G_GNUC_NORETURN static void become_child(const PstRequest *request, const PstUser *user,
                                         int *targets, PstObject **objects,
                                         PstChildMain child_main) {
    PstGrant *grants = g_new(PstGrant, request->n_grants);
    for (guint i = 0; i < request->n_grants; i++)
        grants[i] = (PstGrant){objects[PST_REQUEST_GRANTS + i], targets[i]};
    PstChildSetup setup = {
        .environment = pst_split_strings((char *)(targets + request->n_grants),
                                         (gsize)request->environment_size),
        .grants = grants,
        .n_grants = request->n_grants,
        .link = objects[PST_REQUEST_LINK],
        .own_group = request->own_group,
        .options = {.own_session = request->own_session,
                    .resets_signals = request->resets_signals,
                    .has_priority = request->has_priority,
                    .priority = request->priority,
                    .user = user},
    };
    PstObject **ends = objects + PST_REQUEST_GRANTS + request->n_grants;
    PstLifeline lifeline = {{NULL, NULL}};
    if (request->has_lifeline)
        lifeline = (PstLifeline){{ends[0], ends[1]}};

    PstObject *directory = request->has_directory ? objects[PST_REQUEST_DIRECTORY] : NULL;
    pst_signals_handle_children(SIG_DFL);
    PstOptionFailure failure =
        pst_fork_isolate(&setup, directory, &lifeline, objects[PST_REQUEST_REPORTS]);
    /* The parent waits for this, or for the report of our end. */
    PstReport record = {.kind = failure.number == 0 ? PST_REPORT_STARTED : PST_REPORT_FAILED,
                        .pid = getpid(),
                        .failure = failure};
    if (!report(objects[PST_REQUEST_REPORTS], record) || failure.number != 0)
        pst_self_exit(1);
    pst_fork_enter(&setup, directory, child_main);
}

static void fork_child(const PstRequest *request, const PstUser *user, int *targets,
                       PstObject **objects, PstChildMain child_main) {
    pid_t pid = pst_fork_keeping_objects();
    if (pid == 0)
        become_child(request, user, targets, objects, child_main);
    if (pid < 0) {
        report(objects[PST_REQUEST_REPORTS],
               (PstReport){.kind = PST_REPORT_FAILED, .failure.number = errno});
    } else {
        Entry *entry = g_new(Entry, 1);
        *entry = (Entry){request->serial, request->own_group, FALSE,
                         pst_object_ref(objects[PST_REQUEST_REPORTS])};
        g_hash_table_insert(children, GINT_TO_POINTER(pid), entry);
    }
}

static void serve_fork(PstObject *link, const PstRequest *request, PstChildMain child_main) {
    PstUser *volatile user = g_malloc(request->user_size);
    read_or_exit(link, user, request->user_size);
    gsize size = request->n_grants * sizeof(int) + (gsize)request->environment_size;
    int *targets = g_malloc(size);
    read_or_exit(link, targets, size);

    /* If the objects did not fit, the parent sees its report pipe close. */
    guint n = PST_REQUEST_GRANTS + request->n_grants + (request->has_lifeline ? 2 : 0);
    /* The child never comes back to free it. Kept on the stack, it is no leak to a checker. */
    GPtrArray *volatile objects = g_ptr_array_new_full(n, (GDestroyNotify)pst_object_unref);
    if (pst_link_claim(link, n, objects, NULL))
        fork_child(request, user, targets, (PstObject **)objects->pdata, child_main);
    g_ptr_array_unref(objects);
    g_free(targets);
    g_free(user);
}

static void signal_if_named(gpointer pid, gpointer data, gpointer named) {
    Entry *entry = data;
    const PstRequest *request = named;
    if (entry == NULL || entry->serial != request->serial)
        return;
    if (request->kind == PST_REQUEST_SIGNAL) {
        kill(GPOINTER_TO_INT(pid), request->how);
        return;
    }
    entry->asked |= request->how != PST_STOP_WARN;
    pst_signal_pid(GPOINTER_TO_INT(pid), entry->own_group, (PstStop)request->how);
}

static void serve_request(PstObject *link, PstChildMain child_main) {
    PstRequest request;
    gsize moved = 0;
    if (pst_link_read(link, &request, sizeof request, FALSE, &moved, NULL) == PST_IO_AGAIN)
        return; /* a wait may end early */
    read_or_exit(link, (char *)&request + moved, sizeof request - moved);

    gpointer pid = GINT_TO_POINTER(request.pid);
    if (request.kind == PST_REQUEST_FORK)
        serve_fork(link, &request, child_main);
    else if (request.pid != 0)
        signal_if_named(pid, g_hash_table_lookup(children, pid), &request);
    else
        g_hash_table_foreach(children, signal_if_named, &request);
}

/* The server must not keep the parent's streams open or its directory busy, and signals that are
 * meant for the parent's whole group are not meant for it. Blocking them, unlike ignoring them,
 * leaves the dispositions that its children inherit as they are. */
static void withdraw(void) {
    pst_signals_block(NULL);
    pst_self_flush_output();
    PstObject *null = pst_file_open_null(NULL);
    for (int fd = 0; null != NULL && fd < PST_FIRST_FREE_FD; fd++)
        dup2(null->fd, fd);
    pst_object_unref(null);
    if (pst_can_enter_own_directory() && chdir("/") < 0)
        return; /* every child is given its own anyway */
}

void pst_server_serve(PstObject *link, PstChildMain child_main) {
    withdraw();
    g_random_set_seed(0); /* makes the generator here, so that each child only has to seed it */
    pst_keep_reachable(children); /* this server may descend from another */
    pst_keep_reachable(child_ended);
    children = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
    child_ended = pst_os_watch_children();
    if (child_ended == NULL)
        pst_self_exit(1);

    for (;;) {
        PstWaitItem items[] = {{.object = child_ended}, {.object = link}};
        pst_wait(items, G_N_ELEMENTS(items), -1);
        if (items[0].fired)
            reap_children();
        if (items[1].fired)
            serve_request(link, child_main);
    }
}
