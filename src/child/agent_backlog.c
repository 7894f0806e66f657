/* Keeping count of batches, and of where they lie in the worker's ring. */
#include "agent_backlog.h"

typedef struct {
    GBytes *records;
    guint count;
    guint64 offset;
} Batch;

static void free_batch(gpointer batch) {
    g_bytes_unref(((Batch *)batch)->records);
    g_free(batch);
}

void pst_backlog_add(PstBacklog *backlog, GBytes *records, guint count) {
    Batch batch = {g_bytes_ref(records), count, 0};
    g_queue_push_tail(&backlog->waiting, g_memdup2(&batch, sizeof batch));
}

gboolean pst_backlog_has_waiting(const PstBacklog *backlog) {
    return backlog->waiting.length > 0;
}

/* A batch is taken to need its room until its last item has finished. */
gboolean pst_backlog_take(PstBacklog *backlog, PstItems *items) {
    Batch *batch = g_queue_peek_head(&backlog->waiting);
    const Batch *oldest = g_queue_peek_head(&backlog->given);
    if (batch == NULL)
        return FALSE;
    gsize size;
    const guint8 *records = g_bytes_get_data(batch->records, &size);
    if (oldest != NULL && (backlog->n_given + batch->count > PST_MAX_OUTSTANDING ||
                           backlog->offset - oldest->offset + size > PST_MAX_OUTSTANDING_BYTES))
        return FALSE;

    *items = (PstItems){batch->count, records, (guint)size, backlog->offset, NULL};
    batch->offset = backlog->offset;
    backlog->offset += size;
    backlog->n_given += batch->count;
    g_queue_push_tail_link(&backlog->given, g_queue_pop_head_link(&backlog->waiting));
    return TRUE;
}

void pst_backlog_finish(PstBacklog *backlog, guint n) {
    backlog->n_given -= n;
    backlog->n_finished += n;
    for (Batch *batch; (batch = g_queue_peek_head(&backlog->given)) != NULL &&
                       batch->count <= backlog->n_finished;) {
        backlog->n_finished -= batch->count;
        free_batch(g_queue_pop_head(&backlog->given));
    }
}

void pst_backlog_keep(PstBacklog *backlog, guint n) {
    g_queue_clear_full(&backlog->waiting, free_batch);
    while (backlog->n_given > n) {
        Batch *batch = g_queue_peek_tail(&backlog->given);
        guint n_dropped = MIN(batch->count, backlog->n_given - n);
        const guint8 *records = g_bytes_get_data(batch->records, NULL);
        gsize size = 0;
        batch->count -= n_dropped;
        for (guint i = 0; i < batch->count; i++)
            size += pst_record_get_length(records + size);
        backlog->offset = batch->offset + size;
        backlog->n_given -= n_dropped;
        if (batch->count == 0)
            free_batch(g_queue_pop_tail(&backlog->given));
    }
    pst_backlog_finish(backlog, 0);
}
