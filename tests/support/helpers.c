/* Assertions, the log, temporary files, and what the tests run under. */
#include "tests/support/private.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

/* Check ends the runner when a message passes its limit of 4 KiB. */
#define CLIPPED "%.1500s"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

static const char built_with[] = ""
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
                                 " asan"
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
                                 " tsan"
#endif
#ifdef TEST_PORTABLE
                                 " portable"
#endif
    ;

gboolean test_is_under(const char *what) {
    const char *named = g_getenv("TEST_UNDER");

    if (g_str_equal(what, "wine"))
        return test_os_is_wine();
    return strstr(built_with, what) || (named && strstr(named, what));
}

gboolean test_threads_work_after_fork(void) {
    return !test_is_under("tsan") && !test_is_under("qemu");
}

int test_slowdown(void) {
    static const struct {
        const char *what;
        int factor;
    } slowdowns[] = {{"valgrind", 50}, {"qemu", 20}, {"emulation", 20}, {"wine", 10},
                     {"tsan", 10},     {"asan", 5},  {"gvisor", 20},    {"bsd-traits", 3}};

    for (gsize i = 0; i < G_N_ELEMENTS(slowdowns); i++) {
        if (test_is_under(slowdowns[i].what))
            return slowdowns[i].factor;
    }
    return 1;
}

int test_scale(int count) {
    return MAX(1, count / test_slowdown());
}

void test_assert_ok_(const char *where, const char *call, gboolean ok, GError **error) {
    if (*error)
        ck_abort_msg("%s: " CLIPPED " gave: " CLIPPED, where, call, (*error)->message);
    if (!ok)
        ck_abort_msg("%s: " CLIPPED " failed with no error", where, call);
}

static void assert_parts(const char *where, const char *text, va_list parts) {
    if (!text)
        ck_abort_msg("%s: the text is NULL", where);
    for (const char *part; (part = va_arg(parts, const char *));) {
        if (!strstr(text, part))
            ck_abort_msg("%s: \"" CLIPPED "\" is not in: " CLIPPED, where, part, text);
    }
}

void test_assert_contains_(const char *where, const char *text, ...) {
    va_list parts;

    va_start(parts, text);
    assert_parts(where, text, parts);
    va_end(parts);
}

void test_assert_error_(const char *where, GError **error, GQuark domain, int code, ...) {
    va_list parts;

    if (!*error)
        ck_abort_msg("%s: no error, in place of %s %d", where, g_quark_to_string(domain), code);
    if (!g_error_matches(*error, domain, code))
        ck_abort_msg("%s: %s %d, in place of %s %d: " CLIPPED, where,
                     g_quark_to_string((*error)->domain), (*error)->code, g_quark_to_string(domain),
                     code, (*error)->message);
    va_start(parts, code);
    assert_parts(where, (*error)->message, parts);
    va_end(parts);
    g_clear_error(error);
}

void test_pause_(const char *where, const char *condition, gint64 since) {
    if (g_get_monotonic_time() - since > 10 * G_TIME_SPAN_SECOND * test_slowdown())
        ck_abort_msg("%s: this never came true: " CLIPPED, where, condition);
    g_usleep(1000);
}

static GMutex log_lock;
static GString *captured_log;

static const char *level_name(GLogLevelFlags level) {
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        return "CRITICAL";
    if (level & G_LOG_LEVEL_WARNING)
        return "WARNING";
    if (level & G_LOG_LEVEL_MESSAGE)
        return "MESSAGE";
    return level & G_LOG_LEVEL_INFO ? "INFO" : "DEBUG";
}

static void collect(const char *domain, GLogLevelFlags level, const char *message,
                    G_GNUC_UNUSED gpointer data) {
    g_mutex_lock(&log_lock);
    g_string_append_printf(captured_log, "%s-%s: %s\n", domain ? domain : "", level_name(level),
                           message);
    g_mutex_unlock(&log_lock);
}

static void print(const char *domain, GLogLevelFlags level, const char *message, gpointer data) {
    g_log_default_handler(domain, level, message, data);
    if (level & G_LOG_LEVEL_CRITICAL)
        abort();
}

void test_watch_log(void) {
    g_log_set_default_handler(print, NULL);
}

void test_capture_log(void) {
    if (!captured_log)
        captured_log = g_string_new(NULL);
    g_log_set_default_handler(collect, NULL);
}

char *test_take_log(void) {
    ck_assert_msg(captured_log, "Call test_capture_log() first");
    g_mutex_lock(&log_lock);
    char *text = g_strdup(captured_log->str);
    g_string_truncate(captured_log, 0);
    g_mutex_unlock(&log_lock);
    return text;
}

const char *test_tmp_dir(void) {
    const char *folder = g_getenv(TEST_TMP_VARIABLE);
    return folder ? g_intern_string(folder) : g_get_tmp_dir();
}

const char *test_tmp_path(const char *name) {
    char *path = g_build_filename(test_tmp_dir(), name, NULL);
    const char *kept = g_intern_string(path);

    g_free(path);
    return kept;
}

void test_remove_tree(const char *path) {
    if (g_remove(path) == 0 || g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return;
    g_chmod(path, 0700);
    GDir *folder = g_dir_open(path, 0, NULL);
    if (folder) {
        for (const char *name; (name = g_dir_read_name(folder));) {
            char *inner = g_build_filename(path, name, NULL);
            test_remove_tree(inner);
            g_free(inner);
        }
        g_dir_close(folder);
    }
    g_remove(path);
}
