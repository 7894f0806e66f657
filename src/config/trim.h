/* Reading a value as people really type it. */
#ifndef PST_CONFIG_TRIM_H
#define PST_CONFIG_TRIM_H

#include <glib.h>

/* A copy without the spaces and quotes that shells and .env files leave around a value. */
char *pst_trim_value(const char *text);

#endif
