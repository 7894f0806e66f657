/* A launcher's options for seeing into its children. */
#include "launcher.h"

#include <procstart/debugging.h>

void procstart_launcher_set_backtrace(ProcstartLauncher *launcher, gboolean wanted) {
    g_return_if_fail(launcher != NULL);
    launcher->backtrace = wanted;
}

void procstart_launcher_set_forward_logs(ProcstartLauncher *launcher, gboolean forward) {
    g_return_if_fail(launcher != NULL);
    launcher->forward_logs = forward;
}
