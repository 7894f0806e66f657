/* A worker's filter of system calls, and its alarm. */
#if defined(__linux__) && !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE
#endif

#include "confine.h"

#ifdef __linux__
#include <seccomp.h>
#include <unistd.h>

/* docs/debugging.md has this list, and says what each is for. */
static const char *const allowed[] = {
    "sendmsg",
    "recvmsg",
    "sendto",
    "recvfrom",
    "poll",
    "ppoll",
    "ppoll_time64",
    "close",
    "write",
    "exit_group",
    "brk",
    "mmap",
    "mmap2",
    "munmap",
    "mremap",
    "madvise",
    "mprotect",
    "futex",
    "futex_time64",
    "restart_syscall",
    "rt_sigreturn",
    "sigreturn",
    "clock_gettime",
    "clock_gettime64",
    "rt_sigaction",
    "rt_sigprocmask",
    "alarm",
    "setitimer",
    "getpid",
    "gettid",
    "clock_nanosleep",
    "clock_nanosleep_time64",
};

/* A trap, unlike a kill, leaves a backtrace that shows who made the call. */
gboolean confine(GError **error) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
    int status = filter != NULL ? 0 : -1;
    for (gsize i = 0; status == 0 && i < G_N_ELEMENTS(allowed); i++)
        status =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed[i]), 0);
    if (status == 0) /* it may signal only itself */
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
                                  SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0));
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    if (status != 0)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot confine a worker: %s. --unconfined does without", g_strerror(-status));
    return status == 0;
}
#else
gboolean confine(GError **error) {
    (void)error;
    return TRUE;
}
#endif

#ifdef G_OS_WIN32
#include <windows.h>

/* The flag for single steps makes the thread's next instruction raise an exception. */
static void CALLBACK crash_hung_worker(void *thread, BOOLEAN has_fired) {
    (void)has_fired;
    SuspendThread(thread);
#if defined(_M_X64) || defined(_M_IX86)
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    if (GetThreadContext(thread, &context)) {
        context.EFlags |= 0x100;
        SetThreadContext(thread, &context);
    }
#endif
    ResumeThread(thread);
}

void crash_after(guint milliseconds) {
    static HANDLE thread;
    static HANDLE timer;
    if (thread == NULL)
        thread = OpenThread(THREAD_ALL_ACCESS, FALSE, GetCurrentThreadId());
    if (timer != NULL)
        DeleteTimerQueueTimer(NULL, timer, INVALID_HANDLE_VALUE);
    if (milliseconds == 0 ||
        !CreateTimerQueueTimer(&timer, NULL, crash_hung_worker, thread, milliseconds, 0, 0))
        timer = NULL;
}

gboolean is_hang(const GError *error) {
    int code = 0;
    return procstart_error_get_exit_code(error, &code) && (DWORD)code == EXCEPTION_SINGLE_STEP;
}
#else
#include <signal.h>
#include <sys/time.h>

/* It leaves a backtrace, and is not what a fault gives. */
#define HANG_SIGNAL SIGTRAP

static void crash_hung_worker(int signal_number) {
    (void)signal_number;
    (void)raise(HANG_SIGNAL);
}

void crash_after(guint milliseconds) {
    struct itimerval timer = {
        .it_value = {(time_t)(milliseconds / 1000), (suseconds_t)(milliseconds % 1000 * 1000)}};
    (void)signal(SIGALRM, crash_hung_worker);
    setitimer(ITIMER_REAL, &timer, NULL);
}

gboolean is_hang(const GError *error) {
    return procstart_error_get_signal(error) == HANG_SIGNAL;
}
#endif
