/* Splitting a block of strings that each end in a NUL. */
#include "posix.h"

#include <string.h>

char **pst_split_strings(char *text, gsize size) {
    gsize n = 0;
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        n++;
    char **strings = g_new0(char *, n + 1);
    for (gsize i = 0; i < n; text += strlen(text) + 1)
        strings[i++] = text;
    return strings;
}
