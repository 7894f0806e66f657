/* The one background thread, which serves its clients when their objects are ready or their
 * deadlines have come. It runs only while it has clients, so a program that has freed everything
 * has no thread or descriptor of ours. */
#ifndef PST_LOOP_BACKGROUND_H
#define PST_LOOP_BACKGROUND_H

#include "monitor.h"
#include "platform/thread.h"

/* How soon the thread comes back to a client that the application is using. */
#define PST_BACKGROUND_TICK PST_MILLISECONDS(2)

typedef struct PstBackground PstBackground;
typedef struct PstBackgroundClient PstBackgroundClient;

struct PstBackgroundClient {
    /* Guards the client. The thread only ever tries it, so its holder may make the calls below. */
    PstMutex *mutex;

    /* Called with that mutex, and must not block. It fills in what to wait for next, or returns
     * FALSE, in which case the client is removed, and finish is called without the mutex. */
    gboolean (*serve)(PstBackgroundClient *client, const PstWaitSet *fired, PstWaitSet *next);
    void (*finish)(PstBackgroundClient *client);

    gint was_missed; /* atomic; the thread sets it when it finds the mutex taken */

    gboolean is_abandoned;     /* see pst_background_abandon() */
    PstBackground *background; /* NULL unless it has been added */
    PstMonitorEntry entry;
};

/* All three need the client's mutex. Adding does not have it served yet; waking does. */
gboolean pst_background_add(PstBackgroundClient *client, GError **error);
void pst_background_wake(PstBackgroundClient *client);
void pst_background_remove(PstBackgroundClient *client);

/* With its mutex, for a client that the application has let go of. It is served until it is done,
 * even if the host closes the descriptors that it and the thread use. */
void pst_background_abandon(PstBackgroundClient *client);

/* With no lock, before a call that freed something returns. If only abandoned clients are left, it
 * lets the thread come to rest, so that the host may close descriptors at once. */
void pst_background_settle(void);

#endif
