/* The descriptions of the messages, and a death in both of its forms. */
#include "messages.h"

PROCSTART_DEFINE_STRUCT(PstStreamFile, PROCSTART_FIELD(PstStreamFile, path, string),
                        PROCSTART_FIELD(PstStreamFile, appends, boolean));

PROCSTART_DEFINE_STRUCT(PstJobSettings, PROCSTART_FIELD(PstJobSettings, grace, int64),
                        PROCSTART_FIELD(PstJobSettings, has_cpu_limit, boolean),
                        PROCSTART_FIELD(PstJobSettings, cpu_limit, int64),
                        PROCSTART_FIELD(PstJobSettings, has_priority, boolean),
                        PROCSTART_FIELD(PstJobSettings, priority, int),
                        PROCSTART_FIELD(PstJobSettings, own_session, boolean),
                        PROCSTART_FIELD(PstJobSettings, resets_signals, boolean),
                        PROCSTART_FIELD(PstJobSettings, is_verbatim, boolean),
                        PROCSTART_FIELD(PstJobSettings, user, string),
                        PROCSTART_FIELD(PstJobSettings, argv0, string),
                        PROCSTART_FIELD_FIXED(PstJobSettings, files, PstStreamFile));

PROCSTART_DEFINE_STRUCT(PstNodeSetup, PROCSTART_FIELD(PstNodeSetup, version, string),
                        PROCSTART_FIELD(PstNodeSetup, node, uint32),
                        PROCSTART_FIELD(PstNodeSetup, title, string),
                        PROCSTART_FIELD(PstNodeSetup, pulse_interval, int64),
                        PROCSTART_FIELD(PstNodeSetup, method, int32),
                        PROCSTART_FIELD(PstNodeSetup, chooser, string),
                        PROCSTART_FIELD(PstNodeSetup, has_initializer, boolean),
                        PROCSTART_FIELD(PstNodeSetup, program, string),
                        PROCSTART_FIELD(PstNodeSetup, environment, strv),
                        PROCSTART_FIELD(PstNodeSetup, own_variables, strv),
                        PROCSTART_FIELD(PstNodeSetup, caller_directory, string),
                        PROCSTART_FIELD(PstNodeSetup, worker_directory, string),
                        PROCSTART_FIELD(PstNodeSetup, fork_with_threads, boolean),
                        PROCSTART_FIELD(PstNodeSetup, own_group, boolean),
                        PROCSTART_FIELD_FIXED(PstNodeSetup, redirects, int32),
                        PROCSTART_FIELD(PstNodeSetup, time_limit, int64),
                        PROCSTART_FIELD(PstNodeSetup, memory_limit, uint64),
                        PROCSTART_FIELD(PstNodeSetup, size_limit, uint64),
                        PROCSTART_FIELD(PstNodeSetup, backtrace, boolean),
                        PROCSTART_FIELD(PstNodeSetup, forward_logs, boolean),
                        PROCSTART_FIELD(PstNodeSetup, job, PstJobSettings));

PROCSTART_DEFINE_STRUCT(
    PstOrder, PROCSTART_FIELD(PstOrder, kind, uint32), PROCSTART_FIELD(PstOrder, worker, uint32),
    PROCSTART_FIELD(PstOrder, count, uint32), PROCSTART_FIELD(PstOrder, value_size, uint64),
    PROCSTART_FIELD(PstOrder, records, bytes), PROCSTART_FIELD(PstOrder, is_out_of_line, boolean),
    PROCSTART_FIELD(PstOrder, kill_reason, uint32), PROCSTART_FIELD(PstOrder, time_limit, int64),
    PROCSTART_FIELD(PstOrder, max_memory, uint64));

PROCSTART_DEFINE_STRUCT(PstDeathNotice, PROCSTART_FIELD(PstDeathNotice, pid, int64),
                        PROCSTART_FIELD(PstDeathNotice, exit_kind, uint32),
                        PROCSTART_FIELD(PstDeathNotice, exit_value, int32),
                        PROCSTART_FIELD(PstDeathNotice, backtrace, string),
                        PROCSTART_FIELD(PstDeathNotice, has_greeted, boolean),
                        PROCSTART_FIELD(PstDeathNotice, was_killed, boolean),
                        PROCSTART_FIELD(PstDeathNotice, was_warned, boolean),
                        PROCSTART_FIELD(PstDeathNotice, reason, uint32),
                        PROCSTART_FIELD(PstDeathNotice, cause, string),
                        PROCSTART_FIELD(PstDeathNotice, cause_code, uint32),
                        PROCSTART_FIELD(PstDeathNotice, cause_errno, int32),
                        PROCSTART_FIELD(PstDeathNotice, time_limit, int64),
                        PROCSTART_FIELD(PstDeathNotice, has_memory_limit, boolean),
                        PROCSTART_FIELD(PstDeathNotice, executable, string),
                        PROCSTART_FIELD(PstDeathNotice, stage, uint32));

PROCSTART_DEFINE_STRUCT(PstNews, PROCSTART_FIELD(PstNews, kind, uint32),
                        PROCSTART_FIELD(PstNews, worker, uint32),
                        PROCSTART_FIELD(PstNews, count, uint32),
                        PROCSTART_FIELD(PstNews, records, bytes),
                        PROCSTART_FIELD(PstNews, has_frame, boolean),
                        PROCSTART_FIELD(PstNews, cpu_time, int64),
                        PROCSTART_FIELD_POINTER(PstNews, death, PstDeathNotice));

PstDeathNotice pst_death_notice_make(const PstDeath *death, guint stage) {
    return (PstDeathNotice){
        .pid = death->pid,
        .exit_kind = death->exit.kind,
        .exit_value = death->exit.value,
        .backtrace = death->backtrace != NULL ? death->backtrace->record : NULL,
        .has_greeted = death->has_greeted,
        .was_killed = death->was_killed,
        .was_warned = death->was_warned,
        .reason = death->reason,
        .cause = death->cause != NULL ? death->cause->message : NULL,
        .cause_code = death->cause != NULL ? (guint32)death->cause->code : 0,
        .cause_errno = procstart_error_get_errno(death->cause),
        .time_limit = death->time_limit,
        .has_memory_limit = death->has_memory_limit,
        .executable = death->executable,
        .stage = stage,
    };
}

static gboolean is_plausible(const PstDeathNotice *notice) {
    gboolean needs_cause =
        notice->reason == PST_KILL_NOT_STARTED || notice->reason == PST_KILL_FAULT;
    return notice->exit_kind <= PST_EXIT_SIGNAL && notice->reason <= PST_KILL_FAULT &&
           notice->cause_code <= PROCSTART_ERROR_IO && (notice->cause != NULL || !needs_cause) &&
           (notice->executable != NULL || notice->reason != PST_KILL_SILENT);
}

gboolean pst_death_notice_read(const PstDeathNotice *notice, PstDeath *death) {
    if (!is_plausible(notice))
        return FALSE;
    *death = (PstDeath){
        .pid = notice->pid,
        .exit = {.kind = (PstExitKind)notice->exit_kind, .value = notice->exit_value},
        .has_greeted = notice->has_greeted,
        .was_killed = notice->was_killed,
        .was_warned = notice->was_warned,
        .reason = (PstKillReason)notice->reason,
        .time_limit = notice->time_limit,
        .has_memory_limit = notice->has_memory_limit,
        .executable = g_strdup(notice->executable),
    };
    if (notice->backtrace != NULL)
        death->backtrace = pst_backtrace_new(g_strdup(notice->backtrace));
    if (notice->cause != NULL) {
        death->cause = g_error_new_literal(PROCSTART_ERROR, (int)notice->cause_code, notice->cause);
        pst_error_set_errno(&death->cause, notice->cause_errno);
    }
    return TRUE;
}

void pst_frame_pass_on(PstFrame *frame, PstOutbox *outbox) {
    PstOutOfLine *body = pst_out_of_line_adopt(frame);
    pst_outbox_add(outbox, frame->kind, &body->encoded, pst_out_of_line_unref, body);
}
