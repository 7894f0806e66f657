/* Signals, and what a child has used. */
#include "tests/jobs/fixture.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

TEST(a_signal_reaches_the_child_until_it_has_ended) {
    GError *error = NULL;
    FOR_EACH_PROCESS(role) {
        g_autoptr(ProcstartProcess) process = start(NULL, role, ARGV(FOR_EVER));
        ASSERT_OK(procstart_process_send_signal(process, 0, &error), error);
        ck_assert(!procstart_process_send_signal(process, role == AS_TASK ? -1 : 1000, &error));
        ck_assert_int_eq(procstart_error_get_errno(error), EINVAL);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "signal");
        ck_assert(!procstart_process_get_usage(process, NULL, NULL));

        ASSERT_OK(procstart_process_send_signal(process, SIGTERM, &error), error);
        ASSERT_OK(procstart_process_wait(process, -1, &error), error);
        ck_assert_int_eq(procstart_process_get_signal(process), SIGTERM);
        ck_assert(procstart_process_get_usage(process, NULL, NULL));
        ck_assert(!procstart_process_send_signal(process, SIGTERM, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED, "has ended");
    }
}

static gboolean has_plain_memory(void) {
    return !test_is_under("asan") && !test_is_under("tsan") && !test_is_under("valgrind") &&
           !test_is_under("qemu") && !test_is_under("gvisor");
}

TEST(usage_is_the_childs_own_however_it_ends) {
    static char *volatile ballast;
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    ballast = memset(g_malloc(MIB(64)), 1, MIB(64));
    for (int is_killed = FALSE; is_killed <= TRUE; is_killed++) {
        FOR_EACH_PROCESS(role) {
            gint64 time = 0;
            guint64 peak = 0;
            g_autoptr(ProcstartProcess) process = start(
                launcher, role,
                ARGV("take", "16", "spin", "100", "say", "x", "sleep", is_killed ? "300000" : "0"));
            expect_output(process, "x");
            if (is_killed)
                procstart_process_stop(process, 0);
            ASSERT_OK(procstart_process_wait(process, -1, &error), error);
            ck_assert(procstart_process_get_usage(process, &time, &peak));
            if (!is_killed && test_is_under("wine"))
                continue; /* it has only what was sampled */
            ck_assert_int_ge(time, MS(90));
            ck_assert_uint_ge(peak, has_plain_memory() ? MIB(15) : 1);
            ck_assert_msg(peak < MIB(48) || !has_plain_memory(), "Role %d, killed %d: %d MiB", role,
                          is_killed, (int)(peak >> 20));
        }
    }
    g_free(ballast);
}

TEST(a_brief_program_does_not_get_its_parents_peak) {
    static char *volatile ballast;
    guint64 peak = 0;
    if (!has_plain_memory())
        SKIP("memory is counted otherwise here");
    ballast = memset(g_malloc(MIB(64)), 1, MIB(64));
    g_autoptr(ProcstartProcess) process = start(NULL, AS_PROGRAM, ARGV("say", ""));
    WAIT_UNTIL_GONE(procstart_process_get_pid(process));
    ck_assert(finish(process, NULL) && procstart_process_get_usage(process, NULL, &peak));
    ck_assert_uint_lt(peak, MIB(32));
    g_free(ballast);
}
