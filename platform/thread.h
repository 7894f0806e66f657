/* Locks and the background thread. They are not GLib's because these must be put in order across a
 * fork, and be visible to ThreadSanitizer in a GLib that was built without it. */
#ifndef PST_PLATFORM_THREAD_H
#define PST_PLATFORM_THREAD_H

#include <procstart/error.h>

typedef struct PstMutex PstMutex;

PstMutex *pst_mutex_new(void);
void pst_mutex_free(PstMutex *lock);
void pst_mutex_lock(PstMutex *lock); /* not recursive */
gboolean pst_mutex_try_lock(PstMutex *lock);
void pst_mutex_unlock(PstMutex *lock);

/* The locks of global state, in the order in which they are taken. They need no set-up, so they
 * work in any constructor. Every fork holds them all, so a child finds them free and the state
 * whole. */
typedef enum {
    PST_MUTEX_BACKGROUND,
    PST_MUTEX_SERVER,
    PST_MUTEX_METHOD,
    PST_MUTEX_REGISTRY,
    PST_MUTEX_LEAF, /* nothing else is taken while it is held */
    PST_N_GLOBAL_MUTEXES,
} PstGlobalMutex;

PstMutex *pst_global_mutex(PstGlobalMutex which);

/* Changes in the child of every fork. State that was made under another count is the parent's. */
guint pst_get_fork_count(void);

/* Takes such state, which a forked child can neither use nor free, and keeps it reachable so that
 * leak checkers do not report it. It may be NULL. */
void pst_keep_reachable(gpointer state);

typedef struct PstThread PstThread;

/* The thread blocks all signals, and does not count as one of the application's. */
PstThread *pst_thread_start(void (*run)(gpointer), gpointer data, GError **error);
void pst_thread_join(PstThread *thread);
void pst_thread_detach(PstThread *thread);

/* Whether the caller was started by pst_thread_start(). */
gboolean pst_thread_is_ours(void);

#endif
