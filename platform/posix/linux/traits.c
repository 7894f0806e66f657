/* The traits that Linux tells through /proc. */
#include "../os.h"
#include "proc.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* The status file of gVisor, of WSL1 and of Linux before 4.7 lacks some of these. */
static void append_what_calls_tell(GByteArray *traits) {
    cpu_set_t cpus;
    pst_append_mask_and_ignored_signals(traits);
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        g_byte_array_append(traits, (const guint8 *)&cpus, sizeof cpus);
}

static void append_status(GByteArray *traits) {
    static const char keys[][16] = {
        "Umask:", "Uid:", "Gid:", "SigIgn:", "Cap", "NoNewPrivs:", "Seccomp", "Cpus_allowed:"};
    char *status = pst_proc_read("/proc/thread-self/status", NULL);
    for (const char *line = status, *end; line != NULL && (end = strchr(line, '\n'));
         line = end + 1)
        for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
            if (line[0] == keys[i][0] && g_str_has_prefix(line, keys[i]))
                g_byte_array_append(traits, (const guint8 *)line, (guint)(end - line));
    if (status == NULL || strstr(status, "\nUmask:") == NULL || strstr(status, "\nSigIgn:") == NULL)
        append_what_calls_tell(traits);
    g_free(status);
}

static void append_namespaces(GByteArray *traits) {
    static const char names[][20] = {
        "user", "mnt", "net", "ipc", "uts", "cgroup", "pid_for_children", "time_for_children"};
    int directory = open("/proc/thread-self/ns", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        char target[64];
        ssize_t size = readlinkat(directory, names[i], target, sizeof target);
        g_byte_array_append(traits, (const guint8 *)target, (guint)MAX(size, 0));
    }
    close(directory);
}

void pst_os_append_traits(GByteArray *traits) {
    int policy = sched_getscheduler(0);
    g_byte_array_append(traits, (const guint8 *)&policy, sizeof policy);
    append_status(traits);
    append_namespaces(traits);
}
