/* The sockets that are kept for their receivers, and the thread that lets go of them. It runs only
 * while there are any.
 *
 * This process may be killed or suspended, so a keeper holds each message's sockets: a shell that
 * waits for the receipt to close. Only if that cannot be started does this process hold them. */
#include "transit.h"

#include "os.h"
#include "platform/cancel.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* A wait is not woken when the host closes its descriptors. */
#define CHECK_INTERVAL G_TIME_SPAN_SECOND

typedef struct {
    PstObject *watch;   /* the receipt's reading end */
    GPtrArray *sockets; /* empty if there is a keeper */
    pid_t keeper;       /* or 0 */
    gboolean over_channel;
} Batch;

/* Under the leaf lock. */
static GSList *batches;
static PstObject *news; /* a flag that wakes the thread, or NULL if that does not run */

/* Held through a sweep, so that the sockets are closed when any sweep returns. */
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER;

static void free_batch(gpointer data) {
    Batch *batch = data;
    if (batch->keeper != 0)
        pst_group_guard_finish(batch->keeper, 0);
    pst_object_unref(batch->watch);
    g_ptr_array_unref(batch->sockets);
    g_free(batch);
}

void pst_transit_sweep(void) {
    if (!pst_os_flushes_sockets_in_transit)
        return;
    GSList *arrived = NULL;
    pst_cancel_defer();
    pthread_mutex_lock(&sweeping);
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (GSList *node = batches, *next; node != NULL; node = next) {
        next = node->next;
        PstObject *watch = ((Batch *)node->data)->watch;
        if (pst_object_is_lost(watch) || poll(&(struct pollfd){watch->fd, POLLIN, 0}, 1, 0) == 1) {
            batches = g_slist_remove_link(batches, node);
            arrived = g_slist_concat(node, arrived);
        }
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    g_slist_free_full(arrived, free_batch);
    pthread_mutex_unlock(&sweeping);
    pst_cancel_resume();
}

/* Needs the lock. Unless it lists all, it lists those that a child must await before it exits. */
static GArray *list_watches(gboolean all) {
    GArray *items = g_array_new(FALSE, FALSE, sizeof(PstWaitItem));
    for (GSList *node = batches; node != NULL; node = node->next) {
        const Batch *batch = node->data;
        if (all || (batch->keeper == 0 && !batch->over_channel))
            g_array_append_vals(items, &(PstWaitItem){.object = pst_object_ref(batch->watch)}, 1);
    }
    return items;
}

/* Waits for one of the watches, or for the flag if there is one. FALSE if there are no watches. */
static gboolean await_arrival(GArray *items, PstObject *flag) {
    gboolean any = items->len > 0;
    if (any && flag != NULL && !pst_object_is_lost(flag))
        g_array_append_vals(items, &(PstWaitItem){.object = pst_object_ref(flag)}, 1);
    if (any)
        pst_wait(&g_array_index(items, PstWaitItem, 0), items->len, CHECK_INTERVAL);
    for (guint i = 0; i < items->len; i++)
        pst_object_unref(g_array_index(items, PstWaitItem, i).object);
    g_array_unref(items);
    pst_transit_sweep();
    return any;
}

static void watch_batches(gpointer flag) {
    GArray *items;
    do {
        pst_flag_lower(flag);
        pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
        items = list_watches(TRUE);
        if (items->len == 0)
            news = NULL;
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    } while (await_arrival(items, flag));
    pst_object_unref(flag);
}

void pst_transit_finish(void) {
    GArray *items;
    if (!pst_os_flushes_sockets_in_transit)
        return;
    do {
        pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
        items = list_watches(FALSE);
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    } while (await_arrival(items, NULL));
}

/* The parent goes on keeping them. Here they would only keep a channel from closing. */
static void forget_in_child(void) {
    sweeping = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pst_keep_reachable(g_steal_pointer(&news));
    g_slist_free_full(g_steal_pointer(&batches), free_batch);
}

/* This is done on first use, so that it comes after the handler that frees the global locks. */
static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

/* Lists the batch if the thread runs, or can be started with that flag, which may be NULL. */
static gboolean list_batch(Batch *batch, PstObject *flag, GError **error) {
    PstThread *thread = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    if (news == NULL && flag != NULL) {
        thread = pst_thread_start(watch_batches, flag, error);
        news = thread != NULL ? pst_object_ref(flag) : NULL;
    }
    gboolean listed = news != NULL;
    if (listed) {
        batches = g_slist_prepend(batches, batch);
        pst_flag_raise(news);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (thread != NULL)
        pst_thread_detach(thread);
    return listed;
}

static gboolean add_batch(Batch *batch, GError **error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pst_object_mark_lasting(batch->watch);
    for (guint i = 0; i < batch->sockets->len; i++)
        pst_object_mark_lasting(batch->sockets->pdata[i]);
    if (list_batch(batch, NULL, NULL))
        return TRUE;
    PstObject *flag = pst_flag_new(error);
    pst_object_mark_lasting(flag);
    pst_object_mark_lasting(flag != NULL ? flag->paired : NULL);
    gboolean listed = flag != NULL && list_batch(batch, flag, error);
    pst_object_unref(flag);
    return listed;
}

static GPtrArray *list_sockets(PstObject *const *objects, gsize n) {
    GPtrArray *sockets = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    for (gsize i = 0; i < n; i++) {
        struct stat status;
        if (objects[i]->published &&
            (fstat(objects[i]->fd, &status) < 0 || S_ISSOCK(status.st_mode)))
            g_ptr_array_add(sockets, pst_object_ref(objects[i]));
    }
    return sockets;
}

static void add_step(GArray *steps, int source, int target) {
    g_array_append_vals(steps, &(PstStep){source, target}, 1);
}

static gint compare_descriptors(gconstpointer a, gconstpointer b) {
    return (*(PstObject *const *)a)->fd - (*(PstObject *const *)b)->fd;
}

/* Moves the sockets down in order, so that none is overwritten. Each goes by way of stdout, since
 * it may be in its place already and would then close on exec. Returns the highest number used. */
static int plan_keeper(const Batch *batch, GArray *steps) {
    int highest = STDERR_FILENO;
    g_ptr_array_sort(batch->sockets, compare_descriptors);
    add_step(steps, batch->watch->fd, STDIN_FILENO);
    for (guint i = 0; i < batch->sockets->len; i++) {
        const PstObject *socket = batch->sockets->pdata[i];
        if (i > 0 && socket == batch->sockets->pdata[i - 1])
            continue;
        add_step(steps, socket->fd, STDOUT_FILENO);
        add_step(steps, STDOUT_FILENO, ++highest);
    }
    add_step(steps, STDIN_FILENO, STDOUT_FILENO);
    add_step(steps, STDIN_FILENO, STDERR_FILENO);
    return highest;
}

/* It has a group of its own, so that it outlives this one's. Returns its pid, or 0. */
static pid_t start_keeper(const Batch *batch) {
    static char *const argv[] = {"procstart-socket-keeper", "-c", "read -r _", NULL};
    static char *const no_variables[] = {NULL};
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(PstStep));
    int highest = plan_keeper(batch, steps);
    PstLaunch launch = {
        .path = "/bin/sh",
        .argv = argv,
        .environment = no_variables,
        .directory = -1,
        .steps = (const PstStep *)(gconstpointer)steps->data,
        .n_steps = steps->len,
        .highest = highest,
        .own_group = TRUE,
    };
    pid_t keeper = 0;
    int failure = pst_launch(&launch, &keeper);
    g_array_unref(steps);
    return failure == 0 ? keeper : 0;
}

gboolean pst_transit_keep(const PstObject *link, PstObject *const *objects, gsize n,
                          PstObject **receipt, GError **error) {
    *receipt = NULL;
    if (!pst_os_flushes_sockets_in_transit || n == 0)
        return TRUE;
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){NULL, list_sockets(objects, n), 0, link->published};
    gboolean needless = batch->sockets->len == 0;
    if (needless ||
        !pst_object_open_pair(pst_os_pipe, &batch->watch, receipt, "send a socket", error)) {
        free_batch(batch);
        return needless;
    }
    batch->keeper = start_keeper(batch);
    if (batch->keeper != 0)
        g_ptr_array_set_size(batch->sockets, 0);
    if (add_batch(batch, error))
        return TRUE;
    g_clear_pointer(receipt, pst_object_unref);
    free_batch(batch);
    return FALSE;
}
