/* The sockets that this process keeps for their receivers, and the thread that lets go of them. It
 * runs only while there are any. A child that exits before then leaves them to an heir: a copy of
 * itself that does nothing else. */
#include "transit.h"

#include "os.h"
#include "platform/cancel.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* How far an heir looks for descriptors of the application's to close. */
#define MOST_DESCRIPTORS 10240L

/* A wait is not woken when the host closes its descriptors. */
#define CHECK_INTERVAL G_TIME_SPAN_SECOND

typedef struct {
    PstObject *watch; /* the receipt's reading end */
    GPtrArray *sockets;
    gboolean over_channel;
} Batch;

/* Under the leaf lock. */
static GSList *batches;
static PstObject *news; /* a flag that wakes the thread, or NULL if that does not run */

/* Held through a sweep, so that the sockets are closed when any sweep returns. */
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER;

static void free_batch(gpointer data) {
    Batch *batch = data;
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

/* Needs the lock. */
static GArray *list_watches(gboolean channels_too) {
    GArray *items = g_array_new(FALSE, FALSE, sizeof(PstWaitItem));
    for (GSList *node = batches; node != NULL; node = node->next) {
        const Batch *batch = node->data;
        if (channels_too || !batch->over_channel)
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

static void close_batch(Batch *batch) {
    pst_object_close(batch->watch);
    for (guint i = 0; i < batch->sockets->len; i++) {
        PstObject *socket = batch->sockets->pdata[i];
        if (--socket->refs == 0)
            pst_object_close(socket);
    }
}

static gboolean is_needed(GSList *list, int fd) {
    for (; list != NULL; list = list->next) {
        const Batch *batch = list->data;
        gboolean found = batch->watch->fd == fd;
        for (guint i = 0; !found && i < batch->sockets->len; i++)
            found = ((PstObject *)batch->sockets->pdata[i])->fd == fd;
        if (found)
            return TRUE;
    }
    return FALSE;
}

/* Leaves open only what the batches need, and counts each socket's batches in its references. The
 * library's descriptors go first: closing the application's may take a while. */
static void keep_only(GSList *list, PstObject *ready) {
    ready->kept = TRUE;
    for (GSList *node = list; node != NULL; node = node->next) {
        Batch *batch = node->data;
        batch->watch->kept = TRUE;
        for (guint i = 0; i < batch->sockets->len; i++) {
            PstObject *socket = batch->sockets->pdata[i];
            socket->refs = socket->kept ? socket->refs + 1 : 1;
            socket->kept = TRUE;
        }
    }
    pst_objects_close(TRUE);
    pst_object_close(ready);
    for (int fd = 0, end = (int)MIN(sysconf(_SC_OPEN_MAX), MOST_DESCRIPTORS); fd < end; fd++)
        if (!is_needed(list, fd))
            close(fd);
}

/* It allocates nothing, since the process that it is a copy of had threads. */
G_GNUC_NORETURN static void be_heir(GSList *list, struct pollfd *watches, PstObject *ready) {
    setsid();
    keep_only(list, ready);
    for (guint left = g_slist_length(list), n = left; left > 0;) {
        if (poll(watches, n, -1) < 0 && errno != EINTR)
            break;
        struct pollfd *watch = watches;
        for (GSList *node = list; node != NULL; node = node->next, watch++) {
            if (watch->fd >= 0 && watch->revents != 0) {
                close_batch(node->data);
                watch->fd = -1;
                left--;
            }
        }
    }
    _exit(0);
}

/* This process must not seem to live on, so it waits until the heir has closed its other ends. */
static void leave_to_heir(GSList *list) {
    PstObject *ready[2];
    if (!pst_object_open_pair(pst_os_pipe, &ready[0], &ready[1], "", NULL))
        return;
    struct pollfd *watches = g_new(struct pollfd, g_slist_length(list));
    struct pollfd *watch = watches;
    for (GSList *node = list; node != NULL; node = node->next)
        *watch++ = (struct pollfd){((Batch *)node->data)->watch->fd, POLLIN, 0};

    sigset_t before;
    pst_signals_block(&before);
    if (pst_fork_keeping_objects() == 0) {
        pst_signals_reset();
        pst_signals_unblock();
        be_heir(list, watches, ready[1]);
    }
    pst_object_unref(ready[1]);
    pst_wait(&(PstWaitItem){.object = ready[0]}, 1, -1);
    g_free(watches);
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

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    GSList *list = g_steal_pointer(&batches);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (list != NULL)
        leave_to_heir(list);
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

gboolean pst_transit_keep(const PstObject *link, PstObject *const *objects, gsize n,
                          PstObject **receipt, GError **error) {
    *receipt = NULL;
    if (!pst_os_flushes_sockets_in_transit || n == 0)
        return TRUE;
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){NULL, list_sockets(objects, n), link->published};
    gboolean needless = batch->sockets->len == 0;
    if (needless ||
        !pst_object_open_pair(pst_os_pipe, &batch->watch, receipt, "send a socket", error)) {
        free_batch(batch);
        return needless;
    }
    if (add_batch(batch, error))
        return TRUE;
    g_clear_pointer(receipt, pst_object_unref);
    free_batch(batch);
    return FALSE;
}
