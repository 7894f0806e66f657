/* Queueing the lines of the debug log, and logging them. */
#include "debug.h"

#include "platform/thread.h"
#include "settings.h"

static GQueue lines = G_QUEUE_INIT;
static guint lines_fork_count;
static gint any_queued;

gboolean pst_debug_is_on(void) {
    gboolean on = FALSE;
    return pst_setting_get_debug(&on, NULL) && on;
}

static void lock_lines(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    if (lines_fork_count != pst_get_fork_count())
        g_queue_clear_full(&lines, g_free); /* the parent will log them */
    lines_fork_count = pst_get_fork_count();
}

void pst_debug(const char *format, ...) {
    if (!pst_debug_is_on())
        return;
    va_list arguments;
    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    lock_lines();
    g_queue_push_tail(&lines, line);
    g_atomic_int_set(&any_queued, TRUE);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
}

gboolean pst_debug_has_queued(void) {
    return g_atomic_int_get(&any_queued);
}

void pst_debug_flush(void) {
    while (pst_debug_has_queued()) {
        lock_lines();
        char *line = g_queue_pop_head(&lines);
        g_atomic_int_set(&any_queued, lines.length > 0);
        pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
        if (line != NULL)
            g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, "%s", line);
        g_free(line);
    }
}
