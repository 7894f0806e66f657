/* The log messages of a driver's children, between arriving under its lock, on any thread, and
 * being logged without it, on a thread of the application's. It has locks of its own. */
#ifndef PST_LOOP_LOG_QUEUE_H
#define PST_LOOP_LOG_QUEUE_H

#include <glib.h>

typedef struct PstLogQueue PstLogQueue;

PstLogQueue *pst_log_queue_new(void);

/* These three take NULL. */
PstLogQueue *pst_log_queue_ref(PstLogQueue *queue);
void pst_log_queue_unref(PstLogQueue *queue);

/* With no lock held: logs what has been queued so far, in order, or waits until another thread has.
 * It returns at once to a log handler that was called by a flush. */
void pst_log_queue_flush(PstLogQueue *queue);

/* Copies a message; domain may be NULL. A full queue drops its oldest messages, but fatal ones
 * last.
 */
void pst_log_queue_add(PstLogQueue *queue, const char *domain, guint level, const char *text);

/* In place of a flush: hands the messages to func, in order, for as long as it returns TRUE. A
 * warning tells of those that were dropped. */
typedef gboolean (*PstLogFunc)(const char *domain, guint level, const char *text, gpointer data);
void pst_log_queue_take(PstLogQueue *queue, PstLogFunc func, gpointer data);

#endif
