/* Pinning and loading shared objects with dlopen(). */
#include "platform/module.h"

#include "ending.h"
#include "os.h"
#include "platform/thread.h"

#include <dlfcn.h>
#include <stdlib.h>

/* A module's constructors come one after another, and each asks. The loader's name of a pinned
 * module stays where it is, so its address identifies the module. */
static const char *last_name;
static char *last_path;

char *pst_module_pin(const void *address) {
    const char *name = pst_os_find_module(address);
    if (name == NULL)
        return NULL;

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    char *path = name == last_name ? g_strdup(last_path) : NULL;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (path != NULL)
        return path;

    pst_output_note_module(dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE));
    char *resolved = realpath(name, NULL);
    path = resolved != NULL ? g_strdup(resolved) : g_canonicalize_filename(name, NULL);
    free(resolved);

    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    g_free(last_path);
    last_name = name;
    last_path = g_strdup(path);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return path;
}

gboolean pst_module_is_program(const void *address) {
    return pst_os_find_module(address) == NULL;
}

gboolean pst_module_load(const char *path, GError **error) {
    if (dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) != NULL)
        return TRUE;
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH, "The child cannot load %s: %s.",
                path, dlerror());
    return FALSE;
}
