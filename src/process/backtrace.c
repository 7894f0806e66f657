/* Making the text of a backtrace, on the thread that first asks for it. */
#include "platform/cancel.h"
#include "platform/crash.h"
#include "platform/error.h"

#include <procstart/debugging.h>
#include <procstart/process.h>
#include <string.h>

#define TOOL_TIME_LIMIT (30 * G_TIME_SPAN_SECOND)
#define TOOL_OUTPUT_LIMIT ((guint64)16 << 20)

typedef struct {
    guint number;
    guint64 offset;
    const char *module;
    GString *text; /* NULL until its module has been looked at */
} StackFrame;

static char *run_tool(const char *const *argv) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_NULL);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDERR, PROCSTART_REDIRECT_NULL);
    procstart_launcher_set_time_limit(launcher, TOOL_TIME_LIMIT);
    procstart_launcher_set_size_limit(launcher, TOOL_OUTPUT_LIMIT);
    procstart_launcher_setenv(launcher, "DEBUGINFOD_URLS", NULL); /* no downloads */
    ProcstartProcess *process = procstart_start_program(launcher, argv, NULL);
    procstart_launcher_free(launcher);

    /* Its exit code says little, and is lost to a host that ignores SIGCHLD. */
    GBytes *output = process != NULL && procstart_process_wait(process, -1, NULL)
                         ? procstart_process_get_output(process, PROCSTART_STREAM_STDOUT)
                         : NULL;
    gsize size = output != NULL ? g_bytes_get_size(output) : 0;
    char *text = size > 0 ? g_strndup(g_bytes_get_data(output, NULL), size) : NULL;
    procstart_process_free(process);
    return text;
}

static void add_line(StackFrame *frame, const char *function, const char *place) {
    g_string_append_printf(frame->text, "#%-2u ", frame->number);
    if (function != NULL)
        g_string_append_printf(frame->text, "%s ", function);
    if (place != NULL)
        g_string_append_printf(frame->text, "at %s ", place);
    g_string_append_printf(frame->text, "(%s%s0x%" G_GINT64_MODIFIER "x)\n", frame->module,
                           *frame->module != '\0' ? "+" : "", frame->offset);
}

static void take_symbol(gsize index, const char *function, const char *place, gpointer frames) {
    add_line(((StackFrame **)frames)[index], function, place);
}

/* Describes the first frame, and those of the others that are in the same module. The child chose
 * the name, and a tool would wait for ever on a pipe. */
static void describe_module(StackFrame *frames, gsize n_frames) {
    StackFrame *members[PST_CRASH_MAX_FRAMES];
    guint64 offsets[PST_CRASH_MAX_FRAMES];
    PstSymbolQuery query = {frames->module, offsets, 0, take_symbol, (gpointer)members, run_tool};
    for (gsize i = 0; i < n_frames; i++) {
        if (strcmp(frames[i].module, query.module) != 0)
            continue;
        frames[i].text = g_string_new(NULL);
        members[query.n_offsets] = &frames[i];
        offsets[query.n_offsets++] = frames[i].offset;
    }
    if (*query.module != '@' && g_file_test(query.module, G_FILE_TEST_IS_REGULAR))
        pst_symbols_find(&query); /* binutils would read "@file" as a file of options */
    for (gsize i = 0; i < query.n_offsets; i++)
        if (members[i]->text->len == 0)
            add_line(members[i], NULL, NULL);
}

/* What follows the last newline was never finished. */
static guint read_record(char **lines, StackFrame *frames) {
    guint n = 0;
    for (; n < PST_CRASH_MAX_FRAMES && lines[n] != NULL && lines[n + 1] != NULL; n++) {
        char *end;
        guint64 offset = g_ascii_strtoull(lines[n], &end, 16);
        frames[n] = (StackFrame){n, offset, *end == ' ' ? end + 1 : "", NULL};
    }
    return n;
}

static char *describe(const char *record) {
    StackFrame frames[PST_CRASH_MAX_FRAMES];
    char **lines = g_strsplit(record, "\n", PST_CRASH_MAX_FRAMES + 1);
    guint n_frames = read_record(lines, frames);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < n_frames; i++) {
        if (frames[i].text == NULL)
            describe_module(frames + i, n_frames - i);
        g_string_append(text, frames[i].text->str);
        g_string_free(frames[i].text, TRUE);
    }
    if (n_frames == PST_CRASH_MAX_FRAMES)
        g_string_append(text, "(any further frames are left out)\n");
    char *valid = g_utf8_make_valid(text->str, -1);
    g_string_free(text, TRUE);
    g_strfreev(lines);
    return valid;
}

const char *procstart_error_get_backtrace(const GError *error) {
    const PstErrorFacts *facts = pst_error_get_facts(error);
    PstBacktrace *backtrace = facts != NULL ? facts->backtrace : NULL;
    if (backtrace == NULL)
        return NULL;
    if (g_atomic_pointer_get(&backtrace->text) == NULL) {
        pst_cancel_defer();
        char *text = describe(backtrace->record);
        if (!g_atomic_pointer_compare_and_exchange(&backtrace->text, NULL, text))
            g_free(text);
        pst_cancel_resume();
    }
    return g_atomic_pointer_get(&backtrace->text);
}
