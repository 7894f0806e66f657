/* The life of rank 0: it runs the program, opens the streams that its pools ask for, and ends the
 * job. */
#ifndef PST_MPI_HEAD_H
#define PST_MPI_HEAD_H

#include "roll.h"

/* The arguments and the environment are the program's. */
G_GNUC_NORETURN void pst_head_main(const PstRoll *roll, const char *const *argv,
                                   char **environment);

#endif
