/* A transport is the way to one worker. It is all that the scheduler knows of it.
 *
 * The worker runs the items that it is given in their order, and they are outstanding until an
 * event says what became of them. No call blocks or calls back: whatever happens is told in events,
 * which the scheduler collects, all of them, after each call that could cause one. */
#ifndef PST_POOL_TRANSPORT_TRANSPORT_H
#define PST_POOL_TRANSPORT_TRANSPORT_H

#include "records.h"
#include "src/loop/log_queue.h"
#include "src/loop/spinner.h"
#include "src/peer/death.h"
#include "src/start/factory.h"

/* No batch is larger, and no worker has more outstanding unless its transport has a backlog. */
#define PST_MAX_OUTSTANDING 8000U
#define PST_MAX_OUTSTANDING_BYTES ((guint32)1 << 17)

typedef struct PstNodes PstNodes;

/* What the workers of a pool have in common. Their transports borrow it. */
typedef struct {
    const ProcstartLauncher *launcher;
    PstFactory *factory;
    PstLogQueue *logs;   /* NULL unless they forward their logs */
    GPtrArray *tasks;    /* their descriptions, by the number in their records; it only grows */
    GBytes *initializer; /* its description, or NULL */
    const char *initializer_name;
    PstOutOfLine *initializer_arg;
    guint64 max_memory; /* after an item, a worker with more than this retires; or 0 */
    guint8 *scratch;    /* PST_MAX_OUTSTANDING_BYTES, which any of them may use until it has no more
                           events */
    gboolean has_spare_cpus; /* for now, so that a worker may spin for its next item */
    PstNodes *nodes;         /* this and the next are NULL unless the pool spans nodes */
    GArray *places;          /* of guint: the node for each index of a worker */
} PstWorkerSetup;

static inline guint pst_worker_setup_get_place(const PstWorkerSetup *setup, guint index) {
    return setup->places != NULL ? g_array_index(setup->places, guint, index) : 0;
}

/* Queues the initializer's TASK and VALUE, if there is one. */
void pst_worker_setup_queue_initializer(const PstWorkerSetup *setup, PstOutbox *outbox);

/* Queues the TASK of each beyond the first *n_queued, and counts it. */
void pst_worker_setup_queue_tasks(const PstWorkerSetup *setup, guint *n_queued, PstOutbox *outbox);

typedef struct {
    guint count;
    const guint8 *records;
    guint size;
    guint64 offset;            /* the bytes of all earlier items, without those that were revoked */
    PstOutOfLine *out_of_line; /* if set, it is the one item, and nothing else is outstanding */
} PstItems;

typedef enum {
    PST_EVENT_READY,    /* the initializer has run */
    PST_EVENT_RESULTS,  /* the first count items have succeeded; records has their results */
    PST_EVENT_ANSWER,   /* the first item has finished; frame is its VALUE or FAILURE */
    PST_EVENT_REVOKED,  /* it keeps the first count items, and the rest will not run there */
    PST_EVENT_LEAVING,  /* it takes no more items, and has given back all that it could */
    PST_EVENT_RETIRING, /* the same, but of its own accord and with nothing lost */
    PST_EVENT_ENDED,    /* the last event: what is still outstanding may have run, and is lost */
} PstEventKind;

/* What it points to is valid until the next call. The receiver owns the frame. */
typedef struct {
    PstEventKind kind;
    guint count;
    const guint8 *records;
    gsize size;
    PstFrame frame; /* with ENDED: the FAILURE in which the worker said why, or else of kind 0 */
    const PstDeath *death;
    guint stage; /* with ENDED: the PstStage that its first outstanding item had reached */
} PstEvent;

typedef struct PstTransport PstTransport;

typedef struct {
    /* Whether handles, channels, shared memory and locks can cross. */
    gboolean carries_objects;

    /* How many times as much as its own memory holds a worker may have waiting besides. */
    guint backlog;

    /* Begins to start a worker. If that fails, ENDED comes. */
    PstTransport *(*open)(const PstWorkerSetup *setup, guint index);

    /* Memory from which an idle worker can take its next argument without a copy, to be used as an
     * inbox's room; or NULL. The method is NULL unless the transport shares memory with it. */
    GBytes *(*lend_room)(PstTransport *transport, guint64 size);

    /* Adds items, which the worker may not see until they are sent. */
    void (*give)(PstTransport *transport, const PstItems *items);
    void (*send)(PstTransport *transport);

    /* Asks for the items that have not begun, but for the first keep. REVOKED comes, now or later,
     * and the results of all that had finished by then come no later than it does. */
    void (*revoke)(PstTransport *transport, guint keep);

    /* Reads and writes what it can. fired is NULL unless the wait that prepare asked for has ended.
     */
    void (*advance)(PstTransport *transport, const PstWaitSet *fired, gint64 now);

    /* FALSE if there is no event. RESULTS has at most that many items. */
    gboolean (*collect)(PstTransport *transport, guint most, PstEvent *event);

    /* Whether the first outstanding item is known to have begun. */
    gboolean (*has_begun)(PstTransport *transport);

    /* Whether a long message is on its way, behind which its items or events may be waiting. It is
     * NULL if that cannot be. */
    gboolean (*is_delayed)(PstTransport *transport);

    /* The CPU time that the worker has used, or -1. It is NULL if the transport cannot tell. */
    gint64 (*get_cpu_time)(PstTransport *transport);

    /* Says what to wait for. The wait must end once n_awaited items have finished, if that is not
     * 0.
     */
    void (*prepare)(PstTransport *transport, guint n_awaited, PstWaitSet *set);

    /* Names a word that changes when an item finishes, for a waiter to spin on. It is NULL unless
     * the transport shares memory with its worker. */
    void (*watch)(PstTransport *transport, PstWatch *watch);

    /* Lets an idle worker close its resources and exit. */
    void (*dismiss)(PstTransport *transport);

    /* time_limit is the one that was passed, if that is the reason. */
    void (*kill)(PstTransport *transport, PstKillReason reason, gint64 time_limit);

    /* After ENDED. */
    void (*free)(PstTransport *transport);
} PstTransportClass;

struct PstTransport {
    const PstTransportClass *methods;
    gboolean changed; /* set when what it waits for may have changed; the scheduler clears it */
};

/* What to add to the flags with which a value for its workers, or from them, is encoded. */
static inline PstCodecFlags pst_transport_get_codec_flags(const PstTransportClass *methods) {
    return methods->carries_objects ? 0 : PST_CODEC_NODES;
}

/* Reaches a child of this process through memory that the two share. */
extern const PstTransportClass pst_shared_memory_transport;

#endif
