/* Joining and leaving the MPI job. */
#ifndef PST_MPI_WORLD_H
#define PST_MPI_WORLD_H

#include <glib.h>

typedef struct {
    guint rank;
    guint size;
} PstWorld;

/* The MPI that this program runs on, such as "Open MPI v4.1.4". It works before joining. */
char *pst_world_describe_mpi(void);

/* If this or one of the next two fails, MPI ends the job with its own message. */
PstWorld pst_world_join(void);

/* Every rank calls these. Only rank 0 needs all, which has room for each rank's bytes. */
void pst_world_gather(const void *own, void *all, gsize size);
void pst_world_broadcast(void *data, gsize size);

/* Both end this process with the code, in a bounded time. Every rank must call the first. The
 * second has the launcher end the other ranks, and is for a job that has lost some. */
G_GNUC_NORETURN void pst_world_leave(int code);
G_GNUC_NORETURN void pst_world_abort(int code);

#endif
