/* A child is its process handle, which also keeps its id from being reused, and a job. Only this
 * process holds the job, so however it ends, the job closes and kills what is in it. */
#include "platform/child.h"

#include "child.h"

gboolean pst_child_make_job(const PstChildSetup *setup, HANDLE *job, GError **error) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.ProcessMemoryLimit = 0};
    DWORD *flags = &limits.BasicLimitInformation.LimitFlags;
    *job = NULL;
    guint64 memory_limit =
        setup->options.memory_limit <= G_MAXSIZE / 2 ? setup->options.memory_limit : 0;
    if (setup->detached && !setup->own_group && memory_limit == 0)
        return TRUE;
    if (memory_limit != 0 && !pst_check_memory_limits(error))
        return FALSE;
    limits.ProcessMemoryLimit = (SIZE_T)memory_limit;
    if (memory_limit != 0)
        *flags |= JOB_OBJECT_LIMIT_PROCESS_MEMORY;
    if (!setup->detached)
        *flags |= JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    if (!setup->own_group)
        *flags |= JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    *job = CreateJobObjectW(NULL, NULL);
    return (*job != NULL && SetInformationJobObject(*job, JobObjectExtendedLimitInformation,
                                                    &limits, sizeof limits)) ||
           pst_fail(error, PROCSTART_ERROR_START_FAILED, "tie the child's life to this process");
}

PstChild *pst_child_new(const PROCESS_INFORMATION *started, HANDLE job,
                        const PstChildSetup *setup) {
    HANDLE process = started->hProcess;
    PstChild *child = g_new0(PstChild, 1);
    child->process = pst_object_new(PST_OBJECT_LOCAL, process);
    child->process->readable = process;
    child->process->detail = GetProcessId(process);
    child->job = job;
    child->own_group = setup->own_group;
    child->has_console_group = setup->own_group || setup->options.will_be_asked;
    return child;
}

gint64 pst_child_get_pid(PstChild *child) {
    return (gint64)child->process->detail;
}

PstObject *pst_child_get_watch(PstChild *child) {
    return child->process;
}

gboolean pst_child_reap(PstChild *child, PstExit *exit) {
    DWORD code;
    if (!pst_handle_is_signalled(child->process->readable))
        return FALSE;
    if (!GetExitCodeProcess(child->process->readable, &code))
        *exit = (PstExit){.kind = PST_EXIT_UNKNOWN};
    else if (child->ended_by != 0 && code == (DWORD)(PST_SIGNAL_CODE_BASE + child->ended_by))
        *exit = (PstExit){.kind = PST_EXIT_SIGNAL, .value = child->ended_by};
    else
        *exit = (PstExit){.kind = PST_EXIT_CODE, .value = (int)code};
    return TRUE;
}

static gboolean shares_console(DWORD id) {
    DWORD *ids = NULL, room = 0, n = 16;
    gboolean found = FALSE;
    while (n > room) {
        room = n;
        ids = g_renew(DWORD, ids, room);
        n = GetConsoleProcessList(ids, room);
    }
    for (DWORD i = 0; i < n; i++)
        found |= ids[i] == id;
    g_free(ids);
    return found;
}

/* Ctrl-Break is the only way to ask. Sent to an id that is not a group on this console, it can
 * reach every process there, this one included. */
gboolean pst_child_send_break(PstChild *child) {
    DWORD id = (DWORD)pst_child_get_pid(child);
    return child->has_console_group && shares_console(id) &&
           GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, id);
}

static UINT note_ending(PstChild *child, int signal_number) {
    if (child->ended_by == 0 && !pst_handle_is_signalled(child->process->readable))
        child->ended_by = signal_number;
    return (UINT)(PST_SIGNAL_CODE_BASE + (child->ended_by != 0 ? child->ended_by : signal_number));
}

/* The handle has every right, so a denial means that the process is ending already. */
gboolean pst_child_terminate(PstChild *child, int signal_number) {
    return TerminateProcess(child->process->readable, note_ending(child, signal_number)) ||
           GetLastError() == ERROR_ACCESS_DENIED;
}

gboolean pst_child_stop(PstChild *child, PstStop how) {
    if (how != PST_STOP_KILL)
        return pst_child_send_break(child);
    return child->own_group ? TerminateJobObject(child->job, note_ending(child, PST_SIGNAL_KILL))
                            : pst_child_terminate(child, PST_SIGNAL_KILL);
}

gboolean pst_child_has_left_group(PstChild *child) {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts;
    return !QueryInformationJobObject(child->job, JobObjectBasicAccountingInformation, &counts,
                                      sizeof counts, NULL) ||
           counts.ActiveProcesses > 0;
}

void pst_child_free(PstChild *child) {
    pst_handle_clear(&child->job);
    pst_object_unref(child->process);
    g_free(child);
}

static const char *name_exception(DWORD code) {
    static const struct {
        DWORD code;
        const char *name;
    } names[] = {
        {0x80000003, "breakpoint"},
        {0xC0000005, "access violation"},
        {0xC0000006, "page could not be read"},
        {0xC0000017, "out of memory"},
        {0xC000001D, "illegal instruction"},
        {0xC000007B, "a DLL is of the wrong kind"},
        {0xC0000094, "division by zero"},
        {0xC00000FD, "stack overflow"},
        {0xC0000135, "a DLL was not found"},
        {0xC0000139, "a DLL lacks a function"},
        {0xC000013A, "Ctrl-C or Ctrl-Break"},
        {0xC0000142, "a DLL failed to start"},
        {0xC0000374, "heap corruption"},
        {0xC0000409, "abort, or a failed safety check"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i].code == code)
            return names[i].name;
    }
    return NULL;
}

gboolean pst_exit_is_like_g_error(PstExit exit) {
    DWORD code = (DWORD)exit.value;
    return exit.kind == PST_EXIT_CODE && (code == PST_ABORTED || code == EXCEPTION_BREAKPOINT);
}

char *pst_exit_describe(PstExit exit) {
    DWORD code = (DWORD)exit.value;
    if (exit.kind == PST_EXIT_SIGNAL)
        return g_strdup_printf("was killed by signal %d (TerminateProcess)", exit.value);
    if (exit.kind != PST_EXIT_CODE)
        return g_strdup("ended with status unknown");
    if (name_exception(code) != NULL)
        return g_strdup_printf("exited with code 0x%08lX (%s)", code, name_exception(code));
    if (code >> 28 == 0xC)
        return g_strdup_printf("exited with code 0x%08lX", code);
    return g_strdup_printf("exited with code %d", exit.value);
}
