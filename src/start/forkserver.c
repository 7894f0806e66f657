/* The list of fork servers. One that is dropped from it lives until its last child has ended. */
#include "forkserver.h"

#include "platform/thread.h"
#include "src/config/lineage.h"

#include <string.h>

/* So that a launcher with other variables for each task does not pile servers up. */
#define MAX_SERVERS 4

typedef struct {
    PstServerKey key;
    PstReadyServer server;
} Entry;

static GQueue entries = G_QUEUE_INIT; /* the one that was used last comes first */
static guint entries_fork_count;

static void append_text(GByteArray *bytes, char mark, const char *text) {
    g_byte_array_append(bytes, (const guint8 *)&mark, 1);
    if (text != NULL)
        g_byte_array_append(bytes, (const guint8 *)text, (guint)strlen(text) + 1);
}

/* Only good for comparing. */
static GBytes *list_variables(const ProcstartLauncher *launcher) {
    GByteArray *bytes = g_byte_array_new();
    if (launcher->environment != NULL)
        append_text(bytes, 'r', NULL);
    for (char **entry = launcher->environment; entry != NULL && *entry != NULL; entry++)
        append_text(bytes, 'e', *entry);
    for (guint i = 0; launcher->edits != NULL && i < launcher->edits->len; i++)
        append_text(bytes, launcher->edits->pdata[i] != NULL ? 's' : 'u',
                    launcher->edits->pdata[i]);
    return g_byte_array_free_to_bytes(bytes);
}

void pst_server_key_init(PstServerKey *key, const ProcstartLauncher *launcher) {
    *key = (PstServerKey){pst_fork_get_traits(), list_variables(launcher), pst_get_init_rank()};
}

void pst_server_key_clear(PstServerKey *key) {
    g_clear_pointer(&key->traits, g_bytes_unref);
    g_clear_pointer(&key->variables, g_bytes_unref);
}

static void entry_free(gpointer data) {
    Entry *entry = data;
    pst_server_key_clear(&entry->key);
    pst_server_unref(entry->server.process);
    g_free(entry);
}

static void lock(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_SERVER));
    if (entries_fork_count != pst_get_fork_count()) {
        pst_keep_reachable(entries.head);
        g_queue_init(&entries);
    }
    entries_fork_count = pst_get_fork_count();
}

/* Ending a server takes a moment, for which every fork in this process would wait under the lock.
 */
static void unlock_and_free(GSList *dropped) {
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_SERVER));
    g_slist_free_full(dropped, entry_free);
}

static GSList *drop(GSList *dropped, GList *node) {
    dropped = g_slist_prepend(dropped, node->data);
    g_queue_delete_link(&entries, node);
    return dropped;
}

static gboolean has_same_traits(const Entry *entry, const PstServerKey *key) {
    return entry->key.init_rank == key->init_rank && g_bytes_equal(entry->key.traits, key->traits);
}

static gboolean find_locked(const PstServerKey *key, PstReadyServer *server) {
    for (GList *node = entries.head; node != NULL; node = node->next) {
        const Entry *entry = node->data;
        if (has_same_traits(entry, key) && g_bytes_equal(entry->key.variables, key->variables)) {
            g_queue_unlink(&entries, node);
            g_queue_push_head_link(&entries, node);
            *server =
                (PstReadyServer){pst_server_ref(entry->server.process), entry->server.n_threads};
            return TRUE;
        }
    }
    return FALSE;
}

gboolean pst_forkserver_find(const PstServerKey *key, PstReadyServer *server) {
    lock();
    gboolean found = find_locked(key, server);
    unlock_and_free(NULL);
    return found;
}

/* A server with other traits must go, since it may have rights that the caller has given up. */
static GSList *drop_outdated(const PstServerKey *key) {
    GSList *dropped = NULL;
    GList *previous = NULL;
    for (GList *node = entries.tail; node != NULL; node = previous) {
        previous = node->prev;
        if (entries.length > MAX_SERVERS || !has_same_traits(node->data, key))
            dropped = drop(dropped, node);
    }
    return dropped;
}

void pst_forkserver_add(const PstServerKey *key, PstReadyServer *server) {
    Entry *entry = g_new(Entry, 1);
    *entry =
        (Entry){{g_bytes_ref(key->traits), g_bytes_ref(key->variables), key->init_rank}, *server};
    lock();
    if (find_locked(key, server)) {
        unlock_and_free(g_slist_prepend(NULL, entry));
        return;
    }
    pst_server_ref(server->process);
    g_queue_push_head(&entries, entry);
    unlock_and_free(drop_outdated(key));
}

void pst_forkserver_forget(const PstServer *process) {
    lock();
    GList *node = entries.head;
    while (node != NULL && ((const Entry *)node->data)->server.process != process)
        node = node->next;
    unlock_and_free(node != NULL ? drop(NULL, node) : NULL);
}
