/* Takes spaces and quotes off a value. */
#include "trim.h"

#include <string.h>

char *pst_trim_value(const char *text) {
    char *value = g_strstrip(g_strdup(text));
    gsize length = strlen(value);
    if (length >= 2 && (value[0] == '"' || value[0] == '\'') && value[length - 1] == value[0]) {
        value[0] = value[length - 1] = ' ';
        g_strstrip(value);
    }
    return value;
}
