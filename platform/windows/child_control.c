/* The few signals that Windows can stand in for, and what a child uses. */
#include "platform/child_control.h"

#include "child.h"

#include <psapi.h>
#include <signal.h>
#include <tlhelp32.h>

gboolean pst_signal_check(int number, GError **error) {
    if (number == 0 || number == PST_SIGNAL_KILL || number == SIGTERM || number == SIGBREAK)
        return TRUE;
    SetLastError(ERROR_INVALID_PARAMETER);
    return pst_fail(error, PROCSTART_ERROR_CONFIG,
                    "send signal %d, since Windows has only 0, 9, SIGTERM and SIGBREAK", number);
}

gboolean pst_child_signal(PstChild *child, int number, GError **error) {
    if (number == 0)
        return TRUE;
    if (number != SIGBREAK)
        return pst_child_terminate(child, number) ||
               pst_fail(error, PROCSTART_ERROR_IO, "end the child");
    if (pst_child_send_break(child))
        return TRUE;
    SetLastError(ERROR_NOT_SUPPORTED);
    return pst_fail(error, PROCSTART_ERROR_CONFIG,
                    "send SIGBREAK to this child. Give it a group of its own on this console");
}

/* NULL if that id has passed to another process. */
static HANDLE open_thread(PstChild *child, DWORD id) {
    HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, id);
    if (thread != NULL && GetProcessIdOfThread(thread) != (DWORD)pst_child_get_pid(child))
        pst_handle_clear(&thread);
    return thread;
}

gboolean pst_child_is_suspended(PstChild *child) {
    return pst_process_count_suspensions(child->process->readable) > 0;
}

static gint64 to_microseconds(FILETIME time) {
    return (gint64)(((guint64)time.dwHighDateTime << 32 | time.dwLowDateTime) / 10);
}

/* Wine gives the caller's own times for any process, and forgets a child's memory at its end. It
 * does know the times of live threads. */
static gboolean is_wine(void) {
    return pst_find_in_ntdll("wine_get_version") != NULL;
}

static gint64 add_up_threads(PstChild *child) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    if (list == INVALID_HANDLE_VALUE)
        return 0;
    gint64 total = 0;
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(list, &entry); more; more = Thread32Next(list, &entry)) {
        gboolean is_childs = entry.th32OwnerProcessID == (DWORD)pst_child_get_pid(child);
        HANDLE thread = is_childs ? open_thread(child, entry.th32ThreadID) : NULL;
        FILETIME created, ended, kernel, user;
        if (thread != NULL && GetThreadTimes(thread, &created, &ended, &kernel, &user) &&
            ended.dwHighDateTime == 0)
            total += to_microseconds(kernel) + to_microseconds(user);
        pst_handle_clear(&thread);
    }
    CloseHandle(list);
    return total;
}

gint64 pst_child_get_cpu_time(PstChild *child) {
    FILETIME created, ended, kernel, user;
    if (is_wine()) {
        gint64 time = pst_child_needs_sampling(child) ? add_up_threads(child) : 0;
        child->sampled_cpu_time = MAX(child->sampled_cpu_time, time);
        return child->sampled_cpu_time;
    }
    if (!GetProcessTimes(child->process->readable, &created, &ended, &kernel, &user))
        return -1;
    return to_microseconds(kernel) + to_microseconds(user);
}

static guint64 get_peak_memory(PstChild *child) {
    PROCESS_MEMORY_COUNTERS counters = {.cb = sizeof counters};
    if (K32GetProcessMemoryInfo(child->process->readable, &counters, sizeof counters))
        child->sampled_peak = MAX(child->sampled_peak, counters.PeakWorkingSetSize);
    return child->sampled_peak;
}

gboolean pst_child_needs_sampling(PstChild *child) {
    return is_wine() && !pst_handle_is_signalled(child->process->readable);
}

void pst_child_sample_usage(PstChild *child) {
    if (!pst_child_needs_sampling(child))
        return;
    pst_child_get_cpu_time(child);
    get_peak_memory(child);
}

gboolean pst_child_get_usage(PstChild *child, gint64 *cpu_time, guint64 *peak_memory) {
    gint64 time = pst_child_get_cpu_time(child);
    if (time < 0)
        return FALSE;
    *cpu_time = time;
    *peak_memory = get_peak_memory(child);
    return TRUE;
}

gboolean pst_check_memory_limits(GError **error) {
    if (!is_wine())
        return TRUE;
    SetLastError(ERROR_NOT_SUPPORTED);
    return pst_fail(error, PROCSTART_ERROR_CONFIG, "enforce a memory limit on this system");
}
