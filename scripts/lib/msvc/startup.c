/* What Microsoft's msvcrt.lib would add to a program or a DLL: its entry point, which runs the
 * constructors and then main(). It is compiled once for each of the macros below. */
#include <corecrt_startup.h>
#include <stdlib.h>
#include <windows.h>

#pragma comment(lib, "ucrt")
#pragma comment(lib, "kernel32")
#pragma comment(lib, "ntdll") /* for __chkstk */
#pragma comment(linker, "/alternatename:_setjmp=__intrinsic_setjmp")

#undef _set_app_type
__declspec(dllimport) void __cdecl _set_app_type(_crt_app_type type);
extern const _PVFV first_constructor, last_constructor;
extern _onexit_table_t module_exits;
__declspec(dllimport) void __cdecl _initterm(const _PVFV *first, const _PVFV *last);

#if defined(COMMON)

/* The linker sorts these sections by name, around the .CRT$XCU of each constructor. */
#pragma section(".CRT$XCA", read)
#pragma section(".CRT$XCZ", read)
__declspec(allocate(".CRT$XCA")) const _PVFV first_constructor = NULL;
__declspec(allocate(".CRT$XCZ")) const _PVFV last_constructor = NULL;

int _fltused;
_onexit_table_t module_exits;
extern IMAGE_DOS_HEADER __ImageBase;

/* A DLL's handlers run when it is unloaded. */
int __cdecl atexit(_PVFV handler) {
    return GetModuleHandleW(NULL) == (HMODULE)&__ImageBase
               ? _crt_atexit(handler)
               : _register_onexit_function(&module_exits, (_onexit_t)handler);
}

#elif defined(THREAD_STORAGE)

#pragma section(".tls", read, write)
#pragma section(".tls$ZZZ", read, write)
#pragma section(".CRT$XLA", read)
#pragma section(".CRT$XLZ", read)
__declspec(allocate(".tls")) char _tls_start;
__declspec(allocate(".tls$ZZZ")) char _tls_end;
__declspec(allocate(".CRT$XLA")) const PIMAGE_TLS_CALLBACK before_callbacks = NULL;
__declspec(allocate(".CRT$XLZ")) const PIMAGE_TLS_CALLBACK after_callbacks = NULL;
ULONG _tls_index;
const IMAGE_TLS_DIRECTORY64 _tls_used = {(ULONGLONG)&_tls_start, (ULONGLONG)&_tls_end,
                                         (ULONGLONG)&_tls_index,
                                         (ULONGLONG)(&before_callbacks + 1)};

#elif defined(PROGRAM)

int main(int argc, char **argv);

void mainCRTStartup(void) {
    _set_app_type(_crt_console_app);
    _configure_narrow_argv(_crt_argv_unexpanded_arguments);
    _initialize_narrow_environment();
    _initterm(&first_constructor, &last_constructor);
    exit(main(__argc, __argv));
}

#elif defined(WIDE_PROGRAM)

int wmain(int argc, wchar_t **argv);

void wmainCRTStartup(void) {
    _set_app_type(_crt_console_app);
    _configure_wide_argv(_crt_argv_unexpanded_arguments);
    _initialize_wide_environment();
    _initterm(&first_constructor, &last_constructor);
    exit(wmain(__argc, __wargv));
}

#elif defined(LIBRARY)

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved);

BOOL WINAPI _DllMainCRTStartup(HINSTANCE module, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) {
        _initialize_onexit_table(&module_exits);
        _initterm(&first_constructor, &last_constructor);
    }
    BOOL result = DllMain(module, reason, reserved);
    if (reason == DLL_PROCESS_DETACH)
        _execute_onexit_table(&module_exits);
    return result;
}

#elif defined(DEFAULT_DLL_MAIN)

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    return TRUE;
}

#endif
