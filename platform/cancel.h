/* The host may cancel its own threads, or end one from inside a callback.
 *
 * A cancellation must only act where the library can recover from it, which is while it sleeps in a
 * wait that could last, or runs the application's code. Everywhere else it is deferred. Holding a
 * PstMutex defers it too. Windows has no cancellation, and there these calls do nothing extra. */
#ifndef PST_PLATFORM_CANCEL_H
#define PST_PLATFORM_CANCEL_H

#include <glib.h>

/* They come in pairs, which may nest. Resuming is not itself a point of cancellation. */
void pst_cancel_defer(void);
void pst_cancel_resume(void);

/* Acts on a pending cancellation, unless it is deferred. */
void pst_cancel_point(void);

/* Calls body. If the thread is cancelled or exits in there, cleanup is called on its way out, while
 * the caller's stack frame is still valid. */
void pst_call_with_cleanup(void (*body)(gpointer), void (*cleanup)(gpointer), gpointer data);

#endif
