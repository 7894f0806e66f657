/* Handles and shared memory. The public pointer to either is the platform's object itself. */
#include "platform/file.h"
#include "platform/memory.h"
#include "src/registry/registry.h"

#include <procstart/objects.h>

static gpointer publish(PstObject *object) {
    if (object != NULL)
        pst_object_publish(object);
    return object;
}

static PstObject *unwrap(gpointer value) {
    return value;
}

static void unref(gpointer value) {
    pst_object_unref(value);
}

ProcstartHandle *procstart_handle_new(int fd, GError **error) {
    return publish(pst_file_duplicate(fd, error));
}

int procstart_handle_get_fd(ProcstartHandle *handle) {
    g_return_val_if_fail(handle != NULL, -1);
    return pst_file_get_fd(unwrap(handle));
}

ProcstartHandle *procstart_handle_ref(ProcstartHandle *handle) {
    g_return_val_if_fail(handle != NULL, NULL);
    pst_object_ref(unwrap(handle));
    return handle;
}

void procstart_handle_unref(ProcstartHandle *handle) {
    unref(handle);
}

static gpointer wrap_handle(PstObject *object, GError **error) {
    return pst_file_accept(object, error) ? publish(pst_object_ref(object)) : NULL;
}

const ProcstartType *procstart__type_handle(void) {
    static const PstObjectClass object_class = {
        .name = "handle", .unwrap = unwrap, .wrap = wrap_handle, .unref = unref};
    static gpointer type;
    return pst_type_for_objects(&type, &object_class);
}

ProcstartShared *procstart_shared_new(gsize size, GError **error) {
    return publish(pst_memory_new(size, error));
}

void *procstart_shared_get_data(ProcstartShared *shared, gsize *size) {
    g_return_val_if_fail(shared != NULL, NULL);
    gsize ignored;
    return pst_memory_get_data(unwrap(shared), size != NULL ? size : &ignored);
}

ProcstartShared *procstart_shared_ref(ProcstartShared *shared) {
    g_return_val_if_fail(shared != NULL, NULL);
    pst_object_ref(unwrap(shared));
    return shared;
}

void procstart_shared_unref(ProcstartShared *shared) {
    unref(shared);
}

static gpointer wrap_shared(PstObject *object, GError **error) {
    return pst_memory_accept(object, error) ? publish(pst_object_ref(object)) : NULL;
}

const ProcstartType *procstart__type_shared(void) {
    static const PstObjectClass object_class = {
        .name = "shared", .unwrap = unwrap, .wrap = wrap_shared, .unref = unref};
    static gpointer type;
    return pst_type_for_objects(&type, &object_class);
}
