#include "tests/support/private.h"

#include <windows.h>

#include <tlhelp32.h>

static wchar_t *widen(const char *text) {
    return (wchar_t *)g_utf8_to_utf16(text, -1, NULL, NULL, NULL);
}

char *test_os_find_executable(G_GNUC_UNUSED const char *argv0) {
    wchar_t path[4096];

    GetModuleFileNameW(NULL, path, G_N_ELEMENTS(path));
    return g_utf16_to_utf8((gunichar2 *)path, -1, NULL, NULL, NULL);
}

void test_os_enter_test(void) {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

gboolean test_os_is_wine(void) {
    return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

gint64 test_get_pid(void) {
    return GetCurrentProcessId();
}

void test_kill(gint64 pid) {
    HANDLE process = OpenProcess(PROCESS_TERMINATE, FALSE, (DWORD)pid);

    if (process) {
        TerminateProcess(process, 137);
        CloseHandle(process);
    }
}

/* Backslashes count double before a quote, the closing one included. */
static wchar_t *join_arguments(const char *const *argv) {
    GRegex *quote = g_regex_new("(\\\\*)\"", 0, 0, NULL);
    GString *line = g_string_new(NULL);

    for (; *argv; argv++) {
        char *closed = g_strconcat(*argv, "\"", NULL);
        char *escaped = g_regex_replace(quote, closed, -1, 0, "\\1\\1\\\\\"", 0, NULL);
        g_string_append_printf(line, "\"%.*s\" ", (int)strlen(escaped) - 2, escaped);
        g_free(escaped);
        g_free(closed);
    }
    wchar_t *wide = widen(line->str);
    g_string_free(line, TRUE);
    g_regex_unref(quote);
    return wide;
}

static wchar_t *join_environment(char **environment) {
    GArray *block = g_array_new(TRUE, FALSE, sizeof(wchar_t));

    for (; *environment; environment++) {
        wchar_t *entry = widen(*environment);
        g_array_append_vals(block, entry, (guint)wcslen(entry) + 1);
        g_free(entry);
    }
    return (wchar_t *)g_array_free(block, FALSE);
}

static HANDLE open_stream(const char *path, DWORD access, DWORD disposition) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    wchar_t *wide = widen(path);
    HANDLE file = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                              &inherited, disposition, 0, NULL);

    g_free(wide);
    ck_assert_msg(file != INVALID_HANDLE_VALUE, "Cannot open %s", path);
    return file;
}

void test_os_start(TestRun *run, const char *const *argv, char **environment) {
    STARTUPINFOW startup = {
        .cb = sizeof startup,
        .dwFlags = STARTF_USESTDHANDLES,
        .hStdInput = open_stream("NUL", GENERIC_READ, OPEN_EXISTING),
        .hStdOutput = open_stream(run->out_path, GENERIC_WRITE, CREATE_ALWAYS),
        .hStdError = open_stream(run->err_path, GENERIC_WRITE, CREATE_ALWAYS),
    };
    wchar_t *line = join_arguments(argv);
    wchar_t *block = join_environment(environment);
    PROCESS_INFORMATION child;

    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_UNICODE_ENVIRONMENT, block, NULL,
                        &startup, &child))
        ck_abort_msg("Cannot start %s: error %lu", argv[0], GetLastError());
    run->pid = child.dwProcessId;
    run->handle = child.hProcess;
    CloseHandle(child.hThread);
    CloseHandle(startup.hStdInput);
    CloseHandle(startup.hStdOutput);
    CloseHandle(startup.hStdError);
    g_free(block);
    g_free(line);
}

void test_os_wait(TestRun *run) {
    DWORD code;

    WaitForSingleObject(run->handle, INFINITE);
    ck_assert(GetExitCodeProcess(run->handle, &code));
    run->exit_code = (int)code;
    CloseHandle(run->handle);
}

gint64 test_os_run_isolated(const char *const *argv, int seconds) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    };
    STARTUPINFOW startup = {
        .cb = sizeof startup,
        .dwFlags = STARTF_USESTDHANDLES,
        .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
        .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
        .hStdError = GetStdHandle(STD_ERROR_HANDLE),
    };
    /* A test has a console, as in a terminal. Otherwise each of its children would start one. */
    DWORD flags = CREATE_SUSPENDED | (GetConsoleCP() == 0 ? CREATE_NO_WINDOW : 0);
    HANDLE job = CreateJobObjectW(NULL, NULL);
    wchar_t *line = join_arguments(argv);
    PROCESS_INFORMATION child;
    DWORD code;

    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &child))
        g_error("Cannot start %s: error %lu", argv[0], GetLastError());
    AssignProcessToJobObject(job, child.hProcess);
    ResumeThread(child.hThread);

    gboolean ended = WaitForSingleObject(child.hProcess, seconds * 1000) == WAIT_OBJECT_0 &&
                     GetExitCodeProcess(child.hProcess, &code);
    CloseHandle(job);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    g_free(line);
    return ended ? (gint64)code : -1;
}

int test_count_descriptors(void) {
    DWORD count = 0, flags;

    if (!test_os_is_wine()) {
        ck_assert(GetProcessHandleCount(GetCurrentProcess(), &count));
        return (int)count;
    }
    /* Wine's GetProcessHandleCount gives 0. It hands out the lowest free multiple of 4. */
    for (guint value = 4, gap = 0; gap < 1024; value += 4) {
        gboolean open = GetHandleInformation(GUINT_TO_POINTER(value), &flags);
        gap = open ? 0 : gap + 1;
        count += open != 0;
    }
    return (int)count;
}

/* When the process was created, or 0 if it is gone. */
static guint64 get_birth(DWORD pid) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    FILETIME birth = {0}, unused;

    if (process) {
        GetProcessTimes(process, &birth, &unused, &unused, &unused);
        CloseHandle(process);
    }
    return (guint64)birth.dwHighDateTime << 32 | birth.dwLowDateTime;
}

/* An older process may name as its parent an earlier holder of this process's id. */
int test_count_children(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    int count = 0;

    ck_assert(snapshot != INVALID_HANDLE_VALUE);
    for (BOOL more = Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry)) {
        count += entry.th32ParentProcessID == GetCurrentProcessId() &&
                 _wcsicmp(entry.szExeFile, L"conhost.exe") != 0 &&
                 get_birth(entry.th32ProcessID) >= get_birth(GetCurrentProcessId()) &&
                 test_is_running(entry.th32ProcessID);
    }
    CloseHandle(snapshot);
    return count;
}

/* Windows has none: an ended process stays only as a handle, which test_count_descriptors sees. */
int test_count_zombies(void) {
    return 0;
}

gboolean test_is_running(gint64 pid) {
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)pid);

    if (!process)
        return FALSE;
    gboolean running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    CloseHandle(process);
    return running;
}
