/* A plugin with its own copy of the library, and a task. */
#include "plugin.h"

#include <procstart.h>

static gboolean twice(const int *number, int *result, G_GNUC_UNUSED GError **error) {
    *result = 2 * *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(twice, int, int);

static void init(int argc, char **argv) {
    procstart_init(argc, argv);
}

static int call_twice(int number) {
    g_autoptr(GError) error = NULL;
    int result = 0;
    if (procstart_call(NULL, twice, &number, &result, &error))
        return result;
    g_printerr("%s\n", error->message);
    return -1;
}

__attribute__((visibility("default"))) const Plugin plugin = {init, NULL, call_twice};
