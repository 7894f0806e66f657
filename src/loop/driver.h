/* A driver is a process or a pool, seen as work that moves forward without blocking.
 *
 * Whichever thread waits for a driver also drives it, since a hop through another thread would
 * double a round trip. Several may do so at once; one that changes something wakes the others. The
 * background thread drives a driver only while nobody waits for it. */
#ifndef PST_LOOP_DRIVER_H
#define PST_LOOP_DRIVER_H

#include "platform/thread.h"
#include "wait_set.h"

typedef struct PstDriver PstDriver;

/* All run under the driver's lock, on any thread, and call nothing of the application's. */
typedef struct {
    /* Does what is possible now. fired may be NULL, or be from a wait that left this driver out. */
    void (*advance)(PstDriver *driver, const PstWaitSet *fired);
    /* Says what the next advance depends on. */
    void (*prepare)(PstDriver *driver, PstWaitSet *set);
    /* After pst_driver_abandon(): whether all is done, and then, without the lock, the freeing. */
    gboolean (*is_finished)(PstDriver *driver);
    GDestroyNotify destroy;
    /* It is waited for so often that its wake-up flag is worth keeping between waits. */
    gboolean keeps_flag;
} PstDriverClass;

typedef enum {
    PST_BACKGROUND_TICKING,   /* it looks again soon, unasked */
    PST_BACKGROUND_ATTENDING, /* it waits for what prepare said */
    PST_BACKGROUND_ASLEEP,    /* it left the driver to a waiter */
} PstBackgroundMode;

struct PstDriver {
    const PstDriverClass *methods;
    PstMutex *lock;
    guint fork_count;
    gboolean changed; /* set this when a waiter's condition or prepare's answer may have changed */
    gboolean eager;   /* set this when an event loop waits, which the background cannot see */

    /* The rest is private to this folder. */
    GQueue waiters;
    PstObject *spare_flag;
    PstObject *background; /* its wake-up flag, while it serves this driver */
    PstBackgroundMode mode;
    guint visits;
    guint visits_seen;
    guint n_ticks;
    gboolean abandoned;
    GList node;
};

typedef gboolean (*PstCondition)(gconstpointer data);

void pst_driver_init(PstDriver *driver, const PstDriverClass *methods);
void pst_driver_clear(PstDriver *driver);

/* CLOSED in the child of a fork, where the driver is the parent's and even its lock is off limits.
 */
gboolean pst_driver_is_ours(const PstDriver *driver, GError **error);
gboolean pst_driver_enter(PstDriver *driver, GError **error);
void pst_driver_leave(PstDriver *driver);

/* Between enter and leave: drives the driver until the condition holds, or gives FALSE. The lock is
 * released while it sleeps. */
gboolean pst_driver_wait(PstDriver *driver, PstCondition condition, gconstpointer data,
                         gint64 deadline);

/* Without their locks: the index of the first driver for which the condition holds, or n. */
gsize pst_drivers_wait(PstDriver *const *drivers, gsize n, PstCondition condition, gint64 deadline);

/* Between enter and leave: from now on, the background thread serves the driver. It runs only while
 * it has drivers, so a program that has freed everything has no thread or descriptor of ours. */
gboolean pst_driver_attend(PstDriver *driver, GError **error);

/* Between enter and leave: ends that service, and closes the spare flag. */
void pst_driver_retire(PstDriver *driver);

/* In place of leave, for an attended driver: the background destroys it once it is finished. */
void pst_driver_abandon(PstDriver *driver);

/* Private to this folder: tells the other waiters of a change. */
void pst_driver_wake_waiters(PstDriver *driver);

#endif
