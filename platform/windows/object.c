/* Making and freeing the objects that wrap handles. */
#include "internal.h"

PstObject *pst_object_new(PstObjectKind kind, HANDLE handle) {
    PstObject *object = g_new0(PstObject, 1);
    g_atomic_ref_count_init(&object->refs);
    object->kind = kind;
    object->handles[0] = handle;
    return object;
}

PstObject *pst_object_ref(PstObject *object) {
    g_atomic_ref_count_inc(&object->refs);
    return object;
}

void pst_object_unref(PstObject *object) {
    if (object == NULL || !g_atomic_ref_count_dec(&object->refs))
        return;
    if (object->release != NULL)
        object->release(object);
    for (int i = 0; i < PST_MAX_HANDLES; i++)
        pst_handle_clear(&object->handles[i]);
    g_free(object);
}

/* Only a fork tells the application's objects from the library's. */
void pst_object_publish(PstObject *object) {
    (void)object;
}

/* A Windows program has no way to close all of its handles, so none is ever lost. */
void pst_object_mark_lasting(PstObject *object) {
    (void)object;
}

void pst_objects_mark_lasting(void) {
}

gboolean pst_object_is_lost(PstObject *object) {
    (void)object;
    return FALSE;
}

gboolean pst_object_get_pollfd(PstObject *object, GPollFD *pollfd, GError **error) {
    if (object->prepare_wait != NULL && !object->prepare_wait(object, error))
        return FALSE;
    *pollfd = (GPollFD){.fd = (gintptr)object->readable, .events = G_IO_IN};
    return TRUE;
}

void pst_handle_clear(HANDLE *handle) {
    if (*handle != NULL)
        CloseHandle(*handle);
    *handle = NULL;
}

HANDLE pst_handle_copy(HANDLE handle, gboolean inheritable) {
    HANDLE self = GetCurrentProcess(), copy = NULL;
    if (!DuplicateHandle(self, handle, self, &copy, 0, inheritable, DUPLICATE_SAME_ACCESS))
        return NULL;
    return copy;
}

HANDLE pst_event_new(gboolean set) {
    return CreateEventW(NULL, TRUE, set, NULL);
}

gboolean pst_handle_is_signalled(HANDLE handle) {
    return WaitForSingleObject(handle, 0) != WAIT_TIMEOUT;
}
