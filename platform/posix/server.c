/* The fork server's own side: one thread that forks on request and reports how its children end. */
#include "server.h"

#include "os.h"
#include "platform/file.h"
#include "platform/link.h"
#include "platform/self.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <sys/wait.h>
#include <unistd.h>

/* A spare child is kept only while calls follow each other more closely than this. */
#define SPARE_LIFETIME G_TIME_SPAN_SECOND

typedef struct {
    guint64 serial;
    gboolean own_group;
    gboolean asked;
    gboolean was_spare;
    PstObject *reports;
} Entry;

typedef struct {
    PstObject *link;
    PstChildMain child_main;
    PstRehearsal rehearse; /* NULL if it keeps no spare child */
    PstSpare spare;
    gint64 spare_until;
    gint64 last_end;  /* of a child, or 0 if none has ended since the last request */
    guint n_in_a_row; /* requests that each came soon after a child's end */
} Server;

static GHashTable *children; /* pid to Entry */
static PstObject *child_ended;

static void entry_free(gpointer data) {
    Entry *entry = data;
    pst_object_unref(entry->reports);
    g_free(entry);
}

static void note_end(Server *server, pid_t pid, const Entry *entry, PstExit exit) {
    if (pid == server->spare.pid)
        pst_spare_forget(&server->spare);
    if (entry == NULL)
        return;
    pst_report_send(entry->reports, (PstReport){.kind = PST_REPORT_ENDED,
                                                .pid = pid,
                                                .was_spare = entry->was_spare,
                                                .exit = exit});
    g_hash_table_remove(children, GINT_TO_POINTER(pid));
    server->last_end = g_get_monotonic_time();
}

static void reap_children(Server *server) {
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
        note_end(server, info.si_pid, entry, exit);
    }
}

G_GNUC_NORETURN static void finish(Server *server) {
    pst_spare_dismiss(&server->spare);
    pst_self_exit(0);
}

static void start_child(Server *server, const PstOrder *order) {
    PstObject *reports = order->objects->pdata[PST_REQUEST_REPORTS];
    pid_t spare = pst_spare_take(&server->spare, order);
    pid_t pid = spare != 0 ? spare : pst_fork_keeping_objects();
    if (pid == 0)
        pst_order_become_child(order, server->child_main);
    if (pid < 0) {
        pst_report_send(reports, (PstReport){.kind = PST_REPORT_FAILED, .failure.number = errno});
        return;
    }
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.serial = order->request.serial,
                     .own_group = order->request.own_group,
                     .was_spare = spare != 0,
                     .reports = pst_object_ref(reports)};
    g_hash_table_insert(children, GINT_TO_POINTER(pid), entry);
}

/* A program that has made several calls, one soon after the other, is likely to make more. */
static void prepare_for_next(Server *server) {
    gint64 now = g_get_monotonic_time();
    if (server->last_end != 0)
        server->n_in_a_row = now - server->last_end < SPARE_LIFETIME
                                 ? MIN(server->n_in_a_row + 1, PST_CALLS_FOR_SPARE)
                                 : 0;
    gboolean is_wanted = server->last_end != 0 && server->n_in_a_row == PST_CALLS_FOR_SPARE;
    server->last_end = 0;
    if (!is_wanted || server->rehearse == NULL || server->spare.pid != 0)
        return;
    server->spare_until = now + SPARE_LIFETIME;
    pst_spare_start(&server->spare, server->rehearse, server->child_main);
}

/* If the objects did not fit, the parent sees its report pipe close. */
static void serve_fork(Server *server, const PstRequest *request) {
    PstOrder order = {.request = *request};
    PstIo io = pst_order_read(&order, server->link);
    if (io == PST_IO_CLOSED)
        finish(server);
    if (io == PST_IO_DONE)
        start_child(server, &order);
    pst_order_clear(&order);
    prepare_for_next(server);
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

static void serve_request(Server *server) {
    PstRequest request;
    gsize moved = 0;
    if (pst_link_read(server->link, &request, sizeof request, FALSE, &moved, NULL) == PST_IO_AGAIN)
        return; /* a wait may end early */
    if (!pst_request_read(server->link, (char *)&request + moved, sizeof request - moved))
        finish(server);

    gpointer pid = GINT_TO_POINTER(request.pid);
    if (request.kind == PST_REQUEST_FORK)
        serve_fork(server, &request);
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

static void serve_once(Server *server) {
    PstWaitItem items[] = {{.object = child_ended}, {.object = server->link}};
    gint64 left = MAX(server->spare_until - g_get_monotonic_time(), 0);
    if (left == 0)
        pst_spare_dismiss(&server->spare);
    pst_wait(items, G_N_ELEMENTS(items), server->spare.pid != 0 ? left : -1);
    if (items[0].fired)
        reap_children(server);
    if (items[1].fired)
        serve_request(server);
}

void pst_server_serve(PstObject *link, PstChildMain child_main, PstRehearsal rehearse) {
    withdraw();
    g_random_set_seed(0); /* makes the generator here, so that each child only has to seed it */
    pst_keep_reachable(children); /* this server may descend from another */
    pst_keep_reachable(child_ended);
    children = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
    child_ended = pst_os_watch_children();
    if (child_ended == NULL)
        pst_self_exit(1);

    Server server = {.link = link, .child_main = child_main};
    if (rehearse != NULL && pst_os_die_with_parent(FALSE))
        server.rehearse = rehearse;
    for (;;)
        serve_once(&server);
}
