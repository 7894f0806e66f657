/* Messages over a ProcstartChannel: an int64 for 8 bytes, and a GBytes for more. */
#include <procstart.h>
#include <string.h>

#include "stream.h"

static ProcstartChannel *end;

void stream_send(const void *data, size_t size) {
    if (size == sizeof(gint64)) {
        CHECK(procstart_channel_send(end, int64, (const gint64 *)data, -1, NULL));
        return;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    CHECK(procstart_channel_send(end, bytes, &bytes, -1, NULL));
}

int64_t stream_receive(size_t size) {
    g_autoptr(GBytes) bytes = NULL;
    gint64 serial;
    if (size == sizeof serial)
        return procstart_channel_receive(end, int64, &serial, -1, NULL) ? serial : -1;
    if (!procstart_channel_receive(end, bytes, &bytes, -1, NULL))
        return -1;
    CHECK(g_bytes_get_size(bytes) == size);
    memcpy(&serial, g_bytes_get_data(bytes, NULL), sizeof serial);
    return serial;
}

typedef struct {
    ProcstartChannel *end;
    gsize size, burst;
} Order;
PROCSTART_DEFINE_STRUCT(Order, PROCSTART_FIELD(Order, end, channel),
                        PROCSTART_FIELD(Order, size, size), PROCSTART_FIELD(Order, burst, size));

static gboolean serve(const Order *order, G_GNUC_UNUSED void *none, G_GNUC_UNUSED GError **error) {
    end = order->end;
    stream_serve(order->size, order->burst);
    return TRUE;
}
PROCSTART_DEFINE_TASK(serve, Order, none);

void stream_connect(size_t size, size_t burst) {
    static ProcstartProcess *child;
    Order order = {NULL, size, burst};
    CHECK(procstart_channel_new_pair(&end, &order.end, NULL));
    CHECK((child = procstart_start(NULL, serve, &order, NULL)) != NULL);
    procstart_channel_unref(order.end);
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    return stream_main(argc, argv);
}
