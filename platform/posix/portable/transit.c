/* Only macOS needs its sockets kept, but the portable build on Linux does it too, so that it is
 * tested. */
#include "../transit.h"

#ifdef __FreeBSD__
const gboolean pst_os_flushes_sockets_in_transit = FALSE;
#else
const gboolean pst_os_flushes_sockets_in_transit = TRUE;
#endif

const gboolean pst_os_peeks_descriptors = FALSE;
