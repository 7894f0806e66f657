/* Built twice, with different values of BUILD. */
#include <procstart.h>

#if defined(_MSC_VER)
#define EXPORT __declspec(dllexport)
#elif defined(_WIN32)
#define EXPORT /* with none marked, MinGW exports all that is not hidden */
#else
#define EXPORT __attribute__((visibility("default")))
#endif

typedef int (*Hook)(int);
PROCSTART_DEFINE_CALLBACK_TYPE(Hook);

static int add_build(int x) {
    return x + BUILD;
}
PROCSTART_DEFINE_CALLBACK(add_build, Hook);

static gboolean get_hook(G_GNUC_UNUSED const void *arg, Hook *result,
                         G_GNUC_UNUSED GError **error) {
    *result = add_build;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_hook, none, Hook);

EXPORT const ProcstartType *plugin_get_hook(Hook *hook);

const ProcstartType *plugin_get_hook(Hook *hook) {
    *hook = add_build;
    return PROCSTART_TYPE(Hook);
}
