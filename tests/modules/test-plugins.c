/* Tasks, types and callbacks in modules that are loaded at run time. */
#include "tests/modules/fixture.h"

#include <glib/gstdio.h>

static void assert_plugin_maps(const Plugin *plugin, int number, ProcstartPool *pool) {
    GError *error = NULL;
    int output;

    ASSERT_OK(plugin->map(pool, 6, &output, &error), error);
    ck_assert_int_eq(output, 1000 * number + 6);
}

static void assert_plugin_works(const Plugin *plugin, int number) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    GError *error = NULL;
    int output;

    ASSERT_OK(plugin->call(NULL, 5, &output, &error), error);
    ck_assert_int_eq(output, 1000 * number + 5);
    assert_plugin_maps(plugin, number, pool);
}

static const char *copy_module(const char *from, const char *name) {
    g_autofree char *contents = NULL;
    GError *error = NULL;
    gsize size;

    ASSERT_OK(g_file_get_contents(from, &contents, &size, &error), error);
    g_remove(test_tmp_path(name));
    ASSERT_OK(g_file_set_contents_full(test_tmp_path(name), contents, (gssize)size,
                                       G_FILE_SET_CONTENTS_NONE, 0700, &error),
              error);
    return test_tmp_path(name);
}

TEST(a_task_in_a_plugin_runs_in_children_and_workers) {
    assert_plugin_works(load_plugin(PLUGIN_1), 1);
}

TEST(workers_that_are_older_than_a_plugin_load_it) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    GError *error = NULL;

    ASSERT_OK(procstart_pool_start(pool, &error), error);
    assert_plugin_maps(load_plugin(PLUGIN_1), 1, pool);
}

TEST(two_plugins_may_use_the_same_names) {
    const Plugin *first = load_plugin(PLUGIN_1), *second = load_plugin(PLUGIN_2);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);

    ck_assert_ptr_ne(first->get_job_type(), second->get_job_type());
    assert_plugin_works(first, 1);
    assert_plugin_works(second, 2);
    for (int round = 0; round < 2; round++) {
        assert_plugin_maps(second, 2, pool);
        assert_plugin_maps(first, 1, pool);
    }
}

TEST(two_plugins_may_have_the_same_file_name) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);

    ck_assert(g_mkdir(test_tmp_path("a"), 0700) == 0 && g_mkdir(test_tmp_path("b"), 0700) == 0);
    const Plugin *first = load_plugin(copy_module(PLUGIN_1, "a/same.plugin"));
    const Plugin *second = load_plugin(copy_module(PLUGIN_3, "b/same.plugin"));
    assert_plugin_maps(first, 1, pool);
    assert_plugin_maps(second, 3, pool);
}

TEST(a_channel_tells_apart_two_types_of_the_same_name) {
    const Plugin *first = load_plugin(PLUGIN_1), *second = load_plugin(PLUGIN_2);
    g_autoptr(ProcstartChannel) near = NULL;
    g_autoptr(ProcstartChannel) far = NULL;
    gpointer job[4] = {NULL};
    GError *error = NULL;

    ASSERT_OK(procstart_channel_new_pair(&near, &far, &error), error);
    ASSERT_OK(procstart_channel_send_full(near, first->get_job_type(), job, 0, &error), error);
    ck_assert(!procstart_channel_receive_full(far, second->get_job_type(), job, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "Job");
}

TEST(a_plugin_loaded_by_a_relative_path_is_found_after_a_chdir) {
    copy_module(PLUGIN_1, "caf\xc3\xa9 one.plugin");
    ck_assert_int_eq(g_mkdir(test_tmp_path("elsewhere"), 0700), 0);
    copy_module(PLUGIN_3, "elsewhere/caf\xc3\xa9 one.plugin");

    ck_assert_int_eq(g_chdir(test_tmp_dir()), 0);
    const Plugin *plugin = load_plugin("./caf\xc3\xa9 one.plugin");
    ck_assert_int_eq(g_chdir("elsewhere"), 0);
    assert_plugin_works(plugin, 1);
}

TEST(a_plugin_stays_usable_after_it_is_unloaded) {
    const Plugin *plugin = load_plugin(PLUGIN_1);

    unload(PLUGIN_1);
    assert_plugin_works(plugin, 1);
    ck_assert_ptr_eq(load_plugin(PLUGIN_1), plugin);
    assert_plugin_works(load_plugin(PLUGIN_2), 2);
}

static void assert_old_build_or_mismatch(gboolean ok, int output, GError **error) {
    if (ok)
        ck_assert_int_eq(output, 1005);
    else
        ASSERT_ERROR(error, PROCSTART_ERROR_MISMATCH, "upgraded.plugin");
}

static void assert_no_other_build_runs(const Plugin *plugin) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    GError *error = NULL;
    int output;

    gboolean ok = plugin->call(NULL, 5, &output, &error);
    assert_old_build_or_mismatch(ok, output, &error);
    ok = plugin->map(pool, 5, &output, &error);
    assert_old_build_or_mismatch(ok, output, &error);
}

/* Windows cannot delete a loaded module, so an upgrade moves it aside. */
TEST(after_an_upgrade_a_child_runs_the_same_build_of_a_plugin_or_none) {
    const char *path = copy_module(PLUGIN_1, "upgraded.plugin");
    const Plugin *plugin = load_plugin(path);

    ck_assert_int_eq(g_rename(path, test_tmp_path("aside")), 0);
    assert_no_other_build_runs(plugin);
    copy_module(PLUGIN_3, "upgraded.plugin");
    assert_no_other_build_runs(plugin);
    ck_assert(g_file_set_contents(path, "not a module", -1, NULL));
    assert_no_other_build_runs(plugin);
    copy_module(PLUGIN_1, "upgraded.plugin");
    assert_plugin_works(plugin, 1);
}

TEST(a_task_in_a_plugin_may_start_a_pool_of_its_own) {
    GError *error = NULL;
    int output;

    ASSERT_OK(load_plugin(PLUGIN_2)->nest(7, &output, &error), error);
    ck_assert_int_eq(output, 2007);
}

static gboolean load_and_use(const char *const *path, int *output, GError **error) {
    const Plugin *plugin = load_plugin(*path);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    int called;

    return plugin->call(NULL, 8, &called, error) && plugin->map(pool, 8, output, error) &&
           called == *output;
}
PROCSTART_DEFINE_TASK(load_and_use, string, int);

TEST(a_child_may_load_a_plugin_and_run_its_task_in_children_and_workers) {
    const char *path = PLUGIN_1;

    for (int i = 0, output; i < N_RUNNERS; i++) {
        GError *error = NULL;

        ASSERT_OK(runners[i](NULL, PROCSTART_TASK(load_and_use), &path, &output, &error), error);
        ck_assert_int_eq(output, 1008);
    }
    ck_assert(!is_loaded(PLUGIN_1));
}

static gboolean apply_to_nine(const Transform *transform, int *output,
                              G_GNUC_UNUSED GError **error) {
    *output = (*transform)(9);
    return TRUE;
}
PROCSTART_DEFINE_TASK(apply_to_nine, Transform, int);

TEST(a_plugins_callback_reaches_a_task_of_the_program) {
    const Plugin *plugins[] = {load_plugin(PLUGIN_1), load_plugin(PLUGIN_2)};

    for (int i = 0, output; i < 2 * N_RUNNERS; i++) {
        GError *error = NULL;

        ASSERT_OK(runners[i / 2](NULL, PROCSTART_TASK(apply_to_nine), &plugins[i % 2]->transform,
                                 &output, &error),
                  error);
        ck_assert_int_eq(output, 1009 + i % 2 * 1000);
    }
}

TEST(after_an_upgrade_a_callback_is_of_the_same_build_or_none) {
    const char *path = copy_module(PLUGIN_1, "upgraded.plugin");
    const Plugin *plugin = load_plugin(path);
    GError *error = NULL;
    int output;

    ck_assert_int_eq(g_rename(path, test_tmp_path("aside")), 0);
    copy_module(PLUGIN_3, "upgraded.plugin");
    gboolean ok = procstart_call(NULL, apply_to_nine, &plugin->transform, &output, &error);
    assert_old_build_or_mismatch(ok, output - 4, &error);
}

static gboolean fetch_callback(const char *const *path, Transform *transform,
                               G_GNUC_UNUSED GError **error) {
    *transform = load_plugin(*path)->transform;
    return TRUE;
}
PROCSTART_DEFINE_TASK(fetch_callback, string, Transform);

TEST(a_parent_loads_no_plugin_for_a_callback_in_a_result) {
    const char *path = PLUGIN_1;
    GError *error = NULL;
    Transform transform;

    for (int i = 0; i < N_RUNNERS; i++) {
        ck_assert(!runners[i](NULL, PROCSTART_TASK(fetch_callback), &path, &transform, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "transform");
        ck_assert(!transform && !is_loaded(path));
    }

    const Plugin *plugin = load_plugin(path);
    ASSERT_OK(procstart_call(NULL, fetch_callback, &path, &transform, &error), error);
    ck_assert(transform == plugin->transform);
}

static gboolean send_callback(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result,
                              GError **error) {
    const Plugin *plugin = load_plugin(PLUGIN_1);
    return procstart_channel_send(*channel, Transform, &plugin->transform, -1, error);
}
PROCSTART_DEFINE_TASK(send_callback, channel, none);

TEST(a_parent_loads_no_plugin_for_a_callback_in_a_message) {
    g_autoptr(ProcstartChannel) near = NULL;
    g_autoptr(ProcstartChannel) far = NULL;
    GError *error = NULL;
    Transform transform;

    ASSERT_OK(procstart_channel_new_pair(&near, &far, &error), error);
    ASSERT_OK(procstart_call(NULL, send_callback, &far, NULL, &error), error);
    ck_assert(!procstart_channel_receive(near, Transform, &transform, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "transform");
    ck_assert(!is_loaded(PLUGIN_1));
}

SCENARIO_WITHOUT_INIT(host_plugins_without_init) {
    const Plugin *plugin = load_plugin(PLUGIN_1);
    GError *error = NULL;
    int output;

    assert_plugin_works(plugin, 1);
    ASSERT_OK(plugin->nest(1, &output, &error), error);
    ck_assert_int_eq(output, 1001);
    ck_assert(!procstart_call(NULL, apply_to_nine, &plugin->transform, &output, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_INITIALIZED, "procstart_init");
}

TEST(a_program_that_never_calls_init_runs_the_tasks_of_plugins_but_not_its_own) {
    ASSERT_SCENARIO(host_plugins_without_init, NULL);
}

TEST(python_runs_the_tasks_of_plugins_through_ctypes) {
    static const char script[] = "import ctypes, os, sys\n"
                                 /* Python on Windows looks for GLib only where it is told to. */
                                 "if os.name == 'nt':\n"
                                 "    for folder in filter(os.path.isdir, os.get_exec_path()):\n"
                                 "        os.add_dll_directory(os.path.abspath(folder))\n"
                                 "for path in sys.argv[1:]:\n"
                                 "    assert ctypes.CDLL(path).plugin_print(4) == 0\n";

    if (!*PYTHON || test_is_under("asan") || test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("there is no Python that can load this build");
    g_autoptr(TestRun) run =
        ASSERT_SUCCEEDS(test_start(ARGV(PYTHON, "-c", script, PLUGIN_1, PLUGIN_2), NULL));
    ck_assert_str_eq(run->out, "1004 1004 1004;2004 2004 2004;");
    ck_assert_str_eq(run->err, "");
}
