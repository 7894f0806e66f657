/* What Microsoft's headers have and Wine 8's lack. It is appended to Wine's windows.h. */
#ifndef MISSING_FROM_WINE
#define MISSING_FROM_WINE

#include <intrin.h>

#define InterlockedExchange64 _InterlockedExchange64
#define GetExceptionCode _exception_code
#define _CRTDBG_FILE_STDERR NULL
#define _CrtSetReportFile(kind, file) ((void *)0) /* as in a build that is not Debug */
#define PIPE_REJECT_REMOTE_CLIENTS 0x8
#define IsReparseTagNameSurrogate(tag) ((tag)&0x20000000)

#define JobObjectCpuRateControlInformation ((JOBOBJECTINFOCLASS)15)
#define JOB_OBJECT_CPU_RATE_CONTROL_ENABLE 0x1
#define JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP 0x4
typedef struct {
    DWORD ControlFlags;
    DWORD CpuRate;
} JOBOBJECT_CPU_RATE_CONTROL_INFORMATION;

#ifdef __cplusplus
extern "C" {
#endif

__declspec(dllimport) BOOL WINAPI GetProcessHandleCount(HANDLE process, DWORD *count);
__declspec(dllimport) void WINAPI GetCurrentThreadStackLimits(ULONG_PTR *low, ULONG_PTR *high);
__declspec(dllimport) BOOL WINAPI SetThreadStackGuarantee(ULONG *size);
__declspec(dllimport) WORD WINAPI
    RtlCaptureStackBackTrace(DWORD skipped, DWORD most, void **addresses, DWORD *hash);
__declspec(dllimport) unsigned __cdecl _set_abort_behavior(unsigned flags, unsigned mask);

#ifdef __cplusplus
}
#endif

#endif
