/* The spare child that a fork server keeps on Linux while calls follow each other closely. */
#include "tests/process/common.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

typedef struct {
    gint64 pid;
    gint64 parent;
    int death_signal;
    int mask;
    char *variable;
    guint32 random;
} Facts;
PROCSTART_DEFINE_STRUCT(Facts,
                        PROCSTART_FIELDS(Facts, pid, parent, death_signal, mask, variable, random));

static gboolean tell_facts(const void *nothing, Facts *facts, GError **error) {
    (void)nothing, (void)error;
    *facts = (Facts){getpid(),      getppid(), 0, (int)umask(0), g_strdup(g_getenv("CHANGED")),
                     g_random_int()};
    prctl(PR_GET_PDEATHSIG, &facts->death_signal, 0, 0, 0);
    return TRUE;
}
PROCSTART_DEFINE_TASK(tell_facts, none, Facts);

static Facts call(void) {
    GError *error = NULL;
    Facts facts;
    ASSERT_OK(procstart_call(NULL, tell_facts, NULL, &facts, &error), error);
    return facts;
}

/* 0 if it has none. */
static gint64 find_child_of(gint64 parent) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", (int)parent, (int)parent);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        SKIP("this kernel does not list a process's children");
    return g_ascii_strtoll(text, NULL, 10);
}

/* A spare child lasts only a second, so on a loaded machine it may be gone at any time. */
static gint64 make_spare(gint64 *server) {
    if (!method_is(PROCSTART_METHOD_FORKSERVER) || test_is_under("portable") ||
        test_is_under("qemu") || test_is_under("gvisor"))
        SKIP("only the fork server has a spare child, and only Linux shows it");
    gint64 spare = 0;
    WAIT_UNTIL((spare = find_child_of(*server = call().parent)) != 0);
    return spare;
}

/* Sends the signal to spare children, until one of them is the one that takes the next call. */
static void signal_spare_and_call(int number) {
    gint64 server;
    for (int i = 0; i < 20; i++) {
        gint64 spare = make_spare(&server);
        kill((pid_t)spare, number);
        if (call().pid == spare)
            return;
    }
    ck_abort_msg("no call was run by a spare child");
}

TEST(a_spare_child_runs_the_next_task_as_a_fresh_one_would) {
    gint64 server;
    make_spare(&server);
    Facts before = call();
    g_setenv("CHANGED", "now", TRUE);
    Facts after = call();

    ck_assert_str_eq(after.variable, "now");
    ck_assert_int_eq(after.parent, server);
    ck_assert_int_eq(after.death_signal, 0);
    ck_assert_uint_ne(after.random, before.random);
    procstart_clear(Facts, &after);
}

TEST(a_task_gets_no_signal_that_came_before_its_call) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGSTOP};
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        signal_spare_and_call(numbers[i]);
    signal_spare_and_call(SIGRTMIN + 1);
}

TEST(a_killed_spare_child_costs_no_call) {
    gint64 server;
    for (int i = 0; i < 10; i++) {
        gint64 spare = make_spare(&server);
        kill((pid_t)spare, SIGKILL);
        ck_assert_int_ne(call().pid, spare);
    }
}

TEST(a_few_calls_leave_no_spare_child) {
    gint64 server;
    make_spare(&server);
    umask(0177); /* for a new server */
    for (int i = 0; i < 5; i++)
        server = call().parent;
    ck_assert_int_eq(find_child_of(server), 0);
}

TEST(a_spare_child_that_is_not_needed_goes) {
    gint64 server;
    make_spare(&server);
    WAIT_UNTIL(find_child_of(server) == 0);
    ck_assert_int_eq(call().parent, server);
}

TEST(a_retired_server_leaves_no_orphan) {
    gint64 server;
    gint64 spare = make_spare(&server);
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0);
    umask(0177);

    ck_assert_int_eq(call().mask, 0177);
    ck_assert(!test_is_running(spare));
    ck_assert_int_eq(test_count_children(), 1);
}

TEST(even_a_suspended_spare_child_dies_with_its_server) {
    gint64 server;
    gint64 spare = make_spare(&server);
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/3", (int)spare);
    WAIT_UNTIL(!g_file_test(link, G_FILE_TEST_IS_SYMLINK)); /* it has closed the server's link */
    kill((pid_t)spare, SIGSTOP);
    test_kill(server);
    WAIT_UNTIL_GONE(spare);
}
