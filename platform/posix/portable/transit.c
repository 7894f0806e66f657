/* Only macOS needs it, but every portable build does it, so that it is tested. */
#include "../transit.h"

const gboolean pst_os_flushes_sockets_in_transit = TRUE;
