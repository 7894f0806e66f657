/* A library whose constructor calls procstart_init(), in the way that CLAIM says. */
#include <procstart.h>

#define DEFINES_HELPER
#include "helpers.h"

#include <string.h>

static ProcstartOwner *owner;

static gboolean probe(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                      G_GNUC_UNUSED GError **error) {
    return TRUE;
}
PROCSTART_DEFINE_TASK(probe, none, none);

AT_LOAD(claim) {
    const char *how = g_getenv("CLAIM");
    if (how == NULL)
        return;
    owner = procstart_init(0, NULL);
    if (strstr(how, "set") != NULL)
        procstart_set_method(owner,
                             procstart_method_is_available(PROCSTART_METHOD_FORKSERVER)
                                 ? PROCSTART_METHOD_FORKSERVER
                                 : PROCSTART_METHOD_SPAWN,
                             NULL);
    if (strstr(how, "twice") != NULL)
        procstart_init(0, NULL);
    if (strstr(how, "use") != NULL && procstart_call(NULL, probe, NULL, NULL, NULL))
        g_print("the library's task ran\n");
}

ProcstartOwner *claimer_get_owner(void) {
    return owner;
}

ProcstartOwner *claimer_init(int argc, char **argv) {
    return procstart_init(argc, argv);
}
