/* What a pool and its agent on another node say to each other.
 *
 *   to the agent:  HELLO, NODE_SETUP, the greeting for its workers, [TASK, VALUE of the
 * initializer], then TASK, and NODE_ORDER [VALUE] from it:       HELLO, READY or FAILURE, then LOG,
 * WAKE, and NODE_NEWS [VALUE or FAILURE]
 *
 * Orders are the calls of transport.h, and news are its events. WAKE only shows that the agent is
 * alive. Neither side decodes an argument or a result for this. The pool trusts nothing that it
 * reads. */
#ifndef PST_POOL_NODES_MESSAGES_H
#define PST_POOL_NODES_MESSAGES_H

#include "src/pool/transport/transport.h"

/* How an agent is to start its workers. */
typedef struct {
    char *version; /* of the library */
    guint32 node;
    char *title; /* "node 2 (its-name)" */
    gint64 pulse_interval;
    gint32 method;
    char *chooser;
    gboolean has_initializer;

    char *program; /* NULL for procstart-host */
    char **environment;
    char **own_variables; /* the names of those that the node has for itself */
    char *caller_directory;
    char *worker_directory; /* or NULL */

    /* The launcher's options. */
    gboolean fork_with_threads;
    gboolean own_group;
    gint32 redirects[PST_N_STREAMS];
    gint64 time_limit;
    guint64 memory_limit;
    guint64 size_limit;
    gboolean backtrace;
    gboolean forward_logs;
    PstJobSettings job;
} PstNodeSetup;

typedef enum {
    PST_ORDER_OPEN,
    PST_ORDER_GIVE,
    PST_ORDER_REVOKE,
    PST_ORDER_DISMISS,
    PST_ORDER_KILL,
    PST_ORDER_SET_MAX_MEMORY, /* for all workers */
} PstOrderKind;

typedef struct {
    guint32 kind;
    guint32 worker; /* its index in the pool */
    guint32 count;  /* of the items that it is given, or that it keeps */
    GBytes *records;
    gboolean is_out_of_line; /* the VALUE follows */
    guint64 value_size;
    guint32 kill_reason;
    gint64 time_limit;
    guint64 max_memory;
} PstOrder;

/* A PstDeath as it crosses. */
typedef struct {
    gint64 pid;
    guint32 exit_kind;
    gint32 exit_value;
    char *backtrace; /* its record, or NULL */
    gboolean has_greeted;
    gboolean was_killed;
    gboolean was_warned;
    guint32 reason;
    char *cause; /* the message, or NULL */
    guint32 cause_code;
    gint32 cause_errno;
    gint64 time_limit;
    gboolean has_memory_limit;
    char *executable;
    guint32 stage;
} PstDeathNotice;

/* Beside the kinds of event: the first outstanding item has begun. Quick items are not told of. */
#define PST_NEWS_RUNNING (PST_EVENT_ENDED + 1U)

typedef struct {
    guint32 kind;
    guint32 worker;
    guint32 count; /* this and the next are as in PstEvent */
    GBytes *records;
    gboolean has_frame; /* the event's frame follows */
    gint64 cpu_time;    /* with RUNNING: what the worker has used, or -1 */
    PstDeathNotice *death;
} PstNews;

PROCSTART_DECLARE_TYPE(PstNodeSetup, PstNodeSetup);
PROCSTART_DECLARE_TYPE(PstOrder, PstOrder);
PROCSTART_DECLARE_TYPE(PstNews, PstNews);

/* The notice borrows from the death. */
PstDeathNotice pst_death_notice_make(const PstDeath *death, guint stage);

/* Fills in a zeroed death. FALSE, with nothing to clear, if the notice cannot be true. */
gboolean pst_death_notice_read(const PstDeathNotice *notice, PstDeath *death);

/* Queues a frame that was read from another link, and takes its contents. It has no objects. */
void pst_frame_pass_on(PstFrame *frame, PstOutbox *outbox);

#endif
