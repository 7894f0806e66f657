/* Writes and reads times. GLib's parser takes the fraction of a second through a double, which can
 * lose a microsecond, so that part is read here. */
#include "datetime.h"

#include <string.h>

#define SECONDS_PER_DAY 86400
#define DATE_SIZE (sizeof "2026-12-25" - 1)
#define CLOCK_SIZE (sizeof "2026-12-25T19:00:00" - 1)
#define OFFSET_SIZE (sizeof "+01:00" - 1)

/* Further from 1970 than any GDateTime, and exact as a double. */
#define MAX_SECONDS 1e12

gboolean pst_time_format(GDateTime *time, PstTimeText *out) {
    char *end = out->text + sizeof out->text;
    char *at = out->text;
    at += g_snprintf(at, (gulong)(end - at), "%04d-%02d-%02dT%02d:%02d:%02d",
                     g_date_time_get_year(time), g_date_time_get_month(time),
                     g_date_time_get_day_of_month(time), g_date_time_get_hour(time),
                     g_date_time_get_minute(time), g_date_time_get_second(time));
    if (g_date_time_get_microsecond(time) != 0)
        at += g_snprintf(at, (gulong)(end - at), ".%06d", g_date_time_get_microsecond(time));

    int offset = (int)(g_date_time_get_utc_offset(time) / G_TIME_SPAN_SECOND);
    if (offset % 60 != 0 || ABS(offset) >= SECONDS_PER_DAY)
        return FALSE;
    if (offset == 0)
        g_strlcpy(at, "Z", (gsize)(end - at));
    else
        g_snprintf(at, (gulong)(end - at), "%c%02d:%02d", offset < 0 ? '-' : '+',
                   ABS(offset) / 3600, ABS(offset) / 60 % 60);
    return TRUE;
}

/* Takes the time, which may be NULL. */
static GDateTime *add_microseconds(GDateTime *time, gint64 microseconds) {
    if (time == NULL || microseconds == 0)
        return time;
    GDateTime *sum = g_date_time_add(time, microseconds);
    g_date_time_unref(time);
    return sum;
}

static GTimeZone *make_zone(gint64 offset) {
    char name[32];
    int seconds = (int)MIN(ABS(offset), 99 * 3600);
    g_snprintf(name, sizeof name, "%c%02d:%02d:%02d", offset < 0 ? '-' : '+', seconds / 3600,
               seconds / 60 % 60, seconds % 60);
    return g_time_zone_new_identifier(name);
}

/* Reads a fraction of a second, if one is next. Digits after the sixth are dropped. */
static int take_fraction(const char **at, const char *end) {
    int microseconds = 0;
    if (end - *at < 2 || **at != '.' || !g_ascii_isdigit((*at)[1]))
        return 0;
    ++*at;
    for (int unit = 100000; *at < end && g_ascii_isdigit(**at); ++*at, unit /= 10)
        microseconds += g_ascii_digit_value(**at) * unit;
    return microseconds;
}

/* Only what looks like an offset reaches GLib, which would take a name for that of a zone's file.
 */
static gboolean is_offset(const char *text, gsize size) {
    if (size == 1)
        return g_ascii_toupper(*text) == 'Z';
    if (size < 3 || size > OFFSET_SIZE || (*text != '+' && *text != '-'))
        return FALSE;
    for (gsize i = 1; i < size; i++) {
        if (!g_ascii_isdigit(text[i]) && text[i] != ':')
            return FALSE;
    }
    return TRUE;
}

GDateTime *pst_time_parse(const char *text, gsize size, const gint32 *offset) {
    if (size < CLOCK_SIZE || !g_ascii_isdigit(text[CLOCK_SIZE - 1]) ||
        text[CLOCK_SIZE - 3] != ':' || text[CLOCK_SIZE - 6] != ':' ||
        strchr("Tt ", text[DATE_SIZE]) == NULL || memchr(text, '\0', size) != NULL)
        return NULL;
    const char *rest = text + CLOCK_SIZE;
    int microseconds = take_fraction(&rest, text + size);
    gsize rest_size = (gsize)(text + size - rest);
    if (offset != NULL ? rest_size != 0 : !is_offset(rest, rest_size))
        return NULL;

    char whole[CLOCK_SIZE + OFFSET_SIZE + 1] = "";
    for (gsize i = 0; i < CLOCK_SIZE + rest_size; i++)
        whole[i] = g_ascii_toupper(i < CLOCK_SIZE ? text[i] : rest[i - CLOCK_SIZE]);
    if (offset == NULL)
        return add_microseconds(g_date_time_new_from_iso8601(whole, NULL), microseconds);

    GTimeZone *zone = make_zone(*offset);
    if (zone == NULL)
        return NULL;
    GDateTime *time = g_date_time_new_from_iso8601(whole, zone);
    g_time_zone_unref(zone);
    return add_microseconds(time, microseconds);
}

GDateTime *pst_time_parse_date(const char *text, gsize size) {
    char midnight[] = "yyyy-mm-ddT00:00:00Z";
    if (size != DATE_SIZE)
        return NULL;
    memcpy(midnight, text, DATE_SIZE);
    return pst_time_parse(midnight, sizeof midnight - 1, NULL);
}

GDateTime *pst_time_from_seconds(double seconds) {
    if (!(seconds > -MAX_SECONDS && seconds < MAX_SECONDS))
        return NULL;
    gint64 whole = (gint64)seconds;
    double fraction = (seconds - (double)whole) * G_USEC_PER_SEC;
    return add_microseconds(g_date_time_new_from_unix_utc(whole),
                            (gint64)(fraction + (fraction < 0 ? -0.5 : 0.5)));
}
