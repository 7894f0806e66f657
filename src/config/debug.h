/* The log that PROCSTART_DEBUG switches on. A line is queued first, because the application's log
 * handler must run neither on the background thread nor under one of our locks. */
#ifndef PST_CONFIG_DEBUG_H
#define PST_CONFIG_DEBUG_H

#include <glib.h>

gboolean pst_debug_is_on(void);
void pst_debug(const char *format, ...) G_GNUC_PRINTF(1, 2);

gboolean pst_debug_has_queued(void);

/* Logs what is queued. Call it on the application's threads, with no lock held. */
void pst_debug_flush(void);

#endif
