/* A lock is shared memory with a word for each of its places (holder.h). A word names a process;
 * which of its threads holds the place is known only there. */
#include "holder.h"
#include "platform/cancel.h"
#include "platform/memory.h"
#include "platform/sleepers.h"
#include "platform/thread.h"
#include "src/loop/wait_set.h"
#include "src/registry/registry.h"

#include <procstart/objects.h>

#define MAX_HOLDERS (1U << 20)
#define MAGIC 0x314c7350u

/* It is no identity, so it counts as a holder that is gone. */
#define ABANDONED G_MAXUINT64

/* How long holders are trusted to live, which spares most waits the cost of asking. */
#define TRUST PST_MILLISECONDS(1)

typedef struct {
    guint32 magic; /* little-endian */
    guint32 unused;
    PstSleepers sleepers; /* its name also tells this lock from all others */
    guint64 places[];
} State;

struct ProcstartLock {
    gint refs;
    PstObject *memory;
    State *state;
    guint n_places;
    guint64 name;
};

/* A place that this process holds. */
typedef struct {
    ProcstartLock *lock; /* a reference */
    guint place;
    gpointer thread;
    guint fork_count; /* the child of a fork holds nothing */
} Hold;

static GSList *holds; /* under the leaf lock; the newest comes first */

static void abandon_holds(gpointer thread);
static GPrivate thread_mark = G_PRIVATE_INIT(abandon_holds);

static ProcstartLock *lock_new(PstObject *memory) {
    gsize size;
    State *state = pst_memory_get_data(memory, &size);
    ProcstartLock *lock = g_new(ProcstartLock, 1);
    *lock =
        (ProcstartLock){1, pst_object_ref(memory), state,
                        (guint)((size - sizeof(State)) / sizeof(guint64)), state->sleepers.name};
    pst_object_publish(memory);
    return lock;
}

ProcstartLock *procstart_lock_new(guint n_holders, GError **error) {
    if (n_holders < 1 || n_holders > MAX_HOLDERS) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "Cannot make a lock for %u holders. Give a number from 1, for a mutex, to %u.",
                    n_holders, MAX_HOLDERS);
        return NULL;
    }
    ProcstartLock *lock = NULL;
    pst_cancel_defer();
    PstObject *memory = pst_memory_new(sizeof(State) + n_holders * sizeof(guint64), error);
    if (memory != NULL) {
        State *state = pst_memory_get_data(memory, NULL);
        state->magic = GUINT32_TO_LE(MAGIC);
        pst_sleepers_init(&state->sleepers);
        lock = lock_new(memory);
    }
    pst_object_unref(memory);
    pst_cancel_resume();
    return lock;
}

ProcstartLock *procstart_lock_ref(ProcstartLock *lock) {
    g_return_val_if_fail(lock != NULL, NULL);
    g_atomic_int_inc(&lock->refs);
    return lock;
}

void procstart_lock_unref(ProcstartLock *lock) {
    if (lock == NULL || !g_atomic_int_dec_and_test(&lock->refs))
        return;
    pst_cancel_defer();
    pst_object_unref(lock->memory);
    pst_cancel_resume();
    g_free(lock);
}

static PstObject *unwrap(gpointer lock) {
    return ((ProcstartLock *)lock)->memory;
}

static gpointer wrap(PstObject *memory, GError **error) {
    gsize size;
    if (!pst_memory_accept(memory, error))
        return NULL;
    pst_memory_get_data(memory, &size);
    if (size >= sizeof(State) + sizeof(guint64) &&
        size <= sizeof(State) + MAX_HOLDERS * sizeof(guint64))
        return lock_new(memory);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The shared memory is not a lock.");
    return NULL;
}

const ProcstartType *procstart__type_lock(void) {
    static const PstObjectClass object_class = {.name = "lock",
                                                .unwrap = unwrap,
                                                .wrap = wrap,
                                                .unref = (GDestroyNotify)procstart_lock_unref};
    static gpointer type;
    return pst_type_for_objects(&type, &object_class);
}

static void note_hold(ProcstartLock *lock, guint place) {
    if (g_private_get(&thread_mark) == NULL)
        g_private_set(&thread_mark, g_malloc(1));
    Hold *hold = g_new(Hold, 1);
    *hold =
        (Hold){procstart_lock_ref(lock), place, g_private_get(&thread_mark), pst_get_fork_count()};
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    holds = g_slist_prepend(holds, hold);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
}

/* Takes a hold off the list. Either NULL matches any. */
static Hold *take_hold(const ProcstartLock *lock, gconstpointer thread) {
    Hold *found = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (GSList *node = holds; node != NULL && found == NULL; node = node->next) {
        Hold *hold = node->data;
        if (hold->fork_count == pst_get_fork_count() &&
            (lock == NULL || hold->lock->name == lock->name) &&
            (thread == NULL || hold->thread == thread))
            found = hold;
    }
    holds = g_slist_remove(holds, found);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return found;
}

static void give_up(Hold *hold, guint64 successor) {
    State *state = hold->lock->state;
    (void)pst_atomic_replace64(&state->places[hold->place], pst_identity_get(hold->lock->memory),
                               successor);
    pst_sleepers_wake(&state->sleepers);
    procstart_lock_unref(hold->lock);
    g_free(hold);
}

static void abandon_holds(gpointer thread) {
    for (Hold *hold; (hold = take_hold(NULL, thread)) != NULL;)
        give_up(hold, ABANDONED);
    g_free(thread);
}

void procstart_lock_release(ProcstartLock *lock) {
    g_return_if_fail(lock != NULL);
    Hold *hold = take_hold(lock, g_private_get(&thread_mark));
    if (hold == NULL)
        hold = take_hold(lock, NULL);
    if (hold != NULL)
        give_up(hold, 0);
    else
        g_critical("procstart_lock_release() was called for a lock that this process does not "
                   "hold. Call it once for each procstart_lock_acquire() that returned TRUE.");
}

static gboolean take_free_place(ProcstartLock *lock) {
    guint64 *places = lock->state->places;
    for (guint i = 0; i < lock->n_places; i++) {
        if (pst_atomic_load64(&places[i]) == 0 && pst_holder_try(lock->memory, &places[i])) {
            note_hold(lock, i);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean take_place_of_the_dead(ProcstartLock *lock) {
    guint64 *places = lock->state->places;
    guint64 living = 0; /* one process often holds many places in a row */
    for (guint i = 0; i < lock->n_places; i++) {
        guint64 holder = pst_atomic_load64(&places[i]);
        if (holder != living && pst_holder_succeed(lock->memory, &places[i])) {
            note_hold(lock, i);
            return TRUE;
        }
        if (pst_atomic_load64(&places[i]) == holder)
            living = holder;
    }
    return FALSE;
}

static gboolean check_state(const ProcstartLock *lock, GError **error) {
    if (pst_atomic_load(&lock->state->magic) == GUINT32_TO_LE(MAGIC))
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "A process that has the lock has overwritten its memory. Look for a stray "
                        "write there, and make a new lock.");
    return FALSE;
}

static gboolean await_place(ProcstartLock *lock, gint64 deadline, gboolean *holder_died,
                            GError **error) {
    gint64 start = g_get_monotonic_time();
    for (gint64 now = start; check_state(lock, error); now = g_get_monotonic_time()) {
        guint32 round = pst_sleepers_enlist(&lock->state->sleepers);
        if (take_free_place(lock))
            return TRUE;
        if ((now >= deadline || now - start >= TRUST) && take_place_of_the_dead(lock)) {
            *holder_died = TRUE;
            return TRUE;
        }
        if (now >= deadline)
            return pst_fail_timed_out(error, "the lock");
        pst_sleepers_sleep(&lock->state->sleepers, round,
                           pst_holder_get_slice(now - start, deadline - now));
    }
    return FALSE;
}

gboolean procstart_lock_acquire(ProcstartLock *lock, gint64 timeout, gboolean *holder_died,
                                GError **error) {
    g_return_val_if_fail(lock != NULL, FALSE);
    gboolean died = FALSE;
    gboolean ok =
        check_state(lock, error) &&
        (take_free_place(lock) || await_place(lock, pst_deadline_after(timeout), &died, error));
    if (holder_died != NULL)
        *holder_died = died;
    return ok;
}
