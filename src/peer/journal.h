/* The parent's end of a child's journal; see src/wire/journal.h. */
#ifndef PST_PEER_JOURNAL_H
#define PST_PEER_JOURNAL_H

#include "platform/error.h"
#include "src/loop/log_queue.h"
#include "src/start/launcher.h"
#include "src/wire/connection.h"

/* It starts zeroed, and stays so unless the child is to keep one. */
typedef struct {
    PstConnection logs;
    PstLogQueue *queue;
    PstObject *crash_memory;
} PstJournal;

/* Opens what the launcher and PROCSTART_BACKTRACE ask for, and queues the frame that tells the
 * child. Log messages are forwarded, to the queue, unless that is NULL. */
gboolean pst_journal_open(PstJournal *journal, const ProcstartLauncher *launcher,
                          PstLogQueue *queue, PstOutbox *outbox, GError **error);
void pst_journal_clear(PstJournal *journal);

/* Both move messages to the queue, and return whether anything happened. The first takes a share of
 * what has arrived, and the second all that the child has logged so far. */
gboolean pst_journal_advance(PstJournal *journal, const PstWaitSet *fired);
gboolean pst_journal_drain(PstJournal *journal);

void pst_journal_prepare(const PstJournal *journal, PstWaitSet *set);

/* After the child's end: where it crashed, or NULL. */
PstBacktrace *pst_journal_read_crash(const PstJournal *journal);

#endif
