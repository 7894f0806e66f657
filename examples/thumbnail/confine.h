/* What keeps a worker that decodes untrusted files in check. */
#ifndef THUMBNAIL_CONFINE_H
#define THUMBNAIL_CONFINE_H

#include <glib.h>
#include <signal.h>

/* On Linux: from now on this process can only compute and talk to its pool. Any other system call
 * kills it with SIGSYS. Elsewhere it does nothing. */
gboolean confine(GError **error);

/* It leaves a backtrace, and is not what a fault gives. */
#ifdef G_OS_WIN32
#define HANG_SIGNAL (-1)
#else
#define HANG_SIGNAL SIGTRAP
#endif

/* Raises that signal after that many milliseconds, so that a backtrace shows where it hung. 0
 * calls that off. On Windows it does nothing. */
void crash_after(guint milliseconds);

#endif
