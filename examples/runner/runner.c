/* runner [-j N] [-t SECONDS] [-g SECONDS] COMMAND...
 *
 * Runs commands N at a time. It prints each line of output as it comes, after its command, and then
 * the command's outcome, CPU time and peak memory:
 *
 *     runner -j 2 -t 60 'make -C docs' 'make -C src' 'make -C tests'
 *
 * A command is split into words by a shell's quoting rules, but no shell runs it. At the time limit
 * it is asked to end, and after the grace it is killed. The exit code is 1 if any command failed,
 * and 2 after a usage error.
 */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include <procstart.h>

#ifdef G_OS_WIN32
#include <fcntl.h>
#include <io.h>
#endif

/* g_poll() on Windows takes no more. */
#define MAX_JOBS 63

/* A longer line is broken, so that output without line ends cannot fill the memory. */
#define LONGEST_LINE 65536

typedef struct {
    const char *command;
    ProcstartProcess *process;
    GString *unprinted;
    gboolean has_more_output; /* then its pollfd is for that, and afterwards for its end */
} Job;

/* Takes the error, and is TRUE if there is none. process is NULL if it was never started. */
static gboolean report(const char *command, ProcstartProcess *process, GError *error) {
    gboolean ok = error == NULL;
    gint64 time;
    guint64 peak;
    printf("[%s] %s", ok ? "ok" : "failed", command);
    if (process && procstart_process_get_usage(process, &time, &peak))
        printf(" (%.2f s CPU, %.1f MiB)", (double)time / G_USEC_PER_SEC, (double)peak / (1 << 20));
    printf("%s%s\n", ok ? "" : ": ", ok ? "" : error->message);
    g_clear_error(&error);
    return ok;
}

static void print_lines(Job *job) {
    const char *text = job->unprinted->str;
    for (gsize left = job->unprinted->len; left > 0;) {
        const char *end = memchr(text, '\n', MIN(left, LONGEST_LINE + 1));
        if (!end && left <= LONGEST_LINE && job->has_more_output)
            break;
        gsize length = end ? (gsize)(end - text) : MIN(left, LONGEST_LINE);
        printf("%s | ", job->command);
        (void)fwrite(text, 1, length, stdout);
        putchar('\n');
        text += length + (end != NULL);
        left -= length + (end != NULL);
    }
    g_string_erase(job->unprinted, 0, text - job->unprinted->str);
}

/* FALSE, after a report, if the command cannot be started. */
static gboolean start(const ProcstartLauncher *launcher, const char *command, Job *job,
                      GPollFD *pollfd) {
    GError *error = NULL;
    ProcstartProcess *process = NULL;
    char **words = NULL;
    if (g_shell_parse_argv(command, NULL, &words, &error))
        process = procstart_start_program(launcher, (const char *const *)words, &error);
    g_strfreev(words);
    if (process &&
        procstart_process_get_output_pollfd(process, PROCSTART_STREAM_STDOUT, pollfd, &error)) {
        *job = (Job){command, process, g_string_new(NULL), TRUE};
        return TRUE;
    }
    procstart_process_free(process);
    report(command, NULL, error);
    return FALSE;
}

/* For a job whose pollfd is ready. Returns whether the job goes on. */
static gboolean follow(Job *job, GPollFD *pollfd, GError **error) {
    if (!job->has_more_output) {
        procstart_process_check(job->process, error);
        return FALSE;
    }
    GBytes *bytes = procstart_process_read_output(job->process, PROCSTART_STREAM_STDOUT, -1, NULL);
    job->has_more_output = bytes != NULL;
    if (bytes) {
        g_string_append_len(job->unprinted, g_bytes_get_data(bytes, NULL),
                            (gssize)g_bytes_get_size(bytes));
        g_bytes_unref(bytes);
    }
    print_lines(job);
    return job->has_more_output || procstart_process_get_pollfd(job->process, pollfd, error);
}

static gboolean run_all(const ProcstartLauncher *launcher, char **commands, guint most) {
    Job jobs[MAX_JOBS];
    GPollFD pollfds[MAX_JOBS];
    guint running = 0;
    gboolean ok = TRUE;
    while (*commands || running > 0) {
        if (*commands && running < most) {
            gboolean started = start(launcher, *commands++, &jobs[running], &pollfds[running]);
            running += started;
            ok &= started;
            continue;
        }
        (void)fflush(stdout);
        if (g_poll(pollfds, running, -1) <= 0)
            continue;
        for (guint i = running; i-- > 0;) {
            GError *error = NULL;
            if (!pollfds[i].revents || follow(&jobs[i], &pollfds[i], &error))
                continue;
            ok &= report(jobs[i].command, jobs[i].process, error);
            procstart_process_free(jobs[i].process);
            g_string_free(jobs[i].unprinted, TRUE);
            jobs[i] = jobs[--running];
            pollfds[i] = pollfds[running];
        }
    }
    return fflush(stdout) == 0 && ok;
}

static gboolean is_time(double seconds) {
    return seconds >= 0 && seconds <= 1e9;
}

static ProcstartLauncher *make_launcher(double seconds, double grace) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_NULL);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_STDOUT);
    /* The time limit then ends all that a command started; on Linux and Windows so does Ctrl-C. */
    procstart_launcher_set_own_group(launcher, TRUE);
    procstart_launcher_set_grace(launcher, (gint64)(grace * G_USEC_PER_SEC));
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
    double grace = 2;
    char **commands = NULL;
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs,
         "Run N at a time, up to 63 (default: one per CPU)", "N"},
        {"time-limit", 't', 0, G_OPTION_ARG_DOUBLE, &seconds,
         "Ask a command to end after this long (default: 0, never)", "SECONDS"},
        {"grace", 'g', 0, G_OPTION_ARG_DOUBLE, &grace, "Kill it this much later (default: 2)",
         "SECONDS"},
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
    } else if (jobs < 1 || !is_time(seconds) || !is_time(grace)) {
        g_printerr(
            "runner: --jobs must be 1 or more, and --time-limit and --grace from 0 to 1e9.\n");
    } else {
        ProcstartLauncher *launcher = make_launcher(seconds, grace);
        status = run_all(launcher, commands, (guint)MIN(jobs, MAX_JOBS)) ? 0 : 1;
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
