/* Log messages that are forwarded from a child. */
#include "fixture.h"

#include <stdio.h>
#include <string.h>

#ifdef G_OS_UNIX
#include <sys/resource.h>
#endif

#define N_THREADS 3

static ProcstartLauncher *new_forwarding_launcher(void) {
    if (!test_threads_work_after_fork() && procstart_get_method() != PROCSTART_METHOD_SPAWN)
        SKIP("a copy cannot start threads here");
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_set_forward_logs(launcher, TRUE);
    return launcher;
}

static gboolean log_variously(const void *nothing, void *no_result, GError **error) {
    (void)nothing, (void)no_result, (void)error;
    g_log("app", G_LOG_LEVEL_WARNING, "100%% %s", "sure");
    g_log_structured("lib", G_LOG_LEVEL_MESSAGE, "MESSAGE", "with %s", "fields");
    g_log("app", G_LOG_LEVEL_DEBUG, "last");
    return TRUE;
}
PROCSTART_DEFINE_TASK(log_variously, none, none);

/* What has reached this process. */
static struct {
    GString *text;
    GThread *thread;
    gboolean is_on_other_thread;
} seen;

static void note_message(const char *domain, GLogLevelFlags level, const char *text,
                         gpointer data) {
    (void)data;
    seen.is_on_other_thread |= g_thread_self() != seen.thread;
    g_string_append_printf(seen.text, "%s %d %s\n", domain, level, text);
}

static void watch_log(void) {
    seen.text = g_string_new(NULL);
    seen.thread = g_thread_self();
    g_log_set_default_handler(note_message, NULL);
}

static void assert_seen(const char *text) {
    ck_assert_str_eq(seen.text->str, text);
    ck_assert(!seen.is_on_other_thread);
    g_string_truncate(seen.text, 0);
}

#define VARIOUS "app 16 100% sure\nlib 32 with fields\napp 128 last\n"

static void assert_various_arrive(const char *expected) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    ASSERT_OK(procstart_call(launcher, log_variously, NULL, NULL, &error), error);
    assert_seen(expected);

    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 2);
    for (int i = 0; i < test_scale(200); i++) {
        g_autoptr(ProcstartFuture) future =
            procstart_pool_submit(pool, log_variously, NULL, &error);
        ASSERT_OK(procstart_future_join(future, log_variously, NULL, &error), error);
        assert_seen(expected);
    }
}

TEST(messages_arrive_with_domain_and_level_by_the_time_of_the_result) {
    watch_log();
    assert_various_arrive(VARIOUS);
}

static gboolean log_without_domain(const void *nothing, void *no_result, GError **error) {
    (void)nothing, (void)no_result, (void)error;
    g_log(NULL, G_LOG_LEVEL_MESSAGE, "plain");
    g_log("GLib-GIO", G_LOG_LEVEL_INFO, "GLib's own");
    return TRUE;
}
PROCSTART_DEFINE_TASK(log_without_domain, none, none);

static void note_text(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *text,
                      gpointer data) {
    note_message("handled", level, text, data);
}

TEST(the_applications_handlers_for_common_domains_run_in_the_caller) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    watch_log();
    g_log_set_handler(NULL, G_LOG_LEVEL_MASK, note_text, NULL);
    g_log_set_handler("GLib-GIO", G_LOG_LEVEL_MASK, note_text, NULL);
    ASSERT_OK(procstart_call(launcher, log_without_domain, NULL, NULL, &error), error);
    assert_seen("handled 32 plain\nhandled 64 GLib's own\n");
}

static GLogWriterOutput write_nothing(GLogLevelFlags level, const GLogField *fields, gsize n,
                                      gpointer data) {
    (void)level, (void)fields, (void)n, (void)data;
    return G_LOG_WRITER_HANDLED;
}

/* Since 2.74, GLib does not replace the writer that a copy is born with. */
TEST(the_application_may_have_a_writer) {
    watch_log();
    g_log_set_writer_func(write_nothing, NULL, NULL);
    gboolean keeps_writer =
        procstart_get_method() == PROCSTART_METHOD_FORK && glib_check_version(2, 74, 0) == NULL;
    assert_various_arrive(keeps_writer ? "app 16 100% sure\napp 128 last\n" : VARIOUS);
}

typedef struct {
    int n_messages;
    int padding;
    gboolean ends_fatally;
    char *path_when_done;
} Flood;

PROCSTART_DEFINE_STRUCT(Flood,
                        PROCSTART_FIELDS(Flood, n_messages, padding, ends_fatally, path_when_done));

static gpointer log_in_order(gpointer data) {
    static gint n_threads;
    const Flood *flood = data;
    int thread = g_atomic_int_add(&n_threads, 1) % N_THREADS;
    for (int i = 0; i < flood->n_messages; i++)
        g_log("flood", G_LOG_LEVEL_INFO, "%d %d %*s", thread, i, flood->padding, "");
    return NULL;
}

static gboolean log_flood(const Flood *flood, void *nothing, GError **error) {
    (void)nothing;
    GThread *threads[N_THREADS];
    for (int i = 0; i < N_THREADS; i++)
        threads[i] = g_thread_new("flood", log_in_order, (gpointer)(guintptr)flood);
    for (int i = 0; i < N_THREADS; i++)
        g_thread_join(threads[i]);
    if (flood->path_when_done != NULL && !g_file_set_contents(flood->path_when_done, "", 0, error))
        return FALSE;
#ifdef G_OS_UNIX
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#endif
    if (flood->ends_fatally)
        g_log("app", G_LOG_LEVEL_ERROR, "last words");
    return TRUE;
}
PROCSTART_DEFINE_TASK(log_flood, Flood, none);

static struct {
    gint64 next[N_THREADS];
    gint64 n_logged;
    gint64 n_dropped;
    gboolean is_out_of_order;
} tally;

static void count_message(const char *domain, GLogLevelFlags level, const char *text,
                          gpointer data) {
    char *rest;
    gint64 first = g_ascii_strtoll(text, &rest, 10);
    if (g_strcmp0(domain, "procstart") == 0) {
        tally.n_dropped += first;
    } else if (g_strcmp0(domain, "flood") == 0) {
        gint64 number = g_ascii_strtoll(rest, NULL, 10);
        tally.is_out_of_order |= number < tally.next[first];
        tally.next[first] = number + 1;
        tally.n_logged++;
    } else {
        note_message(domain, level, text, data);
    }
}

static void watch_flood(void) {
    watch_log();
    g_log_set_default_handler(count_message, NULL);
}

TEST(a_thread_that_waits_gets_all_of_a_flood_from_several_threads) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    Flood flood = {.n_messages = test_scale(3000), .padding = 3000};
    watch_flood();
    ASSERT_OK(procstart_call(launcher, log_flood, &flood, NULL, &error), error);
    ck_assert_int_eq(tally.n_logged, (gint64)N_THREADS * flood.n_messages);
    ck_assert(!tally.is_out_of_order);
    assert_seen("");
}

TEST(a_flood_that_nobody_waits_for_is_counted_and_its_fatal_message_kept) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    g_autofree char *path = g_strdup(test_tmp_path("done"));
    Flood fatal = {.ends_fatally = TRUE};
    Flood flood = {.n_messages = 100, .padding = 80000, .path_when_done = path};
    watch_flood();
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    g_autoptr(ProcstartFuture) dying = procstart_pool_submit(pool, log_flood, &fatal, &error);
    g_autoptr(ProcstartFuture) future = procstart_pool_submit(pool, log_flood, &flood, &error);
    WAIT_UNTIL(g_file_test(path, G_FILE_TEST_EXISTS));
    ASSERT_OK(procstart_future_join(future, log_flood, NULL, &error), error);
    ck_assert_int_gt(tally.n_dropped, 0);
    ck_assert_int_eq(tally.n_logged + tally.n_dropped, (gint64)N_THREADS * flood.n_messages);
    ck_assert(!tally.is_out_of_order);
    ASSERT_CONTAINS(seen.text->str, "last words");
    ck_assert(!procstart_future_join(dying, log_flood, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
}

TEST(an_endless_flood_does_not_hold_up_the_time_limit) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    procstart_launcher_set_time_limit(launcher, 300 * G_TIME_SPAN_MILLISECOND);
    Flood flood = {.n_messages = G_MAXINT};
    watch_flood();
    ck_assert(!procstart_call(launcher, log_flood, &flood, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT);
}

TEST(a_fatal_message_arrives_at_a_level_that_this_process_survives) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    Flood fatal = {.ends_fatally = TRUE};
    watch_log();
    g_log_set_always_fatal(G_LOG_FATAL_MASK);
    ck_assert(!procstart_call(launcher, log_flood, &fatal, NULL, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    assert_seen("app 8 last words\n");

    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_log_set_fatal_mask("app", G_LOG_LEVEL_WARNING);
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    ck_assert(!procstart_pool_map(pool, log_flood, &fatal, NULL, 1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    assert_seen("app 32 last words\n");
}

TEST(a_message_that_is_too_long_is_cut) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_forwarding_launcher();
    Flood flood = {.n_messages = 1, .padding = 2 << 20};
    watch_log();
    ASSERT_OK(procstart_call(launcher, log_flood, &flood, NULL, &error), error);
    ck_assert_uint_lt(seen.text->len, (gsize)N_THREADS * ((1 << 20) + 20));
    ck_assert(g_str_has_suffix(seen.text->str, " [cut]\n"));
}
