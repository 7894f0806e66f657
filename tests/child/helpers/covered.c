/* A program that is built for coverage. Its child alone writes counts, since it never exits itself.
 */
#include <procstart.h>

#include <stdlib.h>

static gboolean twice(const int *n, int *result, G_GNUC_UNUSED GError **error) {
    if (*n < 0)
        exit(3);
    *result = 2 * *n;
    return TRUE;
}
PROCSTART_DEFINE_TASK(twice, int, int);

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    int n = g_str_equal(argv[1], "exit") ? -1 : 2;
    if (g_str_equal(argv[1], "pool")) {
        ProcstartPool *pool = procstart_pool_new(NULL, 1);
        _Exit(!procstart_pool_map(pool, twice, &n, &n, 1, NULL) ||
              !procstart_pool_close(pool, NULL));
    }
    _Exit(procstart_call(NULL, twice, &n, &n, NULL) == g_str_equal(argv[1], "exit"));
}
