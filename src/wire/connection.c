/* Using a link without ever blocking on it. */
#include "connection.h"

gboolean pst_connection_flush(PstConnection *connection, GError **error) {
    if (pst_outbox_is_empty(&connection->outbox))
        return TRUE;
    PstIo io = connection->link != NULL
                   ? pst_outbox_write(&connection->outbox, connection->link, error)
                   : PST_IO_CLOSED;
    if (io == PST_IO_CLOSED)
        pst_outbox_clear(&connection->outbox);
    return io != PST_IO_FAILED;
}

void pst_connection_prepare(const PstConnection *connection, PstWaitSet *set) {
    gboolean is_writing = !pst_outbox_is_empty(&connection->outbox);
    pst_wait_set_read(set, connection->link);
    if (is_writing)
        pst_wait_set_write(set, connection->link);
    set->is_in_transfer |= is_writing || connection->inbox.in_body;
}

void pst_connection_close(PstConnection *connection) {
    g_clear_pointer(&connection->link, pst_object_unref);
    pst_outbox_clear(&connection->outbox);
    pst_inbox_clear(&connection->inbox);
}
