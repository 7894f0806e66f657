/* What a pool cannot do across nodes is refused, and never done on this node alone. */
#include "tests/nodes/fixture.h"

#include "src/pool/nodes/cluster.h"

#include <stdlib.h>
#include <unistd.h>

#define ADVICE "procstart_pool_set_local()"

typedef struct {
    ProcstartHandle *handle;
    ProcstartChannel *channel;
    ProcstartShared *shared;
    ProcstartLock *lock;
} Objects;

PROCSTART_DEFINE_STRUCT(Objects, PROCSTART_FIELD(Objects, handle, handle),
                        PROCSTART_FIELD(Objects, channel, channel),
                        PROCSTART_FIELD(Objects, shared, shared),
                        PROCSTART_FIELD(Objects, lock, lock));

static gboolean take(G_GNUC_UNUSED const Objects *objects, G_GNUC_UNUSED void *none,
                     G_GNUC_UNUSED GError **error) {
    return TRUE;
}
PROCSTART_DEFINE_TASK(take, Objects, none);

static void assert_refused_unless_local(Objects objects, const char *path) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    GError *error = NULL;

    ck_assert(!procstart_pool_call(pool, take, &objects, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, path, "spans several nodes", ADVICE);
    ck_assert(!procstart_pool_set_initializer(pool, take, &objects, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, path, ADVICE);

    g_autoptr(ProcstartPool) local = new_pool(NULL, 1);
    procstart_pool_set_local(local, TRUE);
    ASSERT_OK(procstart_pool_set_initializer(local, take, &objects, &error), error);
    procstart_pool_set_local(local, FALSE);
    ck_assert(!procstart_pool_start(local, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "initializer", ADVICE);
    procstart_pool_set_local(local, TRUE);
    ASSERT_OK(procstart_pool_call(local, take, &objects, NULL, &error), error);
    procstart_clear(Objects, &objects);
}

TEST(an_os_object_in_an_argument_is_refused_unless_the_pool_is_local) {
    ProcstartChannel *ends[2];
    GError *error = NULL;

    ASSERT_OK(procstart_channel_new_pair(&ends[0], &ends[1], &error), error);
    assert_refused_unless_local((Objects){.channel = ends[0]}, "Objects.channel");
    procstart_clear(channel, &ends[1]);
    assert_refused_unless_local((Objects){.handle = procstart_handle_new(STDERR_FILENO, NULL)},
                                "Objects.handle");
    assert_refused_unless_local((Objects){.shared = procstart_shared_new(1, NULL)},
                                "Objects.shared");
    assert_refused_unless_local((Objects){.lock = procstart_lock_new(1, NULL)}, "Objects.lock");
}

static gboolean make(char *const *meeting, Objects *objects, GError **error) {
    wait_for_others(*meeting);
    objects->shared = procstart_shared_new(1, error);
    return objects->shared != NULL;
}
PROCSTART_DEFINE_TASK(make, string, Objects);

TEST(an_os_object_in_a_result_is_refused_on_every_node_alike) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    g_auto(GStrv) meeting = new_meeting(N_NODES);
    ProcstartFuture *futures[N_NODES];
    GError *error = NULL;

    for (int i = 0; i < N_NODES; i++)
        futures[i] = procstart_pool_submit(pool, make, &meeting[i], NULL);
    for (int i = 0; i < N_NODES; i++) {
        Objects objects;
        ck_assert(!procstart_future_join(futures[i], make, &objects, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "Objects.shared", ADVICE);
        procstart_future_free(futures[i]);
    }
}

static ProcstartShared *table;
PROCSTART_DEFINE_GLOBAL(table, shared);

static void assert_start_is_refused(const ProcstartLauncher *launcher, int code, const char *part) {
    g_autoptr(ProcstartPool) pool = new_pool(launcher, 1);
    GError *error = NULL;

    ck_assert(!procstart_pool_start(pool, &error));
    ASSERT_ERROR(&error, code, part, ADVICE);
    ck_assert_int_eq(test_count_children(), 0);
    procstart_pool_set_local(pool, TRUE);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
}

TEST(an_os_object_in_a_global_is_refused) {
    table = procstart_shared_new(1, NULL);
    assert_start_is_refused(NULL, PROCSTART_ERROR_NOT_SENDABLE, "global \"table\"");
}

TEST(fork_is_refused) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_method(launcher, PROCSTART_METHOD_FORK);
    assert_start_is_refused(launcher, PROCSTART_ERROR_CONFIG, "Start method: fork");
}

TEST(a_passed_descriptor_is_refused) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_pass_fd(launcher, STDERR_FILENO, 7);
    assert_start_is_refused(launcher, PROCSTART_ERROR_CONFIG, "descriptor");
}

TEST(a_file_as_stdin_is_refused) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN, test_executable(), FALSE);
    assert_start_is_refused(launcher, PROCSTART_ERROR_CONFIG, "stdin");
}

static GError *fail_to_start(void) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    GError *error = NULL;

    ck_assert(!procstart_pool_start(pool, &error));
    program_elsewhere = NULL;
    ck_assert(procstart_pool_start(pool, NULL));
    return error;
}

TEST(a_node_without_the_program_fails_the_start) {
    program_elsewhere = "/no/such/program";
    GError *error = fail_to_start();
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND, "On node ", "/no/such/program");
}

TEST(a_node_with_another_build_fails_the_start) {
    g_autofree char *folder = g_path_get_dirname(test_executable());
    g_autofree char *host = g_build_filename(folder, "procstart-host", NULL);
    program_elsewhere = host;
    GError *error = fail_to_start();
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "On node ", "another build");
}

TEST(a_program_that_has_closed_its_link_is_told_so) {
    g_autoptr(ProcstartPool) pool = new_pool(NULL, 1);
    GError *error = NULL;

    ck_assert_int_eq(close((int)strtol(g_getenv(PST_CLUSTER_VARIABLE), NULL, 10)), 0);
    ck_assert(!procstart_pool_start(pool, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED, "node 1 (", "link to procstart-mpi");
}
