/* When a fork is refused. */
#include "tests/config/common.h"

static void assert_only_fork_is_refused(const char *cause, const char *detail) {
    GError *error = NULL;

    FOR_EACH_METHOD(method) {
        g_autoptr(ProcstartLauncher) launcher = launcher_for(method);
        if (method != FORK) {
            assert_tasks_run_by(launcher, method);
            continue;
        }
        ck_assert(!try_task(launcher, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_FORK_UNSAFE, cause, detail, "spawn", "library.c:7");
    }
}

static int threads_idle, threads_may_end;

static gpointer idle(G_GNUC_UNUSED gpointer data) {
    g_atomic_int_inc(&threads_idle);
    while (!g_atomic_int_get(&threads_may_end))
        g_usleep(1000);
    return NULL;
}

/* A thread that is still starting may hold a sanitizer's lock, which a fork would copy. */
static GThread *start_one_idle_thread(void) {
    GThread *thread = g_thread_new("idle", idle, NULL);

    while (g_atomic_int_get(&threads_idle) == 0)
        g_usleep(100);
    return thread;
}

TEST(fork_is_refused_while_other_threads_run) {
    g_autoptr(ProcstartLauncher) launcher = launcher_for(FORK);
    GThread *threads[12];

    need_fork();
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("idle", idle, NULL);
    assert_only_fork_is_refused("13 threads", "forkserver");
    g_atomic_int_set(&threads_may_end, TRUE);
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    assert_tasks_run_by(launcher, FORK);
}

/* A joined thread stays in the kernel's count for a moment. */
TEST(fork_is_allowed_as_soon_as_a_thread_is_joined) {
    g_autoptr(ProcstartLauncher) launcher = launcher_for(FORK);

    need_fork();
    g_atomic_int_set(&threads_may_end, TRUE);
    for (int i = test_scale(300); i > 0; i--) {
        g_thread_join(g_thread_new("brief", idle, NULL));
        assert_tasks_run_by(launcher, FORK);
    }
}

TEST(a_launcher_can_waive_the_thread_check) {
    g_autoptr(ProcstartLauncher) launcher = launcher_for(FORK);

    need_fork();
    GThread *thread = start_one_idle_thread();
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    assert_tasks_run_by(launcher, FORK);
    g_atomic_int_set(&threads_may_end, TRUE);
    g_thread_join(thread);
}

TEST(fork_is_refused_after_an_openmp_region) {
#ifdef _OPENMP
    int members = 0;

    if (test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("the OpenMP runtime does not pass this checker");
#pragma omp parallel num_threads(4)
    g_atomic_int_inc(&members);
    ck_assert_int_eq(members, 4);
    assert_only_fork_is_refused("4 threads", "forkserver");
#else
    SKIP("this compiler has no OpenMP");
#endif
}

#ifdef G_OS_UNIX
#include <glib-unix.h>

TEST(fork_is_refused_once_glib_has_its_worker_thread) {
    if (test_is_under("valgrind"))
        SKIP("GLib never joins that thread, which Valgrind reports");
    if (test_is_under("tsan"))
        SKIP("that thread blocks every signal, and so looks like one of ThreadSanitizer's");
    g_source_unref(g_unix_signal_source_new(SIGUSR1));
    assert_only_fork_is_refused("2 threads", "forkserver");
}
#endif

TEST(a_library_can_forbid_fork) {
    procstart_forbid_fork_at("the GPU context is live", "gpu.c:12");
    assert_only_fork_is_refused("the GPU context is live", "gpu.c:12");
}

TEST(nothing_waives_a_forbidden_fork) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    need_fork();
    choose(FORK);
    assert_tasks_run_by(launcher, FORK);
    procstart_forbid_fork("the GPU context is live");
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    ck_assert(!try_task(launcher, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_FORK_UNSAFE, "the GPU context is live",
                 "fork-safety.c:", "first.c:1");
    ck_assert_int_eq(test_count_children(), 0);
}

TEST_CONSTRUCTOR_(load_a_gpu_library) {
    const char *habit = g_getenv("WHILE_LOADING");

    if (g_strcmp0(habit, "forbid") == 0)
        procstart_forbid_fork_at("the GPU context is live", "gpu.c:12");
    if (g_strcmp0(habit, "thread") == 0)
        g_thread_unref(start_one_idle_thread());
}

/* The server loads the same libraries as the application, so they can make it unsafe too. */
TEST(the_fork_server_obeys_a_library_that_it_loads) {
    g_autoptr(ProcstartLauncher) launcher = launcher_for(FORKSERVER);
    GError *error = NULL;

    need_fork();
    g_setenv("WHILE_LOADING", "forbid", TRUE);
    ck_assert(!try_task(launcher, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_FORK_UNSAFE, "the GPU context is live", "gpu.c:12");
    g_setenv("WHILE_LOADING", "thread", TRUE);
    ck_assert(!try_task(launcher, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_FORK_UNSAFE, "2 threads", "spawn");
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    assert_tasks_run_by(launcher, FORKSERVER);
}

/* The kernel may give any one SIGCHLD to that thread. */
TEST(the_fork_server_sees_every_exit_beside_a_librarys_thread) {
    g_autoptr(ProcstartLauncher) launcher = launcher_for(FORKSERVER);

    need_fork();
    g_setenv("WHILE_LOADING", "thread", TRUE);
    procstart_launcher_set_fork_with_threads(launcher, TRUE);
    for (int i = test_scale(300); i > 0; i--)
        assert_tasks_run_by(launcher, FORKSERVER);
}
