/* What the files for shared memory have in common, and what differs in it between systems. */
#ifndef PST_POSIX_SHM_H
#define PST_POSIX_SHM_H

#include <procstart/error.h>

/* ---- shm.c ---- */

/* An empty file of POSIX shared memory that has lost its name already, or -1 with errno. */
int pst_shm_open(void);

/* FALSE with errno. */
gboolean pst_shm_resize(int fd, gsize size);

/* Closes the file, keeps errno, and returns -1. */
int pst_shm_abandon(int fd);

/* Growing a file past this raises SIGXFSZ, which would end the host. */
guint64 pst_shm_get_size_limit(void);

/* The code for errno after a failure to get memory. */
ProcstartError pst_shm_judge_errno(void);

/* ---- linux/ or portable/ ---- */

/* Like pst_os_open_memory(), but nothing is reserved. */
int pst_os_open_sparse_memory(gsize size);

/* FALSE with errno. */
gboolean pst_os_reserve_memory(int fd, gsize offset, gsize size);

/* Frees whole pages of a mapping, in the file too, if the OS can. */
void pst_os_discard_memory(void *data, gsize size);

/* Whether the file cannot shrink, as far as the OS can tell. */
gboolean pst_os_memory_is_sealed(int fd);

/* Sleeps if the word has that value, until it is woken or the time is up. FALSE if the OS cannot.
 */
gboolean pst_os_sleep_on_word(guint32 *word, guint32 value, gint64 timeout);
void pst_os_wake_word(guint32 *word);

#endif
