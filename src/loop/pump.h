/* A pump is a process or a pool, seen as work that moves forward without blocking.
 *
 * Whichever thread waits for a pump also drives it, since a hop through another thread would double
 * a round trip. Several may do so at once; one that changes something wakes the others. The
 * background thread drives a pump only while nobody waits for it. */
#ifndef PST_LOOP_PUMP_H
#define PST_LOOP_PUMP_H

#include "platform/thread.h"
#include "wait_set.h"

typedef struct PstPump PstPump;

/* All run under the pump's lock, on any thread, and call nothing of the application's. */
typedef struct {
    /* Does what is possible now. fired may be NULL, or be from a wait that left this pump out. */
    void (*advance)(PstPump *pump, const PstWaitSet *fired);
    /* Says what the next advance depends on. */
    void (*prepare)(PstPump *pump, PstWaitSet *set);
    /* After pst_pump_abandon(): whether all is done, and then, without the lock, the freeing. */
    gboolean (*is_finished)(PstPump *pump);
    GDestroyNotify destroy;
    /* It is waited for so often that its wake-up flag is worth keeping between waits. */
    gboolean keeps_flag;
} PstPumpClass;

typedef enum {
    PST_BACKGROUND_TICKING,   /* it looks again soon, unasked */
    PST_BACKGROUND_ATTENDING, /* it waits for what prepare said */
    PST_BACKGROUND_ASLEEP,    /* it left the pump to a waiter */
} PstBackgroundMode;

struct PstPump {
    const PstPumpClass *methods;
    PstMutex *lock;
    guint fork_count;
    gboolean changed; /* set this when a waiter's condition or prepare's answer may have changed */
    gboolean eager;   /* set this when an event loop waits, which the background cannot see */

    /* The rest is private to this folder. */
    GQueue waiters;
    PstObject *spare_flag;
    PstObject *background; /* its wake-up flag, while it serves this pump */
    PstBackgroundMode mode;
    guint visits;
    guint visits_seen;
    guint n_ticks;
    gboolean abandoned;
    GList node;
};

typedef gboolean (*PstCondition)(gconstpointer data);

void pst_pump_init(PstPump *pump, const PstPumpClass *methods);
void pst_pump_clear(PstPump *pump);

/* CLOSED in the child of a fork, where the pump is the parent's and even its lock is off limits. */
gboolean pst_pump_is_ours(const PstPump *pump, GError **error);
gboolean pst_pump_enter(PstPump *pump, GError **error);
void pst_pump_leave(PstPump *pump);

/* Between enter and leave: drives the pump until the condition holds, or gives FALSE. The lock is
 * released while it sleeps. */
gboolean pst_pump_wait(PstPump *pump, PstCondition condition, gconstpointer data, gint64 deadline);

/* Without their locks: the index of the first pump for which the condition holds, or n. */
gsize pst_pumps_wait(PstPump *const *pumps, gsize n, PstCondition condition, gint64 deadline);

/* Between enter and leave: from now on, the background thread serves the pump. It runs only while
 * it has pumps, so a program that has freed everything has no thread or descriptor of ours. */
gboolean pst_pump_attend(PstPump *pump, GError **error);

/* Between enter and leave: ends that service, and closes the spare flag. */
void pst_pump_retire(PstPump *pump);

/* In place of leave, for an attended pump: the background destroys it once it is finished. */
void pst_pump_abandon(PstPump *pump);

/* Private to this folder: tells the other waiters of a change. */
void pst_pump_wake_waiters(PstPump *pump);

#endif
