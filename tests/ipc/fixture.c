#include "tests/ipc/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>

#ifdef G_OS_WIN32
#include <io.h>
#else
#include <pthread.h>
#include <unistd.h>
#endif

Pair new_pair(void) {
    GError *error = NULL;
    Pair pair;

    ASSERT_OK(procstart_channel_new_pair(&pair.near, &pair.far, &error), error);
    return pair;
}

void clear_pair(Pair *pair) {
    procstart_clear(channel, &pair->near);
    procstart_clear(channel, &pair->far);
}

void send_int(ProcstartChannel *channel, int number) {
    GError *error = NULL;
    ASSERT_OK(procstart_channel_send(channel, int, &number, -1, &error), error);
}

int receive_int(ProcstartChannel *channel) {
    GError *error = NULL;
    int number;

    ASSERT_OK(procstart_channel_receive(channel, int, &number, -1, &error), error);
    return number;
}

void assert_receive_gives(ProcstartChannel *channel, ProcstartError code) {
    GError *error = NULL;
    int number = 1;

    ck_assert(!procstart_channel_receive(channel, int, &number, 0, &error));
    ASSERT_ERROR(&error, code);
    ck_assert_int_eq(number, 0);
}

GBytes *new_message(gsize size, int serial) {
    enum {
        PERIOD = 251
    };
    guint8 *data = g_malloc(size);

    /* The period is a prime, so that a shift by any number of blocks shows. */
    for (gsize i = 0; i < MIN(size, PERIOD); i++)
        data[i] = (guint8)(i + size + (gsize)serial * 7);
    for (gsize done = PERIOD; done < size; done *= 2)
        memcpy(data + done, data, MIN(done, size - done));
    return g_bytes_new_take(data, size);
}

gboolean is_message(GBytes *bytes, gsize size, int serial) {
    g_autoptr(GBytes) expected = new_message(size, serial);
    return bytes && g_bytes_equal(bytes, expected);
}

PROCSTART_DEFINE_STRUCT(Flood, PROCSTART_FIELD(Flood, channel, channel),
                        PROCSTART_FIELD(Flood, size, size), PROCSTART_FIELD(Flood, count, int));

gboolean send_flood(const Flood *order, GError **error) {
    for (int serial = 0; serial != order->count; serial++) {
        g_autoptr(GBytes) message = new_message(order->size, serial);

        if (!procstart_channel_send(order->channel, bytes, &message, -1, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean flood(const Flood *order, G_GNUC_UNUSED void *result, GError **error) {
    return send_flood(order, error);
}
PROCSTART_DEFINE_TASK(flood, Flood, none);

ProcstartProcess *start_flood(Pair *pair, gsize size, int count) {
    Flood order = {pair->far, size, count};
    GError *error = NULL;
    ProcstartProcess *child = procstart_start(NULL, flood, &order, &error);

    ASSERT_OK(child, error);
    procstart_clear(channel, &pair->far);
    return child;
}

static gboolean count_on(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result,
                         GError **error) {
    g_autoptr(GError) end = NULL;
    int number;

    while (procstart_channel_receive(*channel, int, &number, -1, &end)) {
        number++;
        if (!procstart_channel_send(*channel, int, &number, -1, error))
            return FALSE;
    }
    return g_error_matches(end, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED);
}
PROCSTART_DEFINE_TASK(count_on, channel, none);

ProcstartHandle *new_file(const char *name, const char *text) {
    GError *error = NULL;

    ASSERT_OK(g_file_set_contents_full(test_tmp_path(name), text, -1, G_FILE_SET_CONTENTS_NONE,
                                       0600, &error),
              error);
    int fd = g_open(test_tmp_path(name), O_RDWR, 0);
    ProcstartHandle *handle = procstart_handle_new(fd, &error);
    ASSERT_OK(handle, error);
    ASSERT_OK(g_close(fd, &error), error);
    return handle;
}

const char *read_some(ProcstartHandle *handle, int size) {
    char text[64] = "";

    if (read(procstart_handle_get_fd(handle), text, MIN(size, 63)) < 0)
        return g_strerror(errno);
    return g_intern_string(text);
}

ProcstartShared *new_shared(gsize size) {
    GError *error = NULL;
    ProcstartShared *shared = procstart_shared_new(size, &error);

    ASSERT_OK(shared, error);
    return shared;
}

ProcstartLock *new_lock(guint n_holders) {
    GError *error = NULL;
    ProcstartLock *lock = procstart_lock_new(n_holders, &error);

    ASSERT_OK(lock, error);
    return lock;
}

#ifndef G_OS_WIN32

void cancel_after_a_moment(GThreadFunc body, gpointer data) {
    pthread_t thread;
    void *result = NULL;

    if (test_is_under("asan"))
        SKIP("AddressSanitizer trips over the frames that a cancellation unwinds");
    ck_assert_int_eq(pthread_create(&thread, NULL, body, data), 0);
    g_usleep(20000);
    ck_assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    ck_assert_ptr_eq(result, PTHREAD_CANCELED);
}

#endif
