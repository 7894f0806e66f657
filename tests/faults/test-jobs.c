/* Faults under the calls for job control. */
#include "tests/faults/trial.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define PRIORITY 19

static ProcstartLauncher *new_job_launcher(void) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    g_autofree char *uid = g_strdup_printf("%u", (guint)geteuid());

    procstart_launcher_set_own_session(launcher, TRUE);
    procstart_launcher_set_priority(launcher, PRIORITY);
    procstart_launcher_set_reset_signals(launcher, TRUE);
    procstart_launcher_set_user(launcher, geteuid() == 0 ? uid : NULL);
    procstart_launcher_set_cpu_limit(launcher, G_TIME_SPAN_HOUR);
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDIN, "/dev/null", FALSE);
    return launcher;
}

static gboolean has_its_options(G_GNUC_UNUSED const void *none, gboolean *as_asked,
                                G_GNUC_UNUSED GError **error) {
    *as_asked = getsid(0) == getpid() && getpriority(PRIO_PROCESS, 0) == PRIORITY;
    return TRUE;
}
PROCSTART_DEFINE_TASK(has_its_options, none, boolean);

SWEEP(a_task_with_the_options_of_a_job_survives_each_fault) {
    g_autoptr(ProcstartLauncher) launcher = new_job_launcher();
    gboolean as_asked = FALSE;

    faults_begin();
    gboolean ok = procstart_call(launcher, has_its_options, NULL, &as_asked, error);
    EXPECT(as_asked == ok);
    return ok;
}

static gboolean read_signal_and_measure(ProcstartProcess *process, GError **error) {
    GPollFD pollfd;
    if (!procstart_process_get_output_pollfd(process, PROCSTART_STREAM_STDOUT, &pollfd, error))
        return FALSE;
    await_pollfd(pollfd);
    g_autoptr(GBytes) bytes =
        procstart_process_read_output(process, PROCSTART_STREAM_STDOUT, -1, error);
    if (bytes == NULL || !EXPECT(g_bytes_get_size(bytes) == 1))
        return FALSE;
    if ((!procstart_process_send_signal(process, SIGTERM, error) &&
         !is_awaited(error, PROCSTART_ERROR_CLOSED)) ||
        !procstart_process_wait(process, -1, error))
        return FALSE;
    if (!EXPECT(!procstart_process_check(process, error)) ||
        !is_awaited(error, PROCSTART_ERROR_DIED))
        return FALSE;
    guint64 peak = 0;
    EXPECT(procstart_process_get_signal(process) == SIGTERM);
    EXPECT(procstart_process_get_usage(process, NULL, &peak) && peak > 0);
    return TRUE;
}

SWEEP(a_program_that_is_read_signalled_and_measured_survives_each_fault) {
    g_autoptr(ProcstartLauncher) launcher = new_job_launcher();

    procstart_launcher_set_memory_limit(launcher, (guint64)256 << 20);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    faults_begin();
    g_autoptr(ProcstartProcess) process =
        procstart_start_program(launcher, ARGV("/bin/sh", "-c", "echo; exec sleep 600"), error);
    return process != NULL && read_signal_and_measure(process, error);
}
