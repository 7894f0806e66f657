/* A worker that is allowed only the system calls that docs/debugging.md lists does all of its work.
 */
#include "tests/support/test.h"

#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static gboolean allow_only(char **const *names, void *nothing, GError **error) {
    (void)nothing, (void)error;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
    gboolean ok = TRUE;
    for (char **name = *names; *name != NULL; name++)
        ok &= seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0) == 0;
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}
PROCSTART_DEFINE_TASK(allow_only, strv, none);

static gboolean obey(char *const *order, char **echo, GError **error) {
    if (strcmp(*order, "log") == 0)
        g_log("app", G_LOG_LEVEL_WARNING, "confined");
    if (strcmp(*order, "print") == 0)
        (void)puts("");
    if (strcmp(*order, "abort") == 0)
        abort();
    if (strcmp(*order, "escape") == 0)
        (void)getppid();
    if (strcmp(*order, "fail") == 0)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "As ordered.");
    else
        *echo = g_strdup(*order);
    return *echo != NULL;
}
PROCSTART_DEFINE_TASK(obey, string, string);

/* They are in the last column of the section's table. */
static char **read_listed_calls(void) {
    g_autofree char *page = NULL;
    ck_assert(g_file_get_contents(MANUAL_PAGE, &page, NULL, NULL));
    g_autoptr(GRegex) regex = g_regex_new("`(\\w+)`(?=[^|\\n]*\\|$)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *names = g_ptr_array_new();
    for (g_regex_match(regex, strstr(page, "## The system calls"), 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(names, g_match_info_fetch(match, 1));
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

static GError *give_order(ProcstartPool *pool, const char *text) {
    GError *error = NULL;
    g_autofree char *order = g_strdup(text);
    g_autofree char *echo = NULL;
    if (procstart_pool_map(pool, obey, &order, &echo, 1, &error))
        ck_assert(strcmp(echo, order) == 0);
    return error;
}

TEST(a_worker_needs_only_the_listed_system_calls) {
    if (test_slowdown() > 1 || test_is_under("coverage") || test_is_under("portable"))
        SKIP("what this runs under makes system calls of its own");
    GError *error = NULL;
    g_auto(GStrv) names = read_listed_calls();
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_backtrace(launcher, TRUE);
    procstart_launcher_set_forward_logs(launcher, TRUE);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ASSERT_OK(procstart_pool_set_initializer(pool, allow_only, &names, &error), error);
    test_capture_log();

    error = give_order(pool, "abort");
    ck_assert_int_eq(procstart_error_get_signal(error), SIGABRT);
    ASSERT_CONTAINS(procstart_error_get_backtrace(error), "test-confined+0x");
    g_clear_error(&error);
    error = give_order(pool, "escape");
    ck_assert_int_eq(procstart_error_get_signal(error), SIGSYS);
    g_clear_error(&error);
    error = give_order(pool, "fail");
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "As ordered.");

    g_autofree char *large = g_strnfill((gsize)40 << 20, 'x');
    const char *orders[] = {"", "log", "print", large};
    for (gsize i = 0; i < G_N_ELEMENTS(orders); i++)
        ASSERT_OK((error = give_order(pool, orders[i])) == NULL, error);
    g_autofree char *log = test_take_log();
    ASSERT_CONTAINS(log, "confined");
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}
