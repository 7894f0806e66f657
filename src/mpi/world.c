/* The calls of MPI that block. */
#include "world.h"

#include "platform/rank.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define TIME_TO_LEAVE (5 * G_TIME_SPAN_SECOND)

/* Over TCP, MPICH's MPI_Finalize() needs an answer from each peer, and gives none once it has its
 * own. So it hangs if a peer still polls while this rank begins. A pause lets all stop first. */
#define PAUSE_BEFORE_LEAVING (50 * G_TIME_SPAN_MILLISECOND)

char *pst_world_describe_mpi(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(text, &length);
    return g_strdelimit(g_strndup(text, strcspn(text, ",\n")), "\t", ' ');
}

PstWorld pst_world_join(void) {
    int provided = 0;
    int rank = 0;
    int size = 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return (PstWorld){(guint)rank, (guint)size};
}

void pst_world_gather(const void *own, void *all, gsize size) {
    MPI_Gather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void pst_world_broadcast(void *data, gsize size) {
    MPI_Bcast(data, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

/* Rank 0 gives up first, so that the launcher hears the program's code before it kills the rest. */
void pst_world_leave(int code) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    g_usleep(PAUSE_BEFORE_LEAVING);
    pst_rank_exit_later(rank == 0 ? TIME_TO_LEAVE : 2 * TIME_TO_LEAVE, code);
    MPI_Finalize();
    exit(code);
}

void pst_world_abort(int code) {
    pst_rank_exit_later(TIME_TO_LEAVE, code);
    MPI_Abort(MPI_COMM_WORLD, code);
    _Exit(code);
}
