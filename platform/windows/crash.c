/* Recording a child's crash, from the filter of unhandled exceptions and from abort(). */
#include "platform/crash.h"

#include "internal.h"

#include <signal.h>

/* What the filter has left to run on, after a stack overflow. Wine clears all but 62 KiB of a new
 * thread's stack of 1 MiB, and must not meet the guard page there. */
#define HANDLER_STACK_SIZE (48UL << 10)

/* A smaller stack cannot spare that. */
#define LEAST_STACK_SIZE (512UL << 10)

/* Room for the frames of the handler itself, and of the system's dispatcher. */
#define MAX_OWN_FRAMES 24

#define MAX_MODULE_PATH 2048

static char *shared_record;
static LPTOP_LEVEL_EXCEPTION_FILTER earlier_filter;
static void(__cdecl *earlier_abort_handler)(int);

static HANDLE has_begun;
static HANDLE has_finished;
static LONG is_taken;
static DWORD crash_code;

/* Asking for a module's name takes a lock of the loader's, which another thread may hold for good.
 * This thread ends with the watched one, so that it never keeps the process alive. */
static unsigned __stdcall bound_recording(void *watched_thread) {
    const HANDLE awaited[] = {has_begun, watched_thread};
    if (WaitForMultipleObjects(2, awaited, FALSE, INFINITE) == WAIT_OBJECT_0 &&
        WaitForSingleObject(has_finished, PST_CRASH_SECONDS * 1000) == WAIT_TIMEOUT)
        TerminateProcess(GetCurrentProcess(), crash_code);
    return 0;
}

/* abort() calls its handler as an ordinary function.
 * NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */

static void record_frame(guintptr address) {
    static wchar_t wide[MAX_MODULE_PATH];
    static char path[3 * MAX_MODULE_PATH];
    MEMORY_BASIC_INFORMATION region;
    gboolean is_in_module =
        VirtualQuery((void *)address, &region, sizeof region) != 0 && region.Type == MEM_IMAGE &&
        GetModuleFileNameW(region.AllocationBase, wide, MAX_MODULE_PATH - 1) != 0 &&
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, NULL, NULL) != 0;
    if (is_in_module)
        pst_crash_record_frame(shared_record, address - (guintptr)region.AllocationBase, path);
    else
        pst_crash_record_frame(shared_record, address, "");
}

/* exception is NULL for an abort. */
static void record_crash(const EXCEPTION_RECORD *exception) {
    static void *addresses[MAX_OWN_FRAMES + PST_CRASH_MAX_FRAMES];
    if (InterlockedExchange(&is_taken, TRUE)) {
        WaitForSingleObject(has_finished, PST_CRASH_SECONDS * 1000);
        return;
    }
    crash_code = exception != NULL ? exception->ExceptionCode : PST_ABORTED;
    SetEvent(has_begun);

    gsize n_recorded = 0;
    if (exception != NULL) {
        record_frame((guintptr)exception->ExceptionAddress);
        n_recorded++;
    }
    gsize n = RtlCaptureStackBackTrace(1, G_N_ELEMENTS(addresses), addresses, NULL);
    gsize first = 0;
    for (gsize i = 0; exception != NULL && first == 0 && i < n; i++)
        if (addresses[i] == exception->ExceptionAddress)
            first = i + 1;
    for (gsize i = first; i < n && n_recorded < PST_CRASH_MAX_FRAMES; i++, n_recorded++)
        record_frame((guintptr)addresses[i] - 1);
    SetEvent(has_finished);
}

/* The C++ of GCC passes an exception that nothing catches through here, and goes on to abort. */
static LONG WINAPI filter_exception(EXCEPTION_POINTERS *pointers) {
    const DWORD is_application_code = 1U << 29;
    if (!(pointers->ExceptionRecord->ExceptionCode & is_application_code))
        record_crash(pointers->ExceptionRecord);
    return earlier_filter != NULL ? earlier_filter(pointers) : EXCEPTION_CONTINUE_SEARCH;
}

static void __cdecl handle_abort(int number) {
    record_crash(NULL);
    if (earlier_abort_handler != SIG_DFL && earlier_abort_handler != SIG_IGN &&
        earlier_abort_handler != SIG_ERR)
        earlier_abort_handler(number);
}

/* NOLINTEND(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */

/* Wine commits a whole stack, with its guard page at the very end, and so honours the guarantee
 * only if it gets a guard page there. On Windows that page is not committed yet, and is left alone.
 */
static void keep_stack_for_handler(void) {
    ULONG size = HANDLER_STACK_SIZE;
    ULONG_PTR low;
    ULONG_PTR high;
    DWORD before;
    GetCurrentThreadStackLimits(&low, &high);
    if (high - low >= LEAST_STACK_SIZE && SetThreadStackGuarantee(&size))
        VirtualProtect((void *)(low + HANDLER_STACK_SIZE), 1, PAGE_READWRITE | PAGE_GUARD, &before);
}

static void NTAPI prepare_thread(void *module, DWORD reason, void *unused) {
    (void)module, (void)unused;
    if (reason == DLL_THREAD_ATTACH && g_atomic_pointer_get(&shared_record) != NULL)
        keep_stack_for_handler();
}

/* The loader calls what this section lists on each new thread. Unlike a DllMain, that also works in
 * the static library. */
#ifdef _MSC_VER
#ifdef _M_IX86
#pragma comment(linker, "/include:__tls_used")
#pragma comment(linker, "/include:_pst_crash_thread_callback")
#else
#pragma comment(linker, "/include:_tls_used")
#pragma comment(linker, "/include:pst_crash_thread_callback")
#endif
#pragma section(".CRT$XLP", read)
__declspec(allocate(".CRT$XLP"))
#else
__attribute__((section(".CRT$XLP"), used))
#endif
    const PIMAGE_TLS_CALLBACK pst_crash_thread_callback = prepare_thread;

void pst_crash_watch(char *record) {
    has_begun = pst_event_new(FALSE);
    has_finished = pst_event_new(FALSE);
    HANDLE self = pst_handle_copy(GetCurrentThread(), FALSE);
    HANDLE thread = has_begun != NULL && has_finished != NULL && self != NULL
                        ? pst_thread_create(bound_recording, self)
                        : NULL;
    if (thread == NULL)
        return;
    CloseHandle(thread);

    keep_stack_for_handler();
    g_atomic_pointer_set(&shared_record, record);
    earlier_filter = SetUnhandledExceptionFilter(filter_exception);
    earlier_abort_handler = signal(SIGABRT, handle_abort);
}
