/* A driver is a process or a pool, seen as work that moves forward without blocking.
 *
 * Whichever thread waits for a driver also advances it, since a hop through another thread would
 * double a round trip. Several may do so at once; one that changes something wakes the others. The
 * background thread advances a driver only while nobody waits for it. */
#ifndef PST_LOOP_DRIVER_H
#define PST_LOOP_DRIVER_H

#include "background.h"
#include "log_queue.h"

typedef struct PstDriver PstDriver;

/* All may be called on any thread, and call nothing of the application's. */
typedef struct {
    /* Under the lock: does what is possible now. fired may be NULL, or be from a wait that left
     * this driver out. */
    void (*advance)(PstDriver *driver, const PstWaitSet *fired);
    /* Under the lock: says what the next advance depends on. */
    void (*prepare)(PstDriver *driver, PstWaitSet *set);
    /* Under the lock, after pst_driver_abandon(): whether all is done. */
    gboolean (*is_finished)(const PstDriver *driver);
    /* Frees the rest of the object, once the last reference is gone. */
    GDestroyNotify destroy;
    /* The application comes back to it so often that a wake-up for each visit would cost too much.
     */
    gboolean is_visited_often;
} PstDriverClass;

typedef enum {
    PST_BACKGROUND_TICKING,  /* it looks again soon, unasked */
    PST_BACKGROUND_WATCHING, /* it waits for what prepare said */
    PST_BACKGROUND_ASLEEP,   /* it left the driver to a waiter */
} PstBackgroundMode;

struct PstDriver {
    PstBackgroundClient client; /* its mutex is the driver's lock */
    const PstDriverClass *methods;
    guint fork_count;
    guint refs; /* under the lock; the owner has one, and so has each call that is under way */
    gboolean changed; /* set this when a waiter's condition or prepare's answer may have changed */
    gboolean has_event_loop; /* set this when one waits, which the background cannot see */
    PstLogQueue *logs;       /* owned; set this at once if its children forward their logs */

    /* The rest is private to driver.c. */
    GQueue waiters;
    PstObject *spare_flag;
    PstBackgroundMode mode;
    gboolean was_visited; /* since the background last looked */
};

typedef gboolean (*PstCondition)(gconstpointer data);

/* It starts with the owner's reference. Call it with no lock held. */
void pst_driver_init(PstDriver *driver, const PstDriverClass *methods);

/* CLOSED in the child of a fork, where the driver is the parent's and even its lock is off limits.
 */
gboolean pst_driver_is_ours(const PstDriver *driver, GError **error);

/* They take and drop the lock and a reference, so leaving may destroy the driver. */
gboolean pst_driver_enter(PstDriver *driver, GError **error);
void pst_driver_leave(PstDriver *driver);

/* The rest is called between those two, unless it says otherwise. */

/* Advances the driver until the condition holds, or gives FALSE at the deadline. The lock is
 * released while it sleeps. If the thread is cancelled there, it leaves the driver on its way out.
 */
gboolean pst_driver_wait(PstDriver *driver, PstCondition condition, gconstpointer data,
                         gint64 deadline);

/* Without their locks: the index of the first driver for which the condition holds, or n. */
gsize pst_drivers_wait(PstDriver *const *drivers, gsize n, PstCondition condition, gint64 deadline);

/* From now on, the background thread advances the driver when nobody else does. */
gboolean pst_driver_use_background(PstDriver *driver, GError **error);

/* Ends that, and closes the spare flag. It must come before the owner's reference is dropped. */
void pst_driver_leave_background(PstDriver *driver);

/* In place of that: hands the owner's reference to the background, which drops it once the driver
 * is finished. */
void pst_driver_abandon(PstDriver *driver);

#endif
