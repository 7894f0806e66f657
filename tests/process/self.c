/* Starting the running build again on Linux, and what a start costs in system calls. */
#include "tests/process/common.h"

#include <glib/gstdio.h>
#include <link.h>
#include <string.h>
#include <sys/resource.h>

static void need_a_native_run(void) {
    if (test_is_under("qemu") || test_is_under("valgrind"))
        SKIP("the emulator stands between the program and its file");
}

static void run_scenario_from(const char *const *argv) {
    test_run_free(ASSERT_SUCCEEDS(test_start(argv, NULL)));
}

static void assert_same_build_or_mismatch(void) {
    g_autoptr(GBytes) result = NULL;
    GError *error = NULL;

    if (procstart_call(NULL, make_bytes, &(int){9}, &result, &error))
        assert_pattern(result, 9);
    else
        ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "make_bytes");
}

static gboolean run_a_grandchild(G_GNUC_UNUSED const void *none, gint64 *pid, GError **error) {
    return procstart_call(NULL, get_parent, NULL, pid, error);
}
PROCSTART_DEFINE_TASK(run_a_grandchild, none, int64);

static void assert_same_build(void) {
    GError *error = NULL;
    gint64 pid;

    ASSERT_OUTPUT(TASK, NULL, ARGV("say:1:same"), "same");
    ASSERT_OK(procstart_call(NULL, run_a_grandchild, NULL, &pid, &error), error);
}

static void replace_the_copy(void) {
    copy_program(ACTOR_PATH, test_tmp_path("upgrade"));
    ck_assert_int_eq(g_rename(test_tmp_path("upgrade"), test_tmp_path("copy")), 0);
}

SCENARIO(be_replaced_and_deleted) {
    void (*assert_outcome)(void) =
        test_is_under("portable") ? assert_same_build_or_mismatch : assert_same_build;

    replace_the_copy();
    assert_outcome();
    ck_assert_int_eq(g_remove(test_tmp_path("copy")), 0);
    assert_outcome();
}

TEST(children_run_the_same_build_after_an_upgrade) {
    need_a_native_run();
    copy_program(test_executable(), test_tmp_path("copy"));
    run_scenario_from(ARGV(test_tmp_path("copy"), "--scenario", "be_replaced_and_deleted"));
}

SCENARIO(wander_off_and_start) {
    ck_assert_int_eq(g_chdir("/"), 0);
    g_setenv("PATH", "/nowhere", TRUE);
    assert_same_build();
}

TEST(a_program_started_by_a_relative_path_finds_itself_from_elsewhere) {
    if (test_is_under("qemu"))
        SKIP("qemu resolves the program's relative path anew each time");
    copy_program(test_executable(), test_tmp_path("a copy (deleted)"));
    ck_assert_int_eq(g_chdir(test_tmp_dir()), 0);
    run_scenario_from(ARGV("./a copy (deleted)", "--scenario", "wander_off_and_start"));
}

static int note_loader(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *loader) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_INTERP)
            *(const char **)loader =
                (const char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    }
    return 1;
}

static const char *need_loader(void) {
    const char *loader = NULL;

    need_a_native_run();
    if (test_is_under("portable"))
        SKIP("this build cannot find itself behind the loader");
    /* LeakSanitizer does not recognise a loader that is run by name, and blames us for its blocks.
     */
    if (test_is_under("asan"))
        g_setenv("LSAN_OPTIONS", "detect_leaks=0", TRUE);
    dl_iterate_phdr(note_loader, &loader);
    ck_assert_ptr_nonnull(loader);
    copy_program(test_executable(), test_tmp_path("copy"));
    ck_assert_int_eq(g_chdir(test_tmp_dir()), 0);
    return loader;
}

TEST(a_program_started_through_the_loader_starts_itself) {
    run_scenario_from(ARGV(need_loader(), "./copy", "--scenario", "wander_off_and_start"));
}

SCENARIO(be_replaced_behind_the_loader) {
    replace_the_copy();
    assert_same_build_or_mismatch();
}

TEST(an_upgrade_behind_the_loader_never_runs_the_new_build) {
    run_scenario_from(ARGV(need_loader(), "./copy", "--scenario", "be_replaced_behind_the_loader"));
}

TEST(a_program_under_valgrind_starts_itself) {
    g_autofree char *valgrind = need_tool("valgrind");

    run_scenario_from(ARGV(valgrind, "-q", "--tool=none", test_executable(), "--scenario",
                           "wander_off_and_start"));
}

SCENARIO(run_as_another_user) {
    g_autofree char *explanation = procstart_explain_method();

    if (getuid() == geteuid())
        SKIP("this file system ignores the set-uid bit");
    ASSERT_CONTAINS(explanation, "spawn", "default");
    ck_assert_ptr_null(strstr(explanation, "PROCSTART_METHOD"));
    ASSERT_OUTPUT(PROGRAM, NULL, ARGV("say:1:ran"), "ran");
}

TEST(a_set_uid_program_ignores_the_variables) {
    const char *copy = test_tmp_path("copy");

    if (test_slowdown() > 1 || g_getenv("LD_LIBRARY_PATH"))
        SKIP("a set-uid program would not get the settings that it needs here");
    if (test_is_under("coverage"))
        SKIP("another user could not write the counts");
    need_to_become_nobody();
    copy_program(test_executable(), copy);
    ck_assert_int_eq(chown(copy, NOBODY, NOBODY), 0);
    ck_assert_int_eq(g_chmod(copy, 04755), 0);
    g_autoptr(TestRun) host =
        ASSERT_SUCCEEDS(test_start(ARGV(copy, "--scenario", "run_as_another_user"),
                                   ARGV("PROCSTART_METHOD=fork", "PROCSTART_DEBUG=1")));
    ck_assert_str_eq(host->err, "");
}

SCENARIO(start_under_a_descriptor_limit) {
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < 16384)
        SKIP("the hard limit on descriptors is low");
    limit.rlim_cur = g_getenv("HUGE") ? limit.rlim_max : 1024;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    run(TASK, NULL, ARGV("say:1:"));
    run(PROGRAM, NULL, ARGV("say:1:"));
}

static int count_system_calls(const char *strace, const char *setting) {
    test_run_free(ASSERT_SUCCEEDS(
        test_start(ARGV(strace, "-f", "-qq", "-o", test_tmp_path("calls"), test_executable(),
                        "--scenario", "start_under_a_descriptor_limit"),
                   ARGV(setting))));
    g_auto(GStrv) lines = g_strsplit(file_text("calls"), "\n", -1);
    int count = 0;

    for (char **line = lines; *line; line++)
        count += !strstr(*line, "resumed>");
    return count;
}

/* How often a wait wakes varies a little from run to run. A call for each number would add 15,000.
 */
TEST(a_huge_descriptor_limit_costs_no_system_calls) {
    g_autofree char *strace = need_strace();
    int usual = count_system_calls(strace, "HUGE");

    ck_assert_int_gt(usual, 50);
    ck_assert_int_le(count_system_calls(strace, "HUGE=1"), usual + 100);
}
