/* Reading a child's log messages and the record of its crash. */
#include "journal.h"

#include "platform/crash.h"
#include "platform/memory.h"
#include "src/config/settings.h"
#include "src/wire/journal.h"

#include <string.h>

/* So that a child that logs without end cannot keep us from the others, or from our deadlines. The
 * second is more than a link holds. */
#define MAX_BYTES_PER_ADVANCE ((gsize)32 << 10)
#define MAX_BYTES_PER_DRAIN ((gsize)2 << 20)

#define LOG_OVERHEAD 64

gboolean pst_journal_open(PstJournal *journal, const ProcstartLauncher *launcher,
                          PstLogQueue *queue, PstOutbox *outbox, GError **error) {
    gboolean wants_backtrace = FALSE;
    if (!pst_setting_get_backtrace(&wants_backtrace, error))
        return FALSE;
    if (wants_backtrace || launcher->backtrace) {
        journal->crash_memory = pst_memory_new(PST_CRASH_RECORD_SIZE, error);
        if (journal->crash_memory == NULL)
            return FALSE;
    }

    PstObject *theirs = NULL;
    if (queue != NULL && !pst_link_new_pair(&journal->logs.link, &theirs, error))
        return FALSE;
    journal->queue = pst_log_queue_ref(queue);
    journal->logs.inbox.limit = PST_MAX_LOG_TEXT + PST_MAX_LOG_DOMAIN + LOG_OVERHEAD;
    if (theirs != NULL || journal->crash_memory != NULL)
        pst_journal_add(outbox, theirs, journal->crash_memory);
    pst_object_unref(theirs);
    return TRUE;
}

void pst_journal_clear(PstJournal *journal) {
    pst_connection_close(&journal->logs);
    g_clear_pointer(&journal->queue, pst_log_queue_unref);
    g_clear_pointer(&journal->crash_memory, pst_object_unref);
}

/* A child that finds the link closed logs by itself again. */
static gboolean read_messages(PstJournal *journal, gsize most_bytes) {
    PstConnection *logs = &journal->logs;
    gsize n_bytes = 0;
    while (logs->link != NULL && n_bytes < most_bytes) {
        PstFrame frame;
        PstIo io = pst_inbox_read(&logs->inbox, logs->link, FALSE, &frame, NULL);
        if (io == PST_IO_AGAIN)
            break;
        n_bytes += PST_FRAME_HEADER_SIZE;
        if (io == PST_IO_DONE) {
            n_bytes += frame.body.size;
            io = pst_log_message_read(&frame, journal->queue) ? PST_IO_DONE : PST_IO_FAILED;
            pst_frame_clear(&frame);
        }
        if (io == PST_IO_FAILED)
            pst_log_queue_add(journal->queue, G_LOG_DOMAIN, G_LOG_LEVEL_WARNING,
                              "A child's log messages cannot be read, and are not forwarded any "
                              "more. Check whether it writes to a descriptor that is not its own.");
        if (io != PST_IO_DONE)
            pst_connection_close(logs);
    }
    return n_bytes > 0;
}

gboolean pst_journal_advance(PstJournal *journal, const PstWaitSet *fired) {
    const PstConnection *logs = &journal->logs;
    return logs->link != NULL &&
           (pst_wait_set_fired(fired, logs->link) || pst_inbox_has_frame(&logs->inbox)) &&
           read_messages(journal, MAX_BYTES_PER_ADVANCE);
}

gboolean pst_journal_drain(PstJournal *journal) {
    return read_messages(journal, MAX_BYTES_PER_DRAIN);
}

void pst_journal_prepare(const PstJournal *journal, PstWaitSet *set) {
    if (journal->logs.link == NULL)
        return;
    pst_connection_prepare(&journal->logs, set);
    if (pst_inbox_has_frame(&journal->logs.inbox))
        pst_wait_set_wake_by(set, 0);
}

PstBacktrace *pst_journal_read_crash(const PstJournal *journal) {
    gsize size;
    const char *shared =
        journal->crash_memory != NULL ? pst_memory_get_data(journal->crash_memory, &size) : "";
    if (*shared == '\0')
        return NULL;
    char *record = g_strndup(shared, PST_CRASH_RECORD_SIZE);
    return pst_backtrace_new(g_realloc(record, strlen(record) + 1));
}
