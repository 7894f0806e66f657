/* Writing a message in one piece, since a launcher mixes the output of all ranks. */
#include "say.h"

#include <stdio.h>

void pst_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *line = g_strconcat("procstart-mpi: ", text, "\n", NULL);
    (void)fputs(line, stderr);
    g_free(line);
    g_free(text);
}
