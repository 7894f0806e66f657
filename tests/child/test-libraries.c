/* A task has its parent's shared libraries. helpers/bundled.c does the checking. */
#include "tests/child/common.h"

#include <glib/gstdio.h>

#if defined(G_OS_WIN32)
#define VARIABLE "PATH"
#elif defined(__APPLE__)
#define VARIABLE "DYLD_LIBRARY_PATH"
#else
#define VARIABLE "LD_LIBRARY_PATH"
#endif

/* Starts in the folder that holds copy1 and copy2, or in the one of them that is named. */
static void assert_keeps(const char *program, const char *start, const char *setting, int copy) {
    g_autofree char *other = g_path_get_dirname(copy == 1 ? BUNDLE_2 : BUNDLE_1);
    g_autofree char *folder = g_build_filename(other, "..", start, NULL);
    g_autofree char *first_line = g_strdup_printf("the program has copy %d", copy);

    ck_assert_int_eq(g_chdir(folder), 0);
    g_autoptr(TestRun) run =
        RUN_HELPER(ARGV(program, VARIABLE, other, test_tmp_dir()), ARGV(setting));
    ASSERT_CONTAINS(run->out, first_line);
}

/* The rest of the variable may be what finds GLib. */
static char *put_first(const char *folder) {
    const char *rest = g_getenv(VARIABLE);
    return g_strconcat(VARIABLE "=", folder, rest != NULL ? G_SEARCHPATH_SEPARATOR_S : NULL, rest,
                       NULL);
}

TEST(a_library_that_the_search_path_found_is_kept) {
    g_autofree char *folder = g_path_get_dirname(BUNDLE_2);
    g_autofree char *setting = put_first(folder);

    assert_keeps(BUNDLED, NULL, setting, 2);
}

#ifdef G_OS_WIN32

TEST(a_library_that_was_found_in_the_directory_is_kept) {
    assert_keeps(BUNDLED, "copy2", NULL, 2);
}

#elif defined(__ELF__)

TEST(a_library_that_a_relative_search_path_found_is_kept) {
    g_autofree char *setting = put_first("copy2");

    assert_keeps(BUNDLED, NULL, setting, 2);
}

TEST(a_library_that_the_run_path_found_is_not_shadowed) {
    assert_keeps(BUNDLED, NULL, NULL, 1);
}

TEST(a_library_that_a_relative_run_path_found_is_kept) {
    assert_keeps(BUNDLED_RELATIVE, NULL, NULL, 2);
}

TEST(a_preloaded_library_is_kept) {
    g_autofree char *setting = g_strconcat("LD_PRELOAD=", BUNDLE_2, NULL);

    if (test_is_under("asan") || test_is_under("qemu") || test_is_under("valgrind") ||
        g_getenv("LD_PRELOAD") != NULL)
        SKIP("this run has a use of its own for LD_PRELOAD");
    g_autoptr(TestRun) run =
        RUN_HELPER(ARGV(BUNDLED, "LD_PRELOAD", BUNDLE_1, test_tmp_dir()), ARGV(setting));
    ASSERT_CONTAINS(run->out, "the program has copy 2");
}

#endif
