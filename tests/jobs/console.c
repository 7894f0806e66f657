/* A stand-in for the console's delivery of Ctrl-Break, which Wine lacks. It replaces the two calls
 * that the library makes, and does what a console does: it runs the child's handlers on a new
 * thread there. */
#include "tests/jobs/fixture.h"

#include <windows.h>

#include <tlhelp32.h>

typedef void (*AnyFunction)(void);

static DWORD WINAPI list_every_process(DWORD *ids, DWORD room) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32 entry = {.dwSize = sizeof entry};
    DWORD n = 0;
    for (BOOL more = Process32First(list, &entry); more; more = Process32Next(list, &entry), n++)
        if (n < room)
            ids[n] = entry.th32ProcessID;
    CloseHandle(list);
    return n;
}

static AnyFunction find_in(const wchar_t *module, const char *name) {
    return (AnyFunction)GetProcAddress(GetModuleHandleW(module), name);
}

static BOOL WINAPI deliver_event(DWORD event, DWORD group) {
    HANDLE process =
        event == CTRL_BREAK_EVENT ? OpenProcess(PROCESS_ALL_ACCESS, FALSE, group) : NULL;
    if (process == NULL)
        return FALSE;
    HANDLE thread = CreateRemoteThread(
        process, NULL, 0, (LPTHREAD_START_ROUTINE)find_in(L"kernelbase.dll", "CtrlRoutine"),
        (void *)(guintptr)event, 0, NULL);
    CloseHandle(process);
    return thread != NULL && CloseHandle(thread);
}

static void replace_import(guint8 *module, const char *name, AnyFunction stand_in) {
    const IMAGE_NT_HEADERS *headers = (void *)(module + ((IMAGE_DOS_HEADER *)module)->e_lfanew);
    const IMAGE_IMPORT_DESCRIPTOR *library =
        (void *)(module + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT]
                              .VirtualAddress);
    DWORD protection;
    for (; library->Name != 0; library++) {
        for (AnyFunction *slot = (void *)(module + library->FirstThunk); *slot != NULL; slot++) {
            if (*slot == find_in(L"kernel32.dll", name)) {
                ck_assert(VirtualProtect((void *)slot, sizeof *slot, PAGE_EXECUTE_READWRITE,
                                         &protection));
                *slot = stand_in;
                return;
            }
        }
    }
    ck_abort_msg("The library does not import %s", name);
}

void need_requests(void) {
    MEMORY_BASIC_INFORMATION library;
    if (!test_is_under("wine")) {
        if (GetConsoleCP() == 0)
            SKIP("there is no console to send Ctrl-Break through");
        return;
    }
    ck_assert(
        VirtualQuery(procstart_method_to_string(PROCSTART_METHOD_SPAWN), &library, sizeof library));
    replace_import(library.AllocationBase, "GetConsoleProcessList",
                   (AnyFunction)list_every_process);
    replace_import(library.AllocationBase, "GenerateConsoleCtrlEvent", (AnyFunction)deliver_event);
}
