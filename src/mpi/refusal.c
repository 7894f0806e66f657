/* Writing the one frame that procstart-mpi ever puts into a stream. */
#include "refusal.h"

#include "src/wire/protocol.h"

/* Nothing has been written to the link yet, so it has room. */
void pst_refuse_stream(PstObject *link, GError *failure) {
    PstOutbox outbox = {.pieces = NULL};
    pst_failure_add(&outbox, PST_STAGE_STARTING, failure);
    pst_outbox_write(&outbox, link, NULL);
    pst_outbox_clear(&outbox);
    g_error_free(failure);
}
