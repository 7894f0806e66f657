/* Many things that each wait for a few objects and a deadline: the workers of a pool, or the
 * drivers that the background thread serves. A monitor folds them into one wait, and afterwards
 * says which of them have something to do. That costs what is ready or due, and not a visit to
 * each.
 *
 * It has no lock of its own. */
#ifndef PST_LOOP_MONITOR_H
#define PST_LOOP_MONITOR_H

#include "wait_set.h"

/* It must stay at its address from pst_monitor_entry_init() until it is removed. */
typedef struct {
    gpointer owner;
    PstWaitSet awaited; /* its objects that were ready are marked as fired */
    GSequenceIter *deadline_node;
    GList ready_node;
    gboolean is_ready;
} PstMonitorEntry;

/* A zeroed one is empty. */
typedef struct {
    GHashTable *watches;    /* from each object to the entries that wait for it */
    PstObject *poller;      /* NULL while the objects are few, or if the OS gives none */
    guint poller_wanted_at; /* the number of objects at which to try for one again */
    GSequence *deadlines;
    GQueue ready;
    guint n_in_transfer;
} PstMonitor;

/* Its entries must have been removed. It can be used again. */
void pst_monitor_clear(PstMonitor *monitor);

void pst_monitor_entry_init(PstMonitorEntry *entry, gpointer owner);

/* Replaces what the entry waits for, and clears awaited. */
void pst_monitor_update(PstMonitor *monitor, PstMonitorEntry *entry, PstWaitSet *awaited);

/* The entry lets go of its objects, and is no longer ready. It may be updated again. */
void pst_monitor_remove(PstMonitor *monitor, PstMonitorEntry *entry);

/* Adds to a wait all that the entries wait for. */
void pst_monitor_prepare(const PstMonitor *monitor, PstWaitSet *set);

/* Finds the entries that such a wait has made ready, and those that are due. fired may be NULL. */
void pst_monitor_collect(PstMonitor *monitor, const PstWaitSet *fired, gint64 now);

/* Does without the poller from now on if it, or one of its members, is lost (see
 * platform/object.h), since it would never say so. This visits every object. */
void pst_monitor_check_poller(PstMonitor *monitor);

/* Makes an entry ready for some other reason. */
void pst_monitor_mark_ready(PstMonitor *monitor, PstMonitorEntry *entry);

/* The entry that has been ready for longest, or NULL. */
PstMonitorEntry *pst_monitor_take_ready(PstMonitor *monitor);

#endif
