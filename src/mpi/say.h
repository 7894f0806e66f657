/* What procstart-mpi tells the user. */
#ifndef PST_MPI_SAY_H
#define PST_MPI_SAY_H

#include <glib.h>

/* The job's exit codes when the program did not run. They are those of env and timeout. */
#define PST_EXIT_HELPER_FAILED 125
#define PST_EXIT_CANNOT_RUN 126
#define PST_EXIT_NOT_FOUND 127

/* A signal is added to this, as in a shell. */
#define PST_EXIT_SIGNALLED 128

/* Writes one line to stderr, after the program's name. */
void pst_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
