/* Counting the threads that could hold a lock at a fork. */
#include "../os.h"
#include "optional.h"
#include "proc.h"

#include <string.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, and flags in the first, by proc(5) and the kernel's sched.h. */
#define FIELD_FLAGS 9
#define FIELD_THREADS 20
#define IS_EXITING 0x4U
#define IS_IO_WORKER 0x10U

#define EMULATOR_GRACE_MS 100

/* glibc 2.32 keeps this true until a thread is first created. */
extern char __libc_single_threaded __attribute__((weak)); /* NOLINT(*-reserved-identifier,cert-*) */

static gboolean read_field(const char *path, int field, guint64 *value) {
    char *text = pst_proc_read(path, NULL);
    /* The second field is the name, in brackets, and may hold anything. */
    const char *at = text != NULL ? strrchr(text, ')') : NULL;
    for (int i = 2; at != NULL && i < field; i++)
        at = strchr(at + 1, ' ');
    if (at != NULL)
        *value = g_ascii_strtoull(at, NULL, 10);
    gboolean found = at != NULL;
    g_free(text);
    return found;
}

/* ThreadSanitizer has threads of its own. They block every signal, as the library's does. */
static gboolean is_not_the_applications(const char *id) {
    if (__tsan_init == NULL || g_ascii_strtoll(id, NULL, 10) == syscall(SYS_gettid))
        return FALSE;
    char *path = g_strconcat("/proc/self/task/", id, "/status", NULL);
    char *status = pst_proc_read(path, NULL);
    gboolean found = status != NULL && strstr(status, "SigBlk:\tfffffff") != NULL;
    g_free(status);
    g_free(path);
    return found;
}

/* A thread is still listed for a moment after pthread_join() has returned. */
static guint count_live_tasks(void) {
    GDir *tasks = g_dir_open("/proc/self/task", 0, NULL);
    if (tasks == NULL)
        return 0;
    guint count = 0;
    int failure = 0;
    for (const char *id; (id = g_dir_read_name(tasks)) != NULL;) {
        char *path = g_strconcat("/proc/self/task/", id, "/stat", NULL);
        guint64 flags = 0;
        if (!read_field(path, FIELD_FLAGS, &flags)) {
            flags = IS_EXITING;
            failure = errno == ENOENT || errno == ESRCH ? failure : errno;
        }
        if (!(flags & (IS_EXITING | IS_IO_WORKER)) && !is_not_the_applications(id))
            count++;
        g_free(path);
    }
    g_dir_close(tasks);
    errno = failure;
    return failure == 0 ? count : 0;
}

guint pst_os_count_threads(guint expected) {
    if (&__libc_single_threaded != NULL && __libc_single_threaded)
        return 1;
    guint64 total = 0;
    if (!read_field("/proc/self/stat", FIELD_THREADS, &total))
        return 0;
    if (total > 0 && total <= expected)
        return (guint)total;

    /* qemu runs a thread of its own, and gives either the guest's count or 0 as the total. */
    guint live = count_live_tasks();
    if (__tsan_init != NULL && live > 0)
        return live + expected - 1;
    if (total > 0)
        return MIN(live, (guint)total);

    /* There a thread that has been joined runs on for a moment, and looks like any other. */
    for (int i = 0; i < EMULATOR_GRACE_MS && live > expected + 1; i++) {
        g_usleep(1000);
        live = count_live_tasks();
    }
    return live > 1 ? live - 1 : live;
}
