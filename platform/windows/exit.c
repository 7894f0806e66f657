/* Ending a child with none of its exit handlers or destructors, and with no dialog to wait for. */
#include "platform/exit.h"

#include "internal.h"
#include "platform/child.h"
#include "platform/self.h"

#include <corecrt_startup.h>
#include <crtdbg.h>
#include <errno.h>
#include <psapi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define GCC_EXCEPTION 0x20474343U
#define MSVC_EXCEPTION 0xE06D7363U

static int lost_errno;

/* ---- output ---- */

/* After sync_with_stdio(false), libstdc++ gives its streams buffers of their own. */
static void *cxx_streams[2];
static void *(*cxx_flush)(void *stream);

static void find_cxx_streams(void) {
    HMODULE library = GetModuleHandleW(L"libstdc++-6.dll");
    if (library == NULL || sizeof(gpointer) < 8) /* x86 has a convention of its own for methods */
        return;
    cxx_streams[0] = (void *)GetProcAddress(library, "_ZSt4cout");
    cxx_streams[1] = (void *)GetProcAddress(library, "_ZSt4clog");
    cxx_flush = (void *(*)(void *))(void (*)(void))GetProcAddress(library, "_ZNSo5flushEv");
}

static void flush_stream(FILE *stream) {
    if (fflush(stream) != 0 && lost_errno == 0)
        lost_errno = errno != 0 ? errno : EIO;
}

void pst_self_flush_output(void) {
    /* A stream is all zeros until some file that includes <iostream> has constructed it. */
    for (gsize i = 0; cxx_flush != NULL && i < G_N_ELEMENTS(cxx_streams); i++)
        if (cxx_streams[i] != NULL && *(void **)cxx_streams[i] != NULL)
            cxx_flush(cxx_streams[i]);
    flush_stream(stdout);
    flush_stream(stderr);
}

/* The C runtime passes over the streams that are being read, without taking their locks. */
static void finish_output(void) {
    pst_coverage_write();
    pst_self_flush_output();
    flush_stream(NULL);
    if (lost_errno == 0 && ferror(stdout))
        lost_errno = EIO;
}

/* ExitProcess would run the destructors of every DLL. */
G_GNUC_NORETURN static void terminate_with(UINT code) {
    /* NOLINTNEXTLINE(bugprone-signal-handler): on Windows abort() calls its handler directly */
    TerminateProcess(GetCurrentProcess(), code);
    _exit((int)code);
}

void pst_self_exit(int code) {
    finish_output();
    terminate_with((UINT)code);
}

void pst_exit_after_task(int code) {
    finish_output();
    if (lost_errno != 0)
        g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, "Cannot write all of a task's output: %s.",
              g_strerror(lost_errno));
    terminate_with((UINT)(lost_errno != 0 && code == 0 ? PST_EXIT_OUTPUT_LOST : code));
}

/* ---- calls that have no hook, and are met in the import tables of this child's modules ---- */

typedef void (*Function)(void);

static void redirect_import(HMODULE module, Function from, Function to) {
    const IMAGE_DATA_DIRECTORY *directory =
        &pst_module_get_headers(module)->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
    guint8 *base = (guint8 *)module;
    const IMAGE_IMPORT_DESCRIPTOR *library = (const void *)(base + directory->VirtualAddress);
    for (; directory->VirtualAddress != 0 && library->FirstThunk != 0; library++) {
        for (Function *slot = (void *)(base + library->FirstThunk); *slot != NULL; slot++) {
            DWORD before;
            if (*slot != from || !VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &before))
                continue;
            *slot = to;
            VirtualProtect(slot, sizeof *slot, before, &before);
        }
    }
}

static Function find_function(const wchar_t *library, const char *name) {
    HMODULE module = GetModuleHandleW(library);
    return module != NULL ? (Function)GetProcAddress(module, name) : NULL;
}

static Function real_exit;
static gboolean has_exit_code;
static int exit_code;

/* An exit handler is not told the code. */
static void __cdecl note_exit(int code) {
    exit_code = code;
    has_exit_code = TRUE;
    ((void(__cdecl *)(int))real_exit)(code);
}

/* Exit handlers run newest first, so this one comes after the task's own and before the others. */
static void __cdecl handle_exit(void) {
    if (has_exit_code)
        pst_exit_after_task(exit_code);
}

/* GLib shows a fatal structured log in a message box, after it has printed it. */
static int WINAPI skip_message_box(HWND owner, const void *text, const void *title, UINT type) {
    (void)owner, (void)text, (void)title, (void)type;
    return IDOK;
}

void pst_exit_note_modules(void) {
    HMODULE modules[1024];
    DWORD size = 0;
    if (real_exit == NULL ||
        !K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size))
        return;
    for (gsize i = 0; i < MIN(size / sizeof(HMODULE), G_N_ELEMENTS(modules)); i++)
        redirect_import(modules[i], real_exit, (Function)note_exit);
    find_cxx_streams();
}

static void __cdecl handle_abort(int signal_number) {
    (void)signal_number;
    terminate_with(PST_ABORTED); /* and not with 3, which reads as the task's own exit code */
}

/* A child that crashes must end, and not wait for somebody to close a dialog. */
static void suppress_dialogs(void) {
    SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    _set_error_mode(_OUT_TO_STDERR);
    _set_abort_behavior(0, _WRITE_ABORT_MSG | _CALL_REPORTFAULT);
    for (int report = _CRT_ERROR; report <= _CRT_ASSERT; report++) {
        (void)_CrtSetReportMode(report, _CRTDBG_MODE_FILE);
        (void)_CrtSetReportFile(report, _CRTDBG_FILE_STDERR);
    }
    void(__cdecl * before)(int) = signal(SIGABRT, handle_abort);
    if (before != SIG_DFL && before != SIG_ERR)
        (void)signal(SIGABRT, before);

    /* A variable of GLib tells which module that is, whatever its file is called. */
    HMODULE glib = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                           GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       (const void *)&glib_major_version, &glib);
    static const char *const boxes[] = {"MessageBoxW", "MessageBoxA"};
    for (gsize i = 0; glib != NULL && i < G_N_ELEMENTS(boxes); i++)
        redirect_import(glib, find_function(L"user32.dll", boxes[i]), (Function)skip_message_box);
}

/* ---- C++ exceptions ---- */

#if defined(_MSC_VER)

static void call_behind_barrier(void (*body)(gpointer), gpointer data) {
    __try {
        body(data);
    } __except (GetExceptionCode() == MSVC_EXCEPTION ? (abort(), EXCEPTION_EXECUTE_HANDLER)
                                                     : EXCEPTION_CONTINUE_SEARCH) {
    }
}

#elif defined(__x86_64__)

/* When its raise returns, GCC's run-time library knows that nothing catches, and terminates. */
__attribute__((used)) static EXCEPTION_DISPOSITION stop_exception(EXCEPTION_RECORD *record) {
    if (record->ExceptionCode == MSVC_EXCEPTION)
        abort();
    return record->ExceptionCode == GCC_EXCEPTION ? ExceptionContinueExecution
                                                  : ExceptionContinueSearch;
}

__attribute__((noinline)) static void call_behind_barrier(void (*body)(gpointer), gpointer data) {
    __asm__ volatile(".seh_handler stop_exception, @except");
    body(data);
    __asm__ volatile("nop"); /* a return address in the epilogue would not count as inside */
}

#else

static void call_behind_barrier(void (*body)(gpointer), gpointer data) {
    body(data);
}

#endif

void pst_exit_confine(void (*body)(gpointer), gpointer data) {
    suppress_dialogs();
    real_exit = find_function(L"ucrtbase.dll", "exit");
    if (real_exit == NULL)
        real_exit = find_function(L"ucrtbased.dll", "exit");
    pst_exit_note_modules();
    _crt_atexit(handle_exit); /* atexit() in a DLL would wait until the DLL is unloaded */
    call_behind_barrier(body, data);
    pst_self_exit(EXIT_FAILURE);
}
