/* What the systems have in common in recording a crash and in reading its symbols. */
#include "crash.h"

#include <string.h>

void pst_crash_record_frame(char *record, guintptr offset, const char *module) {
    const gsize n_digits = 2 * sizeof offset;
    gsize used = 0;
    while (used < PST_CRASH_RECORD_SIZE && record[used] != '\0')
        used++;
    gsize length = strlen(module);
    if (used + n_digits + length + 2 >= PST_CRASH_RECORD_SIZE)
        return;

    char *line = record + used;
    for (gsize i = 0; i < n_digits; i++)
        line[i] = "0123456789abcdef"[offset >> 4 * (n_digits - 1 - i) & 15];
    line[n_digits] = ' ';
    for (gsize i = 0; i < length; i++)
        line[n_digits + 1 + i] = (char)(module[i] == '\n' ? '?' : module[i]);
    line[n_digits + 1 + length] = '\n';
}

/* What addr2line does not know is "??", "??:0" or "file:?". */
static const char *tidy_place(char *place) {
    char *remark = strstr(place, " (discriminator");
    if (remark != NULL)
        *remark = '\0';
    return g_str_has_suffix(place, ":?") || g_str_has_suffix(place, ":0") ? NULL : place;
}

/* Each address is repeated on a line, and is followed by two lines for each function. */
static void read_addr2line(const PstSymbolQuery *query, const char *output) {
    char **lines = g_strsplit(output, "\n", -1);
    gsize n_seen = 0;
    for (char **line = lines; line[0] != NULL && line[1] != NULL; line++) {
        if (g_str_has_prefix(*line, "0x")) {
            n_seen++;
        } else if (n_seen > 0 && n_seen <= query->n_offsets) {
            const char *function = g_strchomp(*line++);
            query->report(n_seen - 1, strcmp(function, "??") != 0 ? function : NULL,
                          tidy_place(g_strchomp(*line)), query->data);
        }
    }
    g_strfreev(lines);
}

gboolean pst_symbols_ask_addr2line(const PstSymbolQuery *query, guint64 base) {
    static const char *const tools[] = {"addr2line", "llvm-addr2line", "eu-addr2line"};
    const char *const words[] = {"", "-a", "-f", "-i", "-C", "-e", query->module};
    char **argv = g_new0(char *, G_N_ELEMENTS(words) + query->n_offsets + 1);
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        argv[i] = g_strdup(words[i]);
    for (gsize i = 0; i < query->n_offsets; i++)
        argv[G_N_ELEMENTS(words) + i] =
            g_strdup_printf("0x%" G_GINT64_MODIFIER "x", base + query->offsets[i]);

    char *output = NULL;
    for (gsize i = 0; output == NULL && i < G_N_ELEMENTS(tools); i++) {
        g_free(argv[0]);
        argv[0] = g_strdup(tools[i]);
        output = query->run((const char *const *)argv);
    }
    g_strfreev(argv);
    if (output == NULL)
        return FALSE;
    read_addr2line(query, output);
    g_free(output);
    return TRUE;
}
