/* Faults while a task or a program is started. */
#include "tests/faults/trial.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PASSED_FD 4
#define INPUT_SIZE 70000  /* more than a pipe holds */
#define VALUE_SIZE 300000 /* more than a socket holds */

static gboolean mirror(GBytes *const *bytes, GBytes **same, G_GNUC_UNUSED GError **error) {
    *same = g_bytes_ref(*bytes);
    return TRUE;
}
PROCSTART_DEFINE_TASK(mirror, bytes, bytes);

static gboolean call_mirror(const ProcstartLauncher *launcher, gsize size, GError **error) {
    g_autoptr(GBytes) sent = new_pattern(size);
    g_autoptr(GBytes) back = NULL;

    faults_begin();
    gboolean ok = procstart_call(launcher, mirror, &sent, &back, error);
    EXPECT(ok ? is_pattern(back, size) : back == NULL);
    return ok;
}

SWEEP(a_call_with_a_large_value_survives_each_fault) {
    return call_mirror(NULL, VALUE_SIZE, error);
}

/* The fork server keeps a spare child for so many. A new umask then has that server replaced. */
static gboolean make_many_calls(GError **error) {
    g_autoptr(GBytes) sent = new_pattern(1);

    for (int i = 0; i < 9; i++) {
        g_autoptr(GBytes) back = NULL;
        EXPECT(procstart_call(NULL, mirror, &sent, &back, NULL));
    }
    gboolean ok = call_mirror(NULL, 10, error) && call_mirror(NULL, 20, error);
    umask(umask(0) ^ S_IXOTH);
    return ok;
}

TEST_WITH_TIMEOUT(one_of_many_calls_survives_each_fault, SWEEP_SECONDS) {
    if (procstart_get_method() != PROCSTART_METHOD_FORKSERVER)
        SKIP("only the fork server treats a later call differently");
    sweep(make_many_calls, N_LANES);
}

SWEEP(a_call_with_a_memory_limit_survives_each_fault) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_memory_limit(launcher, (guint64)256 << 20);
    return call_mirror(launcher, 10, error);
}

/* Copies its input to its output, as the program below does. */
static gboolean inspect(G_GNUC_UNUSED const void *none, gboolean *as_asked,
                        G_GNUC_UNUSED GError **error) {
    g_autofree char *directory = g_get_current_dir();
    static char block[INPUT_SIZE];
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL); /* stdio loses data when it is interrupted */
    for (size_t size; (size = fread(block, 1, sizeof block, stdin)) > 0;)
        fwrite(block, 1, size, stdout);
    fputs(KNOWN_TEXT, stderr);
    *as_asked = is_known_file(PASSED_FD) && g_str_equal(directory, "/dev") && getpgrp() == getpid();
    return TRUE;
}
PROCSTART_DEFINE_TASK(inspect, none, boolean);

static ProcstartLauncher *new_full_launcher(int file) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(INPUT_SIZE);

    procstart_launcher_set_input(launcher, input);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_pass_fd(launcher, file, PASSED_FD);
    procstart_launcher_set_cwd(launcher, "/dev");
    procstart_launcher_set_time_limit(launcher, G_TIME_SPAN_HOUR);
    procstart_launcher_set_own_group(launcher, TRUE);
    return launcher;
}

static void expect_output(ProcstartProcess *process) {
    GBytes *err = procstart_process_get_output(process, PROCSTART_STREAM_STDERR);
    g_autoptr(GBytes) known = g_bytes_new_static(KNOWN_TEXT, strlen(KNOWN_TEXT));

    EXPECT(is_pattern(procstart_process_get_output(process, PROCSTART_STREAM_STDOUT), INPUT_SIZE));
    EXPECT(err && g_bytes_equal(err, known));
}

static gboolean run_with_every_option(const char *const *argv, GError **error) {
    int file = open_known_file();
    g_autoptr(ProcstartLauncher) launcher = new_full_launcher(file);
    gboolean as_asked = TRUE;

    faults_begin();
    ProcstartProcess *process = argv ? procstart_start_program(launcher, argv, error)
                                     : procstart_start(launcher, inspect, NULL, error);
    gboolean ok = process && procstart_process_wait(process, -1, error) &&
                  (argv ? procstart_process_check(process, error)
                        : procstart_process_join(process, inspect, &as_asked, error));
    if (ok && EXPECT(as_asked))
        expect_output(process);
    procstart_process_free(process);
    faults_end();
    EXPECT(is_known_file(file));
    close(file);
    return ok;
}

SWEEP(a_task_with_every_option_survives_each_fault) {
    return run_with_every_option(NULL, error);
}

SWEEP(a_program_with_every_option_survives_each_fault) {
    g_setenv("PATH", "/usr/bin:/bin", TRUE);
    return run_with_every_option(ARGV("sh", "-c", "cat fd/4 >&2 && exec cat"), error);
}

static gboolean read_to_the_end(G_GNUC_UNUSED const void *none, G_GNUC_UNUSED void *result,
                                G_GNUC_UNUSED GError **error) {
    while (getchar() != EOF || ferror(stdin))
        clearerr(stdin);
    return TRUE;
}
PROCSTART_DEFINE_TASK(read_to_the_end, none, none);

/* It ends only after it was freed, and must still be reaped. */
static gboolean leave_detached(const char *const *argv, GError **error) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();

    procstart_launcher_set_detached(launcher, TRUE);
    procstart_launcher_set_own_group(launcher, TRUE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_PIPE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_NULL);
    faults_begin();
    ProcstartProcess *process = argv ? procstart_start_program(launcher, argv, error)
                                     : procstart_start(launcher, read_to_the_end, NULL, error);
    if (!process)
        return FALSE;
    int input = procstart_process_take_pipe(process, PROCSTART_STREAM_STDIN);
    procstart_process_free(process);
    close(input);
    return TRUE;
}

SWEEP(a_detached_task_survives_each_fault) {
    return leave_detached(NULL, error);
}

SWEEP(a_detached_program_survives_each_fault) {
    return leave_detached(ARGV("/bin/cat"), error);
}
