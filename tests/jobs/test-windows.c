/* Priority classes, consoles, verbatim command lines and suspended children on Windows. */
#include "tests/jobs/fixture.h"

#include <signal.h>
#include <string.h>
#include <windows.h>

#include <tlhelp32.h>

TEST(a_nice_value_gives_the_nearest_class) {
    static const struct {
        int nice;
        const char *class;
    } cases[] = {{19, "class=40;"}, {10, "class=4000;"}, {-10, "class=8000;"}};
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    FOR_EACH_ROLE(role) {
        procstart_launcher_set_priority(launcher, cases[role].nice);
        g_autofree char *text = run_for_output(launcher, role, ARGV("describe", ""));
        ASSERT_CONTAINS(text, cases[role].class);
    }
}

TEST(a_child_in_its_own_session_is_alone_on_its_console) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    if (GetConsoleCP() == 0)
        SKIP("there is no console");
    g_autofree char *shared = run_for_output(launcher, AS_PROGRAM, ARGV("describe", ""));
    ck_assert_ptr_null(strstr(shared, "console=1;"));
    procstart_launcher_set_own_session(launcher, TRUE);
    FOR_EACH_PROCESS(role) {
        g_autofree char *text = run_for_output(launcher, role, ARGV("describe", ""));
        ASSERT_CONTAINS(text, "console=1;");
    }
}

TEST(cmd_runs_a_batch_file_with_spaces_in_its_path_and_arguments) {
    GError *error = NULL;
    const char *path = test_tmp_path("my script.cmd");
    g_autofree char *line = g_strdup_printf("\"\"%s\" \"one two\" three\"", path);
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    ck_assert(g_file_set_contents(path, "@echo [%~1][%2]\r\n", -1, NULL));
    ck_assert_ptr_null(procstart_start_program(launcher, ARGV(path), &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "batch file", "procstart_launcher_set_verbatim");

    procstart_launcher_set_verbatim(launcher, TRUE);
    g_autoptr(ProcstartProcess) cmd = procstart_start_program(
        launcher, ARGV(g_getenv("ComSpec"), "/d", "/s", "/c", line), &error);
    ASSERT_OK(cmd, error);
    expect_output(cmd, "[one two][three]\r\n");
}

static void suspend(DWORD pid) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(list, &entry); more; more = Thread32Next(list, &entry)) {
        if (entry.th32OwnerProcessID != pid)
            continue;
        HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME, FALSE, entry.th32ThreadID);
        SuspendThread(thread);
        CloseHandle(thread);
    }
    CloseHandle(list);
}

TEST(a_wait_that_times_out_says_that_the_child_is_suspended) {
    GError *error = NULL;
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    g_autoptr(ProcstartProcess) process = start(launcher, AS_PROGRAM, ARGV("say", "x", FOR_EVER));
    expect_output(process, "x");
    ck_assert(!procstart_process_wait(process, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT, "still running");
    suspend((DWORD)procstart_process_get_pid(process));
    ck_assert(!procstart_process_wait(process, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT, "is suspended");
    ck_assert(!procstart_process_send_signal(process, SIGINT, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "SIGBREAK");
}
