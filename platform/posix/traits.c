/* A fork server is replaced whenever any of this differs from what it was born with. That is
 * simpler than carrying each item, and some, such as a lowered nice value, could not be carried. */
#include "os.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef RLIM_NLIMITS
#define RLIM_NLIMITS RLIMIT_NLIMITS
#endif

static void append_groups(GByteArray *traits) {
    int n = getgroups(0, NULL);
    if (n <= 0)
        return;
    gid_t *groups = g_new0(gid_t, (gsize)n);
    if (getgroups(n, groups) >= 0)
        g_byte_array_append(traits, (const guint8 *)groups, (guint)((gsize)n * sizeof *groups));
    g_free(groups);
}

void pst_append_mask_and_ignored_signals(GByteArray *traits) {
    /* The umask can only be read by setting it. In between it is the strictest useful one. */
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    umask(mask);
    g_byte_array_append(traits, (const guint8 *)&mask, sizeof mask);

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        guint8 ignored = sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
        g_byte_array_append(traits, &ignored, 1);
    }
}

GBytes *pst_fork_get_traits(void) {
    GByteArray *traits = g_byte_array_sized_new(1024);
    struct stat root = {.st_ino = 0};
    (void)stat("/", &root);
    gint64 numbers[] = {
        getuid(),
        geteuid(),
        getgid(),
        getegid(),
        getpgrp(),
        getsid(0),
        getpriority(PRIO_PROCESS, 0),
        (gint64)root.st_dev,
        (gint64)root.st_ino,
    };
    g_byte_array_append(traits, (const guint8 *)numbers, sizeof numbers);
    append_groups(traits);
    if (!pst_can_enter_own_directory()) {
        char path[1024] = "";
        if (getcwd(path, sizeof path) != NULL)
            g_byte_array_append(traits, (const guint8 *)path, (guint)strlen(path));
    }

    for (int resource = 0; resource < (int)RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) == 0)
            g_byte_array_append(traits, (const guint8 *)&limit, sizeof limit);
    }
    pst_os_append_traits(traits);
    return g_byte_array_free_to_bytes(traits);
}
