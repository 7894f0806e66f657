/* A plugin with its own copy of the library, and no definition that would keep it loaded. */
#include "plugin.h"

#include <procstart.h>

static int leave_child(const char *const *argv) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_detached(launcher, TRUE);
    g_autoptr(ProcstartProcess) process = procstart_start_program(launcher, argv, NULL);
    return process != NULL ? (int)procstart_process_get_pid(process) : 0;
}

__attribute__((visibility("default"))) const Plugin plugin = {.leave_child = leave_child};
