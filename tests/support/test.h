/* The test harness, on top of Check. A file of tests needs no main() and no list:
 *
 *     #include "tests/support/test.h"
 *
 *     TEST(a_missing_program_is_not_found) {
 *         GError *error = NULL;
 *         ck_assert_ptr_null(procstart_start_program(NULL, ARGV("no-such-program"), &error));
 *         ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND, "no-such-program", "PATH");
 *     }
 *
 * procstart_add_test() in tests/CMakeLists.txt makes a program of such files:
 *
 *     test-NAME [--list] [PATTERN...]      runs the tests whose names match, as in 'a_missing_*'
 *
 * main() calls procstart_init(). Each test then has a fresh process, which is killed with its
 * process group or job when the test ends. A GLib critical fails a test, unless the log is
 * captured. ck_assert works in a test or scenario and not in a task, and makes a system call even
 * when it passes.
 *
 * TEST_SLOW=1 runs the slow tests too. TEST_UNDER names what the program runs under, for
 * test_is_under(). CK_FORK=no with one test's name suits a debugger.
 * Tests that would start after TEST_UNTIL, in seconds since 1970, are skipped.
 */
#ifndef TEST_SUPPORT_TEST_H
#define TEST_SUPPORT_TEST_H

#include <check.h>
#include <procstart.h>

G_BEGIN_DECLS

/* Defining tests */

/* A test that may take 30 seconds, or the given number, times test_slowdown(). */
#define TEST(name) TEST_DEFINE_(name, TEST_KIND_PLAIN, 30)
#define TEST_WITH_TIMEOUT(name, seconds) TEST_DEFINE_(name, TEST_KIND_PLAIN, seconds)

/* A test that needs gigabytes or minutes. It is skipped without TEST_SLOW=1. */
#define SLOW_TEST(name) TEST_DEFINE_(name, TEST_KIND_SLOW, 600)

/* Ends the test or scenario as skipped. It takes the reason as printf does. */
#define SKIP(...) ck_abort_msg(TEST_SKIP_MARK_ __VA_ARGS__)

/* That of the running test, or "" in a scenario or a spawned child. */
const char *test_get_name(void);

/* What procstart_init() returned. */
extern ProcstartOwner *test_owner;

/* Slow and unusual surroundings */

/* Whether this runs under "asan", "tsan", "valgrind", "qemu", "wine", "no-pidfd", "portable",
 * "bsd-traits", "gvisor", "emulation" (of a whole machine) or "coverage". */
gboolean test_is_under(const char *what);

/* ThreadSanitizer and qemu let no thread start in the copy of a process that had several. */
gboolean test_threads_work_after_fork(void);

/* About how many times slower things are here than natively. Multiply time limits by it. */
int test_slowdown(void);

/* A loop count divided by test_slowdown(), and at least 1. */
int test_scale(int count);

/* Assertions */

/* A NULL-terminated list of strings. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The call returns TRUE or a pointer, and leaves the GError *error NULL. */
#define ASSERT_OK(call, error) test_assert_ok_(G_STRLOC, #call, (call) ? TRUE : FALSE, &(error))

/* ASSERT_ERROR(&error, code, parts...): *error has this code of PROCSTART_ERROR, and its message
 * holds each of the parts, if any are given. It clears *error. */
#define ASSERT_ERROR(error, ...) ASSERT_ERROR_IN(error, PROCSTART_ERROR, __VA_ARGS__)
#define ASSERT_ERROR_IN(error, domain, ...)                                                        \
    test_assert_error_(G_STRLOC, error, domain, __VA_ARGS__, NULL)

/* The text holds each of the parts. */
#define ASSERT_CONTAINS(text, ...) test_assert_contains_(G_STRLOC, text, __VA_ARGS__, NULL)

/* Polls until the condition holds, and fails after 10 seconds times test_slowdown(). */
#define WAIT_UNTIL(condition)                                                                      \
    for (gint64 since_ = g_get_monotonic_time(); !(condition);)                                    \
    test_pause_(G_STRLOC, #condition, since_)

/* The log, files and processes */

/* From now on GLib's log is collected and not printed, and criticals are allowed. */
void test_capture_log(void);

/* What was logged since the last call, as lines of "DOMAIN-LEVEL: message". g_free() it. */
char *test_take_log(void);

/* An empty folder that this test and its scenarios share, and a path in it. The folder is removed
 * afterwards. Do not free the strings. */
const char *test_tmp_dir(void);
const char *test_tmp_path(const char *name);

/* The absolute path of this program. */
const char *test_executable(void);

gint64 test_get_pid(void);

/* This process's open descriptors, or handles on Windows. */
int test_count_descriptors(void);

/* This process's direct children, zombies included; and the zombies alone. */
int test_count_children(void);
int test_count_zombies(void);

/* FALSE if the process is gone or a zombie. */
gboolean test_is_running(gint64 pid);
#define WAIT_UNTIL_GONE(pid) WAIT_UNTIL(!test_is_running(pid))

/* Kills a process that this test started, with SIGKILL or TerminateProcess. */
void test_kill(gint64 pid);

/* Scenarios and other programs
 *
 * A scenario is a function that a test runs in a new instance of this program, for what is settled
 * when the library loads or for a parent that must die. It exits with 0 when it returns, 1 when an
 * assertion fails and 77 on SKIP. By hand: test-NAME --scenario NAME.
 *
 * An environment is a list of changes to the test's own: "NAME=value" sets and "NAME" unsets. */

#define SCENARIO(name) TEST_DEFINE_(name, TEST_KIND_SCENARIO, 0)
#define SCENARIO_WITHOUT_INIT(name) TEST_DEFINE_(name, TEST_KIND_BARE_SCENARIO, 0)

typedef struct {
    gint64 pid;
    int exit_code;   /* after test_finish(); -1 if a signal ended it */
    int signal;      /* after test_finish(); or 0 */
    char *out, *err; /* what it has written, as of the last test_finish() or test_has_printed() */
    gsize out_size;
    /* private */
    char *out_path, *err_path;
    void *handle;
    gboolean finished;
} TestRun;

/* Starts a program, found in PATH, with no input and its output going to files. env may be NULL.
 * ARGV(wrapper, test_executable(), "--scenario", name) runs a scenario through another program. */
TestRun *test_start(const char *const *argv, const char *const *env);
TestRun *test_start_scenario(const char *name, const char *const *env);

/* Whether its stdout holds the text yet, for WAIT_UNTIL. */
gboolean test_has_printed(TestRun *run, const char *text);

/* Waits for its end, and returns run. */
TestRun *test_finish(TestRun *run);

/* Waits for its end, and fails with its output unless it exits with 0. 77 skips the test. */
#define ASSERT_SUCCEEDS(run) test_assert_succeeds_(G_STRLOC, run)

/* Kills it if it still runs. */
void test_run_free(TestRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestRun, test_run_free)

/* ASSERT_SCENARIO(name, "NAME=value"...) runs a scenario, which must succeed. Give NULL for no
 * change to the environment. */
#define ASSERT_SCENARIO(name, ...)                                                                 \
    test_run_free(ASSERT_SUCCEEDS(test_start_scenario(#name, ARGV(__VA_ARGS__))))

/* The rest serves the macros. */

typedef enum {
    TEST_KIND_PLAIN,
    TEST_KIND_SLOW,
    TEST_KIND_SCENARIO,
    TEST_KIND_BARE_SCENARIO,
} TestKind;

typedef struct TestEntry {
    const char *name;
    void (*body)(void);
    TestKind kind;
    int seconds;
    struct TestEntry *next;
} TestEntry;

#define TEST_SKIP_MARK_ "skipped: "

#ifdef _MSC_VER
#pragma section(".CRT$XCU", read)
#define TEST_CONSTRUCTOR_(function)                                                                \
    static void function(void);                                                                    \
    __pragma(comment(linker, "/include:" #function "_pointer")) __declspec(                        \
        allocate(".CRT$XCU")) void (*function##_pointer)(void) = function;                         \
    static void function(void)
#else
#define TEST_CONSTRUCTOR_(function) __attribute__((constructor)) static void function(void)
#endif

#define TEST_DEFINE_(name, kind, seconds)                                                          \
    static void test_body_##name(void);                                                            \
    TEST_CONSTRUCTOR_(test_register_##name) {                                                      \
        static TestEntry entry = {#name, test_body_##name, kind, seconds, NULL};                   \
        test_register_(&entry);                                                                    \
    }                                                                                              \
    static void test_body_##name(void)

void test_register_(TestEntry *entry);
void test_assert_ok_(const char *where, const char *call, gboolean ok, GError **error);
void test_assert_error_(const char *where, GError **error, GQuark domain, int code,
                        ...) G_GNUC_NULL_TERMINATED;
void test_assert_contains_(const char *where, const char *text, ...) G_GNUC_NULL_TERMINATED;
void test_pause_(const char *where, const char *condition, gint64 since);
TestRun *test_assert_succeeds_(const char *where, TestRun *run);

G_END_DECLS

#endif
