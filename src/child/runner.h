/* In a child: takes a task from its encoded argument to its encoded result. */
#ifndef PST_CHILD_RUNNER_H
#define PST_CHILD_RUNNER_H

#include "src/wire/protocol.h"

typedef struct {
    const ProcstartTask *task;
    const ProcstartType *input;
    const ProcstartType *output;
    void *arg; /* NULL for none, like the result */
    void *result;
    PstCodecFlags flags;
    PstCodecFlags result_flags;
    guint64 size_limit;
    volatile guint8
        *stage; /* always holds the present PstStage, for whoever finds the child dead */
} PstRunner;

/* A runner lasts as long as the child, and serves any number of runs. */
void pst_runner_init(PstRunner *runner, const ProcstartTask *task, gboolean is_copy,
                     guint64 size_limit, volatile guint8 *stage);

/* Appends the result to out, or drops it if out is NULL. The values stay until the reset, since out
 * may point into the result, and the argument into the source. */
gboolean pst_runner_run(PstRunner *runner, const PstSource *source, PstEncoded *out,
                        GError **error);
void pst_runner_reset(PstRunner *runner, const PstSource *source);

/* Only the middle of a run, for a caller that fills arg and reads result by itself. */
gboolean pst_runner_invoke(PstRunner *runner, GError **error);

#endif
