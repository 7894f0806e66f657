/* Reading the PROCSTART_* variables. */
#include "settings.h"

#include "methods.h"
#include "platform/self.h"
#include "trim.h"

#include <procstart/registry.h>
#include <string.h>

#define DEFAULT_NODE_SECONDS 30
#define MIN_NODE_SECONDS 0.1
#define MAX_NODE_SECONDS 1000000

static const char *const names[PST_N_SETTINGS] = {"PROCSTART_METHOD", "PROCSTART_WORKERS",
                                                  "PROCSTART_DEBUG", "PROCSTART_BACKTRACE",
                                                  "PROCSTART_NODE_TIMEOUT"};
static char *texts[PST_N_SETTINGS];
static gboolean loaded;

static enum {
    METHOD_SOURCE_UNKNOWN, /* a child is told, and so is spared the look at its first environment */
    METHOD_FROM_OPERATOR,
    METHOD_FROM_INSIDE,
} method_source;

/* In a static program another constructor may get here first, so readers call this too. */
static void load(void) {
    if (loaded)
        return;
    loaded = TRUE;
    for (int i = 0; i < PST_N_SETTINGS; i++)
        texts[i] = pst_self_get_setting(names[i]);
}

PROCSTART_CONSTRUCTOR_(pst_settings_load) {
    load();
}

const char *pst_setting_get_text(PstSetting setting) {
    load();
    return texts[setting] != NULL ? texts[setting] : "";
}

static void replace_text(PstSetting setting, const char *text) {
    if (g_strcmp0(text, pst_setting_get_text(setting)) == 0)
        return;
    g_free(texts[setting]);
    texts[setting] = g_strdup(text);
}

void pst_settings_inherit(char *const *inherited, gboolean method_is_operators) {
    for (int i = 0; i < PST_N_SETTINGS; i++)
        replace_text((PstSetting)i, inherited[i]);
    method_source = method_is_operators ? METHOD_FROM_OPERATOR : METHOD_FROM_INSIDE;
}

/* The operator's value stands even if a library has changed or removed it. */
static void find_method_source(void) {
    char *first = NULL;
    method_source = METHOD_FROM_OPERATOR;
    if (!pst_self_get_first_setting(names[PST_SETTING_METHOD], &first))
        return;
    char *value = first != NULL ? pst_trim_value(first) : NULL;
    if (value != NULL && *value != '\0')
        replace_text(PST_SETTING_METHOD, first);
    else
        method_source = METHOD_FROM_INSIDE;
    g_free(value);
    g_free(first);
}

gboolean pst_setting_method_is_operators(void) {
    if (method_source == METHOD_SOURCE_UNKNOWN)
        find_method_source();
    return method_source == METHOD_FROM_OPERATOR;
}

/* NULL if it is unset or blank. */
static char *get_value(PstSetting setting) {
    const char *text = pst_setting_get_text(setting);
    char *value = *text != '\0' ? pst_trim_value(text) : NULL;
    if (value != NULL && *value == '\0')
        g_clear_pointer(&value, g_free);
    return value;
}

static gboolean refuse(PstSetting setting, const char *problem, const char *valid, GError **error) {
    char *shown = g_strescape(texts[setting], "\"");
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                "%s=%s is %s. Set it to %s, or unset it.", names[setting], shown, problem, valid);
    g_free(shown);
    return FALSE;
}

gboolean pst_setting_get_method(ProcstartMethod *method, GError **error) {
    if (method_source == METHOD_SOURCE_UNKNOWN)
        find_method_source();
    char *value = get_value(PST_SETTING_METHOD);
    *method = 0;
    gboolean known = value == NULL || procstart_method_from_string(value, method, NULL);
    g_free(value);
    if (known && (*method == 0 || procstart_method_is_available(*method)))
        return TRUE;
    *method = 0;
    char *available = pst_list_methods();
    refuse(PST_SETTING_METHOD, known ? "not available on this OS" : "not a start method", available,
           error);
    g_free(available);
    return FALSE;
}

static gboolean read_number(const char *value, guint64 least, guint64 most, guint64 *number) {
    return g_ascii_string_to_unsigned(value + (*value == '+'), 10, least, most, number, NULL);
}

gboolean pst_setting_get_workers(guint *n_workers, GError **error) {
    char *value = get_value(PST_SETTING_WORKERS);
    guint64 number = 0;
    gboolean ok = value == NULL || read_number(value, 1, PST_MAX_WORKERS, &number);
    g_free(value);
    *n_workers = (guint)number;
    return ok || refuse(PST_SETTING_WORKERS, "not a number of workers",
                        "a whole number from 1 to " G_STRINGIFY(PST_MAX_WORKERS), error);
}

static gboolean get_switch(PstSetting setting, gboolean *on, GError **error) {
    static const char words[][8] = {"false", "true", "no", "yes", "off", "on", "none", "all"};
    char *value = get_value(setting);
    guint64 number = 0;
    gboolean ok = value == NULL || read_number(value, 0, G_MAXUINT64, &number);
    for (gsize i = 0; !ok && i < G_N_ELEMENTS(words); i++) {
        ok = g_ascii_strcasecmp(value, words[i]) == 0;
        number = ok ? i % 2 : 0;
    }
    g_free(value);
    *on = number != 0;
    return ok || refuse(setting, "neither on nor off", "1 or 0", error);
}

gboolean pst_setting_get_debug(gboolean *on, GError **error) {
    return get_switch(PST_SETTING_DEBUG, on, error);
}

gboolean pst_setting_get_backtrace(gboolean *on, GError **error) {
    return get_switch(PST_SETTING_BACKTRACE, on, error);
}

gboolean pst_setting_get_node_timeout(gint64 *timeout, GError **error) {
    char *value = get_value(PST_SETTING_NODE_TIMEOUT);
    char *unit = NULL;
    double seconds = value != NULL ? g_ascii_strtod(value, &unit) : DEFAULT_NODE_SECONDS;
    gboolean ok = (unit == NULL || *g_strchug(unit) == '\0' || strcmp(unit, "s") == 0) &&
                  seconds >= MIN_NODE_SECONDS && seconds <= MAX_NODE_SECONDS;
    g_free(value);
    *timeout = ok ? (gint64)(seconds * G_USEC_PER_SEC) : 0;
    return ok ||
           refuse(PST_SETTING_NODE_TIMEOUT, "not a number of seconds",
                  "one from " G_STRINGIFY(MIN_NODE_SECONDS) " to " G_STRINGIFY(MAX_NODE_SECONDS),
                  error);
}
