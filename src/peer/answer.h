/* Turning what a task answered into its result or its error. */
#ifndef PST_PEER_ANSWER_H
#define PST_PEER_ANSWER_H

#include "src/config/guard.h"
#include "src/wire/protocol.h"

/* Zeroes the result. CONFIG if the task that is joined is not the one that was started. */
gboolean pst_begin_join(const ProcstartTask *started, const ProcstartTask *task, void *result,
                        GError **error);
GError *pst_report_joined_twice(const char *name);

/* The error in a FAILURE frame. A task's own is returned as it is, unless it is of our domain. */
GError *pst_answer_read_failure(const PstChoice *choice, const char *name, const PstFrame *frame);

/* Decodes a VALUE frame, and returns NULL or the error. It may run the application's code. */
GError *pst_answer_decode(const PstChoice *choice, const ProcstartTask *task, PstFrame *frame,
                          void *result);

/* Takes the error of decoding a task's result, and says whose that was. */
GError *pst_answer_blame(const PstChoice *choice, const ProcstartTask *task, GError *cause);

#endif
