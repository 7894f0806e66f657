/* Adding to an error what was being started, and how. */
#include "errors.h"

void pst_note_start_failure(GError **error) {
    if (error != NULL && g_error_matches(*error, PROCSTART_ERROR, PROCSTART_ERROR_IO))
        (*error)->code = PROCSTART_ERROR_START_FAILED;
}

void pst_error_append_method(GError *error, const PstChoice *choice) {
    if (choice == NULL || choice->chooser == NULL)
        return;
    char *message = error->message;
    error->message = g_strdup_printf("%s%s Start method: %s, %s.", message,
                                     g_str_has_suffix(message, ".") ? "" : ".",
                                     procstart_method_to_string(choice->method), choice->chooser);
    g_free(message);
}

void pst_error_refuse(GError **error, const PstChoice *choice, const char *verb, const char *name) {
    if (error == NULL || *error == NULL)
        return;
    pst_note_start_failure(error);
    if (name != NULL)
        g_prefix_error(error, "Cannot %s %s(): ", verb, name);
    else
        g_prefix_error(error, "Cannot %s: ", verb);
    pst_error_append_method(*error, choice);
}
