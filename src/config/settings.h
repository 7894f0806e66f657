/* The PROCSTART_* variables, as they were when the library loaded or as a parent handed them down.
 */
#ifndef PST_CONFIG_SETTINGS_H
#define PST_CONFIG_SETTINGS_H

#include <procstart/error.h>
#include <procstart/method.h>

#define PST_MAX_WORKERS 65536

typedef enum {
    PST_SETTING_METHOD,
    PST_SETTING_WORKERS,
    PST_SETTING_DEBUG,
    PST_SETTING_BACKTRACE,
    PST_SETTING_NODE_TIMEOUT,
    PST_N_SETTINGS,
} PstSetting;

/* The text as it was typed; empty if unset. */
const char *pst_setting_get_text(PstSetting setting);

/* Whether PROCSTART_METHOD is as the process was started with it. Otherwise code inside the process
 * set it before the library loaded. Call it, and read the method, under the guard's lock. */
gboolean pst_setting_method_is_operators(void);

/* Only in a new child, which has no other thread of the library's. */
void pst_settings_inherit(char *const *inherited, gboolean method_is_operators);

/* Each gives 0 if the variable is unset, and CONFIG if it is bad. */
gboolean pst_setting_get_method(ProcstartMethod *method, GError **error);
gboolean pst_setting_get_workers(guint *n_workers, GError **error);
gboolean pst_setting_get_debug(gboolean *on, GError **error);
gboolean pst_setting_get_backtrace(gboolean *on, GError **error);

/* In microseconds. It has a default. */
gboolean pst_setting_get_node_timeout(gint64 *timeout, GError **error);

#endif
