/* Picks the tests, runs each through a Check runner of its own, and counts the outcomes. */
#include "tests/support/private.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ProcstartOwner *test_owner;

static TestEntry *entries;
static TestEntry **entries_end = &entries;
static const TestEntry *current;
static char *executable;

void test_register_(TestEntry *entry) {
    *entries_end = entry;
    entries_end = &entry->next;
}

const char *test_executable(void) {
    return executable;
}

static gboolean is_test(const TestEntry *entry) {
    return entry->kind == TEST_KIND_PLAIN || entry->kind == TEST_KIND_SLOW;
}

/* The entry that "--scenario NAME" or "--one NAME" asks for. */
static const TestEntry *find_requested(int argc, char **argv) {
    for (const TestEntry *entry = entries; entry && argc >= 3; entry = entry->next) {
        if (g_str_equal(argv[1], is_test(entry) ? "--one" : "--scenario") &&
            g_str_equal(argv[2], entry->name))
            return entry;
    }
    return NULL;
}

gboolean test_wants_init(int argc, char **argv) {
    const TestEntry *entry = find_requested(argc, argv);
    return !entry || entry->kind != TEST_KIND_BARE_SCENARIO;
}

const char *test_get_name(void) {
    return current != NULL ? current->name : "";
}

START_TEST(run_current) {
    test_os_enter_test();
    test_watch_log();
    current->body();
}
END_TEST

static int report(const TestEntry *entry, TestResult *result) {
    const char *message = result ? tr_msg(result) : "Check gave no result";
    FILE *stream = is_test(entry) ? stdout : stderr;

    if (result && tr_rtype(result) == CK_PASS)
        return TEST_EXIT_PASSED;
    if (strncmp(message, TEST_SKIP_MARK_, strlen(TEST_SKIP_MARK_)) == 0) {
        fprintf(stream, "SKIP %s: %s\n", entry->name, message + strlen(TEST_SKIP_MARK_));
        return TEST_EXIT_SKIPPED;
    }
    fprintf(stream, "FAIL %s: %s\n", entry->name, message);
    if (result && tr_lfile(result))
        fprintf(stream, "     last seen at %s:%d\n", tr_lfile(result), tr_lno(result));
    return TEST_EXIT_FAILED;
}

static int run_with_check(const TestEntry *entry, enum fork_status isolation) {
    /* Static, so that a leak check in a forked child can still reach it. */
    static SRunner *runner;
    Suite *suite = suite_create(entry->name);
    TCase *tcase = tcase_create(entry->name);

    current = entry;
    tcase_add_test(tcase, run_current);
    tcase_set_timeout(tcase, entry->seconds * test_slowdown());
    suite_add_tcase(suite, tcase);
    runner = srunner_create(suite);
    srunner_set_fork_status(runner, isolation);
    srunner_run_all(runner, CK_SILENT);

    TestResult **results = srunner_results(runner);
    int outcome = report(entry, srunner_ntests_run(runner) == 1 ? results[0] : NULL);
    free(results);
    srunner_free(runner);
    return outcome;
}

static int run_in_fresh_process(const TestEntry *entry) {
#ifdef G_OS_WIN32
    gint64 code = test_os_run_isolated(ARGV(executable, "--one", entry->name),
                                       entry->seconds * test_slowdown());
    if (code == TEST_EXIT_PASSED || code == TEST_EXIT_SKIPPED)
        return (int)code;
    if (code < 0)
        printf("FAIL %s: it ran out of time\n", entry->name);
    else
        printf("FAIL %s: exit code 0x%x\n", entry->name, (unsigned)code);
    return TEST_EXIT_FAILED;
#else
    return run_with_check(entry, CK_FORK_GETENV);
#endif
}

static gboolean is_time_up(void) {
    const char *end = g_getenv("TEST_UNTIL");

    return end && g_get_real_time() / G_USEC_PER_SEC > g_ascii_strtoll(end, NULL, 10);
}

static int run_test(const TestEntry *entry) {
    static char *folder;
    GError *error = NULL;

    if (entry->kind == TEST_KIND_SLOW && g_strcmp0(g_getenv("TEST_SLOW"), "1") != 0) {
        printf("SKIP %s: it is slow, and runs with scripts/test --slow\n", entry->name);
        return TEST_EXIT_SKIPPED;
    }
    if (is_time_up()) {
        printf("SKIP %s: the time for this run is up\n", entry->name);
        return TEST_EXIT_SKIPPED;
    }
    folder = g_dir_make_tmp("procstart-test-XXXXXX", &error);
    if (!folder)
        g_error("%s", error->message);
    g_setenv(TEST_TMP_VARIABLE, folder, TRUE);

    gint64 start = g_get_monotonic_time();
    int outcome = run_in_fresh_process(entry);
    if (outcome == TEST_EXIT_PASSED)
        printf("ok   %s (%d ms)\n", entry->name, (int)((g_get_monotonic_time() - start) / 1000));
    test_remove_tree(folder);
    g_free(folder);
    return outcome;
}

static gboolean is_picked(const TestEntry *entry, char **patterns) {
    for (char **pattern = patterns; *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, entry->name))
            return is_test(entry);
    }
    return !*patterns && is_test(entry);
}

static int run_tests(char **patterns) {
    int passed = 0, failed = 0, skipped = 0;

#ifdef G_OS_UNIX
    if (g_strcmp0(g_getenv("CK_FORK"), "no") != 0)
        test_os_adopt_strays();
#endif
    for (const TestEntry *entry = entries; entry; entry = entry->next) {
        if (!is_picked(entry, patterns))
            continue;
        int outcome = run_test(entry);
        passed += outcome == TEST_EXIT_PASSED;
        failed += outcome == TEST_EXIT_FAILED;
        skipped += outcome == TEST_EXIT_SKIPPED;
        fflush(stdout);
    }
    if (passed + failed + skipped == 0) {
        fprintf(stderr, "No test matches. Usage: %s [--list] [PATTERN...]\n", executable);
        return TEST_EXIT_USAGE;
    }
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    if (failed)
        return TEST_EXIT_FAILED;
    return passed ? TEST_EXIT_PASSED : TEST_EXIT_SKIPPED;
}

int test_main(int argc, char **argv) {
    const TestEntry *requested = find_requested(argc, argv);

    executable = test_os_find_executable(argv[0]);
    if (requested)
        return run_with_check(requested, CK_NOFORK);
    if (argc < 2 || !g_str_equal(argv[1], "--list"))
        return run_tests(argv + 1);
    for (const TestEntry *entry = entries; entry; entry = entry->next) {
        if (is_picked(entry, argv + 2))
            puts(entry->name);
    }
    return TEST_EXIT_PASSED;
}
