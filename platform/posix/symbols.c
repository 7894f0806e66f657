/* Turning offsets into functions and lines: with atos on macOS, and elsewhere with addr2line. */
#include "platform/crash.h"

#include <string.h>

#ifdef __APPLE__

/* The load address that atos is told. Any will do, since the addresses are made to match. */
#define BASE G_GUINT64_CONSTANT(0x100000000)

/* A line is "function (in module) (file:line)", or "function (in module) + 12", or an address. */
static void read_atos_line(const PstSymbolQuery *query, gsize index, char *line) {
    char *module = strstr(line, " (in ");
    if (module == NULL || g_str_has_prefix(line, "0x"))
        return;
    *module = '\0';
    char *place = strstr(module + 1, ") (");
    if (place != NULL && g_str_has_suffix(place, ")"))
        place[strlen(place) - 1] = '\0';
    query->report(index, line, place != NULL ? place + strlen(") (") : NULL, query->data);
}

void pst_symbols_find(const PstSymbolQuery *query) {
    const char *const words[] = {"atos", "-o", query->module, "-l", "0x100000000"};
    char **argv = g_new0(char *, G_N_ELEMENTS(words) + query->n_offsets + 1);
    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
        argv[i] = g_strdup(words[i]);
    for (gsize i = 0; i < query->n_offsets; i++)
        argv[G_N_ELEMENTS(words) + i] =
            g_strdup_printf("0x%" G_GINT64_MODIFIER "x", BASE + query->offsets[i]);

    char *output = query->run((const char *const *)argv);
    char **lines = g_strsplit(output != NULL ? output : "", "\n", -1);
    for (gsize i = 0; i < query->n_offsets && lines[i] != NULL; i++)
        read_atos_line(query, i, lines[i]);
    g_strfreev(lines);
    g_free(output);
    g_strfreev(argv);
}

#else

void pst_symbols_find(const PstSymbolQuery *query) {
    pst_symbols_ask_addr2line(query, 0);
}

#endif
