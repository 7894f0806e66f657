/* A call of Linux's may be missing, as under WSL1, or forbidden, as in an old container. Each test
 * has a process of its own, and puts that and all its children under a seccomp filter. */
#include "tests/process/common.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ANY_ARGUMENT (-1)

/* The low half of the second argument. */
#define SECOND_ARGUMENT                                                                            \
    (offsetof(struct seccomp_data, args[1]) + (G_BYTE_ORDER == G_BIG_ENDIAN ? 4 : 0))

static void refuse(guint call, int second_argument, guint error) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SECOND_ARGUMENT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (guint)second_argument, 0,
                 second_argument == ANY_ARGUMENT ? 0 : 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        SKIP("no seccomp filter can be set here");
}

static void refuse_the_newer_calls(guint error) {
    static const guint calls[] = {SYS_memfd_create, SYS_faccessat2,        SYS_close_range,
                                  SYS_pidfd_open,   SYS_pidfd_send_signal, SYS_epoll_pwait2};
    for (gsize i = 0; i < G_N_ELEMENTS(calls); i++)
        refuse(calls[i], ANY_ARGUMENT, error);
}

static void refuse_to_choose_a_signal(void) {
    refuse(SYS_fcntl, F_SETSIG, EINVAL);
}

static gboolean add_one(const int *number, int *result, G_GNUC_UNUSED GError **error) {
    *result = *number + 1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(add_one, int, int);

static gboolean answer_through_memory(ProcstartChannel *const *channel, G_GNUC_UNUSED void *none,
                                      GError **error) {
    g_autoptr(ProcstartShared) shared = NULL;
    if (!procstart_channel_receive(*channel, shared, &shared, -1, error))
        return FALSE;
    *(int *)procstart_shared_get_data(shared, NULL) = 42;
    return TRUE;
}
PROCSTART_DEFINE_TASK(answer_through_memory, channel, none);

static void assert_pools_and_channels_work(void) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    g_autoptr(ProcstartChannel) ours = NULL;
    g_autoptr(ProcstartChannel) theirs = NULL;
    GError *error = NULL;
    int numbers[] = {1, 2, 3}, results[3];

    ASSERT_OK(procstart_pool_map(pool, add_one, numbers, results, 3, &error), error);
    ck_assert_int_eq(results[2], 4);
    g_autoptr(ProcstartShared) shared = procstart_shared_new(sizeof(int), &error);
    ASSERT_OK(shared, error);
    ASSERT_OK(procstart_channel_new_pair(&ours, &theirs, &error), error);
    ASSERT_OK(procstart_channel_send(ours, shared, &shared, -1, &error), error);
    ASSERT_OK(procstart_call(NULL, answer_through_memory, &theirs, NULL, &error), error);
    ck_assert_int_eq(*(int *)procstart_shared_get_data(shared, NULL), 42);
}

static void assert_children_start_and_stop(void) {
    for (Kind kind = TASK; kind <= PROGRAM; kind++) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        gint64 descendant;
        procstart_launcher_set_cwd(launcher, test_tmp_dir());
        g_autoptr(ProcstartProcess) brief = start(kind, launcher, ARGV("exit:5"));
        ASSERT_FAILS(kind, brief, PROCSTART_ERROR_DIED, "code 5");

        procstart_launcher_set_own_group(launcher, TRUE);
        procstart_launcher_set_detached(launcher, kind == TASK);
        g_autoptr(ProcstartProcess) leader =
            start_until_pid(kind, launcher, ARGV("descendant", "exit:0"), &descendant);
        await(leader);
        procstart_process_stop(leader, 0);
        WAIT_UNTIL_GONE(descendant);
    }
}

TEST(everything_works_where_the_newer_calls_are_missing) {
    refuse_the_newer_calls(ENOSYS);
    refuse_to_choose_a_signal();
    assert_children_start_and_stop();
    assert_pools_and_channels_work();
}

TEST(everything_works_where_the_newer_calls_are_forbidden) {
    refuse_the_newer_calls(EPERM);
    assert_children_start_and_stop();
    assert_pools_and_channels_work();
}

TEST(a_search_passes_over_what_cannot_be_run_where_access_cannot_be_asked) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *path = g_strconcat(test_tmp_dir(), ":/bin:/usr/bin", NULL);
    GError *error = NULL;

    ASSERT_OK(g_file_set_contents(test_tmp_path("true"), "", 0, &error), error);
    refuse(SYS_faccessat2, ANY_ARGUMENT, EPERM);
    procstart_launcher_setenv(launcher, "PATH", path);
    g_autoptr(ProcstartProcess) process = procstart_start_program(launcher, ARGV("true"), &error);
    ASSERT_OK(process, error);
    finish(process);

    procstart_launcher_setenv(launcher, "PATH", test_tmp_dir());
    ck_assert_ptr_null(procstart_start_program(launcher, ARGV("true"), &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, g_strerror(EACCES));
}

/* The handles are static to stay reachable. */
SCENARIO(start_tasks_and_hang) {
    static ProcstartProcess *volatile processes[2];
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    gint64 child, descendant;

    processes[0] = start_until_pid(TASK, launcher, ARGV("pid", "hang"), &child);
    procstart_launcher_set_own_group(launcher, TRUE);
    processes[1] = start_until_pid(TASK, launcher, ARGV("descendant", "hang"), &descendant);
    printf("%d %d %d;", (int)child, (int)descendant, (int)procstart_process_get_pid(processes[1]));
    fflush(stdout);
    actor_run(ARGV("hang"));
}

TEST(tasks_die_with_their_parent_where_the_kernel_will_not_kill_them) {
    if (test_is_under("tsan") && procstart_get_method() == PROCSTART_METHOD_FORK)
        SKIP("the sanitizer runs no handler in the copy of a process with threads");
    refuse_to_choose_a_signal();
    g_autoptr(TestRun) parent = test_start_scenario("start_tasks_and_hang", NULL);

    WAIT_UNTIL(test_has_printed(parent, ";"));
    test_kill(parent->pid);
    for (char *rest = parent->out; *rest != ';';) {
        gint64 pid = g_ascii_strtoll(rest, &rest, 10);
        WAIT_UNTIL_GONE(pid);
    }
}
