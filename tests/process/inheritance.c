/* What a POSIX child takes over from the caller, and what it does not. */
#include "tests/process/common.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sched.h>
#include <sys/prctl.h>
#endif

static int count_words(const char *list) {
    int count = 0;

    for (; *list; list++)
        count += *list == ' ';
    return count;
}

/* The connection, and under the fork server a second one for the exit. */
static int count_task_descriptors(ProcstartMethod method) {
    return 1 + (method == PROCSTART_METHOD_FORKSERVER) + !os_ends_orphans();
}

static GError *list_descriptors_often(gpointer kind) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    int expected =
        4 + (GPOINTER_TO_INT(kind) == TASK ? count_task_descriptors(procstart_get_method()) : 0);
    GError *error = NULL;

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_pass_fd(launcher, STDERR_FILENO, 77);
    for (int i = test_scale(100); i > 0; i--) {
        g_autoptr(ProcstartProcess) process =
            try_start(GPOINTER_TO_INT(kind), launcher, ARGV("fds"), &error);
        if (!process || !procstart_process_wait(process, -1, &error) ||
            !procstart_process_check(process, &error))
            return error;
        GBytes *output = procstart_process_get_output(process, STDOUT);
        g_autofree char *list = g_strndup(g_bytes_get_data(output, NULL), g_bytes_get_size(output));
        if (count_words(list) != expected || !g_str_has_prefix(list, "0 1 2 ") ||
            !strstr(list, " 77 "))
            return g_error_new(G_FILE_ERROR, 0, "The child has the descriptors %s", list);
    }
    return NULL;
}

TEST_BOTH(children_of_eight_threads_have_only_what_they_were_given) {
    int inheritable[2];

    need_starts_from_threads(kind);
    ck_assert_int_eq(pipe(inheritable), 0);
    ck_assert_int_ge(fcntl(inheritable[0], F_DUPFD, 500), 500);
    warm_up();
    int before = test_count_descriptors();
    run_threads(8, list_descriptors_often, GINT_TO_POINTER(kind));
    WAIT_UNTIL(test_count_descriptors() <= before);
    ck_assert_int_eq(count_own_children(), 0);
}

static gboolean list_after_exec(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *result,
                                G_GNUC_UNUSED GError **error) {
    return execl(ACTOR_PATH, "actor", "fds", (char *)NULL) == 0;
}
PROCSTART_DEFINE_TASK(list_after_exec, none, none);

TEST(a_program_that_a_task_runs_does_not_get_the_connection) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(TestRun) own = ASSERT_SUCCEEDS(test_start(ARGV(ACTOR_PATH, "fds"), NULL));

    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = procstart_start(launcher, list_after_exec, NULL, NULL);
    await(process);
    ck_assert_str_eq(captured(process, STDOUT),
                     method_is(PROCSTART_METHOD_FORK) ? own->out : "0 1 2 ");
}

TEST(a_forked_child_keeps_the_applications_descriptors_and_closes_the_librarys) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *step = g_strdup_printf("say:%d:kept", create_file("own"));
    g_autofree char *own = actor_list_fds();
    GPollFD pollfd;

    procstart_launcher_set_method(launcher, PROCSTART_METHOD_FORK);
    warm_up();
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) sibling = start_held(TASK, launcher);
    ck_assert(procstart_process_get_pollfd(sibling, &pollfd, NULL));
    g_autofree char *list = run_for_output(TASK, launcher, ARGV(step, "fds"));
    ck_assert_msg(count_words(list) ==
                      count_words(own) + count_task_descriptors(PROCSTART_METHOD_FORK),
                  "It has %s against %s", list, own);
    ck_assert_str_eq(file_text("own"), "kept");
}

static void leave_a_trace(void) {
    actor_run(ARGV("say:1:the parent's handler ran"));
}

static void leave_a_trace_on_signal(G_GNUC_UNUSED int number) {
    _exit(write(1, "handled", 7) == 7);
}

static gboolean leave(const gboolean *by_exit, G_GNUC_UNUSED void *none,
                      G_GNUC_UNUSED GError **error) {
    if (*by_exit)
        exit(0);
    return TRUE;
}
PROCSTART_DEFINE_TASK(leave, boolean, none);

SCENARIO(leave_in_both_ways) {
    FILE *log = fopen(test_tmp_path("log"), "w");

    atexit(leave_a_trace);
    fputs("buffered", log);
    ck_assert(procstart_call(NULL, leave, &(gboolean){FALSE}, NULL, NULL));
    ck_assert(!procstart_call(NULL, leave, &(gboolean){TRUE}, NULL, NULL));
    fclose(log);
}

TEST(a_child_runs_none_of_the_parents_clean_up) {
    g_autoptr(TestRun) host = ASSERT_SUCCEEDS(test_start_scenario("leave_in_both_ways", NULL));

    ck_assert_str_eq(host->out, "the parent's handler ran");
    ck_assert_str_eq(file_text("log"), "buffered");
}

/* The signal is sent at once, to meet any moment in which the handler is still in place. */
TEST(a_child_runs_none_of_the_parents_signal_handlers) {
    signal(SIGTERM, leave_a_trace_on_signal);
    for (int i = test_scale(30); i > 0; i--) {
        g_autoptr(ProcstartProcess) process = start(TASK, NULL, ARGV("hang"));
        kill((pid_t)procstart_process_get_pid(process), SIGTERM);
        await(process);
        ck_assert_int_eq(procstart_process_get_signal(process), SIGTERM);
    }
}

static void assert_child_is_like_the_caller(Kind kind) {
    g_autofree char *traits = actor_list_traits();

    ASSERT_OUTPUT(kind, NULL, ARGV("traits"), traits);
}

static void lower_limit(int resource, rlim_t soft, gboolean hard_too) {
    struct rlimit limit;

    getrlimit(resource, &limit);
    limit = (struct rlimit){soft, hard_too ? soft : limit.rlim_max};
    ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

TEST_BOTH(a_child_has_the_callers_present_umask_limits_and_priority) {
    assert_child_is_like_the_caller(kind);
    umask(0157);
    assert_child_is_like_the_caller(kind);
    lower_limit(RLIMIT_NOFILE, 200, FALSE);
    lower_limit(RLIMIT_FSIZE, 50 * MIB, FALSE);
    assert_child_is_like_the_caller(kind);
    lower_limit(RLIMIT_NOFILE, 300, FALSE);
    lower_limit(RLIMIT_FSIZE, 40 * MIB, TRUE);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1), 0);
    assert_child_is_like_the_caller(kind);
}

TEST_BOTH(a_child_writes_to_the_callers_present_stdout) {
    int saved = dup(STDOUT_FILENO);

    for (const char *const *name = ARGV("first", "second"); *name; name++) {
        dup2(create_file(*name), STDOUT_FILENO);
        run(kind, NULL, ARGV("print:text"));
    }
    dup2(saved, STDOUT_FILENO);
    ck_assert_str_eq(file_text("first"), "text");
    ck_assert_str_eq(file_text("second"), "text");
}

TEST_BOTH(a_deleted_working_directory_does_not_stop_a_start) {
    if (test_is_under("valgrind"))
        SKIP("Valgrind needs a working directory");
    ck_assert_int_eq(mkdir(test_tmp_path("doomed"), 0700), 0);
    ck_assert_int_eq(chdir(test_tmp_path("doomed")), 0);
    ck_assert_int_eq(rmdir(test_tmp_path("doomed")), 0);
    assert_child_is_like_the_caller(kind);
}

TEST_BOTH(a_child_has_no_rights_that_the_caller_gave_up) {
    need_to_become_nobody();
    ck_assert_int_eq(setgroups(1, &(gid_t){7}), 0);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(setgroups(0, NULL), 0);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(setgid(NOBODY), 0);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(setuid(NOBODY), 0);
    assert_child_is_like_the_caller(kind);
    g_autoptr(ProcstartProcess) process = start(kind, NULL, ARGV("hang"));
    procstart_process_stop(process, 0);
}

TEST_BOTH(a_directory_that_may_not_be_entered_is_named) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GError) error = NULL;

    ck_assert_int_eq(chmod(test_tmp_dir(), 0755), 0);
    ck_assert_int_eq(mkdir(test_tmp_path("locked"), 0), 0);
    if (geteuid() == 0) {
        need_to_become_nobody();
        ck_assert_int_eq(setuid(NOBODY), 0);
    }
    procstart_launcher_set_cwd(launcher, test_tmp_path("locked"));
    ck_assert_ptr_null(try_start(kind, launcher, ARGV("hang"), &error));
    ASSERT_CONTAINS(error->message, "locked", g_strerror(EACCES));
}

/* As after `sudo -u nobody` in root's home. */
TEST_BOTH(a_caller_that_may_not_enter_its_own_directory_can_start_children) {
    ck_assert_int_eq(mkdir(test_tmp_path("locked"), 0700), 0);
    ck_assert_int_eq(chdir(test_tmp_path("locked")), 0);
    ck_assert_int_eq(chmod(".", 0), 0);
    if (geteuid() == 0) {
        need_to_become_nobody();
        ck_assert_int_eq(setuid(NOBODY), 0);
    }
    assert_child_is_like_the_caller(kind);
}

TEST_BOTH(a_child_started_as_root_still_dies_with_its_handle) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    gint64 pid;

    if (!os_ends_orphans())
        SKIP("only Linux remembers the right to kill");
    need_to_become_nobody();
    ProcstartProcess *process = start_until_pid(kind, launcher, ARGV("pid", "hang"), &pid);
    ck_assert_int_eq(setuid(NOBODY), 0);
    procstart_process_free(process);
    ck_assert(!test_is_running(pid));
}

TEST_BOTH(running_out_of_processes_is_a_clean_error) {
    if (test_is_under("gvisor"))
        SKIP("gVisor does not enforce RLIMIT_NPROC");
    GError *error = NULL;

    if (test_is_under("tsan") || test_is_under("qemu"))
        SKIP("the checker or emulator needs threads of its own");
    if (geteuid() == 0) {
        need_to_become_nobody();
        ck_assert_int_eq(setuid(NOBODY), 0);
    }
    int before = test_count_descriptors();
    lower_limit(RLIMIT_NPROC, 1, FALSE);
    ck_assert_ptr_null(try_start(kind, NULL, ARGV("hang"), &error));
    lower_limit(RLIMIT_NPROC, 2000, FALSE);
    ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, g_strerror(EAGAIN));
    ck_assert_int_eq(test_count_descriptors(), before);
    run(kind, NULL, ARGV("say:1:"));
}

#ifdef __linux__

TEST_BOTH(a_child_has_the_callers_present_affinity_and_restrictions) {
    cpu_set_t all, one;

    if (test_is_under("portable"))
        SKIP("the portable build knows neither");
    assert_child_is_like_the_caller(kind);
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(sched_setaffinity(0, sizeof all, &all), 0);
    assert_child_is_like_the_caller(kind);
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
    assert_child_is_like_the_caller(kind);
}

#endif
