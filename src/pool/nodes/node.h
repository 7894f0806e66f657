/* A pool's link to its agent on one other node. It sorts the news by worker, and notices when the
 * node is lost. No call blocks, and everything here is under the pool's lock. */
#ifndef PST_POOL_NODES_NODE_H
#define PST_POOL_NODES_NODE_H

#include "messages.h"
#include "src/loop/countdown.h"
#include "src/loop/monitor.h"
#include "src/wire/connection.h"

/* What the nodes of a pool share. */
typedef struct {
    PstLogQueue *logs;
    gint64 timeout;
    guint64 size_limit;
    void (*wake_worker)(gpointer data, guint index); /* it has news, or has lost its node */
    gpointer data;
    GQueue changed; /* of PstNode: what these wait for has to be asked again */
    guint n_lost;
} PstNodeContext;

/* One piece of news, with the frame that followed it. */
typedef struct {
    PstNews news;
    PstFrame frame;
} PstLetter;

void pst_letter_free(gpointer data); /* takes a PstLetter, or NULL */

typedef struct {
    PstNodeContext *context;
    char *title;
    PstConnection connection;
    GError *failure; /* why it is out of use: NODE_LOST, or whatever kept its agent from starting */
    guint n_tasks_defined;
    guint64 max_memory; /* as the agent has been told */
    PstMonitorEntry entry;

    /* The rest is private. */
    gboolean is_set_up;
    GHashTable *mailboxes; /* from a worker's index to a GQueue of PstLetter */
    PstLetter *unfinished; /* its frame is still to come */
    PstCountdown silence;
    GList changed_node;
    gboolean is_changed;
} PstNode;

/* Takes the title and the link. */
PstNode *pst_node_new(char *title, PstObject *link);

/* Must come before any call but the free. The context is borrowed. */
void pst_node_join(PstNode *node, PstNodeContext *context);

/* It must have no mailbox left. Its agent then kills its workers, and exits. */
void pst_node_free(PstNode *node);

/* The queue gets the letters for that worker, until it is removed. */
void pst_node_add_mailbox(PstNode *node, guint index, GQueue *letters);
void pst_node_remove_mailbox(PstNode *node, guint index);

/* Queues an order. Nothing is lost if the node is. */
void pst_node_add_order(PstNode *node, const PstOrder *order);

/* Writes what goes now. Returns whether something is left. */
gboolean pst_node_flush(PstNode *node);

/* For a node that has said what cannot be true. */
void pst_node_distrust(PstNode *node);

void pst_node_advance(PstNode *node, const PstWaitSet *fired, gint64 now);

/* Also takes it off the context's list of the changed. */
void pst_node_prepare(PstNode *node, PstWaitSet *set);

#endif
