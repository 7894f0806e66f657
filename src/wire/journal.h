/* A journal is what a child tells of itself beside its work: its log messages, and where it
 * crashed.
 *
 * It keeps off the main link, which only one thread of the child may write to, and never from a
 * signal handler. Messages go as LOG frames over a link of their own, and a crash is recorded in
 * shared memory. A parent that wants either sends a JOURNAL frame before its HELLO. */
#ifndef PST_WIRE_JOURNAL_H
#define PST_WIRE_JOURNAL_H

#include "protocol.h"
#include "src/loop/log_queue.h"

/* Longer ones are cut. */
#define PST_MAX_LOG_TEXT ((gsize)1 << 20)
#define PST_MAX_LOG_DOMAIN ((gsize)1024)

/* Queues a JOURNAL frame with the child's end of the link, and the memory. Either may be NULL. */
void pst_journal_add(PstOutbox *outbox, PstObject *log_link, PstObject *crash_memory);

/* Gives a new reference to each, ready for use, or NULL. */
gboolean pst_journal_read(PstFrame *frame, PstObject **log_link, PstObject **crash_memory,
                          GError **error);

/* The body of LOG. */
typedef struct {
    char *domain;
    guint32 level; /* with G_LOG_FLAG_FATAL if the child dies of it */
    char *text;
} PstLogMessage;

PROCSTART_DECLARE_TYPE(PstLogMessage, PstLogMessage);

/* Adds the message of a LOG frame to the queue. FALSE for any other frame. */
gboolean pst_log_message_read(const PstFrame *frame, PstLogQueue *queue);

#endif
