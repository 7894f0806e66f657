/* A GDateTime as the text of RFC 3339, and as a count of seconds. */
#ifndef PST_CODEC_DATETIME_H
#define PST_CODEC_DATETIME_H

#include <glib.h>

typedef struct {
    char text[sizeof "2026-12-25T19:00:00.000000+01:00"];
} PstTimeText;

/* FALSE if the offset from UTC is one that RFC 3339 cannot write, such as the seconds of a local
 * mean time. The text then has no offset. */
gboolean pst_time_format(GDateTime *time, PstTimeText *out);

/* These return NULL for what is no time from the years 1 to 9999. The text needs no NUL. */

/* offset is NULL if the text has its own, and else gives it in seconds. */
GDateTime *pst_time_parse(const char *text, gsize size, const gint32 *offset);
GDateTime *pst_time_parse_date(const char *text, gsize size);
GDateTime *pst_time_from_seconds(double seconds);

#endif
