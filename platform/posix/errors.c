/* Turning errno into a GError. */
#include "platform/error.h"
#include "posix.h"

static const char *hint_for(int number) {
    switch (number) {
    case EMFILE:
    case ETOOMANYREFS:
        return " Close some descriptors, run fewer children at once, or raise `ulimit -n`.";
    case EAGAIN:
        return " Run fewer children at once, or raise `ulimit -u`.";
    default:
        return "";
    }
}

gboolean pst_fail_errno(GError **error, ProcstartError code, const char *what, ...) {
    int number = errno;
    if (error == NULL)
        return FALSE;

    va_list arguments;
    va_start(arguments, what);
    char *action = g_strdup_vprintf(what, arguments);
    va_end(arguments);
    g_set_error(error, PROCSTART_ERROR, (int)code, "Cannot %s: %s.%s", action, g_strerror(number),
                hint_for(number));
    pst_error_set_errno(error, number);
    g_free(action);
    return FALSE;
}
