/* runner [-j N] [-t SECONDS] COMMAND...
 *
 * Runs commands N at a time, and prints each one's output in one piece as it finishes:
 *
 *     runner -j 2 -t 60 'make -C docs' 'make -C src' 'make -C tests'
 *
 * A command is split into words by a shell's quoting rules, but no shell runs it. The exit code is
 * 1 if any command failed, and 2 after a usage error.
 */
#include <locale.h>
#include <stdio.h>

#include <procstart.h>

#ifdef G_OS_WIN32
#include <fcntl.h>
#include <io.h>
#endif

/* Prints a command's outcome and what it wrote. Takes the error, and is TRUE if there is none. */
static gboolean report(const char *command, GBytes *output, GError *error) {
    gboolean ok = error == NULL;
    if (ok)
        printf("[ok] %s\n", command);
    else
        printf("[failed] %s: %s\n", command, error->message);
    g_clear_error(&error);

    gsize size = 0;
    const char *text = output ? g_bytes_get_data(output, &size) : NULL;
    if (size > 0 && fwrite(text, 1, size, stdout) == size && text[size - 1] != '\n')
        putchar('\n');
    (void)fflush(stdout);
    return ok;
}

/* NULL, after a report, if the command cannot be started. */
static ProcstartProcess *start(const ProcstartLauncher *launcher, const char *command) {
    GError *error = NULL;
    ProcstartProcess *process = NULL;
    char **words = NULL;
    if (g_shell_parse_argv(command, NULL, &words, &error))
        process = procstart_start_program(launcher, (const char *const *)words, &error);
    if (!process)
        report(command, NULL, error);
    g_strfreev(words);
    return process;
}

static gboolean finish(const char *command, ProcstartProcess *process) {
    GError *error = NULL;
    procstart_process_check(process, &error);
    return report(command, procstart_process_get_output(process, PROCSTART_STREAM_STDOUT), error);
}

static gboolean run_all(const ProcstartLauncher *launcher, char **commands, guint jobs) {
    guint total = g_strv_length(commands);
    ProcstartProcess **processes = g_new0(ProcstartProcess *, total); /* NULL unless it runs */
    guint started = 0;
    guint running = 0;
    gboolean ok = TRUE;
    GError *error = NULL;
    while (!error && (started < total || running > 0)) {
        gsize i = 0;
        if (started < total && running < jobs) {
            i = started++;
            processes[i] = start(launcher, commands[i]);
            running += processes[i] != NULL;
            ok &= processes[i] != NULL;
        } else if (procstart_process_wait_any(processes, started, -1, &i, &error)) {
            ok &= finish(commands[i], processes[i]);
            g_clear_pointer(&processes[i], procstart_process_free);
            running--;
        }
    }
    if (error)
        ok = report("waiting for the commands", NULL, error);
    for (guint i = 0; i < started; i++)
        g_clear_pointer(&processes[i], procstart_process_free);
    g_free(processes);
    return ok;
}

static ProcstartLauncher *make_launcher(double seconds) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_NULL);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_STDOUT);
    /* The time limit then ends all that a command started; on Linux and Windows so does Ctrl-C. */
    procstart_launcher_set_own_group(launcher, TRUE);
    if (seconds > 0)
        procstart_launcher_set_time_limit(launcher, (gint64)(seconds * G_USEC_PER_SEC));
    return launcher;
}

/* There is no procstart_init(): only tasks need it. */
int main(int argc, char **argv) {
    (void)argc;
    (void)setlocale(LC_CTYPE, "");
#ifdef G_OS_WIN32
    (void)argv; /* it holds only what the ANSI code page has */
    char **arguments = g_win32_get_command_line();
    (void)_setmode(_fileno(stdout), _O_BINARY);
#else
    char **arguments = g_strdupv(argv);
#endif
    int jobs = (int)g_get_num_processors();
    double seconds = 0;
    char **commands = NULL;
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Run N at a time (default: one per CPU)", "N"},
        {"time-limit", 't', 0, G_OPTION_ARG_DOUBLE, &seconds,
         "Kill a command after this long (default: 0, never)", "SECONDS"},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &commands, NULL, "COMMAND..."},
        {.long_name = NULL},
    };
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, options, NULL);

    int status = 2;
    GError *error = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &error)) {
        g_printerr("runner: %s. Try --help.\n", error->message);
    } else if (!commands) {
        g_printerr("runner: give at least one command, in quotes. Try --help.\n");
    } else if (jobs < 1 || !(seconds >= 0 && seconds <= 1e9)) {
        g_printerr("runner: --jobs must be 1 or more, and --time-limit from 0 to 1e9.\n");
    } else {
        ProcstartLauncher *launcher = make_launcher(seconds);
        status = run_all(launcher, commands, (guint)jobs) ? 0 : 1;
        procstart_launcher_free(launcher);
    }
    if (ferror(stdout)) {
        g_printerr("runner: cannot write the results.\n");
        status = 1;
    }
    g_clear_error(&error);
    g_option_context_free(context);
    g_strfreev(commands);
    g_strfreev(arguments);
    return status;
}
