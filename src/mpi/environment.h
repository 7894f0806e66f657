/* The variables that MPI's launchers set. Read them before MPI starts, which adds its own. */
#ifndef PST_MPI_ENVIRONMENT_H
#define PST_MPI_ENVIRONMENT_H

#include <glib.h>

/* A copy without them, so that a child which uses MPI itself does not take itself for a rank. */
char **pst_environment_without_mpi(char **environment);

/* The "NAME=value" which shows that a launcher has started several ranks, or NULL. Borrowed. */
const char *pst_environment_find_other_ranks(char **environment);

#endif
