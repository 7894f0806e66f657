/* What keeps a worker that decodes untrusted files in check. */
#ifndef THUMBNAIL_CONFINE_H
#define THUMBNAIL_CONFINE_H

#include <procstart.h>
#include <signal.h>

/* On Linux: from now on this process can only compute and talk to its pool. Any other system call
 * kills it with SIGSYS. Elsewhere it does nothing. */
gboolean confine(GError **error);

/* Crashes the calling thread after that many milliseconds, so that a backtrace shows where it hung.
 * 0 calls that off. On Windows for ARM it does nothing, and the time limit ends the worker. */
void crash_after(guint milliseconds);

/* Whether the error is that of such a crash. */
gboolean is_hang(const GError *error);

#endif
