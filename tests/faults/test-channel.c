/* Faults while messages and objects are sent. */
#include "tests/faults/trial.h"

#include <string.h>
#include <unistd.h>

#define SMALL 100
#define LARGE 200000          /* it goes in a block */
#define VAST ((gsize)4 << 20) /* the OS is asked first whether it has room */
#define MANY 250              /* more descriptors than one message of the OS holds */

typedef struct {
    GBytes *bytes;
    ProcstartShared *shared;
    ProcstartHandle **handles;
    int n_handles;
} Parcel;
PROCSTART_DEFINE_STRUCT(Parcel, PROCSTART_FIELD(Parcel, bytes, bytes),
                        PROCSTART_FIELD(Parcel, shared, shared),
                        PROCSTART_FIELD_ARRAY(Parcel, handles, n_handles, handle));

static void parcel_clear(Parcel *parcel) {
    procstart_clear(Parcel, parcel);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

static int file;

static gboolean pack(Parcel *parcel, gsize size, int n_handles, GError **error) {
    *parcel = (Parcel){new_pattern(size), NULL, g_new0(ProcstartHandle *, n_handles), n_handles};
    if (n_handles == 0)
        return TRUE;
    if (!(parcel->shared = procstart_shared_new(sizeof KNOWN_TEXT, error)))
        return FALSE;
    memcpy(procstart_shared_get_data(parcel->shared, NULL), KNOWN_TEXT, sizeof KNOWN_TEXT);
    for (int i = 0; i < n_handles; i++)
        if (!(parcel->handles[i] = procstart_handle_new(file, error)))
            return FALSE;
    return TRUE;
}

static void expect_whole(const Parcel *parcel, gsize size, int n_handles) {
    EXPECT(is_pattern(parcel->bytes, size));
    if (EXPECT(parcel->n_handles == n_handles) && n_handles > 0)
        EXPECT(g_str_equal(procstart_shared_get_data(parcel->shared, NULL), KNOWN_TEXT));
    for (int i = 0; i < parcel->n_handles; i++)
        EXPECT(is_known_file(procstart_handle_get_fd(parcel->handles[i])));
}

/* A failed send has sent nothing. A failed receive leaves its message whole, or drops it whole. */
static void expect_usable(ProcstartChannel *from, ProcstartChannel *to, gboolean may_hold_one,
                          const Parcel *sent) {
    g_auto(Parcel) late = {.bytes = NULL};
    int number = 0;

    if (procstart_channel_receive(to, Parcel, &late, 0, NULL) && EXPECT(may_hold_one))
        expect_whole(&late, g_bytes_get_size(sent->bytes), sent->n_handles);
    EXPECT(procstart_channel_send(from, int, &(int){7}, 0, NULL));
    EXPECT(procstart_channel_receive(to, int, &number, 0, NULL) && number == 7);
}

static gboolean pass(const Parcel *parcel, GError **error) {
    g_autoptr(ProcstartChannel) from = NULL;
    g_autoptr(ProcstartChannel) to = NULL;
    g_auto(Parcel) received = {.bytes = NULL};

    if (!procstart_channel_new_pair(&from, &to, error))
        return FALSE;
    gboolean sent = procstart_channel_send(from, Parcel, parcel, -1, error);
    gboolean ok = sent && procstart_channel_receive(to, Parcel, &received, -1, error);
    faults_end();
    if (ok)
        expect_whole(&received, g_bytes_get_size(parcel->bytes), parcel->n_handles);
    expect_usable(from, to, sent && !ok, parcel);
    return ok;
}

static gboolean pack_and_pass(gsize size, int n_handles, GError **error) {
    g_auto(Parcel) parcel = {.bytes = NULL};

    file = open_known_file();
    if (n_handles < MANY)
        faults_begin();
    gboolean ok = pack(&parcel, size, n_handles, error);
    faults_begin();
    ok = ok && pass(&parcel, error);
    close(file);
    return ok;
}

SWEEP(a_small_message_survives_each_fault) {
    return pack_and_pass(SMALL, 0, error);
}

SWEEP(a_large_message_with_objects_survives_each_fault) {
    return pack_and_pass(LARGE, 2, error);
}

SWEEP(a_vast_message_survives_each_fault) {
    return pack_and_pass(VAST, 0, error);
}

SWEEP(a_message_with_many_handles_survives_each_fault) {
    return pack_and_pass(SMALL, MANY, error);
}

static gboolean take_parcel(ProcstartChannel *const *channel, Parcel *parcel, GError **error) {
    return procstart_channel_send(*channel, int, &(int){7}, -1, error) &&
           procstart_channel_receive(*channel, Parcel, parcel, G_TIME_SPAN_HOUR, error);
}
PROCSTART_DEFINE_TASK(take_parcel, channel, Parcel);

/* The objects go out over a channel, which goes in the argument, and come back in the result. */
SWEEP(objects_that_visit_a_child_survive_each_fault) {
    g_autoptr(ProcstartChannel) ours = NULL;
    ProcstartChannel *theirs = NULL;
    g_auto(Parcel) parcel = {.bytes = NULL};
    g_auto(Parcel) back = {.bytes = NULL};
    int number;

    file = open_known_file();
    gboolean ok =
        pack(&parcel, LARGE, 1, error) && procstart_channel_new_pair(&ours, &theirs, error);
    close(file);
    faults_begin();
    g_autoptr(ProcstartProcess) process =
        ok ? procstart_start(NULL, take_parcel, &theirs, error) : NULL;
    procstart_channel_unref(theirs);
    ok = process && procstart_channel_receive(ours, int, &number, -1, error) &&
         procstart_channel_send(ours, Parcel, &parcel, -1, error) &&
         procstart_process_join(process, take_parcel, &back, error);
    if (ok && EXPECT(number == 7))
        expect_whole(&back, LARGE, 1);
    return ok;
}

/* The sender has to wait for room, and then finds a block that it can use again. */
SWEEP(a_polled_channel_that_fills_up_survives_each_fault) {
    g_autoptr(GBytes) large = new_pattern(LARGE);
    g_autoptr(ProcstartChannel) from = NULL;
    g_autoptr(ProcstartChannel) to = NULL;
    GPollFD pollfd;
    int sent = 0;

    if (!procstart_channel_new_pair(&from, &to, error))
        return FALSE;
    for (int i = 0; i < 12; i++)
        sent += procstart_channel_send(from, bytes, &large, 0, NULL);
    faults_begin();
    if (!procstart_channel_get_pollfd(to, &pollfd, error))
        return FALSE;
    for (int round = 0; round < 2; round++) {
        g_autoptr(GBytes) received = NULL;

        while (procstart_channel_send(from, bytes, &large, 1000, error))
            sent++;
        if (!is_awaited(error, PROCSTART_ERROR_TIMED_OUT) ||
            !procstart_channel_receive(to, bytes, &received, 0, error))
            return FALSE;
        EXPECT(is_pattern(received, LARGE));
    }
    faults_end();
    for (GBytes *rest; procstart_channel_receive(to, bytes, &rest, 0, NULL); sent--)
        g_bytes_unref(rest);
    return EXPECT(sent == 2);
}

static gboolean take_lock(ProcstartLock *const *lock, G_GNUC_UNUSED void *result, GError **error) {
    return procstart_lock_acquire(*lock, -1, NULL, error);
}
PROCSTART_DEFINE_TASK(take_lock, lock, none);

/* The child exits with the lock. No fault may make it seem free before that, or held after. */
SWEEP(a_lock_whose_holder_exits_survives_each_fault) {
    gboolean died = FALSE;

    faults_begin();
    g_autoptr(ProcstartLock) lock = procstart_lock_new(1, error);
    if (!lock || !procstart_call(NULL, take_lock, &lock, NULL, error) ||
        !procstart_lock_acquire(lock, -1, &died, error))
        return FALSE;
    EXPECT(died && !procstart_lock_acquire(lock, 2000, NULL, NULL));
    procstart_lock_release(lock);
    return TRUE;
}
