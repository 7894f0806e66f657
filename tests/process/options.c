/* A launcher's environment and directory, and options that are refused. */
#include "tests/process/common.h"

#include <glib/gstdio.h>
#include <string.h>

/* What the loader, an emulator or a sanitizer needs for the child to run at all. */
static void keep_what_a_child_needs(ProcstartLauncher *launcher) {
    for (const char *const *name = ARGV("PATH", "LD_LIBRARY_PATH", "QEMU_LD_PREFIX", "ASAN_OPTIONS",
                                        "TSAN_OPTIONS", "G_SLICE");
         *name; name++)
        procstart_launcher_setenv(launcher, *name, g_getenv(*name));
}

TEST_BOTH(the_environment_is_the_callers_at_each_start) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_setenv(launcher, "OWN", "1");
    g_setenv("OLD", "a", TRUE);
    ASSERT_OUTPUT(kind, launcher, ARGV("env:OLD", "env:NEW"), "OLD=a;NEW=(unset);");
    g_unsetenv("OLD");
    g_setenv("NEW", "b", TRUE);
    ASSERT_OUTPUT(kind, launcher, ARGV("env:OLD", "env:NEW"), "OLD=(unset);NEW=b;");
    ASSERT_OUTPUT(kind, NULL, ARGV("env:OLD", "env:NEW", "env:OWN"),
                  "OLD=(unset);NEW=b;OWN=(unset);");
}

TEST_BOTH(variables_are_set_and_removed_for_the_child_alone) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    g_setenv("GONE", "here", TRUE);
    g_setenv("GONE_NOT", "here", TRUE);
    procstart_launcher_setenv(launcher, "GONE", NULL);
    procstart_launcher_setenv(launcher, "TWICE", "first");
    procstart_launcher_setenv(launcher, "TWICE", "a=b \xc3\xa9");
    ASSERT_OUTPUT(kind, launcher, ARGV("env:GONE", "env:GONE_NOT", "env:TWICE"),
                  "GONE=(unset);GONE_NOT=here;TWICE=a=b \xc3\xa9;");
    ck_assert_str_eq(g_getenv("GONE"), "here");
    ck_assert_ptr_null(g_getenv("TWICE"));
}

TEST_BOTH(a_given_environment_replaces_the_callers) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    g_setenv("CALLERS", "1", TRUE);
    procstart_launcher_setenv(launcher, "EARLIER", "1");
    procstart_launcher_set_environ(launcher, ARGV("GIVEN=1", "CHANGED=1"));
    procstart_launcher_setenv(launcher, "CHANGED", "2");
    keep_what_a_child_needs(launcher);
    g_autofree char *all = run_for_output(kind, launcher, ARGV("environ"));
    ASSERT_CONTAINS(all, "GIVEN=1;", "CHANGED=2;");
    for (const char *const *name = ARGV("CALLERS", "EARLIER", "CHANGED=1", "PROCSTART_"); *name;
         name++)
        ck_assert_msg(!strstr(all, *name), "The child has %s", *name);

    procstart_launcher_set_environ(launcher, NULL);
    ASSERT_OUTPUT(kind, launcher, ARGV("env:CALLERS", "env:GIVEN"), "CALLERS=1;GIVEN=(unset);");
}

TEST_BOTH(a_large_environment_arrives) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *value = g_strnfill(10000, 'v');

    for (int i = 0; i < 40; i++) {
        g_autofree char *name = g_strdup_printf("BIG%d", i);
        procstart_launcher_setenv(launcher, name, value);
    }
    g_autofree char *output = run_for_output(kind, launcher, ARGV("env:BIG0", "env:BIG39"));
    ck_assert_uint_eq(strlen(output), 20000 + strlen("BIG0=;BIG39=;"));
}

static void assert_works_in(Kind kind, ProcstartLauncher *launcher, const char *name) {
    g_autofree char *output = run_for_output(kind, launcher, ARGV("cwd"));
    g_autofree char *last = g_path_get_basename(g_strchomp(output));

    ck_assert_str_eq(last, name);
}

TEST_BOTH(the_directory_is_the_launchers_or_the_callers_present_one) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    run(kind, NULL, ARGV("say:1:"));
    g_mkdir_with_parents(test_tmp_path("outer/inn \xc3\xa9r"), 0700);
    ck_assert_int_eq(g_chdir(test_tmp_path("outer")), 0);
    assert_works_in(kind, launcher, "outer");
    procstart_launcher_set_cwd(launcher, "inn \xc3\xa9r");
    assert_works_in(kind, launcher, "inn \xc3\xa9r");
    procstart_launcher_set_cwd(launcher, test_tmp_path("outer/inn \xc3\xa9r"));
    assert_works_in(kind, launcher, "inn \xc3\xa9r");
    procstart_launcher_set_cwd(launcher, NULL);
    assert_works_in(kind, launcher, "outer");
}

static void assert_refused(Kind kind, const ProcstartLauncher *launcher, int code,
                           const char *part) {
    GError *error = NULL;

    ck_assert_ptr_null(try_start(kind, launcher, ARGV("hang"), &error));
    ASSERT_ERROR(&error, code, part);
    ck_assert_int_le(count_own_children(), 0);
}

TEST_BOTH(a_missing_directory_is_told_from_a_missing_program) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_cwd(launcher, test_tmp_path("nowhere"));
    assert_refused(kind, launcher, PROCSTART_ERROR_NOT_FOUND, "nowhere");
    assert_refused(kind, launcher, PROCSTART_ERROR_NOT_FOUND, "working directory");
    close(create_file("plain"));
    procstart_launcher_set_cwd(launcher, test_tmp_path("plain"));
    assert_refused(kind, launcher, PROCSTART_ERROR_NOT_FOUND, "plain");
}

TEST_BOTH(a_bad_option_fails_the_start) {
    g_autoptr(GPtrArray) all =
        g_ptr_array_new_with_free_func((GDestroyNotify)procstart_launcher_free);
    const char *const parts[] = {"A=B",    "name",   "NO_VALUE", "stdin",
                                 "stdout", "stdout", "-1",       "-2"};

    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        g_ptr_array_add(all, procstart_launcher_new());
    procstart_launcher_setenv(all->pdata[0], "A=B", "c");
    procstart_launcher_setenv(all->pdata[1], "", "c");
    procstart_launcher_set_environ(all->pdata[2], ARGV("NO_VALUE"));
    procstart_launcher_redirect(all->pdata[3], STDIN, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(all->pdata[4], STDOUT, PROCSTART_REDIRECT_STDOUT);
    procstart_launcher_redirect(all->pdata[5], STDIN, PROCSTART_REDIRECT_STDOUT);
    procstart_launcher_pass_fd(all->pdata[6], -1, 5);
    procstart_launcher_pass_fd(all->pdata[7], 2, -2);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_refused(kind, all->pdata[i], PROCSTART_ERROR_CONFIG, parts[i]);
}

/* The lowest free number is the one that the library's own next descriptor would get. */
TEST_BOTH(a_closed_descriptor_cannot_be_passed) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    int fd = create_file("closed");

    close(fd);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_pass_fd(launcher, fd, 5);
    assert_refused(kind, launcher, PROCSTART_ERROR_CONFIG, "descriptor");
}

TEST_BOTH(a_number_that_no_descriptor_can_have_is_refused) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_pass_fd(launcher, 2, G_MAXINT);
    assert_refused(kind, launcher, PROCSTART_ERROR_CONFIG, "2147483647");
}

TEST_BOTH(a_child_does_not_depend_on_its_launcher) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    GBytes *input = new_pattern(MIB);

    procstart_launcher_set_input(launcher, input);
    g_bytes_unref(input);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_set_method(launcher, procstart_get_method());
    g_autoptr(ProcstartProcess) process = start(kind, launcher, ARGV("copy:0:1", "exit:3"));
    procstart_launcher_free(launcher);
    ASSERT_FAILS(kind, process, PROCSTART_ERROR_DIED, "code 3");
    assert_pattern(procstart_process_get_output(process, STDOUT), MIB);
}
