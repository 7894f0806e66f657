/* Where a child crashed. The child leaves a record in memory that it shares with its parent, and
 * the parent has the system's tools turn that into functions and lines.
 *
 * A record is text, with a line for each frame from the innermost on: the offset in hexadecimal, a
 * space, and the path of the module. An address that is in no module has an empty path. But for the
 * frame that crashed, the offset is that of a call's last byte. */
#ifndef PST_PLATFORM_CRASH_H
#define PST_PLATFORM_CRASH_H

#include <glib.h>

#define PST_CRASH_RECORD_SIZE 32768
#define PST_CRASH_MAX_FRAMES 64

/* A child that cannot finish its record in this time dies without the rest. */
#define PST_CRASH_SECONDS 3

/* In a child: from now on a crash is recorded in this zeroed memory, and then takes its usual
 * course. A stack overflow is recorded on the calling thread; on Windows also on those that start
 * later, and on POSIX on those that have called sigaltstack(). */
void pst_crash_watch(char *record);

/* For that handler: appends a whole line or nothing. It is async-signal-safe. */
void pst_crash_record_frame(char *record, guintptr offset, const char *module);

/* Reports one function that an offset lies in, and then those that it was inlined into. place is
 * "file:line". Either may be NULL. */
typedef void (*PstSymbolFunc)(gsize index, const char *function, const char *place, gpointer data);

/* The offsets in one module, and the means to learn what they are. */
typedef struct {
    const char *module;
    const guint64 *offsets;
    gsize n_offsets;
    PstSymbolFunc report;
    gpointer data;
    char *(*run)(const char *const *argv); /* a program's output, or NULL if it failed */
} PstSymbolQuery;

/* Reports what the system's tools know, which may be nothing. It blocks. */
void pst_symbols_find(const PstSymbolQuery *query);

/* For that: asks addr2line, after adding base to each offset. FALSE if there is no such tool. */
gboolean pst_symbols_ask_addr2line(const PstSymbolQuery *query, guint64 base);

#endif
