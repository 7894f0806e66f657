/* POSIX shared memory, for systems that have no memfd or forbid it. */
#ifndef PST_POSIX_SHM_H
#define PST_POSIX_SHM_H

#include <glib.h>

/* An empty file that has lost its name already, or -1 with errno. */
int pst_shm_open(void);

#endif
