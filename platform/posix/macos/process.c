/* What macOS says about this process. */
#include "../os.h"
#include "platform/resident.h"

#include <crt_externs.h>
#include <libproc.h>
#include <unistd.h>

static struct proc_taskinfo get_task_info(void) {
    struct proc_taskinfo info = {.pti_threadnum = 0};
    proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &info, sizeof info);
    return info;
}

guint pst_os_count_threads(guint expected) {
    (void)expected;
    return (guint)get_task_info().pti_threadnum;
}

guint64 pst_os_measure_address_space(void) {
    return get_task_info().pti_virtual_size;
}

guint64 pst_self_measure_resident_memory(void) {
    return get_task_info().pti_resident_size;
}

char *pst_os_get_program(void) {
    char path[PROC_PIDPATHINFO_MAXSIZE];
    return proc_pidpath(getpid(), path, sizeof path) > 0 ? g_strdup(path) : NULL;
}

char **pst_os_get_arguments(void) {
    return g_strdupv(*_NSGetArgv());
}
