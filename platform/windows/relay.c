/* procstart-mpi is not built for Windows, so no process here has a link to it. */
#include "platform/relay.h"

char *pst_relay_name_link(PstObject *link, int child_fd) {
    (void)link;
    return g_strdup_printf("%d", child_fd);
}

gboolean pst_relay_keep_link(const char *text) {
    (void)text;
    return FALSE;
}

PstObject *pst_relay_open_link(const char *text, GError **error) {
    (void)text;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        "A pool cannot span nodes on Windows.");
    return NULL;
}

char *pst_relay_get_program(void) {
    return NULL;
}
