#include "tests/config/common.h"

#ifdef G_OS_UNIX
#include <unistd.h>
#endif

static gboolean written_by_the_caller;

static gboolean find_origin(G_GNUC_UNUSED const gint64 *caller, int *origin,
                            G_GNUC_UNUSED GError **error) {
    *origin = written_by_the_caller ? FORK : SPAWN;
#ifdef G_OS_UNIX
    if (getppid() != *caller)
        *origin = FORKSERVER;
#endif
    return TRUE;
}
PROCSTART_DEFINE_TASK(find_origin, int64, int);

ProcstartMethod try_task(const ProcstartLauncher *launcher, GError **error) {
    gint64 caller = test_get_pid();
    int origin;

    written_by_the_caller = TRUE;
    return procstart_call(launcher, find_origin, &caller, &origin, error) ? origin : 0;
}

void assert_tasks_run_by(const ProcstartLauncher *launcher, ProcstartMethod method) {
    GError *error = NULL;
    ProcstartMethod origin = try_task(launcher, &error);

    ASSERT_OK(origin, error);
    ck_assert_int_eq(origin, method);
}

ProcstartLauncher *launcher_for(ProcstartMethod method) {
    ProcstartLauncher *launcher = procstart_launcher_new();

    procstart_launcher_set_method_at(launcher, method, "library.c:7");
    return launcher;
}

void choose(ProcstartMethod method) {
    GError *error = NULL;

    ASSERT_OK(procstart_set_method_at(test_owner, method, "first.c:1", &error), error);
    ck_assert_int_eq(procstart_get_method(), method);
}

void need_fork(void) {
    if (!procstart_method_is_available(FORK))
        SKIP("this OS has only spawn");
}
