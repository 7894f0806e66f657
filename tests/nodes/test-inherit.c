/* A worker on another node is like one here. */
#include "tests/nodes/fixture.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static char *greeting;
PROCSTART_DEFINE_GLOBAL(greeting, string);

static char *name_from_initializer;

static gboolean set_name(char *const *name, G_GNUC_UNUSED void *none,
                         G_GNUC_UNUSED GError **error) {
    name_from_initializer = *name;
    return TRUE;
}
PROCSTART_DEFINE_TASK(set_name, string, none);

static const char *get_variable(const char *name) {
    return g_getenv(name) != NULL ? g_getenv(name) : "unset";
}

static gboolean describe(char *const *meeting, char **text, G_GNUC_UNUSED GError **error) {
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *folder = g_path_get_basename(directory);
    wait_for_others(*meeting);
    *text = g_strdup_printf("%s %s %s %s %s %s %o", greeting, name_from_initializer,
                            get_variable("FROM_MAIN"), get_variable("FROM_LAUNCHER"),
                            get_variable("CUDA_VISIBLE_DEVICES"), folder, (guint)umask(0));
    return TRUE;
}
PROCSTART_DEFINE_TASK(describe, string, string);

TEST(every_node_has_the_globals_initializer_environment_directory_and_umask) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    char *texts[N_NODES];
    GError *error = NULL;

    greeting = g_strdup("hello");
    g_setenv("FROM_MAIN", "main", TRUE);
    g_setenv("CUDA_VISIBLE_DEVICES", "7", TRUE);
    umask(027);
    ck_assert_int_eq(g_chdir(test_tmp_dir()), 0);
    ck_assert_int_eq(g_mkdir("below", 0700), 0);
    procstart_launcher_set_cwd(launcher, "below");
    procstart_launcher_setenv(launcher, "FROM_LAUNCHER", "launcher");
    g_autoptr(ProcstartPool) pool = new_pool(launcher, 1);
    g_autofree char *name = g_strdup("worker");
    ASSERT_OK(procstart_pool_set_initializer(pool, set_name, &name, &error), error);

    ASSERT_OK(procstart_pool_map(pool, describe, meeting, texts, N_NODES, &error), error);
    for (int i = 0; i < N_NODES; i++) {
        ck_assert_str_eq(texts[i], "hello worker main launcher 7 below 27");
        g_free(texts[i]);
    }
}

static gboolean knows_own_node(char *const *meeting, gboolean *knows,
                               G_GNUC_UNUSED GError **error) {
    g_autofree char *node = g_strdup_printf("%d", procstart_worker_get_node());
    wait_for_others(*meeting);
    *knows = g_strcmp0(g_getenv("SLURM_NODEID"), node) == 0;
    return TRUE;
}
PROCSTART_DEFINE_TASK(knows_own_node, string, boolean);

TEST(a_node_keeps_the_variables_that_describe_it) {
    if (g_getenv("TEST_STAND_IN_RELAY") == NULL)
        SKIP("only the stand-in gives each node such a variable");
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    gboolean knows[N_NODES];
    GError *error = NULL;

    ASSERT_OK(procstart_pool_map(pool, knows_own_node, meeting, knows, N_NODES, &error), error);
    ck_assert_int_eq(knows[0] + knows[1] + knows[2], N_NODES - 1);
}

static gboolean print_node(char *const *meeting, G_GNUC_UNUSED void *none,
                           G_GNUC_UNUSED GError **error) {
    wait_for_others(*meeting);
    return printf("node %d\n", procstart_worker_get_node()) > 0;
}
PROCSTART_DEFINE_TASK(print_node, string, none);

TEST(all_nodes_write_to_one_file_without_overwriting_each_other) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    g_autofree char *output = NULL;
    GError *error = NULL;

    ck_assert_int_eq(g_chdir(test_tmp_dir()), 0);
    ASSERT_OK(g_file_set_contents("output", "what was there before", -1, &error), error);
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, "output", FALSE);
    g_autoptr(ProcstartPool) pool = new_pool(launcher, 1);
    ASSERT_OK(procstart_pool_map(pool, print_node, meeting, NULL, N_NODES, &error), error);
    ASSERT_OK(g_file_get_contents("output", &output, NULL, &error), error);
    ASSERT_CONTAINS(output, "node 0\n", "node 1\n", "node 2\n");
    ck_assert_uint_eq(strlen(output), N_NODES * strlen("node 0\n"));
}

typedef struct {
    char *path;
    int opener;
} Journal;

static gboolean name_journal(Journal *journal, char **path, G_GNUC_UNUSED GError **error) {
    *path = g_strdup(journal->path);
    return TRUE;
}

static Journal *open_journal(char *const *path, G_GNUC_UNUSED GError **error) {
    return g_memdup2(&(Journal){g_strdup(*path), procstart_worker_get_node()}, sizeof(Journal));
}

static void close_journal(Journal *journal) {
    g_autofree char *path = g_strdup_printf("%s-%d", journal->path, journal->opener);
    g_file_set_contents(path, "closed", -1, NULL);
    g_free(journal->path);
    g_free(journal);
}
PROCSTART_DEFINE_RESOURCE(OpenJournal, Journal *, string, name_journal, open_journal,
                          close_journal);

typedef int (*Change)(int);
PROCSTART_DEFINE_CALLBACK_TYPE(Change);

static int add_ten(int number) {
    return number + 10;
}
PROCSTART_DEFINE_CALLBACK(add_ten, Change);

typedef struct {
    char *meeting;
    Journal *journal;
    Change change;
} Errand;

PROCSTART_DEFINE_STRUCT(Errand, PROCSTART_FIELD(Errand, meeting, string),
                        PROCSTART_FIELD(Errand, journal, OpenJournal),
                        PROCSTART_FIELD(Errand, change, Change));

static gboolean run_errand(const Errand *errand, int *result, G_GNUC_UNUSED GError **error) {
    wait_for_others(errand->meeting);
    *result = errand->change(errand->journal->opener);
    return TRUE;
}
PROCSTART_DEFINE_TASK(run_errand, Errand, int);

TEST(resources_and_callbacks_reach_every_node) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    g_autofree char *path = g_strdup(test_tmp_path("journal"));
    Journal journal = {path, -1};
    Errand errands[N_NODES];
    int results[N_NODES];
    GError *error = NULL;

    for (int i = 0; i < N_NODES; i++)
        errands[i] = (Errand){meeting[i], &journal, add_ten};
    ASSERT_OK(procstart_pool_map(pool, run_errand, errands, results, N_NODES, &error), error);
    ck_assert_int_eq(results[0] + results[1] + results[2], 10 + 11 + 12);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
    ck_assert(g_file_test(test_tmp_path("journal-1"), G_FILE_TEST_EXISTS));
    ck_assert(g_file_test(test_tmp_path("journal-2"), G_FILE_TEST_EXISTS));
}

static gboolean spin(char *const *meeting, G_GNUC_UNUSED void *none, G_GNUC_UNUSED GError **error) {
    wait_for_others(*meeting);
    while (g_get_monotonic_time() > 0)
        continue;
    return TRUE;
}
PROCSTART_DEFINE_TASK(spin, string, none);

TEST(a_cpu_limit_holds_on_every_node) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    ProcstartFuture *futures[N_NODES];
    GError *error = NULL;

    procstart_launcher_set_cpu_limit(launcher, 100 * G_TIME_SPAN_MILLISECOND);
    g_autoptr(ProcstartPool) pool = new_pool(launcher, 1);
    for (int i = 0; i < N_NODES; i++)
        futures[i] = procstart_pool_submit(pool, spin, &meeting[i], NULL);
    for (int i = 0; i < N_NODES; i++) {
        ck_assert(!procstart_future_join(futures[i], spin, NULL, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT, "CPU time limit of 0.1 s");
        procstart_future_free(futures[i]);
    }
}
