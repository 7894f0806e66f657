/* The user's program, as rank 0's child. */
#ifndef PST_MPI_PROGRAM_H
#define PST_MPI_PROGRAM_H

#include "platform/child.h"
#include "roll.h"
#include "src/loop/countdown.h"

typedef struct {
    const char *name;
    PstChild *child;
    PstObject *control; /* our end of its link, until it closes */
    PstCountdown until_signal;
    PstCountdown until_kill;
    gboolean is_stopping;
} PstProgram;

/* Returns 0, or else the job's exit code, having said why. */
int pst_program_start(PstProgram *program, const char *const *argv, char **environment,
                      const PstRoll *roll);

/* Never blocks, and passes on a signal that asks the job to end. TRUE once the program has ended,
 * and *code is then the job's. */
gboolean pst_program_reap(PstProgram *program, int *code);

void pst_program_clear(PstProgram *program);

#endif
