/* Backtraces of crashes. */
#include "fixture.h"

#include <signal.h>
#include <string.h>

#ifdef G_OS_WIN32
#define ASSERT_END(error, posix_signal, windows_code)                                              \
    do {                                                                                           \
        int code_ = 0;                                                                             \
        ck_assert(procstart_error_get_exit_code(error, &code_));                                   \
        ck_assert_uint_eq((guint)code_, windows_code);                                             \
    } while (0)
#else
#define ASSERT_END(error, posix_signal, windows_code)                                              \
    ck_assert_int_eq(procstart_error_get_signal(error), posix_signal)
#endif

static GError *crash(gboolean in_pool, Ending ending) {
    need_unwinder();
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_backtrace(launcher, TRUE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
    GError *error = end_task(launcher, in_pool, ending);
    ck_assert(g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_DIED));
    return error;
}

static gboolean has_symbols(void) {
#if defined(G_OS_WIN32) && (defined(__clang__) || defined(_MSC_VER))
    return FALSE; /* Wine does not read all of its debug information */
#elif defined(G_OS_WIN32)
    return TRUE;
#else
    g_autofree char *tool = g_find_program_in_path("addr2line");
    return tool != NULL && !test_is_under("qemu");
#endif
}

static void assert_frame(const GError *error, const char *start) {
    const char *backtrace = procstart_error_get_backtrace(error);
    ck_assert_ptr_nonnull(backtrace);
    ASSERT_CONTAINS(backtrace, "test-insight", "+0x", has_symbols() ? start : "#0 ");
}

TEST(a_fault_shows_its_function_file_and_line) {
    need_plain_faults();
    g_autofree char *place = g_strdup_printf("fixture.c:%d (", line_of_fault);
    for (int in_pool = 0; in_pool < 2; in_pool++) {
        GError *original = crash(in_pool, END_BY_FAULT);
        g_autoptr(GError) error = g_error_copy(original);
        g_error_free(original);
        ASSERT_END(error, SIGSEGV, 0xC0000005U);
        assert_frame(error, "#0  write_to_nowhere at ");
        assert_frame(error, place);
        assert_frame(error, "#1  come_to_end at ");
    }
}

TEST(an_abort_shows_its_caller) {
    for (int in_pool = 0; in_pool < 2; in_pool++) {
        g_autoptr(GError) error = crash(in_pool, END_BY_ABORT);
        ASSERT_END(error, SIGABRT, 0xC0000409U);
        assert_frame(error, " call_abort at ");
    }
}

TEST(a_stack_overflow_shows_its_innermost_frames) {
    need_plain_faults();
    for (int in_pool = 0; in_pool < 2; in_pool++) {
        g_autoptr(GError) error = crash(in_pool, END_BY_OVERFLOW);
        ASSERT_END(error, SIGSEGV, 0xC00000FDU);
        assert_frame(error, "#63 recurse at ");
        assert_frame(error, "left out");
    }
}

TEST(a_fault_on_another_thread_is_shown) {
    need_plain_faults();
    if (!test_threads_work_after_fork())
        SKIP("a copy cannot start threads here");
    g_autoptr(GError) error = crash(FALSE, END_BY_FAULT_ON_THREAD);
    assert_frame(error, "#0  write_to_nowhere at ");
}

TEST(a_stack_overflow_on_another_thread_is_shown) {
    need_plain_faults();
    if (!test_threads_work_after_fork())
        SKIP("a copy cannot start threads here");
    g_autoptr(GError) error = crash(FALSE, END_BY_OVERFLOW_ON_THREAD);
    ASSERT_END(error, SIGSEGV, 0xC00000FDU);
    assert_frame(error, "#63 recurse at ");
}

TEST(a_stack_that_cannot_be_walked_keeps_the_signal_and_the_address) {
    need_plain_faults();
    g_autoptr(GError) error = crash(FALSE, END_BY_WILD_CALL);
    ASSERT_END(error, SIGSEGV, 0xC0000005U);
    ASSERT_CONTAINS(procstart_error_get_backtrace(error), "#0  (0x0)");
}

TEST(there_is_no_backtrace_unless_it_is_wanted_and_the_child_crashed) {
    g_autoptr(GError) unwanted = end_task(NULL, FALSE, END_BY_ABORT);
    g_autoptr(GError) exited = crash(TRUE, END_BY_EXIT_7);
    ck_assert_ptr_null(procstart_error_get_backtrace(unwanted));
    ck_assert_ptr_null(procstart_error_get_backtrace(exited));
}

#ifdef G_OS_UNIX
TEST(without_tools_a_frame_has_its_module_and_offset) {
    g_autoptr(GError) error = crash(FALSE, END_BY_ABORT);
    g_setenv("PATH", test_tmp_dir(), TRUE);
    const char *backtrace = procstart_error_get_backtrace(error);
    ASSERT_CONTAINS(backtrace, "#0  (", "test-insight+0x");
    ck_assert_ptr_null(strstr(backtrace, "call_abort"));
    ck_assert_ptr_eq(procstart_error_get_backtrace(error), backtrace);
}
#endif

SCENARIO(fault_with_backtrace) {
    g_autoptr(GError) error = end_task(NULL, TRUE, END_BY_FAULT);
    assert_frame(error, "#0  write_to_nowhere at ");
}

SCENARIO(bad_backtrace_setting) {
    for (int in_pool = 0; in_pool < 2; in_pool++) {
        GError *error = end_task(NULL, in_pool, END_WELL);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_BACKTRACE=maybe");
    }
}

TEST(the_variable_asks_for_backtraces_and_a_sanitizer_still_reports) {
    g_error_free(crash(FALSE, END_BY_EXIT_7)); /* to skip where there are none */
    if (test_is_under("valgrind") || test_is_under("tsan"))
        SKIP("the fault would be counted against the test");
    g_autoptr(TestRun) run = ASSERT_SUCCEEDS(test_start_scenario(
        "fault_with_backtrace", ARGV("PROCSTART_BACKTRACE= Yes", "ASAN_OPTIONS=handle_segv=1")));
    if (test_is_under("asan"))
        ASSERT_CONTAINS(run->err, "AddressSanitizer: SEGV", "write_to_nowhere");
    ASSERT_SCENARIO(bad_backtrace_setting, "PROCSTART_BACKTRACE=maybe");
}
