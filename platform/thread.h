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
    PST_MUTEX_FORK_QUEUE, /* these two belong to pst_forks_hold_off() */
    PST_MUTEX_FORK_GATE,
    PST_MUTEX_BACKGROUND,
    PST_MUTEX_SERVER,
    PST_MUTEX_METHOD,
    PST_MUTEX_REGISTRY,
    PST_MUTEX_LEAF, /* nothing else is taken while it is held */
    PST_N_GLOBAL_MUTEXES,
} PstGlobalMutex;

PstMutex *pst_global_mutex(PstGlobalMutex which);

/* The background thread works between these two calls, so that no fork copies a lock that it holds
 * inside GLib or an allocator. A fork that waits gets its turn before the next hold. */
void pst_forks_hold_off(void);
void pst_forks_allow(void);

/* Changes in the child of every fork. State that was made under another count is the parent's. */
guint pst_get_fork_count(void);

/* Takes such state, which a forked child can neither use nor free, and keeps it reachable so that
 * leak checkers do not report it. It may be NULL. */
void pst_keep_reachable(gpointer state);

typedef struct PstThread PstThread;

/* The thread blocks all signals, and does not count as one of the application's. */
PstThread *pst_thread_start(void (*run)(gpointer), gpointer data, GError **error);

/* Waits for a thread that is about to return, and that needs nothing of the caller's any more. On
 * Windows the wait is bounded, since no thread can start or end while the caller holds the loader's
 * lock, as it does in a DLL's destructor. */
void pst_thread_join(PstThread *thread);
void pst_thread_detach(PstThread *thread);

#endif
