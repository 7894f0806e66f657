/* Windows passes one line, which the child's C runtime splits. Backslashes in it are literal,
 * except in a run that ends at a quote: there each pair is one backslash, and an odd one makes the
 * quote literal. */
#include "spawn.h"

#include <string.h>
#include <wchar.h>

#define LONGEST_LINE 32766 /* UTF-16 units, without the terminator */

static gboolean needs_quotes(const char *text) {
    return *text == '\0' || strpbrk(text, " \t\n\v\"") != NULL;
}

static void append_backslashes(GString *line, gsize n) {
    while (n-- > 0)
        g_string_append_c(line, '\\');
}

static void append_argument(GString *line, const char *text) {
    /* A program that expands wildcards itself leaves quoted ones alone. */
    if (!needs_quotes(text) && strpbrk(text, "*?") == NULL) {
        g_string_append(line, text);
        return;
    }
    gsize run = 0;
    g_string_append_c(line, '"');
    for (; *text != '\0'; text++) {
        if (*text == '"')
            append_backslashes(line, run + 1);
        run = *text == '\\' ? run + 1 : 0;
        g_string_append_c(line, *text);
    }
    append_backslashes(line, run);
    g_string_append_c(line, '"');
}

/* The program's name knows no escapes, and a file's name holds no quote. cmd.exe would take a slash
 * in its own name for a switch. */
static void append_program(GString *line, const char *name) {
    char *native = g_strdelimit(g_strdup(name), "/", '\\');
    g_string_append_printf(line, needs_quotes(name) ? "\"%s\"" : "%s", native);
    g_free(native);
}

static gboolean check_argument(const char *text, gsize index, GError **error) {
    if (g_utf8_validate(text, -1, NULL))
        return TRUE;
    char *field = g_strdup_printf("argument %" G_GSIZE_FORMAT, index);
    g_free(pst_widen(text, field, error));
    g_free(field);
    return FALSE;
}

static gboolean append_argv0(GString *line, const PstChildOptions *options, GError **error) {
    const char *name = options->argv0;
    if (!options->is_verbatim && strchr(name, '"') != NULL) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "Windows cannot give a program the argv[0] %s, since that holds a quote.",
                    name);
        return FALSE;
    }
    g_string_append_printf(line, !options->is_verbatim && needs_quotes(name) ? "\"%s\"" : "%s",
                           name);
    return TRUE;
}

wchar_t *pst_command_line_new(const char *const *argv, const PstChildOptions *options,
                              GError **error) {
    GString *line = g_string_new(NULL);
    wchar_t *wide = NULL;
    if (options->argv0 == NULL)
        append_program(line, argv[0]);
    else if (!append_argv0(line, options, error))
        goto out;
    for (gsize i = 1; argv[i] != NULL; i++) {
        if (!check_argument(argv[i], i, error))
            goto out;
        g_string_append_c(line, ' ');
        if (options->is_verbatim)
            g_string_append(line, argv[i]);
        else
            append_argument(line, argv[i]);
    }
    wide = pst_widen(line->str, "the program's name", error);
    if (wide != NULL && wcslen(wide) > LONGEST_LINE) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "Cannot run \"%s\": its command line needs %" G_GSIZE_FORMAT
                    " characters, and Windows allows 32767. Pass the data in a file or on stdin.",
                    argv[0], (gsize)wcslen(wide) + 1);
        g_clear_pointer(&wide, g_free);
    }
out:
    g_string_free(line, TRUE);
    return wide;
}
