/* What POSIX alone offers for children and for this process. */
#include "../os.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static char *program;
static struct stat program_status;

int pst_os_signal_watched(int watch, int signal_number) {
    (void)watch;
    (void)signal_number;
    errno = ENOSYS;
    return -1;
}

int pst_os_reap_watched(int watch, pid_t group_to_kill, PstExit *exit) {
    (void)watch;
    (void)group_to_kill;
    (void)exit;
    errno = ENOSYS;
    return -1;
}

guint pst_os_count_cpus(void) {
    return g_get_num_processors();
}

void pst_os_append_traits(GByteArray *traits) {
    pst_append_mask_and_ignored_signals(traits);
}

void pst_os_self_init(int argc) {
    (void)argc;
    program = pst_os_get_program();
    if (program != NULL && stat(program, &program_status) < 0)
        g_clear_pointer(&program, g_free);
}

char *pst_os_self_command(GPtrArray *argv, PstObject **hold, GError **error) {
    (void)argv;
    (void)hold;
    struct stat status;
    errno = 0;
    if (program != NULL && stat(program, &status) == 0 && status.st_dev == program_status.st_dev &&
        status.st_ino == program_status.st_ino)
        return g_strdup(program);
    if (errno != 0 && errno != ENOENT && errno != ENOTDIR) {
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "find this program, %s", program);
        return NULL;
    }
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                        "The running program has been replaced or deleted, and the OS cannot start "
                        "it again. Restart the program.");
    return NULL;
}
