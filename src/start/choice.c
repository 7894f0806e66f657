/* A launcher's own method comes before the global one. */
#include "choice.h"

#include "spawn.h"
#include "src/config/methods.h"
#include "src/config/settings.h"
#include "src/wire/description.h"

static gboolean follows_global_method(const ProcstartLauncher *launcher) {
    return launcher->executable == NULL && !launcher->has_method;
}

gboolean pst_choice_make(PstChoice *choice, const ProcstartLauncher *launcher, PstLaunchUse use,
                         GError **error) {
    gboolean is_on;
    *choice = (PstChoice){.chooser = NULL};
    if (!pst_launcher_check(launcher, use, error) || !pst_setting_get_debug(&is_on, error) ||
        !pst_setting_get_backtrace(&is_on, error))
        return FALSE;

    if (follows_global_method(launcher))
        return pst_guard_begin_use(choice, error);
    if (launcher->executable != NULL)
        *choice = (PstChoice){PROCSTART_METHOD_SPAWN,
                              g_strdup("chosen by procstart_launcher_set_executable()")};
    else if (pst_check_method(launcher->method, error))
        *choice = (PstChoice){launcher->method, g_strconcat("chosen by a launcher at ",
                                                            launcher->method_where, NULL)};
    return choice->chooser != NULL;
}

void pst_choice_settle(const ProcstartLauncher *launcher, const char *user) {
    if (follows_global_method(launcher))
        pst_guard_end_use(user);
}

gboolean pst_choice_copies_caller(const PstChoice *choice) {
    return pst_method_find(choice->method)->copies_caller;
}

/* A copy could run anything, but that must not hide what would fail under another method. */
gboolean pst_check_task(const ProcstartLauncher *launcher, const ProcstartTask *task,
                        GError **error) {
    return pst_spawn_check(launcher, task, error) &&
           (task == NULL || pst_task_describe(task, error) != NULL);
}
