/* Parking objects with a broker, and claiming them from it. */
#include "handle_batch.h"

#include "broker.h"

static int count_handles(guint32 kind) {
    return kind == PST_OBJECT_LINK ? PST_MAX_HANDLES : 1;
}

/* The copy's value in the broker, or 0. Every handle's value fits in 32 bits. */
static LONG push_handle(const PstBroker *broker, HANDLE handle) {
    HANDLE copy;
    if (!DuplicateHandle(GetCurrentProcess(), handle, broker->process, &copy, 0, FALSE,
                         DUPLICATE_SAME_ACCESS))
        return 0;
    return HandleToLong(copy);
}

static gboolean fail_to_park(GError **error) {
    return pst_fail(error, PROCSTART_ERROR_IO, "send a handle");
}

/* The broker hears of the manifest while it is empty, so that it can clear up after a sender that
 * is killed halfway. */
static PstManifest *open_batch(const PstBroker *broker, gsize n, const PstDestination *destination,
                               PstTicket *ticket, GError **error) {
    guint64 size = sizeof(PstManifest) + (guint64)n * sizeof(PstParked);
    HANDLE section = pst_section_new(size);
    PstManifest *manifest = section != NULL ? pst_section_map(section, size, NULL) : NULL;
    LONG parked_life = manifest != NULL ? push_handle(broker, destination->life) : 0;
    LONG parked_section = parked_life != 0 ? push_handle(broker, section) : 0;
    if (parked_section == 0) {
        fail_to_park(error);
        pst_broker_close_handle(broker, parked_life);
        if (manifest != NULL)
            UnmapViewOfFile(manifest);
        manifest = NULL;
        goto out;
    }
    *ticket = (PstTicket){pst_random(), broker->id, (guint32)parked_section};
    manifest->key = ticket->key;
    manifest->link_id = destination->link_id;
    manifest->magic = PST_MANIFEST_MAGIC;
    manifest->n = (guint32)n;
    manifest->receiver_life = (guint32)parked_life;
    pst_broker_notify(broker, PST_NOTICE_PARKED, ticket);
out:
    pst_handle_clear(&section);
    return manifest;
}

static gboolean park_object(const PstBroker *broker, const PstObject *object, PstParked *parked,
                            GError **error) {
    parked->kind = object->kind;
    parked->detail = object->detail;
    for (int i = 0; i < count_handles(object->kind); i++) {
        LONG value = push_handle(broker, object->handles[i]);
        if (value == 0)
            return fail_to_park(error);
        InterlockedExchange(&parked->handles[i], value);
    }
    return TRUE;
}

static void close_batch(const PstBroker *broker, PstManifest *manifest, const PstTicket *ticket) {
    pst_broker_empty(broker, manifest);
    UnmapViewOfFile(manifest);
    pst_broker_notify(broker, PST_NOTICE_SETTLED, ticket);
}

static gboolean park_in(const PstBroker *broker, PstObject *const *objects, gsize n,
                        const PstDestination *destination, PstTicket *ticket, GError **error) {
    PstManifest *manifest = open_batch(broker, n, destination, ticket, error);
    if (manifest == NULL)
        return FALSE;
    gboolean ok = TRUE;
    for (gsize i = 0; i < n && ok; i++)
        ok = park_object(broker, objects[i], &manifest->objects[i], error);
    /* If the receiver went meanwhile, the broker missed the handles that came after it had looked.
     */
    if (!ok || InterlockedOr(&manifest->closed, 0))
        close_batch(broker, manifest, ticket);
    else
        UnmapViewOfFile(manifest);
    return ok;
}

gboolean pst_handle_batch_park(PstObject *const *objects, gsize n,
                               const PstDestination *destination, PstTicket *ticket,
                               GError **error) {
    /* A process that is exiting takes no handles. That is for the link to report, as its closing.
     */
    if (destination->holder != NULL &&
        park_in(destination->holder, objects, n, destination, ticket, NULL))
        return TRUE;
    PstBroker broker;
    return pst_broker_choose(&broker, error) &&
           park_in(&broker, objects, n, destination, ticket, error);
}

static gboolean refuse_ticket(gsize n, GError **error) {
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                "The %" G_GSIZE_FORMAT " handles that the message names did not come with it, or "
                "the process that held them on their way has exited.",
                n);
    return FALSE;
}

static gboolean pull_object(const PstBroker *broker, PstParked *parked, PstObject *object,
                            GError **error) {
    object->kind = (PstObjectKind)parked->kind;
    object->detail = parked->detail;
    for (int i = 0; i < count_handles(parked->kind); i++) {
        HANDLE handle = LongToHandle(InterlockedExchange(&parked->handles[i], 0));
        if (broker->id == GetCurrentProcessId())
            object->handles[i] = handle;
        else if (!DuplicateHandle(broker->process, handle, GetCurrentProcess(), &object->handles[i],
                                  0, FALSE, DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE))
            object->handles[i] = NULL;
        if (object->handles[i] == NULL)
            return pst_fail(error, PROCSTART_ERROR_IO, "receive a handle");
    }
    return TRUE;
}

gboolean pst_handle_batch_claim(const PstTicket *ticket, gsize n, GPtrArray *objects,
                                GError **error) {
    PstBroker broker;
    PstManifest *manifest =
        pst_broker_find(ticket->broker, &broker) ? pst_broker_open(&broker, ticket) : NULL;
    if (manifest == NULL)
        return refuse_ticket(n, error);
    GPtrArray *pulled = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    gboolean ok = manifest->n == n || refuse_ticket(n, error);
    for (gsize i = 0; i < n && ok; i++) {
        g_ptr_array_add(pulled, pst_object_new(PST_OBJECT_LOCAL, NULL));
        ok = pull_object(&broker, &manifest->objects[i], pulled->pdata[i], error);
    }
    close_batch(&broker, manifest, ticket);
    for (gsize i = 0; i < n && ok; i++)
        g_ptr_array_add(objects, pst_object_ref(pulled->pdata[i]));
    g_ptr_array_unref(pulled);
    return ok;
}

void pst_handle_batch_discard(const PstTicket *ticket, const PstBroker *holder) {
    PstBroker broker;
    if (holder != NULL && holder->id == ticket->broker)
        broker = *holder;
    else if (!pst_broker_find(ticket->broker, &broker))
        return;
    PstManifest *manifest = pst_broker_open(&broker, ticket);
    if (manifest != NULL)
        close_batch(&broker, manifest, ticket);
}
