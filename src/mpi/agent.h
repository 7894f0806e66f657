/* An agent as a child process: procstart-host, at the far end of one stream. */
#ifndef PST_MPI_AGENT_H
#define PST_MPI_AGENT_H

#include "platform/child.h"
#include "src/loop/countdown.h"

typedef struct {
    PstChild *child;
    PstCountdown grace;
} PstAgentProcess;

/* It has the link as its connection, and dies with this process. */
PstAgentProcess *pst_agent_process_start(PstObject *link, char **environment, GError **error);

/* Its stream is over. It will be killed unless it ends by itself within a few seconds. */
void pst_agent_process_dismiss(PstAgentProcess *agent);

/* Never blocks. TRUE once it has ended. */
gboolean pst_agent_process_reap(PstAgentProcess *agent);

/* Kills what is left of its group. */
void pst_agent_process_free(PstAgentProcess *agent);

#endif
