/* Finding brokers, and holding others' batches of handles as one of them. */
#include "broker.h"

#include "io_thread.h"

#include <string.h>

typedef struct {
    PstTicket ticket;
    guint64 notice;
} Letter;

typedef struct {
    PstTicket ticket;
    guint64 link_id;
    HANDLE receiver_life;
    PstTransfer *watch;
} Batch;

/* Filled before the child has a second thread. */
static PstBroker *ancestors;
static gsize n_ancestors;

/* Under the I/O thread's lock. */
static GHashTable *batches; /* by key */
static HANDLE inbox, mailbox;
static PstTransfer *next_letter;

static PstBroker get_self(void) {
    return (PstBroker){GetCurrentProcess(), NULL, GetCurrentProcessId()};
}

void pst_broker_add_ancestor(HANDLE process, HANDLE ancestor_mailbox) {
    ancestors = g_renew(PstBroker, ancestors, n_ancestors + 1);
    ancestors[n_ancestors++] = (PstBroker){process, ancestor_mailbox, GetProcessId(process)};
}

gboolean pst_broker_get_parent(PstBroker *broker) {
    if (n_ancestors > 0)
        *broker = ancestors[n_ancestors - 1];
    return n_ancestors > 0;
}

gboolean pst_broker_choose(PstBroker *broker, GError **error) {
    for (gsize i = 0; i < n_ancestors; i++) {
        *broker = ancestors[i];
        if (!pst_handle_is_signalled(broker->process))
            return TRUE;
    }
    *broker = get_self();
    return pst_io_thread_start(error);
}

gboolean pst_broker_find(DWORD id, PstBroker *broker) {
    *broker = get_self();
    for (gsize i = 0; i < n_ancestors && broker->id != id; i++)
        *broker = ancestors[i];
    return broker->id == id;
}

PstManifest *pst_broker_open(const PstBroker *broker, const PstTicket *ticket) {
    HANDLE section;
    gsize size;
    if (!DuplicateHandle(broker->process, ULongToHandle(ticket->manifest), GetCurrentProcess(),
                         &section, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return NULL;
    PstManifest *manifest = pst_section_map(section, sizeof *manifest, &size);
    CloseHandle(section);
    if (manifest == NULL)
        return NULL;
    if (manifest->magic == PST_MANIFEST_MAGIC && manifest->key == ticket->key &&
        !manifest->closed && manifest->n <= (size - sizeof *manifest) / sizeof(PstParked))
        return manifest;
    UnmapViewOfFile(manifest);
    return NULL;
}

void pst_broker_close_handle(const PstBroker *broker, LONG value) {
    HANDLE copy;
    if (value != 0 &&
        DuplicateHandle(broker->process, LongToHandle(value), GetCurrentProcess(), &copy, 0, FALSE,
                        DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE))
        CloseHandle(copy);
}

void pst_broker_empty(const PstBroker *broker, PstManifest *manifest) {
    for (guint32 i = 0; i < manifest->n; i++) {
        for (int j = 0; j < PST_MAX_HANDLES; j++)
            pst_broker_close_handle(broker,
                                    InterlockedExchange(&manifest->objects[i].handles[j], 0));
    }
}

static void dissolve(const PstBroker *broker, PstManifest *manifest, const PstTicket *ticket) {
    InterlockedExchange(&manifest->closed, TRUE);
    pst_broker_empty(broker, manifest);
    pst_broker_close_handle(broker, (LONG)manifest->receiver_life);
    pst_broker_close_handle(broker, (LONG)ticket->manifest);
    UnmapViewOfFile(manifest);
}

/* The functions from here to read_letter() need the I/O thread's lock. */

static Batch *find_batch(const PstTicket *ticket) {
    return batches != NULL ? g_hash_table_lookup(batches, &ticket->key) : NULL;
}

/* The batch need not be listed: its claim can overtake the letter that announces it. */
static void settle(PstTicket ticket) {
    PstBroker self = get_self();
    PstManifest *manifest = pst_broker_open(&self, &ticket);
    if (manifest == NULL)
        return;
    Batch *batch = find_batch(&ticket);
    if (batch != NULL) {
        pst_io_thread_cancel(&batch->watch);
        g_hash_table_remove(batches, &ticket.key);
    }
    dissolve(&self, manifest, &ticket);
}

static void receiver_gone(void *owner, DWORD status, const void *bytes, DWORD size) {
    Batch *batch = owner;
    (void)status, (void)bytes, (void)size;
    batch->watch = NULL;
    settle(batch->ticket);
}

static void store(const PstTicket *ticket) {
    PstBroker self = get_self();
    PstManifest *manifest = find_batch(ticket) == NULL ? pst_broker_open(&self, ticket) : NULL;
    if (manifest == NULL)
        return;
    Batch *batch = g_new(Batch, 1);
    batch->ticket = *ticket;
    batch->link_id = manifest->link_id;
    batch->receiver_life = ULongToHandle(manifest->receiver_life);
    batch->watch =
        pst_io_thread_transfer(batch->receiver_life, NULL, 1, receiver_gone, batch, NULL);
    UnmapViewOfFile(manifest);
    if (batches == NULL)
        batches = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_hash_table_insert(batches, &batch->ticket.key, batch);
}

static void act(const Letter *letter) {
    if (letter->notice == PST_NOTICE_PARKED)
        store(&letter->ticket);
    else if (letter->notice == PST_NOTICE_SETTLED)
        settle(letter->ticket);
}

static void read_letter(void *owner, DWORD status, const void *bytes, DWORD size) {
    Letter letter;
    if (status == ERROR_SUCCESS && size == sizeof letter) {
        memcpy(&letter, bytes, sizeof letter);
        act(&letter);
    }
    /* After any other failure a retry could spin, so it is left to the next start of a child. */
    next_letter = NULL;
    if (status == ERROR_SUCCESS || status == ERROR_MORE_DATA)
        next_letter = pst_io_thread_transfer(inbox, NULL, sizeof letter, read_letter, owner, NULL);
}

static gboolean open_mailbox(GError **error) {
    if (!pst_io_thread_start(error))
        return FALSE;
    pst_io_thread_lock();
    if (next_letter == NULL &&
        (inbox != NULL || pst_named_pipe_new(PST_FLOW_MESSAGES_IN, &inbox, &mailbox, error)))
        next_letter = pst_io_thread_transfer(inbox, NULL, sizeof(Letter), read_letter, NULL, error);
    gboolean ok = next_letter != NULL;
    pst_io_thread_unlock();
    return ok;
}

gboolean pst_broker_list(GPtrArray *handles, GError **error) {
    if (!open_mailbox(error))
        return FALSE;
    for (gsize i = 0; i < n_ancestors; i++) {
        if (pst_handle_is_signalled(ancestors[i].process))
            continue;
        g_ptr_array_add(handles, ancestors[i].process);
        g_ptr_array_add(handles, ancestors[i].mailbox);
    }
    g_ptr_array_add(handles, GetCurrentProcess());
    g_ptr_array_add(handles, mailbox);
    return TRUE;
}

/* A child that never got the ticket knows nothing of the batch. */
static void withdraw(const PstBroker *child, const PstTicket *ticket) {
    PstManifest *manifest = pst_broker_open(child, ticket);
    if (manifest != NULL)
        dissolve(child, manifest, ticket);
}

void pst_broker_notify(const PstBroker *broker, PstNotice notice, const PstTicket *ticket) {
    Letter letter = {*ticket, notice};
    DWORD written;
    if (broker->id == GetCurrentProcessId()) {
        pst_io_thread_lock();
        act(&letter);
        pst_io_thread_unlock();
    } else if (broker->mailbox != NULL) {
        /* It fails only if the broker is gone, and the batch with it. */
        WriteFile(broker->mailbox, &letter, sizeof letter, &written, NULL);
    } else if (notice == PST_NOTICE_SETTLED) {
        withdraw(broker, ticket);
    }
}

void pst_broker_sweep(guint64 link_id) {
    pst_io_thread_lock();
    GList *all = batches != NULL ? g_hash_table_get_values(batches) : NULL;
    for (GList *node = all; node != NULL; node = node->next) {
        Batch *batch = node->data;
        DWORD present;
        if (batch->link_id == link_id &&
            !PeekNamedPipe(batch->receiver_life, NULL, 0, NULL, &present, NULL) &&
            GetLastError() == ERROR_BROKEN_PIPE)
            settle(batch->ticket);
    }
    pst_io_thread_unlock();
    g_list_free(all);
}
