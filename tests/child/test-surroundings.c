/* The locale and PWD of a task, and what a pool's replacements get. */
#include "tests/child/common.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef G_OS_WIN32
#include <io.h>
#define UTF8_LOCALE ".UTF8"
#else
#include <sys/resource.h>
#include <unistd.h>
#define UTF8_LOCALE "C.UTF-8"
#endif

static char *describe_locale(void) {
    return g_strdup_printf("%s, up to %d bytes", setlocale(LC_ALL, NULL), (int)MB_CUR_MAX);
}

static gboolean get_locale(G_GNUC_UNUSED const void *none, char **text,
                           G_GNUC_UNUSED GError **error) {
    *text = describe_locale();
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_locale, none, string);

static void assert_task_has_our_locale(void) {
    g_autoptr(ProcstartLauncher) bare = procstart_launcher_new();
    g_autofree char *ours = describe_locale();
    g_autofree char *called = NULL;
    g_autofree char *mapped = NULL;
    GError *error = NULL;

    procstart_launcher_setenv(bare, "LC_ALL", "POSIX");
    g_autoptr(ProcstartPool) pool = procstart_pool_new(bare, 1);
    ASSERT_OK(procstart_call(NULL, get_locale, NULL, &called, &error), error);
    ASSERT_OK(procstart_pool_map(pool, get_locale, NULL, &mapped, 1, &error), error);
    ck_assert_str_eq(called, ours);
    ck_assert_str_eq(mapped, ours);
}

TEST(a_task_has_the_callers_locale_as_it_is_at_each_start) {
    assert_task_has_our_locale();
    if (setlocale(LC_CTYPE, UTF8_LOCALE) == NULL)
        SKIP("there is no UTF-8 locale");
    assert_task_has_our_locale();
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "C"));
    assert_task_has_our_locale();
}

#ifdef __linux__
TEST(a_task_has_the_locale_of_the_thread_that_starts_it) {
    locale_t own = newlocale(LC_CTYPE_MASK, UTF8_LOCALE, (locale_t)0);

    if (own == (locale_t)0)
        SKIP("there is no UTF-8 locale");
    uselocale(own);
    ck_assert_int_gt((int)MB_CUR_MAX, 1);
    assert_task_has_our_locale();
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(own);
}
#endif

#ifdef __GLIBC__
TEST(a_locale_of_the_applications_own_is_found_or_its_loss_is_named) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *text = NULL;
    GError *error = NULL;

    ck_assert_int_eq(symlink("/usr/lib/locale/C.utf8", test_tmp_path("own")), 0);
    g_setenv("LOCPATH", test_tmp_dir(), TRUE);
    if (test_is_under("asan") || setlocale(LC_CTYPE, "own") == NULL)
        SKIP("there is no locale to copy, or glibc's leak of LOCPATH would be reported");
    procstart_launcher_setenv(launcher, "LOCPATH", NULL);
    ASSERT_OK(procstart_call(launcher, get_locale, NULL, &text, &error), error);
    ASSERT_CONTAINS(text, "LC_CTYPE=own");

    ck_assert_int_eq(unlink(test_tmp_path("own")), 0);
    procstart_launcher_set_method(launcher, PROCSTART_METHOD_SPAWN);
    g_clear_pointer(&text, g_free);
    ck_assert(!procstart_call(launcher, get_locale, NULL, &text, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, "locale", "own");
}
#endif

static const char *make_folder(const char *name) {
    g_autofree char *marker = g_build_filename(test_tmp_path(name), "name", NULL);

    ck_assert_int_eq(g_mkdir(test_tmp_path(name), 0700), 0);
    ck_assert(g_file_set_contents(marker, name, -1, NULL));
    return test_tmp_path(name);
}

/* The name of the folder that a variable leads to, or of the working directory for "". */
static gboolean name_folder(char *const *variable, char **name, GError **error) {
    const char *folder = **variable != '\0' ? g_getenv(*variable) : ".";
    if (folder == NULL)
        return TRUE;
    g_autofree char *marker = g_build_filename(folder, "name", NULL);
    return g_file_get_contents(marker, name, NULL, error);
}
PROCSTART_DEFINE_TASK(name_folder, string, string);

static void assert_pwd_leads_to(const ProcstartLauncher *launcher, const char *expected) {
    const char *variable = "PWD";
    g_autofree char *name = NULL;
    GError *error = NULL;

    ASSERT_OK(procstart_call(launcher, name_folder, &variable, &name, &error), error);
    ck_assert_pstr_eq(name, expected);
}

TEST(an_inherited_pwd_names_the_childs_directory) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    g_setenv("PWD", make_folder("old"), TRUE);
    make_folder("inner");
    ck_assert_int_eq(g_chdir(make_folder("new")), 0);
    assert_pwd_leads_to(NULL, "new");
    procstart_launcher_set_cwd(launcher, "../inner");
    assert_pwd_leads_to(launcher, "inner");
    procstart_launcher_setenv(launcher, "PWD", test_tmp_path("old"));
    assert_pwd_leads_to(launcher, "old");
    g_unsetenv("PWD");
    assert_pwd_leads_to(NULL, NULL);
    ck_assert_int_eq(g_chdir("/"), 0);
}

#ifdef G_OS_UNIX
TEST(a_programs_pwd_is_corrected_too) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;

    g_setenv("PWD", test_tmp_dir(), TRUE);
    procstart_launcher_set_cwd(launcher, "/");
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process =
        procstart_start_program(launcher, ARGV("printenv", "PWD"), &error);
    ASSERT_OK(process != NULL && procstart_process_wait(process, -1, &error), error);
    g_autoptr(GBytes) expected = g_bytes_new_static("/\n", 2);
    ck_assert(
        g_bytes_equal(procstart_process_get_output(process, PROCSTART_STREAM_STDOUT), expected));
}
#endif

/* Each item has a worker of its own. */
static ProcstartPool *start_pool(const ProcstartLauncher *launcher) {
    ProcstartPool *pool = procstart_pool_new(launcher, 1);
    GError *error = NULL;

    procstart_pool_set_max_tasks_per_worker(pool, 1);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
    return pool;
}

static void assert_workers_are_in(ProcstartPool *pool, const char *expected) {
    const char *variables[] = {"", "", ""};
    char *names[3];
    GError *error = NULL;

    ASSERT_OK(procstart_pool_map(pool, name_folder, variables, names, 3, &error), error);
    for (int i = 0; i < 3; i++) {
        ck_assert_str_eq(names[i], expected);
        g_free(names[i]);
    }
}

TEST(replacements_are_in_the_directory_of_the_pools_start) {
    g_autoptr(ProcstartLauncher) relative = procstart_launcher_new();

    make_folder("beside");
    ck_assert_int_eq(g_chdir(make_folder("first")), 0);
    procstart_launcher_set_cwd(relative, "../beside");
    g_autoptr(ProcstartPool) inheriting = start_pool(NULL);
    g_autoptr(ProcstartPool) moved = start_pool(relative);
    ck_assert_int_eq(g_chdir("/"), 0);
#ifdef G_OS_UNIX
    ck_assert_int_eq(g_rename(test_tmp_path("first"), test_tmp_path("renamed")), 0);
#endif
    assert_workers_are_in(inheriting, "first");
    assert_workers_are_in(moved, "beside");
}

#ifdef __linux__
static gboolean get_directory(G_GNUC_UNUSED const void *none, char **path,
                              G_GNUC_UNUSED GError **error) {
    *path = g_file_read_link("/proc/self/cwd", NULL);
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_directory, none, string);

TEST(a_pool_inherits_a_directory_that_could_not_be_entered_again) {
    char *paths[2];
    GError *error = NULL;

    ck_assert_int_eq(g_chdir(make_folder("closed")), 0);
    ck_assert_int_eq(g_chmod(test_tmp_path("closed"), 0), 0);
    gboolean is_closed = access(".", X_OK) != 0;
    g_autoptr(ProcstartPool) pool = is_closed ? start_pool(NULL) : NULL;
    gboolean ok = is_closed && procstart_pool_map(pool, get_directory, NULL, paths, 2, &error);
    ck_assert_int_eq(g_chmod(test_tmp_path("closed"), 0700), 0);
    if (!is_closed)
        SKIP("root may enter any directory");
    ASSERT_OK(ok, error);
    for (int i = 0; i < 2; i++) {
        ASSERT_CONTAINS(paths[i], "closed");
        g_free(paths[i]);
    }
}
#endif

static gboolean print_state(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                            G_GNUC_UNUSED GError **error) {
#ifdef G_OS_UNIX
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    printf("%03o %d %s ", (unsigned)umask(0), (int)limit.rlim_cur,
           signal(SIGHUP, SIG_DFL) == SIG_IGN ? "ignored" : "default");
#endif
    printf("%s;", g_getenv("STAGE"));
    return TRUE;
}
PROCSTART_DEFINE_TASK(print_state, none, none);

static void enter_stage(const char *stage, gboolean is_first) {
    int file = g_open(test_tmp_path(stage), O_WRONLY | O_CREAT | O_APPEND, 0600);

    ck_assert_int_eq(dup2(file, 1) >= 0 && close(file) == 0, TRUE);
    g_setenv("STAGE", stage, TRUE);
#ifdef G_OS_UNIX
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = is_first ? 200 : 100;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    umask(is_first ? 027 : 077);
    ck_assert(signal(SIGHUP, is_first ? SIG_IGN : SIG_DFL) != SIG_ERR);
#else
    (void)is_first;
#endif
}

SCENARIO(the_caller_changes_after_the_pools_start) {
    g_autofree char *printed = NULL;
    GError *error = NULL;

    enter_stage("first", TRUE);
    g_autoptr(ProcstartPool) pool = start_pool(NULL);
    enter_stage("second", FALSE);
    ASSERT_OK(procstart_pool_map(pool, print_state, NULL, NULL, 3, &error), error);
    ASSERT_OK(g_file_get_contents(test_tmp_path("first"), &printed, NULL, &error), error);
    ck_assert_int_eq(count_in(printed, "first;"), 3);
#ifdef G_OS_UNIX
    if (!test_is_under("valgrind")) /* which has limits of its own */
        ck_assert_int_eq(count_in(printed, "027 200 ignored first;"), 3);
#endif
}

TEST(replacements_have_the_streams_umask_limits_and_signals_of_the_pools_start) {
    ASSERT_SCENARIO(the_caller_changes_after_the_pools_start, NULL);
}

static gboolean need_data(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *nothing,
                          G_GNUC_UNUSED GError **error) {
    return g_getenv("TEST_DATA") != NULL;
}
PROCSTART_DEFINE_TASK(need_data, none, none);

TEST(a_start_after_a_failed_one_takes_a_new_snapshot) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 1);
    GError *error = NULL;

    ASSERT_OK(procstart_pool_set_initializer(pool, need_data, NULL, &error), error);
    ck_assert(!procstart_pool_start(pool, NULL));
    g_setenv("TEST_DATA", "1", TRUE);
    ASSERT_OK(procstart_pool_start(pool, &error), error);
}
