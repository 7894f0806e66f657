/* Locks and the background thread. Windows has no fork to keep them in order for. */
#include "platform/thread.h"

#include "internal.h"
#include "platform/module.h"

#include <process.h>

#define JOIN_MILLISECONDS 1000

struct PstMutex {
    SRWLOCK lock;
};

struct PstThread {
    HANDLE handle;
};

typedef struct {
    void (*run)(gpointer);
    gpointer data;
} Start;

static PstMutex globals[PST_N_GLOBAL_MUTEXES]; /* a zeroed SRWLOCK is a free one */

PstMutex *pst_mutex_new(void) {
    return g_new0(PstMutex, 1);
}

void pst_mutex_free(PstMutex *lock) {
    g_free(lock);
}

void pst_mutex_lock(PstMutex *lock) {
    AcquireSRWLockExclusive(&lock->lock);
}

gboolean pst_mutex_try_lock(PstMutex *lock) {
    return TryAcquireSRWLockExclusive(&lock->lock) != 0;
}

void pst_mutex_unlock(PstMutex *lock) {
    ReleaseSRWLockExclusive(&lock->lock);
}

PstMutex *pst_global_mutex(PstGlobalMutex which) {
    return &globals[which];
}

void pst_forks_hold_off(void) {
}

void pst_forks_allow(void) {
}

guint pst_get_fork_count(void) {
    return 1;
}

HANDLE pst_thread_create(unsigned(__stdcall *run)(void *), void *data) {
    static int pinned;
    if (g_atomic_int_compare_and_exchange(&pinned, FALSE, TRUE))
        g_free(pst_module_pin(&pinned));
    return (HANDLE)_beginthreadex(NULL, 0, run, data, 0, NULL);
}

static unsigned __stdcall enter(void *data) {
    Start start = *(Start *)data;
    g_free(data);
    start.run(start.data);
    return 0;
}

PstThread *pst_thread_start(void (*run)(gpointer), gpointer data, GError **error) {
    Start *start = g_new(Start, 1);
    *start = (Start){run, data};
    HANDLE handle = pst_thread_create(enter, start);
    if (handle == NULL) {
        pst_fail(error, PROCSTART_ERROR_IO, "start a thread");
        g_free(start);
        return NULL;
    }
    PstThread *thread = g_new(PstThread, 1);
    thread->handle = handle;
    return thread;
}

void pst_thread_join(PstThread *thread) {
    WaitForSingleObject(thread->handle, JOIN_MILLISECONDS);
    pst_thread_detach(thread);
}

void pst_thread_detach(PstThread *thread) {
    CloseHandle(thread->handle);
    g_free(thread);
}
