/* How a process is created: its flags, its console, and its job where Windows is less willing. */
#include "tests/support/test.h"

#include <windows.h>

static gboolean get_startup_flags(G_GNUC_UNUSED const void *none, guint32 *flags,
                                  G_GNUC_UNUSED GError **error) {
    STARTUPINFOW startup;
    GetStartupInfoW(&startup);
    *flags = startup.dwFlags;
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_startup_flags, none, uint32);

TEST(a_task_asks_for_no_busy_cursor) {
    GError *error = NULL;
    guint32 flags = 0;
    ASSERT_OK(procstart_call(NULL, get_startup_flags, NULL, &flags, &error), error);
    ck_assert(flags & STARTF_FORCEOFFFEEDBACK);
}

static gboolean get_console_page(G_GNUC_UNUSED const void *none, guint32 *page,
                                 G_GNUC_UNUSED GError **error) {
    *page = GetConsoleCP();
    return TRUE;
}
PROCSTART_DEFINE_TASK(get_console_page, none, uint32);

/* Without one, each console program that the child ran would open a window. */
TEST(the_child_of_a_process_without_a_console_has_one) {
    GError *error = NULL;
    guint32 page = 0;
    FreeConsole();
    ck_assert_uint_eq(GetConsoleCP(), 0);
    ASSERT_OK(procstart_call(NULL, get_console_page, NULL, &page, &error), error);
    ck_assert_uint_ne(page, 0);
}

/* The static library calls Windows through this program's table of imports. */
typedef BOOL(WINAPI *UpdateAttribute)(LPPROC_THREAD_ATTRIBUTE_LIST, DWORD, DWORD_PTR, void *,
                                      SIZE_T, void *, SIZE_T *);
#ifdef _WIN64
extern UpdateAttribute __imp_UpdateProcThreadAttribute; /* NOLINT(*-reserved-identifier,cert-*) */
static UpdateAttribute *const imported_update = &__imp_UpdateProcThreadAttribute;
#else
static UpdateAttribute *const imported_update = NULL;
#endif

static UpdateAttribute real_update;
static int refusals;

static BOOL WINAPI refuse_job_list(LPPROC_THREAD_ATTRIBUTE_LIST list, DWORD flags,
                                   DWORD_PTR attribute, void *value, SIZE_T size, void *previous,
                                   SIZE_T *returned) {
    if (attribute != PROC_THREAD_ATTRIBUTE_JOB_LIST)
        return real_update(list, flags, attribute, value, size, previous, returned);
    refusals++;
    SetLastError(ERROR_NOT_SUPPORTED);
    return FALSE;
}

static gboolean sleep_for_long(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *result,
                               G_GNUC_UNUSED GError **error) {
    Sleep(600 * 1000);
    return TRUE;
}
PROCSTART_DEFINE_TASK(sleep_for_long, none, none);

TEST(a_child_joins_its_job_where_the_list_of_jobs_is_refused) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    GError *error = NULL;
    DWORD protection;
    guint32 flags = 0;
    if (imported_update == NULL)
        SKIP("it patches a 64-bit table of imports");
    ck_assert(VirtualProtect(imported_update, sizeof *imported_update, PAGE_EXECUTE_READWRITE,
                             &protection));
    real_update = *imported_update;
    *imported_update = refuse_job_list;

    ASSERT_OK(procstart_call(NULL, get_startup_flags, NULL, &flags, &error), error);
    ck_assert_int_eq(refusals, 1);

    /* A group is killed through its job alone. */
    procstart_launcher_set_own_group(launcher, TRUE);
    ProcstartProcess *process = procstart_start(launcher, sleep_for_long, NULL, &error);
    ASSERT_OK(process, error);
    procstart_process_stop(process, 0);
    ck_assert(!test_is_running(procstart_process_get_pid(process)));
    procstart_process_free(process);
    procstart_launcher_free(launcher);
}
