/* What reaches a program through CreateProcess, and what is refused before it. */
#include "tests/support/test.h"

#include <glib/gstdio.h>

#include <fcntl.h>
#include <io.h>

#define EXOTIC "caf\u00e9 \u65e5\u672c\u8a9e \U0001F600"

/* Runs the report program, or a copy of it, and gives the strings that it printed. */
static char **run_report(ProcstartLauncher *launcher, const char *const *argv) {
    GError *error = NULL;
    ProcstartLauncher *own = launcher == NULL ? procstart_launcher_new() : NULL;
    launcher = own != NULL ? own : launcher;
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    ProcstartProcess *process = procstart_start_program(launcher, argv, &error);
    ASSERT_OK(process, error);
    ASSERT_OK(procstart_process_wait(process, -1, &error), error);
    ASSERT_OK(procstart_process_check(process, &error), error);

    gsize size;
    const char *output =
        g_bytes_get_data(procstart_process_get_output(process, PROCSTART_STREAM_STDOUT), &size);
    GPtrArray *strings = g_ptr_array_new();
    for (gsize at = 0; at < size; at += strlen(output + at) + 1)
        g_ptr_array_add(strings, g_strdup(output + at));
    g_ptr_array_add(strings, NULL);
    procstart_process_free(process);
    g_clear_pointer(&own, procstart_launcher_free);
    return (char **)g_ptr_array_free(strings, FALSE);
}

static void assert_reports(ProcstartLauncher *launcher, const char *const *argv,
                           const char *ending) {
    char **strings = run_report(launcher, argv);
    ck_assert_uint_eq(g_strv_length(strings), 1);
    ck_assert_msg(g_str_has_suffix(strings[0], ending), "%s does not end in %s", strings[0],
                  ending);
    g_strfreev(strings);
}

static void assert_refused(ProcstartLauncher *launcher, const char *const *argv,
                           ProcstartError code, const char *part) {
    GError *error = NULL;
    ck_assert_msg(procstart_start_program(launcher, argv, &error) == NULL, "%s ran", argv[0]);
    ASSERT_ERROR(&error, code, part);
}

static const char *make_file(const char *name, const char *contents, gssize size) {
    GError *error = NULL;
    const char *path = test_tmp_path(name);
    char *folder = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(folder, 0700), 0);
    ASSERT_OK(g_file_set_contents(path, contents, size, &error), error);
    g_free(folder);
    return path;
}

static const char *copy_report(const char *name) {
    GError *error = NULL;
    char *image;
    gsize size;
    ASSERT_OK(g_file_get_contents(REPORT, &image, &size, &error), error);
    const char *path = make_file(name, image, (gssize)size);
    g_free(image);
    return path;
}

static void assert_arguments_arrive(const char *program, const char *const *arguments) {
    GStrvBuilder *builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_add(builder, "arguments");
    for (gsize i = 0; arguments[i] != NULL; i++)
        g_strv_builder_add(builder, arguments[i]);
    char **argv = g_strv_builder_end(builder);
    char **arrived = run_report(NULL, (const char *const *)argv);
    for (gsize i = 0; arguments[i] != NULL || arrived[i] != NULL; i++)
        ck_assert_pstr_eq(arrived[i], arguments[i]);
    g_strfreev(arrived);
    g_strfreev(argv);
    g_strv_builder_unref(builder);
}

TEST(awkward_arguments_arrive_unchanged) {
    assert_arguments_arrive(copy_report("with space/re port.exe"),
                            ARGV("", " ", "a b", "\"", "\"\"", "\\", "a b\\", "a b\\\\", "\\\"",
                                 "\\\\\"", "a\tb", "a\nb", "*", "?", "%PATH%", "a&b", "^", ""));
}

TEST(generated_arguments_arrive_unchanged) {
    static const char *const pieces[] = {"\\", "\\", "\"", "\"", " ",      "\t",        "\n",
                                         "a",  "*",  "'",  "%",  "\u00e9", "\U0001F600"};
    GRand *random = g_rand_new_with_seed(20240229);
    for (int round = 0; round < 5; round++) {
        char **arguments = g_new0(char *, 1001);
        for (int i = 0; i < 1000; i++) {
            GString *text = g_string_new(NULL);
            for (int n = g_rand_int_range(random, 0, 10); n > 0; n--)
                g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
            arguments[i] = g_string_free(text, FALSE);
        }
        assert_arguments_arrive(REPORT, (const char *const *)arguments);
        g_strfreev(arguments);
    }
    g_rand_free(random);
}

TEST(a_command_line_holds_32767_characters_and_no_more) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    copy_report("r.exe");
    procstart_launcher_set_cwd(launcher, test_tmp_dir());
    gsize room = 32767 - sizeof "./r arguments ";
    char *text = g_strnfill(room + 1, 'x');
    assert_refused(launcher, ARGV("./r", "arguments", text), PROCSTART_ERROR_CONFIG, "32767");
    assert_reports(launcher, ARGV("./r", "arguments", text + 1), text + 1);
    g_free(text);
    procstart_launcher_free(launcher);
}

TEST(a_batch_file_is_refused_in_every_spelling) {
    static const char *const names[] = {
        "t.bat",     "t.cmd",  "T.BAT",        "t.CmD",    "t.bat.",     "t.bat ",
        "t.bat . .", "t.cmd.", "t.bat::$DATA", "t.bat\\.", "t.cmd/x/..", "t.exe:s.bat",
    };
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_setenv(launcher, "PATH", test_tmp_dir());
    make_file("t.bat", "@echo %*\r\n", -1);
    make_file("t.cmd", "@echo %*\r\n", -1);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        assert_refused(NULL, ARGV(test_tmp_path(names[i]), "a"), PROCSTART_ERROR_CONFIG, "batch");
    assert_refused(launcher, ARGV("t.bat"), PROCSTART_ERROR_CONFIG, "batch");
    assert_refused(launcher, ARGV("t"), PROCSTART_ERROR_NOT_FOUND, "PATH");
    procstart_launcher_free(launcher);
}

TEST(a_name_that_a_shell_would_take_for_a_batch_file_is_explained) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    make_file("node/npm", "#!/bin/sh\n", -1);
    make_file("node/npm.cmd", "@echo %*\r\n", -1);
    make_file("node/build.bat", "@echo %*\r\n", -1);
    procstart_launcher_setenv(launcher, "PATH", test_tmp_path("node"));
    assert_refused(launcher, ARGV("npm"), PROCSTART_ERROR_NOT_FOUND,
                   "npm.cmd\", but it is a batch");
    assert_refused(NULL, ARGV(test_tmp_path("node/build")), PROCSTART_ERROR_NOT_FOUND, "build.bat");
    procstart_launcher_free(launcher);
}

TEST(a_helper_beside_this_program_is_found_after_those_in_the_path) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_setenv(launcher, "PATH", test_tmp_path("first"));
    assert_reports(launcher, ARGV("windows-report", "program"), "\\windows-report.exe");
    copy_report("first/windows-report.exe");
    assert_reports(launcher, ARGV("windows-report", "program"), "first\\windows-report.exe");
    procstart_launcher_free(launcher);
}

/* A volume without short names can only refuse. */
TEST(a_directory_beyond_max_path_is_entered_or_refused_with_the_reason) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    GError *error = NULL;
    char *part = g_strnfill(100, 'd');
    GString *path = g_string_new(test_tmp_dir());
    g_string_prepend(path, "\\\\?\\");
    for (int depth = 0; depth < 3; depth++) {
        g_string_append_printf(path, "\\%s", part);
        ck_assert_int_eq(g_mkdir(path->str, 0700), 0);
    }
    const char *plain = path->str + strlen("\\\\?\\");
    procstart_launcher_set_cwd(launcher, plain);
    ProcstartProcess *process = procstart_start_program(launcher, ARGV(REPORT, "input"), &error);
    if (process == NULL && !test_is_under("wine")) {
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "258 characters", "subst");
    } else {
        ASSERT_OK(process, error);
        char **strings = run_report(launcher, ARGV(REPORT, "directory"));
        char *inside = g_strconcat(strings[0], "\\mark", NULL);
        ck_assert_int_eq(g_mkdir(inside, 0700), 0);
        g_string_append(path, "\\mark");
        ck_assert_int_eq(g_rmdir(path->str), 0);
        g_free(inside);
        g_strfreev(strings);
    }
    procstart_process_free(process);
    procstart_launcher_free(launcher);
    g_string_free(path, TRUE);
    g_free(part);
}

TEST(a_program_is_not_taken_for_a_batch_file_by_part_of_its_path) {
    assert_reports(NULL, ARGV(copy_report("x.bat/t.cmd.exe"), "program"), "t.cmd.exe");
}

TEST(any_script_survives_in_path_directory_arguments_and_environment) {
    const char *program = copy_report(EXOTIC "/" EXOTIC ".exe");
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_set_cwd(launcher, test_tmp_path(EXOTIC));
    procstart_launcher_setenv(launcher, "\u540d\u524d", EXOTIC);
    assert_reports(launcher, ARGV(program, "program"), EXOTIC "\\" EXOTIC ".exe");
    assert_reports(launcher, ARGV(program, "directory"), EXOTIC);
    assert_arguments_arrive(program, ARGV(EXOTIC));
    char **environment = run_report(launcher, ARGV(program, "environment"));
    ck_assert(g_strv_contains((const char *const *)environment, "\u540d\u524d=" EXOTIC));
    g_strfreev(environment);
    procstart_launcher_free(launcher);
}

TEST(invalid_utf8_is_refused_with_its_field) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    assert_refused(NULL, ARGV("a\xff"), PROCSTART_ERROR_CONFIG, "program's name");
    assert_refused(NULL, ARGV(REPORT, "a", "\xc3"), PROCSTART_ERROR_CONFIG, "argument 2");
    procstart_launcher_set_cwd(launcher, "a\xff");
    assert_refused(launcher, ARGV(REPORT), PROCSTART_ERROR_CONFIG, "working directory");
    procstart_launcher_set_cwd(launcher, NULL);
    procstart_launcher_setenv(launcher, "COLOUR", "a\xff");
    assert_refused(launcher, ARGV(REPORT), PROCSTART_ERROR_CONFIG, "variable \"COLOUR\"");
    procstart_launcher_set_environ(launcher, ARGV("SHADE=a\xff"));
    assert_refused(launcher, ARGV(REPORT), PROCSTART_ERROR_CONFIG, "variable \"SHADE\"");
    procstart_launcher_set_environ(launcher, NULL);
    procstart_launcher_setenv(launcher, "TINT\xff", "a");
    assert_refused(launcher, ARGV(REPORT), PROCSTART_ERROR_CONFIG, "variable \"TINT");
    procstart_launcher_free(launcher);
}

/* Compares the child's entries that start with the prefix in any case, joined by commas. */
static void assert_entries(ProcstartLauncher *launcher, const char *prefix, const char *expected) {
    char **environment = run_report(launcher, ARGV(REPORT, "environment"));
    GString *found = g_string_new(NULL);
    for (char **entry = environment; *entry != NULL; entry++) {
        if (g_ascii_strncasecmp(*entry, prefix, strlen(prefix)) == 0)
            g_string_append_printf(found, "%s%s", found->len > 0 ? "," : "", *entry);
    }
    ck_assert_str_eq(found->str, expected);
    g_string_free(found, TRUE);
    g_strfreev(environment);
}

TEST(names_that_differ_in_case_are_one_variable) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    g_unsetenv("PATH");
    g_setenv("Path", "C:\\old", TRUE);
    procstart_launcher_setenv(launcher, "PATH", "C:\\new");
    assert_entries(launcher, "PATH=", "PATH=C:\\new");

    g_setenv("Zebra", "striped", TRUE);
    procstart_launcher_setenv(launcher, "ZEBRA", NULL);
    assert_entries(launcher, "ZEBRA=", "");

    procstart_launcher_set_environ(launcher, ARGV("zz_=1", "ZZb=2", "zzA1=3", "ZZa=4", "zzB=5"));
    assert_entries(launcher, "zz", "ZZa=4,zzA1=3,zzB=5,zz_=1");
    procstart_launcher_free(launcher);
}

TEST(the_search_follows_the_childs_path_and_skips_the_current_directory) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    copy_report("here/tool.exe");
    copy_report("a;b/tool.exe");
    copy_report("a;b/old.com");
    make_file("first/tool", "not a program", -1);
    ck_assert_int_eq(g_chdir(test_tmp_path("here")), 0);
    procstart_launcher_setenv(launcher, "PATH", ";C:\\nowhere;");
    assert_refused(launcher, ARGV("tool", "program"), PROCSTART_ERROR_NOT_FOUND, "C:\\nowhere");

    char *path = g_strdup_printf("%s;\"%s\"", test_tmp_path("first"), test_tmp_path("a;b"));
    procstart_launcher_setenv(launcher, "Path", path);
    assert_reports(launcher, ARGV("tool", "program"), "a;b\\tool.exe");
    assert_reports(launcher, ARGV("tool.exe", "program"), "a;b\\tool.exe");
    assert_reports(launcher, ARGV("old", "program"), "a;b\\old.com");
    assert_reports(launcher, ARGV(".\\tool", "program"), "here\\tool.exe");
    g_free(path);
    procstart_launcher_free(launcher);
}

TEST(a_file_that_is_no_image_cannot_be_run) {
    assert_refused(NULL, ARGV(make_file("text.exe", "echo hello", -1)),
                   PROCSTART_ERROR_START_FAILED, "text.exe");
    assert_refused(NULL, ARGV(test_tmp_dir()), PROCSTART_ERROR_START_FAILED, test_tmp_dir());
}

TEST(a_descriptor_above_two_reaches_the_c_runtime_in_binary_mode) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    int fd = g_open(make_file("data", "one\r\ntwo", -1), O_RDONLY | O_BINARY, 0);
    procstart_launcher_pass_fd(launcher, fd, 70);
    assert_reports(launcher, ARGV(REPORT, "descriptor", "70"), "one\r\ntwo");
    procstart_launcher_pass_fd(launcher, fd, 2048);
    assert_refused(launcher, ARGV(REPORT), PROCSTART_ERROR_CONFIG, "2048");
    _close(fd);
    procstart_launcher_free(launcher);
}

TEST(a_closed_descriptor_is_an_error_and_not_the_end_of_the_process) {
    static const int closed[] = {77, 2047, 100000};
    GError *error = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(closed); i++) {
        ck_assert_ptr_null(procstart_handle_new(closed[i], &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "descriptor");
    }
}
