/* Nothing that a node says can crash the program, or leave an item without an answer. */
#include "tests/nodes/false-agent.h"
#include "tests/support/test.h"

#include <string.h>

TEST(every_item_is_answered_whatever_its_node_says) {
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    guint n_results = 0;

    test_capture_log();
    int n_descriptors = test_count_descriptors();
    for (int round = 0; round < test_scale(1000); round++) {
        guint8 script[256];
        for (gsize i = 0; i < sizeof script; i++)
            script[i] = (guint8)g_rand_int(random);
        FalseAgentOutcome outcome = false_agent_play(script, sizeof script);
        if (outcome.n_results + outcome.n_errors != FALSE_AGENT_FUTURES)
            ck_abort_msg("Round %d left a future with no result and no error", round);
        n_results += outcome.n_results;
    }
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "without node 1 (false): its agent sent a message that makes no sense");
    ck_assert_ptr_null(strstr(log, "CRITICAL"));
    ck_assert_uint_gt(n_results, 0);
    WAIT_UNTIL(test_count_descriptors() == n_descriptors);
}
