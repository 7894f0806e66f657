/* A program that is shipped beside a library. It changes what found the library, in every way, and
 * fails unless its tasks still have the same copy, with the variables and directory that were asked
 * for. Its arguments are the loader's variable, the other copy's folder, and an empty folder. */
#include <procstart.h>

#include "helpers.h"

#include <glib/gstdio.h>

static gboolean look(char *const *variable, char **seen, G_GNUC_UNUSED GError **error) {
    const char *value = g_getenv(*variable);
    *seen = g_strdup_printf("copy %d, %s, %s", bundle_get_copy(), value != NULL ? value : "unset",
                            g_file_test("marker", G_FILE_TEST_EXISTS) ? "moved" : "at home");
    return TRUE;
}
PROCSTART_DEFINE_TASK(look, string, string);

static const char *variable;
static int n_wrong;

static void expect(const char *what, ProcstartLauncher *launcher, const char *value,
                   const char *place) {
    GError *error = NULL;
    char *seen = NULL;
    char *right = g_strdup_printf("copy %d, %s, %s", bundle_get_copy(),
                                  value != NULL ? value : "unset", place);
    ProcstartPool *pool = procstart_pool_new(launcher, 1);
    if (!procstart_pool_map(pool, look, &variable, &seen, 1, &error) || !g_str_equal(seen, right)) {
        g_print("%s: \"%s\", and not \"%s\"\n", what, seen != NULL ? seen : error->message, right);
        n_wrong++;
    }
    procstart_pool_free(pool);
    procstart_launcher_free(launcher);
    g_clear_error(&error);
    g_free(right);
    g_free(seen);
}

static ProcstartLauncher *launcher_with(const char *value) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_setenv(launcher, variable, value);
    return launcher;
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    variable = argv[1];
    const char *other_copy = argv[2];
    const char *elsewhere = argv[3];
    char *marker = g_build_filename(elsewhere, "marker", NULL);
    g_file_set_contents(marker, "", 0, NULL);
    g_free(marker);
    g_print("the program has copy %d\n", bundle_get_copy());

    expect("unset by the launcher", launcher_with(NULL), NULL, "at home");
    expect("changed by the launcher", launcher_with(other_copy), other_copy, "at home");
    ProcstartLauncher *moved = procstart_launcher_new();
    procstart_launcher_set_cwd(moved, elsewhere);
    expect("moved by the launcher", moved, g_getenv(variable), "moved");
    n_wrong += g_chdir(elsewhere) != 0;
    g_setenv(variable, other_copy, TRUE);
    expect("moved and changed by the caller", NULL, other_copy, "moved");
    return n_wrong;
}
