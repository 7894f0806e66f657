/* Another program, which has two of the tests' globals, and one of them with another type. */
#include <procstart.h>

static int verbosity;
PROCSTART_DEFINE_GLOBAL(verbosity, int);

static double disputed;
static void *locate_disputed(void) {
    return &disputed;
}

static gboolean get_verbosity(G_GNUC_UNUSED const void *none, int *result,
                              G_GNUC_UNUSED GError **error) {
    *result = verbosity;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_verbosity, none, int);

int main(int argc, char **argv) {
    if (g_getenv("DISPUTE") != NULL)
        procstart__register_global(&procstart__module, "disputed", procstart__type_double,
                                   locate_disputed);
    procstart_init(argc, argv);
    return 2;
}
