/* PROCSTART_DEFINE_GLOBAL. */
#include "tests/child/common.h"

#ifdef G_OS_WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

typedef int (*Scale)(int value);
PROCSTART_DEFINE_CALLBACK_TYPE(Scale);

static int triple(int value) {
    return 3 * value;
}
PROCSTART_DEFINE_CALLBACK(triple, Scale);

static int unregistered(int value) {
    return -value;
}

typedef struct {
    char **tags;
    Scale scale;
    void *address;
} Options;
PROCSTART_DEFINE_STRUCT(Options, PROCSTART_FIELD(Options, tags, strv),
                        PROCSTART_FIELD(Options, scale, Scale),
                        PROCSTART_FIELD(Options, address, inherited));

static int verbosity = 1;
static int count;
static int disputed;
static const char *title = "untitled";
static Options options;
static GBytes *table;
static ProcstartChannel *progress;
PROCSTART_DEFINE_GLOBAL(verbosity, int);
PROCSTART_DEFINE_GLOBAL(count, int);
PROCSTART_DEFINE_GLOBAL(disputed, int);
PROCSTART_DEFINE_GLOBAL(title, string);
PROCSTART_DEFINE_GLOBAL(options, Options);
PROCSTART_DEFINE_GLOBAL(table, bytes);
PROCSTART_DEFINE_GLOBAL(progress, channel);

static gboolean get_verbosity(G_GNUC_UNUSED const void *none, int *result,
                              G_GNUC_UNUSED GError **error) {
    *result = verbosity;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_verbosity, none, int);

static gboolean show_globals(G_GNUC_UNUSED const void *none, char **text,
                             G_GNUC_UNUSED GError **error) {
    *text = g_strdup_printf(
        "%d %s %s %d %d %d %d", verbosity++, title, options.tags != NULL ? options.tags[1] : "-",
        options.scale != NULL ? options.scale(2) : 0, count, *namesake_get_address(),
        table != NULL ? (int)g_bytes_get_size(table) : 0);
    return TRUE;
}
PROCSTART_DEFINE_TASK(show_globals, none, string);

static void assert_task_sees(const char *expected) {
    GError *error = NULL;
    g_autofree char *text = NULL;

    ASSERT_OK(procstart_call(NULL, show_globals, NULL, &text, &error), error);
    ck_assert_str_eq(text, expected);
}

TEST(a_task_sees_the_globals_as_they_are_at_each_start) {
    static char *tags[] = {"red", "green", NULL};

    assert_task_sees("1 untitled - 0 0 0 0");
    verbosity = 7;
    title = "report";
    options = (Options){tags, triple, NULL};
    count = 10;
    *namesake_get_address() = 20;
    table = g_bytes_new_take(g_malloc0(3000000), 3000000);
    assert_task_sees("7 report green 6 10 20 3000000");
    ck_assert_int_eq(verbosity, 7);
    verbosity = 0;
    g_clear_pointer(&table, g_bytes_unref);
    assert_task_sees("0 report green 6 10 20 0");
}

static gboolean need_verbosity(const int *wanted, G_GNUC_UNUSED void *nothing,
                               G_GNUC_UNUSED GError **error) {
    return verbosity == *wanted;
}
PROCSTART_DEFINE_TASK(need_verbosity, int, none);

TEST(a_pools_initializer_and_replacements_see_the_globals_of_its_start) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    GError *error = NULL;
    int seen[3];

    procstart_pool_set_max_tasks_per_worker(pool, 1);
    ASSERT_OK(procstart_pool_set_initializer(pool, need_verbosity, &(int){7}, &error), error);
    ck_assert(!procstart_pool_start(pool, NULL));
    verbosity = 7;
    ASSERT_OK(procstart_pool_start(pool, &error), error);
    verbosity = 8;
    ASSERT_OK(procstart_pool_map(pool, get_verbosity, NULL, seen, 3, &error), error);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(seen[i], 7);
}

static gboolean ask_grandchild(G_GNUC_UNUSED const void *none, int *result, GError **error) {
    verbosity *= 2;
    return procstart_call(NULL, get_verbosity, NULL, result, error);
}
PROCSTART_DEFINE_TASK(ask_grandchild, none, int);

TEST(a_task_hands_its_own_values_down) {
    GError *error = NULL;
    int seen = 0;

    verbosity = 21;
    ASSERT_OK(procstart_call(NULL, ask_grandchild, NULL, &seen, &error), error);
    ck_assert_int_eq(seen, 42);
}

TEST(a_global_that_cannot_cross_is_refused_before_a_child_exists) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    g_autoptr(ProcstartLauncher) limited = procstart_launcher_new();
    GError *error = NULL;
    int seen = 0;

    options.scale = unregistered;
    ck_assert(!procstart_call(NULL, get_verbosity, NULL, &seen, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "global \"options\"", "Options.scale",
                 "PROCSTART_DEFINE_CALLBACK", "Start method");
    ck_assert(!procstart_pool_start(pool, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "global \"options\"", "Options.scale");

    options.scale = NULL;
    table = g_bytes_new_take(g_malloc0(2000), 2000);
    procstart_launcher_set_size_limit(limited, 1000);
    ck_assert(!procstart_call(limited, get_verbosity, NULL, &seen, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "global \"table\"");
    ck_assert_int_eq(test_count_children(), 0);
}

TEST(an_inherited_address_in_a_global_needs_fork) {
    GError *error = NULL;
    int seen = 0;

    options.address = &seen;
    if (procstart_get_method() == PROCSTART_METHOD_FORK) {
        ASSERT_OK(procstart_call(NULL, get_verbosity, NULL, &seen, &error), error);
    } else {
        ck_assert(!procstart_call(NULL, get_verbosity, NULL, &seen, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "global \"options\"", "Options.address");
    }
}

static gboolean report_progress(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                                GError **error) {
    return procstart_channel_send(progress, int, &verbosity, -1, error);
}
PROCSTART_DEFINE_TASK(report_progress, none, none);

TEST(a_channel_in_a_global_works_and_is_not_kept_open) {
    g_autoptr(ProcstartChannel) ours = NULL;
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    GError *error = NULL;
    int message = 0;

    ASSERT_OK(procstart_channel_new_pair(&ours, &progress, &error), error);
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, report_progress, NULL, &error);
    ASSERT_OK(process, error);
    ASSERT_OK(procstart_process_join(process, report_progress, NULL, &error), error);
    procstart_pool_set_max_tasks_per_worker(pool, 1);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
    g_clear_pointer(&progress, procstart_channel_unref);
    ASSERT_OK(procstart_pool_map(pool, report_progress, NULL, NULL, 2, &error), error);
    ASSERT_OK(procstart_pool_close(pool, &error), error);

    for (int i = 0; i < 3; i++)
        ASSERT_OK(procstart_channel_receive(ours, int, &message, -1, &error), error);
    ck_assert(!procstart_channel_receive(ours, int, &message, 10 * G_TIME_SPAN_SECOND, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
}

static void assert_plugin_keeps_its_level(void) {
    int (*try_level)(int, GError **);
    GError *error = NULL;

#ifdef G_OS_WIN32
    FARPROC found = GetProcAddress(LoadLibraryA(PLUGIN), "plugin_try_level");
#else
    void *found = dlsym(dlopen(PLUGIN, RTLD_NOW), "plugin_try_level");
#endif
    ck_assert(found != NULL);
    memcpy(&try_level, &found, sizeof found);
    int seen = try_level(5, &error);
    ASSERT_OK(seen, error);
    ck_assert_int_eq(seen, 5);
}

TEST(a_plugins_global_is_set_after_its_constructors) {
    assert_task_sees("1 untitled - 0 0 0 0"); /* a fork server is there before the plugin */
    assert_plugin_keeps_its_level();
}

SCENARIO_WITHOUT_INIT(a_host_without_init_loads_the_plugin) {
    assert_plugin_keeps_its_level();
}

TEST(a_plugins_global_crosses_in_a_host_that_never_calls_init) {
    ASSERT_SCENARIO(a_host_without_init_loads_the_plugin, NULL);
}

TEST(another_program_gets_the_globals_that_it_has) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;
    int seen = 0;

    verbosity = 7;
    procstart_launcher_set_executable(launcher, OTHER);
    ASSERT_OK(procstart_call(launcher, get_verbosity, NULL, &seen, &error), error);
    ck_assert_int_eq(seen, 7);
    procstart_launcher_setenv(launcher, "DISPUTE", "1");
    ck_assert(!procstart_call(launcher, get_verbosity, NULL, &seen, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "global disputed");
}
