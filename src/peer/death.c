/* The wording of a child's end. */
#include "death.h"

#include "src/start/errors.h"

#include <signal.h>

#define PID "process %" G_GINT64_FORMAT

void pst_death_clear(PstDeath *death) {
    g_clear_error(&death->cause);
    g_clear_pointer(&death->backtrace, pst_backtrace_unref);
    g_clear_pointer(&death->executable, g_free);
}

void pst_death_set_reason(PstDeath *death, PstKillReason reason, GError *cause) {
    if (death->reason != PST_KILL_NO_REASON) {
        g_clear_error(&cause);
        return;
    }
    death->reason = reason;
    death->cause = cause;
}

/* A signal to stop says nothing about whether the program could have come up. */
static gboolean was_told_to_stop(PstExit exit) {
    return exit.kind == PST_EXIT_SIGNAL &&
           (exit.value == SIGINT || exit.value == SIGTERM || exit.value == PST_SIGNAL_KILL);
}

/* A failed g_malloc() calls g_error(). */
static const char *guess_at_memory(const PstDeath *death) {
    if (death->exit.kind == PST_EXIT_SIGNAL && death->exit.value == PST_SIGNAL_KILL &&
        !death->was_killed && !death->was_sent_kill)
        return " The system may have run out of memory.";
    return death->has_memory_limit && pst_exit_is_like_g_error(death->exit)
               ? " It may have met its memory limit."
               : "";
}

static GError *describe_own_end(const PstDeath *death, gboolean is_task, const char *when) {
    char *how = pst_exit_describe(death->exit);
    const char *hint = guess_at_memory(death);
    GError *error;
    if (!is_task)
        error = g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_DIED, "failed: " PID " %s.%s",
                            death->pid, how, hint);
    else if (death->has_greeted || was_told_to_stop(death->exit))
        error = g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_DIED, "died %s: " PID " %s.%s", when,
                            death->pid, how, hint);
    else
        error = g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                            "did not start: " PID " %s before it reached procstart_init(). "
                            "Check that %s calls that first, and can load its libraries.",
                            death->pid, how,
                            death->executable != NULL ? death->executable : "the program");
    g_free(how);
    return error;
}

/* The message is the rest of a sentence that begins with the name. */
static GError *describe(const PstDeath *death, gboolean is_task, const char *when) {
    GError *error = NULL;
    switch (death->reason) {
    case PST_KILL_SILENT:
        return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                           "did not start: " PID " was silent for %d s, and was killed. "
                           "Check that %s calls procstart_init() first.",
                           death->pid, PST_GREETING_SECONDS, death->executable);
    case PST_KILL_TIME_LIMIT:
    case PST_KILL_CPU_LIMIT:
        return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT,
                           "ran past its %stime limit of %g s, so " PID " was %s.",
                           death->reason == PST_KILL_CPU_LIMIT ? "CPU " : "",
                           (double)death->time_limit / G_USEC_PER_SEC, death->pid,
                           death->was_killed || !death->was_warned ? "killed" : "asked to end");
    case PST_KILL_CANCELLED:
        return g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_CANCELLED, "was cancelled.");
    case PST_KILL_FAULT:
        error = g_error_copy(death->cause);
        g_prefix_error(&error, "was stopped, as " PID ". ", death->pid);
        return error;
    case PST_KILL_NODE_LOST:
        return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST,
                           "may or may not have run. It was lost with %s", death->cause->message);
    default:
        return describe_own_end(death, is_task, when);
    }
}

static void name_node(GError *error, const PstDeath *death) {
    if (death->node == NULL || death->reason == PST_KILL_NODE_LOST)
        return;
    char *message = error->message;
    error->message = g_strdup_printf("%s%s That was on %s.", message,
                                     g_str_has_suffix(message, ".") ? "" : ".", death->node);
    g_free(message);
}

static GError *add_context(GError *error, const PstDeath *death, const PstChoice *choice,
                           const char *name) {
    pst_error_set_exit(error, death->exit, death->backtrace);
    if (choice != NULL)
        g_prefix_error(&error, "%s() ", name);
    else
        g_prefix_error(&error, "\"%s\" ", name);
    name_node(error, death);
    pst_error_append_method(error, choice);
    return error;
}

GError *pst_death_report(const PstDeath *death, const PstChoice *choice, const char *name,
                         const char *when) {
    if (death->reason != PST_KILL_NOT_STARTED)
        return add_context(describe(death, choice != NULL, when), death, choice, name);
    GError *error = g_error_copy(death->cause);
    if (death->node != NULL)
        g_prefix_error(&error, "On %s: ", death->node);
    pst_error_refuse(&error, choice, "start", name);
    return error;
}

GError *pst_death_report_late(const PstDeath *death, const PstChoice *choice, const char *name) {
    if (death->exit.kind != PST_EXIT_CODE || death->exit.value != PST_EXIT_OUTPUT_LOST)
        return pst_death_report(death, choice, name, "after it gave its result");
    GError *error = g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_IO,
                                "lost output: " PID " could not write all that was printed. Check "
                                "the disk, or the reader of its output.",
                                death->pid);
    return add_context(error, death, choice, name);
}
