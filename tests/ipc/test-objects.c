/* Handles, channel ends and shared memory inside arguments, results and messages. */
#include "tests/ipc/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#ifdef G_OS_WIN32
#include <io.h>
#define pipe(fds) _pipe(fds, 4096, _O_BINARY)
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

static gboolean read_three(ProcstartHandle *const *handle, char **text,
                           G_GNUC_UNUSED GError **error) {
    *text = g_strdup(*handle ? read_some(*handle, 3) : "no handle");
    return TRUE;
}
PROCSTART_DEFINE_TASK(read_three, handle, string);

static void assert_child_reads(ProcstartHandle *handle, const char *expected) {
    g_autofree char *text = NULL;
    GError *error = NULL;

    ASSERT_OK(procstart_call(NULL, read_three, &handle, &text, &error), error);
    ck_assert_str_eq(text, expected);
}

TEST(all_copies_of_a_handle_share_one_position) {
    g_autoptr(ProcstartHandle) handle = new_file("letters", "abcdefghi");

    ck_assert_str_eq(read_some(handle, 2), "ab");
    assert_child_reads(handle, "cde");
    assert_child_reads(handle, "fgh");
    ck_assert_str_eq(read_some(handle, 9), "i");
    assert_child_reads(NULL, "no handle");
}

TEST(a_handle_needs_an_open_descriptor) {
    static const int bad[] = {-1, 999, G_MAXINT};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
        ck_assert_ptr_null(procstart_handle_new(bad[i], &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG);
    }
}

static gboolean write_greeting(ProcstartHandle *const *handle, G_GNUC_UNUSED void *result,
                               G_GNUC_UNUSED GError **error) {
    return write(procstart_handle_get_fd(*handle), "hello", 5) == 5;
}
PROCSTART_DEFINE_TASK(write_greeting, handle, none);

TEST(a_pipe_ends_with_the_last_reference_to_its_handle) {
    GError *error = NULL;
    int fds[2];

    ck_assert_int_eq(pipe(fds), 0);
    g_autoptr(ProcstartHandle) reader = procstart_handle_new(fds[0], &error);
    ProcstartHandle *writer = procstart_handle_new(fds[1], &error);
    ck_assert(close(fds[0]) == 0 && close(fds[1]) == 0);

    procstart_handle_unref(procstart_handle_ref(writer));
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, write_greeting, &writer, &error);
    procstart_handle_unref(writer);
    ck_assert_str_eq(read_some(reader, 9), "hello");
    ck_assert_str_eq(read_some(reader, 9), "");
    ASSERT_OK(procstart_process_join(child, write_greeting, NULL, &error), error);
}

/* The objects in place i hold the number i. An odd count comes with a large ballast. */
typedef struct {
    ProcstartHandle **handles;
    ProcstartChannel **channels;
    ProcstartShared **memories;
    int n;
    GBytes *ballast;
} Crate;
PROCSTART_DEFINE_STRUCT(Crate, PROCSTART_FIELD_ARRAY(Crate, handles, n, handle),
                        PROCSTART_FIELD_ARRAY(Crate, channels, n, channel),
                        PROCSTART_FIELD_ARRAY(Crate, memories, n, shared),
                        PROCSTART_FIELD(Crate, ballast, bytes));

static ProcstartHandle *new_numbered_handle(int number, GError **error) {
    int fds[2];

    if (pipe(fds) != 0)
        return NULL;
    gboolean written = write(fds[1], &number, sizeof number) == sizeof number;
    ProcstartHandle *handle = written ? procstart_handle_new(fds[0], error) : NULL;
    close(fds[0]);
    close(fds[1]);
    return handle;
}

static gboolean add_objects(Crate *crate, int i, GError **error) {
    g_autoptr(ProcstartChannel) other_end = NULL;

    if (!(crate->handles[i] = new_numbered_handle(i, error)) ||
        !(crate->memories[i] = procstart_shared_new(sizeof i, error)) ||
        !procstart_channel_new_pair(&crate->channels[i], &other_end, error))
        return FALSE;
    memcpy(procstart_shared_get_data(crate->memories[i], NULL), &i, sizeof i);
    return procstart_channel_send(other_end, int, &i, -1, error);
}

static gboolean pack(const int *n, Crate *crate, GError **error) {
    *crate = (Crate){g_new0(ProcstartHandle *, *n), g_new0(ProcstartChannel *, *n),
                     g_new0(ProcstartShared *, *n), *n, new_message(*n % 2 ? 300000 : 0, 0)};
    for (int i = 0; i < *n; i++) {
        if (!add_objects(crate, i, error))
            return FALSE;
    }
    return TRUE;
}
PROCSTART_DEFINE_TASK(pack, int, Crate);

/* Counts the places whose three objects all hold the right number. */
static gboolean unpack(const Crate *crate, int *right, GError **error) {
    *right = 0;
    for (int i = 0; i < crate->n; i++) {
        int from_handle = -1, from_channel;

        if (read(procstart_handle_get_fd(crate->handles[i]), &from_handle, sizeof i) < 0 ||
            !procstart_channel_receive(crate->channels[i], int, &from_channel, 0, error))
            return FALSE;
        *right += from_handle == i && from_channel == i &&
                  *(int *)procstart_shared_get_data(crate->memories[i], NULL) == i;
    }
    return is_message(crate->ballast, crate->n % 2 ? 300000 : 0, 0);
}
PROCSTART_DEFINE_TASK(unpack, Crate, int);

static gboolean post(const Flood *order, G_GNUC_UNUSED void *result, GError **error) {
    Crate crate;
    gboolean ok = pack(&order->count, &crate, error) &&
                  procstart_channel_send(order->channel, Crate, &crate, -1, error);

    procstart_clear(Crate, &crate);
    return ok;
}
PROCSTART_DEFINE_TASK(post, Flood, none);

static void assert_unpacks(Crate *crate, int n) {
    GError *error = NULL;
    int right;

    ASSERT_OK(unpack(crate, &right, &error), error);
    ck_assert_int_eq(right, n);
    procstart_clear(Crate, crate);
}

static void cross_as_argument(int n) {
    GError *error = NULL;
    Crate crate;
    int right;

    ASSERT_OK(pack(&n, &crate, &error), error);
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, unpack, &crate, &error);
    ASSERT_OK(child, error);
    procstart_clear(Crate, &crate);
    ASSERT_OK(procstart_process_join(child, unpack, &right, &error), error);
    ck_assert_int_eq(right, n);
}

static void cross_as_result(int n) {
    GError *error = NULL;
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, pack, &n, &error);
    Crate crate;

    ASSERT_OK(child, error);
    ASSERT_OK(procstart_process_wait(child, -1, &error), error);
    ASSERT_OK(procstart_process_join(child, pack, &crate, &error), error);
    assert_unpacks(&crate, n);
}

/* The sender has exited before the message is read. */
static void cross_as_message(int n) {
    g_auto(Pair) pair = new_pair();
    const Flood order = {pair.far, 0, n};
    GError *error = NULL;
    Crate crate;

    ASSERT_OK(procstart_call(NULL, post, &order, NULL, &error), error);
    ASSERT_OK(procstart_channel_receive(pair.near, Crate, &crate, 0, &error), error);
    assert_unpacks(&crate, n);
}

static void cross_every_way(int n) {
    cross_as_argument(n);
    cross_as_result(n);
    cross_as_message(n);
}

TEST(objects_of_every_kind_cross_every_way_and_leave_no_descriptor) {
    cross_every_way(1);

    int descriptors = test_count_descriptors();
    cross_every_way(2);
#ifndef G_OS_WIN32
    /* Around the 240 to 253 descriptors that a socket moves at a time. */
    cross_every_way(80);
    cross_every_way(81);
    cross_every_way(85);
#endif
    WAIT_UNTIL(test_count_descriptors() <= descriptors);
}

#ifdef G_OS_WIN32
static void allow_descriptors(G_GNUC_UNUSED int n) {
}
#else
static void allow_descriptors(int n) {
    struct rlimit limit;

    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = (rlim_t)n;
    if (test_is_under("valgrind"))
        SKIP("valgrind keeps a descriptor limit of its own");
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
        SKIP("the system does not allow %d descriptors", n);
}
#endif

TEST_WITH_TIMEOUT(one_value_holds_nearly_as_many_objects_as_the_process_may, 60) {
    const int n = test_is_under("wine") ? 201 : 1001;

    allow_descriptors(3 * n + 100);
    cross_every_way(n);
}

TEST(an_object_may_be_in_a_value_twice_or_be_null) {
    g_autoptr(ProcstartHandle) handle = new_file("letters", "abcd");
    g_autoptr(ProcstartShared) memory = new_shared(1);
    g_auto(Pair) pair = new_pair();
    const Crate sent = {(ProcstartHandle *[]){handle, NULL, handle},
                        (ProcstartChannel *[]){pair.near, NULL, pair.near},
                        (ProcstartShared *[]){memory, NULL, memory}, 3, NULL};
    GError *error = NULL;
    Crate crate;

    ASSERT_OK(procstart_channel_send(pair.near, Crate, &sent, -1, &error), error);
    ASSERT_OK(procstart_channel_receive(pair.far, Crate, &crate, -1, &error), error);
    ck_assert(!crate.handles[1] && !crate.channels[1] && !crate.memories[1]);
    for (int i = 0; i <= 2; i += 2) {
        ck_assert_str_eq(read_some(crate.handles[i], 2), i ? "cd" : "ab");
        send_int(crate.channels[i], i);
        ck_assert_int_eq(receive_int(pair.far), i);
        ++*(guint8 *)procstart_shared_get_data(crate.memories[i], NULL);
        procstart_clear(handle, &crate.handles[i]);
    }
    ck_assert_int_eq(*(guint8 *)procstart_shared_get_data(memory, NULL), 2);
    procstart_clear(Crate, &crate);
}

TEST(the_objects_of_a_dropped_or_unread_message_are_closed) {
    for (int dropped = 0; dropped < 2; dropped++) {
        g_auto(Pair) carrier = new_pair();
        g_auto(Pair) pair = new_pair();
        GError *error = NULL;

        ASSERT_OK(procstart_channel_send(carrier.near, channel, &pair.far, -1, &error), error);
        procstart_clear(channel, &pair.far);
        if (dropped)
            assert_receive_gives(carrier.far, PROCSTART_ERROR_MISMATCH);
        else
            clear_pair(&carrier);
        ck_assert(!procstart_channel_receive(pair.near, none, NULL, -1, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
    }
}

TEST(the_objects_of_a_result_that_is_never_joined_are_closed) {
    const int n = 5;

    cross_as_result(n);
    int descriptors = test_count_descriptors();
    ProcstartProcess *child = procstart_start(NULL, pack, &n, NULL);
    ck_assert(procstart_process_wait(child, -1, NULL));
    procstart_process_free(child);
    WAIT_UNTIL(test_count_descriptors() <= descriptors);
}

static gboolean relay(ProcstartChannel *const *channel, void *result, GError **error) {
    return procstart_call(NULL, count_on, channel, result, error);
}
PROCSTART_DEFINE_TASK(relay, channel, none);

TEST(a_received_end_can_be_passed_on) {
    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartProcess) child = procstart_start(NULL, relay, &pair.far, NULL);
    GError *error = NULL;

    send_int(pair.near, 1);
    ck_assert_int_eq(receive_int(pair.near), 2);
    clear_pair(&pair);
    ASSERT_OK(procstart_process_join(child, relay, NULL, &error), error);
}

TEST(plain_encoding_refuses_an_object) {
    g_autoptr(ProcstartShared) memory = new_shared(1);
    const Crate crate = {(ProcstartHandle *[]){NULL}, (ProcstartChannel *[]){NULL}, &memory, 1,
                         NULL};
    GError *error = NULL;

    ck_assert_ptr_null(procstart_encode(Crate, &crate, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "Crate.memories[0]");
}

#ifndef G_OS_WIN32

TEST(more_objects_than_the_receiver_may_hold_fail_that_message_alone) {
    g_auto(Pair) pair = new_pair();
    const Flood order = {pair.far, 0, 200};
    GError *error = NULL;
    Crate crate;

    ASSERT_OK(post(&order, NULL, &error), error);
    ASSERT_OK(post(&(Flood){pair.far, 0, 3}, NULL, &error), error);

    int descriptors = test_count_descriptors();
    allow_descriptors(descriptors + 300);
    ck_assert(!procstart_channel_receive(pair.near, Crate, &crate, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_IO);
    /* In the portable build this process, as the sender, watched for the message's receipt. */
    ck_assert_int_eq(test_count_descriptors(), descriptors - test_is_under("portable"));
    ASSERT_OK(procstart_channel_receive(pair.near, Crate, &crate, 0, &error), error);
    assert_unpacks(&crate, 3);
}

TEST(making_an_object_with_no_descriptor_left_is_an_error) {
    g_autoptr(GPtrArray) all =
        g_ptr_array_new_with_free_func((GDestroyNotify)procstart_handle_unref);
    g_autoptr(ProcstartHandle) first = new_file("empty", "");
    g_auto(Pair) pair = new_pair();
    GError *errors[4] = {NULL};
    Pair none = {NULL, NULL};

    allow_descriptors(test_count_descriptors() + 20);
    for (ProcstartHandle *more;
         (more = procstart_handle_new(procstart_handle_get_fd(first), &errors[0]));)
        g_ptr_array_add(all, more);
    ck_assert_ptr_null(procstart_shared_new(1, &errors[1]));
    ck_assert(!procstart_channel_new_pair(&none.near, &none.far, &errors[2]));
    gboolean sent = send_flood(&(Flood){pair.near, 1 << 20, 1}, &errors[3]);
    g_ptr_array_set_size(all, 0);

    for (int i = 0; i < 4 - sent; i++)
        ASSERT_ERROR(&errors[i], PROCSTART_ERROR_IO, g_strerror(EMFILE));
    assert_receive_gives(pair.far, sent ? PROCSTART_ERROR_MISMATCH : PROCSTART_ERROR_TIMED_OUT);
}

TEST(a_program_inherits_no_handle) {
    g_autoptr(ProcstartHandle) handle = new_file("empty", "");
    g_autoptr(ProcstartHandle) copy = NULL;
    g_auto(Pair) pair = new_pair();

    ck_assert(procstart_channel_send(pair.near, handle, &handle, -1, NULL));
    ck_assert(procstart_channel_receive(pair.far, handle, &copy, -1, NULL));
    ck_assert(fcntl(procstart_handle_get_fd(handle), F_GETFD) & FD_CLOEXEC);
    ck_assert(fcntl(procstart_handle_get_fd(copy), F_GETFD) & FD_CLOEXEC);
}

#endif
