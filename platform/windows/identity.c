/* Whether a process that need not be our child still lives. */
#include "platform/identity.h"

#include "internal.h"

guint32 pst_os_get_own_pid(void) {
    return GetCurrentProcessId();
}

guint64 pst_os_get_pid_scope(void) {
    return 0;
}

PstFate pst_os_inspect_process(guint32 pid, guint64 *birth) {
    FILETIME created, ignored;
    *birth = 0;
    HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (process == NULL)
        return GetLastError() == ERROR_INVALID_PARAMETER ? PST_FATE_GONE : PST_FATE_ALIVE;
    if (GetProcessTimes(process, &created, &ignored, &ignored, &ignored))
        *birth = (guint64)created.dwHighDateTime << 32 | created.dwLowDateTime;
    gboolean ended = WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return ended ? PST_FATE_GONE : PST_FATE_ALIVE;
}
