/* A pool whose only node says whatever a script makes it say, for a seeded test and for a fuzzer.
 * The program must be linked as false-agent.cmake says, and have called procstart_init(). */
#ifndef TEST_NODES_FALSE_AGENT_H
#define TEST_NODES_FALSE_AGENT_H

#include <glib.h>

typedef struct {
    guint n_results; /* of futures, like the next */
    guint n_errors;
} FalseAgentOutcome;

enum {
    FALSE_AGENT_FUTURES = 6
};

/* Any bytes are a script. The node hangs up at its end. */
FalseAgentOutcome false_agent_play(const guint8 *script, gsize size);

#endif
