/* Whether a process that need not be our child still lives, and whether it runs. */
#include "platform/identity.h"

#include "internal.h"

guint32 pst_os_get_own_pid(void) {
    return GetCurrentProcessId();
}

guint64 pst_os_get_pid_scope(void) {
    return 0;
}

gboolean pst_os_process_is_gone(guint32 pid, guint64 *birth) {
    FILETIME created, ignored;
    *birth = 0;
    HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (process == NULL)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    if (GetProcessTimes(process, &created, &ignored, &ignored, &ignored))
        *birth = (guint64)created.dwHighDateTime << 32 | created.dwLowDateTime;
    gboolean ended = WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return ended;
}

PstAnyFunction pst_find_in_ntdll(const char *name) {
    return (PstAnyFunction)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
}

/* Suspending a process suspends each of its threads, so the oldest one tells. */
int pst_process_count_suspensions(HANDLE process) {
    enum {
        THREAD_SUSPEND_COUNT = 35
    };
    typedef LONG(WINAPI * GetNext)(HANDLE, HANDLE, ACCESS_MASK, ULONG, ULONG, HANDLE *);
    typedef LONG(WINAPI * Query)(HANDLE, int, void *, ULONG, ULONG *);
    GetNext get_next = (GetNext)pst_find_in_ntdll("NtGetNextThread");
    Query query = (Query)pst_find_in_ntdll("NtQueryInformationThread");
    HANDLE thread = NULL;
    ULONG count = 0;
    if (get_next == NULL || query == NULL ||
        get_next(process, NULL, THREAD_QUERY_INFORMATION, 0, 0, &thread) < 0)
        return -1;
    LONG status = query(thread, THREAD_SUSPEND_COUNT, &count, sizeof count, NULL);
    CloseHandle(thread);
    return status >= 0 ? (int)count : -1;
}

gboolean pst_os_process_is_running(guint32 pid) {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, pid);
    gboolean is_running = process != NULL && pst_process_count_suspensions(process) == 0;
    pst_handle_clear(&process);
    return is_running;
}

gboolean pst_os_leave_mark(PstObject *memory, guint64 number) {
    (void)memory, (void)number;
    return FALSE;
}

gboolean pst_os_may_have_mark(PstObject *memory, guint64 number) {
    (void)memory, (void)number;
    return TRUE;
}
