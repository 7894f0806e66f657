/* Linux collects only sockets that nobody can receive any more. */
#include "../transit.h"

const gboolean pst_os_flushes_sockets_in_transit = FALSE;

const gboolean pst_os_peeks_descriptors = TRUE;
