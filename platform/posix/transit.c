/* The sockets that this process keeps for their receivers, and the thread that lets go of them. It
 * runs only while there are any. */
#include "transit.h"

#include "os.h"
#include "platform/cancel.h"
#include "platform/thread.h"
#include "platform/wait.h"

#include <poll.h>
#include <pthread.h>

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
        if (poll(&(struct pollfd){((Batch *)node->data)->watch->fd, POLLIN, 0}, 1, 0) == 1) {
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
    if (any && flag != NULL)
        g_array_append_vals(items, &(PstWaitItem){.object = pst_object_ref(flag)}, 1);
    if (any)
        pst_wait(&g_array_index(items, PstWaitItem, 0), items->len, -1);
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
        if (items->len == 0 && news == flag)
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

/* It comes after the handler that frees the global locks. */
__attribute__((constructor(102))) static void watch_forks(void) {
    if (pst_os_flushes_sockets_in_transit)
        pthread_atfork(NULL, NULL, forget_in_child);
}

/* If no thread can start, the batch stays listed, with no receipt out, until the next sweep. */
static gboolean add_batch(Batch *batch, GError **error) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    batches = g_slist_prepend(batches, batch);
    gboolean watched = news != NULL;
    if (watched)
        pst_flag_raise(news);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (watched)
        return TRUE;

    PstObject *flag = pst_flag_new(error);
    if (flag == NULL)
        return FALSE;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    PstThread *thread = pst_thread_start(watch_batches, flag, error);
    if (thread != NULL)
        news = flag;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (thread != NULL)
        pst_thread_detach(thread);
    else
        pst_object_unref(flag);
    return thread != NULL;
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
    pst_transit_sweep();
    return FALSE;
}
