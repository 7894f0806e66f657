/* Locks, the background thread, and keeping both in order across a fork. */
#include "platform/thread.h"

#include "os.h"
#include "platform/cancel.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* How long a detached thread may take from its last line until the OS stops counting it. */
#define EXIT_GRACE (200 * G_TIME_SPAN_MILLISECOND)

struct PstMutex {
    pthread_mutex_t mutex;
};

struct PstThread {
    pthread_t id;
    void (*run)(gpointer);
    gpointer data;
    gint refs;
};

static PstMutex globals[] = {
    {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER},
    {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER},
    {PTHREAD_MUTEX_INITIALIZER},
};
G_STATIC_ASSERT(G_N_ELEMENTS(globals) == PST_N_GLOBAL_MUTEXES);

static guint fork_count;
static gint n_ours;
static gint n_starting;    /* created, but not yet in thread_main() */
static gint64 last_detach; /* under the leaf lock */
static _Thread_local gboolean keeping_objects;

PstMutex *pst_mutex_new(void) {
    PstMutex *lock = g_new(PstMutex, 1);
    *lock = (PstMutex){PTHREAD_MUTEX_INITIALIZER};
    return lock;
}

void pst_mutex_free(PstMutex *lock) {
    pthread_mutex_destroy(&lock->mutex);
    g_free(lock);
}

void pst_mutex_lock(PstMutex *lock) {
    pst_cancel_defer();
    pthread_mutex_lock(&lock->mutex);
}

gboolean pst_mutex_try_lock(PstMutex *lock) {
    gboolean locked = pthread_mutex_trylock(&lock->mutex) == 0;
    if (locked)
        pst_cancel_defer();
    return locked;
}

void pst_mutex_unlock(PstMutex *lock) {
    pthread_mutex_unlock(&lock->mutex);
    pst_cancel_resume();
}

PstMutex *pst_global_mutex(PstGlobalMutex which) {
    return &globals[which];
}

/* A mutex is not fair, and a busy thread would take the gate again before a fork had woken up. So a
 * fork waits for the gate while it holds the queue, which that thread must pass. */
void pst_forks_hold_off(void) {
    pst_mutex_lock(&globals[PST_MUTEX_FORK_QUEUE]);
    pst_mutex_lock(&globals[PST_MUTEX_FORK_GATE]);
    pst_mutex_unlock(&globals[PST_MUTEX_FORK_QUEUE]);
}

void pst_forks_allow(void) {
    pst_mutex_unlock(&globals[PST_MUTEX_FORK_GATE]);
}

guint pst_get_fork_count(void) {
    return fork_count;
}

/* These locks park the background thread, and keep a new one from being created. It must also be
 * past its start-up, in which a sanitizer's allocator takes locks that nothing would release in the
 * child. */
static void before_fork(void) {
    for (int i = 0; i < PST_N_GLOBAL_MUTEXES; i++)
        pst_mutex_lock(&globals[i]);
    while (g_atomic_int_get(&n_starting) > 0)
        g_usleep(20);
}

static void after_fork(void) {
    for (int i = PST_N_GLOBAL_MUTEXES - 1; i >= 0; i--)
        pst_mutex_unlock(&globals[i]);
}

static void after_fork_in_child(void) {
    fork_count++;
    g_atomic_int_set(&n_ours, 0);
    if (!keeping_objects)
        pst_objects_close(FALSE);
    after_fork();
}

__attribute__((constructor(101))) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

pid_t pst_fork_keeping_objects(void) {
    keeping_objects = TRUE;
    pid_t pid = fork();
    keeping_objects = FALSE;
    return pid;
}

static void thread_unref(PstThread *thread) {
    if (g_atomic_int_dec_and_test(&thread->refs))
        g_free(thread);
}

static void *thread_main(void *data) {
    PstThread *thread = data;
    g_atomic_int_add(&n_starting, -1);
    thread->run(thread->data);
    thread_unref(thread);
    g_atomic_int_add(&n_ours, -1);
    return NULL;
}

PstThread *pst_thread_start(void (*run)(gpointer), gpointer data, GError **error) {
    PstThread *thread = g_new(PstThread, 1);
    *thread = (PstThread){.run = run, .data = data, .refs = 2};

    sigset_t before;
    pst_signals_block(&before);
    g_atomic_int_inc(&n_starting);
    int failure = pthread_create(&thread->id, NULL, thread_main, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure != 0) {
        g_atomic_int_add(&n_starting, -1);
        g_free(thread);
        errno = failure;
        pst_fail_errno(error, PROCSTART_ERROR_IO, "start the background thread");
        return NULL;
    }
    g_atomic_int_inc(&n_ours);
    return thread;
}

void pst_thread_join(PstThread *thread) {
    pthread_join(thread->id, NULL);
    thread_unref(thread);
}

void pst_thread_detach(PstThread *thread) {
    pst_mutex_lock(&globals[PST_MUTEX_LEAF]);
    last_detach = g_get_monotonic_time();
    pst_mutex_unlock(&globals[PST_MUTEX_LEAF]);
    pthread_detach(thread->id);
    thread_unref(thread);
}

static gboolean one_of_ours_may_linger(void) {
    pst_mutex_lock(&globals[PST_MUTEX_LEAF]);
    gboolean recent = last_detach != 0 && g_get_monotonic_time() - last_detach < EXIT_GRACE;
    pst_mutex_unlock(&globals[PST_MUTEX_LEAF]);
    return recent;
}

guint pst_fork_count_threads(GError **error) {
    for (;;) {
        guint ours = (guint)MAX(g_atomic_int_get(&n_ours), 0);
        guint all = pst_os_count_threads(ours + 1);
        if (all == 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
            pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "count this process's threads");
        if (all == 0)
            return 0;
        if (ours != (guint)MAX(g_atomic_int_get(&n_ours), 0))
            continue;
        if (all <= ours + 1)
            return 1;
        if (!one_of_ours_may_linger())
            return all - ours;
        g_usleep(1000);
    }
}
