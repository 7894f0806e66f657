/* A plugin with a global of its own. */
#include <procstart.h>

#define DEFINES_HELPER
#include "helpers.h"

static int level;
PROCSTART_DEFINE_GLOBAL(level, int);

/* It runs in each child that loads the plugin, and must not have the last word. */
AT_LOAD(set_default_level) {
    level = 1;
}

static gboolean get_level(G_GNUC_UNUSED const void *none, int *result,
                          G_GNUC_UNUSED GError **error) {
    *result = level;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_level, none, int);

/* Sets the level, and returns what a task then sees. */
HELPER_API int plugin_try_level(int wanted, GError **error);
int plugin_try_level(int wanted, GError **error) {
    int seen = -1;
    level = wanted;
    procstart_call(NULL, get_level, NULL, &seen, error);
    return seen;
}
