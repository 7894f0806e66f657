/* The link and its batches, where they do work that a Unix kernel would do. */
#include "platform/windows/ring.h"

#include "platform/file.h"
#include "platform/memory.h"
#include "platform/wait.h"
#include "tests/support/test.h"

static PstObject *near_end, *far_end;

static void open_pair(PstObject **a, PstObject **b) {
    GError *error = NULL;
    ASSERT_OK(pst_link_new_pair(a, b, &error), error);
}

static PstIo write_byte(PstObject *link, PstObject *object) {
    gsize moved;
    return pst_link_write(link, &(PstSpan){"x", 1}, 1, &object, object != NULL, &moved, NULL);
}

static PstIo read_byte(PstObject *link) {
    char byte;
    gsize moved;
    return pst_link_read(link, &byte, 1, FALSE, &moved, NULL);
}

static GPollFD get_pollfd(PstObject *link) {
    GError *error = NULL;
    GPollFD pollfd;
    ASSERT_OK(pst_object_get_pollfd(link, &pollfd, &error), error);
    return pollfd;
}

static gpointer watch_briefly(gpointer link) {
    pst_wait(&(PstWaitItem){.object = link}, 1, 1000);
    return NULL;
}

TEST(readiness_is_exact_after_the_thread_that_first_waited_has_exited) {
    open_pair(&near_end, &far_end);
    g_thread_join(g_thread_new("waiter", watch_briefly, near_end));
    GPollFD pollfd = get_pollfd(near_end);
    ck_assert_int_eq(g_poll(&pollfd, 1, 0), 0);
    ck_assert_int_eq(write_byte(far_end, NULL), PST_IO_DONE);
    ck_assert_int_eq(write_byte(far_end, NULL), PST_IO_DONE);
    for (int left = 2; left > 0; left--) {
        ck_assert_int_eq(g_poll(&pollfd, 1, 0), 1);
        ck_assert_int_eq(read_byte(near_end), PST_IO_DONE);
    }
    ck_assert_int_eq(g_poll(&pollfd, 1, 0), 0);
    pst_object_unref(far_end);
    ck_assert_int_eq(g_poll(&pollfd, 1, -1), 1);
    ck_assert_int_eq(read_byte(near_end), PST_IO_CLOSED);
    ck_assert_int_eq(g_poll(&pollfd, 1, 0), 1);
}

TEST(a_full_link_has_room_again_after_a_read) {
    static char block[PST_RING_LEAST_ROOM];
    PstSpan span = {block, sizeof block};
    gsize moved;
    open_pair(&near_end, &far_end);
    ck_assert_int_eq(write_byte(near_end, NULL), PST_IO_DONE);
    while (pst_link_write(near_end, &span, 1, NULL, 0, &moved, NULL) == PST_IO_DONE)
        ck_assert_uint_eq(moved, sizeof block);

    PstWaitItem room = {.object = near_end, .writing = TRUE};
    pst_wait(&room, 1, 0);
    ck_assert(!room.fired);
    ck_assert_int_eq(read_byte(far_end), PST_IO_DONE);
    pst_wait(&room, 1, -1);
    ck_assert_int_eq(pst_link_write(near_end, &span, 1, NULL, 0, &moved, NULL), PST_IO_DONE);
}

static gpointer abandon_mutex(gpointer mutex) {
    WaitForSingleObject(mutex, INFINITE);
    return NULL;
}

TEST(a_writer_that_dies_holding_the_mutex_does_not_stop_the_link) {
    open_pair(&near_end, &far_end);
    g_thread_join(g_thread_new("writer", abandon_mutex, near_end->handles[PST_LINK_OUT_LOCK]));
    ck_assert_int_eq(write_byte(near_end, NULL), PST_IO_DONE);
    ck_assert_int_eq(read_byte(far_end), PST_IO_DONE);
}

TEST(batches_arrive_in_order_when_there_are_more_than_the_ring_holds) {
    GPtrArray *objects = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    GError *error = NULL;
    gsize sent = 0, size;
    open_pair(&near_end, &far_end);
    for (gsize received = 0; received < PST_RING_TICKETS + 50; received++) {
        for (PstIo io = PST_IO_DONE; io == PST_IO_DONE; sent += io == PST_IO_DONE) {
            PstObject *memory = pst_memory_new(sent, NULL);
            io = write_byte(near_end, memory);
            pst_object_unref(memory);
        }
        ck_assert_int_eq(read_byte(far_end), PST_IO_DONE);
        ASSERT_OK(pst_link_claim(far_end, 1, objects, &error), error);
        ASSERT_OK(pst_memory_accept(objects->pdata[received], &error), error);
        pst_memory_get_data(objects->pdata[received], &size);
        ck_assert_uint_eq(size, received);
    }
    g_ptr_array_unref(objects);
}

/* The first ring is the one that the first end of a pair reads. */
static PstRing *map_first_ring(PstObject *link) {
    enum {
        HEADER_SIZE = 64
    };
    guint8 *view = pst_section_map(link->handles[PST_LINK_SECTION], 0, NULL);
    return (PstRing *)(view + HEADER_SIZE);
}

TEST(a_replayed_or_altered_ticket_closes_no_handle) {
    GPtrArray *objects = g_ptr_array_new();
    GError *error = NULL;
    open_pair(&near_end, &far_end);
    PstRing *ring = map_first_ring(near_end);
    ck_assert_int_eq(write_byte(far_end, pst_memory_new(1, NULL)), PST_IO_DONE);
    ck_assert_int_eq(read_byte(near_end), PST_IO_DONE);
    ASSERT_OK(pst_link_claim(near_end, 1, objects, &error), error);
    ck_assert_int_eq(write_byte(near_end, objects->pdata[0]), PST_IO_DONE);

    int before = test_count_descriptors();
    for (guint32 value = 0; value < 1024; value += 4) {
        ring->taken = 0;
        ring->stubs[0].ticket.manifest = value;
        ck_assert_int_eq(read_byte(near_end), PST_IO_DONE);
        ck_assert(!pst_link_claim(near_end, 1, objects, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE);
    }
    ck_assert_int_eq(test_count_descriptors(), before);
    ck_assert_int_eq(read_byte(far_end), PST_IO_DONE);
    ASSERT_OK(pst_link_claim(far_end, 1, objects, &error), error);
}

TEST(positions_that_are_garbage_fail_the_read_and_the_write) {
    GError *error = NULL;
    char byte;
    gsize moved;
    open_pair(&near_end, &far_end);
    map_first_ring(near_end)->written = PST_RING_BYTES + 1;
    ck_assert_int_eq(pst_link_read(near_end, &byte, 1, TRUE, &moved, &error), PST_IO_FAILED);
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "overwritten");
    ck_assert_int_eq(write_byte(far_end, NULL), PST_IO_FAILED);
}

static gboolean linger(ProcstartChannel *const *channel, void *result, GError **error) {
    (void)result;
    if (procstart_channel_send(*channel, int, &(int){1}, -1, error))
        Sleep(INFINITE);
    return FALSE;
}
PROCSTART_DEFINE_TASK(linger, channel, none);

TEST(an_unclaimed_end_is_closed_when_its_last_receiver_is_killed) {
    GError *error = NULL;
    ProcstartChannel *ours, *theirs, *kept, *sent;
    int value;
    ASSERT_OK(procstart_channel_new_pair(&ours, &theirs, &error), error);
    ASSERT_OK(procstart_channel_new_pair(&kept, &sent, &error), error);
    ProcstartProcess *child = procstart_start(NULL, linger, &theirs, &error);
    ASSERT_OK(child, error);
    ASSERT_OK(procstart_channel_receive(ours, int, &value, -1, &error), error);
    ASSERT_OK(procstart_channel_send(ours, channel, &sent, -1, &error), error);
    procstart_channel_unref(ours);
    procstart_channel_unref(theirs);
    procstart_channel_unref(sent);
    ck_assert(!procstart_channel_receive(kept, int, &value, 0, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIMED_OUT);

    test_kill(procstart_process_get_pid(child));
    ck_assert(!procstart_channel_receive(kept, int, &value, -1, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_CLOSED);
    procstart_process_free(child);
}

static gboolean post(ProcstartChannel *const *channel, void *result, GError **error) {
    (void)result;
    ProcstartShared *shared = procstart_shared_new(12345, error);
    gboolean ok = shared != NULL && procstart_channel_send(*channel, shared, &shared, -1, error);
    g_clear_pointer(&shared, procstart_shared_unref);
    return ok;
}
PROCSTART_DEFINE_TASK(post, channel, none);

static gboolean delegate(ProcstartChannel *const *channel, void *result, GError **error) {
    return procstart_call(NULL, post, channel, result, error);
}
PROCSTART_DEFINE_TASK(delegate, channel, none);

static gboolean collect(ProcstartChannel *const *channel, gsize *size, GError **error) {
    ProcstartShared *shared;
    if (!procstart_channel_receive(*channel, shared, &shared, -1, error))
        return FALSE;
    procstart_shared_get_data(shared, size);
    procstart_shared_unref(shared);
    return TRUE;
}
PROCSTART_DEFINE_TASK(collect, channel, size);

TEST(a_batch_outlives_its_sender_and_the_senders_parent) {
    GError *error = NULL;
    ProcstartChannel *a, *b;
    gsize size;
    ASSERT_OK(procstart_channel_new_pair(&a, &b, &error), error);
    ASSERT_OK(procstart_call(NULL, delegate, &a, (void *)NULL, &error), error);
    ASSERT_OK(procstart_call(NULL, collect, &b, &size, &error), error);
    ck_assert_uint_eq(size, 12345);
}

static gboolean post_on_request(ProcstartChannel *const *channel, void *result, GError **error) {
    int request;
    return procstart_channel_receive(*channel, int, &request, -1, error) &&
           post(channel, result, error);
}
PROCSTART_DEFINE_TASK(post_on_request, channel, none);

/* Its own child is started while the first process still runs, and sends only after that is gone.
 */
static gboolean outlive(const gint64 *first, void *result, GError **error) {
    ProcstartChannel *a, *b;
    gsize size = 0;
    if (!procstart_channel_new_pair(&a, &b, error))
        return FALSE;
    ProcstartProcess *child = procstart_start(NULL, post_on_request, &a, error);
    if (child == NULL || !g_file_set_contents(test_tmp_path("started"), "", 0, error))
        return FALSE;
    while (test_is_running(*first))
        Sleep(1);
    return procstart_channel_send(b, int, &(int){1}, -1, error) &&
           procstart_process_join(child, post_on_request, result, error) &&
           collect(&b, &size, error) && size == 12345 &&
           g_file_set_contents(test_tmp_path("received"), "", 0, error);
}
PROCSTART_DEFINE_TASK(outlive, int64, none);

SCENARIO(leave_a_detached_child) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_set_detached(launcher, TRUE);
    ck_assert_ptr_nonnull(procstart_start(launcher, outlive, &(gint64){test_get_pid()}, NULL));
    WAIT_UNTIL(g_file_test(test_tmp_path("started"), G_FILE_TEST_EXISTS));
}

TEST(a_detached_process_holds_batches_once_its_parent_is_gone) {
    ASSERT_SCENARIO(leave_a_detached_child, NULL);
    WAIT_UNTIL(g_file_test(test_tmp_path("received"), G_FILE_TEST_EXISTS));
}

static gboolean mark_size(ProcstartShared *const *shared, void *result, GError **error) {
    gsize size;
    (void)result;
    procstart_shared_get_data(*shared, &size);
    return size == 777 && g_file_set_contents(test_tmp_path("received"), "", 0, error);
}
PROCSTART_DEFINE_TASK(mark_size, shared, none);

SCENARIO(start_a_detached_child_and_vanish) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    ProcstartShared *shared = procstart_shared_new(777, NULL);
    procstart_launcher_set_detached(launcher, TRUE);
    TerminateProcess(GetCurrentProcess(),
                     procstart_start(launcher, mark_size, &shared, NULL) == NULL);
}

TEST(the_handles_of_an_argument_reach_a_detached_child_whose_parent_is_gone) {
    ASSERT_SCENARIO(start_a_detached_child_and_vanish, NULL);
    WAIT_UNTIL(g_file_test(test_tmp_path("received"), G_FILE_TEST_EXISTS));
}

static guint8 outgoing[300000];

static gpointer begin_write(gpointer pipe) {
    gsize moved;
    pst_pipe_write(pipe, outgoing, sizeof outgoing, &moved, NULL);
    return GSIZE_TO_POINTER(moved);
}

static gpointer read_to_end(gpointer file) {
    GByteArray *all = g_byte_array_new();
    guint8 chunk[1000];
    DWORD count;
    while (ReadFile(((PstObject *)file)->handles[0], chunk, sizeof chunk, &count, NULL))
        g_byte_array_append(all, chunk, count);
    return all;
}

TEST(a_nonblocking_write_goes_on_after_its_thread_has_exited) {
    GError *error = NULL;
    PstObject *ours, *theirs;
    for (gsize i = 0; i < sizeof outgoing; i++)
        outgoing[i] = (guint8)(i % 251);
    ASSERT_OK(pst_pipe_new(PST_PIPE_NONBLOCKING, TRUE, &ours, &theirs, &error), error);
    gsize done = GPOINTER_TO_SIZE(g_thread_join(g_thread_new("writer", begin_write, ours))), moved;
    GThread *reader = g_thread_new("reader", read_to_end, theirs);
    for (; done < sizeof outgoing; done += moved) {
        pst_wait(&(PstWaitItem){.object = ours, .writing = TRUE}, 1, -1);
        ck_assert_int_le(
            pst_pipe_write(ours, outgoing + done, sizeof outgoing - done, &moved, NULL),
            PST_IO_AGAIN);
    }
    pst_object_unref(ours);
    GByteArray *all = g_thread_join(reader);
    ck_assert_uint_eq(all->len, sizeof outgoing);
    ck_assert_int_eq(memcmp(all->data, outgoing, sizeof outgoing), 0);
}
