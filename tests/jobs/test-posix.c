/* Sessions, priorities, ignored signals, suspended children and busy files. */
#include "tests/jobs/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DESCRIBE ARGV("describe", "")

TEST(a_child_gets_its_priority_session_and_signals_and_the_next_does_not) {
    signal(SIGHUP, SIG_IGN);
    FOR_EACH_ROLE(role) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        g_autoptr(ProcstartLauncher) plain = procstart_launcher_new();
        procstart_launcher_set_priority(launcher, 19);
        procstart_launcher_set_own_session(launcher, TRUE);
        procstart_launcher_set_reset_signals(launcher, TRUE);
        g_autofree char *with = run_for_output(launcher, role, DESCRIBE);
        ASSERT_CONTAINS(with, "nice=19;", "leader=1;", "terminal=0;", "nohup=0;");
        g_autofree char *without = run_for_output(plain, role, DESCRIBE);
        ASSERT_CONTAINS(without, "leader=0;", "nohup=1;");
    }
}

TEST(a_session_is_there_when_the_start_returns_and_takes_its_terminal) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || grantpt(master) < 0 || unlockpt(master) < 0 || test_is_under("gvisor"))
        SKIP("there are no terminals");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_own_session(launcher, TRUE);
    FOR_EACH_PROCESS(role) {
        g_autoptr(ProcstartProcess) process = start(launcher, role, ARGV(FOR_EVER));
        pid_t pid = (pid_t)procstart_process_get_pid(process);
        ck_assert_int_eq(getsid(pid), pid);
    }
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN, ptsname(master), FALSE);
    FOR_EACH_PROCESS(role) {
        g_autofree char *text = run_for_output(launcher, role, DESCRIBE);
        ASSERT_CONTAINS(text, "terminal=1;");
    }
    close(master);
}

TEST(a_program_with_options_gets_only_its_own_descriptors) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    int stray = open("/dev/null", O_WRONLY);
    ck_assert_int_eq(dup2(stray, 9), 9);
    procstart_launcher_set_own_session(launcher, TRUE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
    procstart_launcher_pass_fd(launcher, stray, 7);
    g_autoptr(ProcstartProcess) process = procstart_start_program(
        launcher,
        ARGV("sh", "-c", "for n in 3 4 5 6 7 8 9; do (: >&$n) && printf $n; done; printf ."),
        &error);
    ASSERT_OK(process, error);
    expect_output(process, "7.");
}

TEST(the_rest_of_a_group_has_its_grace_too) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    if (test_is_under("gvisor"))
        SKIP("the group's guard stays for all of the grace");
    procstart_launcher_set_own_group(launcher, TRUE);
    procstart_launcher_set_time_limit(launcher, MS(500) * test_slowdown());
    procstart_launcher_set_grace(launcher, MS(2000) * test_slowdown());
    g_autoptr(ProcstartProcess) shell = procstart_start_program(
        launcher,
        ARGV("sh", "-c", "\"$0\" catch '' await request sleep 50 say tidy; :", PLAYER_PATH),
        &error);
    ck_assert(!finish(shell, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT);
    expect_output(shell, "tidy");
}

static gboolean is_said_to_be_suspended(ProcstartProcess *process) {
    g_autoptr(GError) error = NULL;
    ck_assert(!procstart_process_wait(process, MS(1), &error));
    return strstr(error->message, "is suspended") != NULL;
}

TEST(a_wait_that_times_out_says_that_the_child_is_suspended) {
    GError *error = NULL;
    FOR_EACH_PROCESS(role) {
        g_autoptr(ProcstartProcess) process = start(NULL, role, ARGV(FOR_EVER));
        ck_assert(!is_said_to_be_suspended(process));
        ASSERT_OK(procstart_process_send_signal(process, SIGSTOP, &error), error);
        if (test_is_under("gvisor"))
            continue; /* its /proc does not tell */
        WAIT_UNTIL(is_said_to_be_suspended(process));
        ck_assert(!procstart_process_wait_any(&process, 1, 0, NULL, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT, "is suspended");
        ASSERT_OK(procstart_process_send_signal(process, SIGCONT, &error), error);
        WAIT_UNTIL(!is_said_to_be_suspended(process));
    }
}

static gpointer close_soon(gpointer fd) {
    g_usleep(MS(30));
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

TEST(a_program_that_is_briefly_open_for_writing_starts) {
    static const char script[] = "#!/bin/sh\n";
    GError *error = NULL;
    if (test_is_under("qemu") || test_is_under("valgrind"))
        SKIP("posix_spawn does not report a failed exec here");
    int fd = open(test_tmp_path("script"), O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    ck_assert_int_eq(write(fd, script, strlen(script)), (int)strlen(script));
    GThread *closer = g_thread_new("closer", close_soon, GINT_TO_POINTER(fd));
    g_autoptr(ProcstartProcess) process =
        procstart_start_program(NULL, ARGV(test_tmp_path("script")), &error);
    ASSERT_OK(process != NULL && finish(process, &error), error);
    g_thread_join(closer);
}
