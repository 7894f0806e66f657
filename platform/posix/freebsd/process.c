/* What FreeBSD says about this process. */
#include "../os.h"
#include "platform/resident.h"

#include <limits.h>
#include <sys/sysctl.h>
#include <sys/user.h>
#include <unistd.h>

static gboolean ask(int question, void *answer, size_t *size) {
    int name[] = {CTL_KERN, KERN_PROC, question, getpid()};
    return sysctl(name, G_N_ELEMENTS(name), answer, size, NULL, 0) == 0;
}

static struct kinfo_proc get_info(void) {
    struct kinfo_proc info = {.ki_numthreads = 0};
    size_t size = sizeof info;
    ask(KERN_PROC_PID, &info, &size);
    return info;
}

guint pst_os_count_threads(guint expected) {
    (void)expected;
    return (guint)get_info().ki_numthreads;
}

guint64 pst_os_measure_address_space(void) {
    return get_info().ki_size;
}

guint64 pst_self_measure_resident_memory(void) {
    return (guint64)get_info().ki_rssize * (guint64)getpagesize();
}

char *pst_os_get_program(void) {
    char path[PATH_MAX];
    size_t size = sizeof path;
    return ask(KERN_PROC_PATHNAME, path, &size) ? g_strdup(path) : NULL;
}

char **pst_os_get_arguments(void) {
    size_t size = 0;
    if (!ask(KERN_PROC_ARGS, NULL, &size))
        return NULL;
    char *text = g_malloc0(size + 1);
    char **arguments = ask(KERN_PROC_ARGS, text, &size) ? pst_split_strings(text, size) : NULL;
    char **copy = g_strdupv(arguments);
    g_free(arguments);
    g_free(text);
    return copy;
}
