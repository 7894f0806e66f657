/* Telling a worker, or a node's agent, of what a pool's workers have in common. */
#include "transport.h"

void pst_worker_setup_queue_initializer(const PstWorkerSetup *setup, PstOutbox *outbox) {
    if (setup->initializer == NULL)
        return;
    pst_description_add(outbox, setup->initializer);
    pst_out_of_line_queue(setup->initializer_arg, outbox);
}

void pst_worker_setup_queue_tasks(const PstWorkerSetup *setup, guint *n_queued, PstOutbox *outbox) {
    while (*n_queued < setup->tasks->len)
        pst_description_add(outbox, g_ptr_array_index(setup->tasks, (*n_queued)++));
}
