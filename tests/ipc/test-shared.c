/* Shared memory. */
#include "tests/ipc/fixture.h"

#include <string.h>

/* Checks that the memory is zeroed, fills it, and returns its size. */
static gboolean paint(ProcstartShared *const *shared, gsize *size, G_GNUC_UNUSED GError **error) {
    guint8 *data = procstart_shared_get_data(*shared, size);

    for (gsize i = 0; i < *size; i++) {
        if (data[i])
            return FALSE;
    }
    memset(data, 0xff, *size);
    return TRUE;
}
PROCSTART_DEFINE_TASK(paint, shared, size);

static void assert_child_paints(gsize size) {
    g_autoptr(ProcstartShared) shared = new_shared(size);
    g_autoptr(ProcstartShared) copy = NULL;
    g_auto(Pair) pair = new_pair();
    GError *error = NULL;
    gsize seen;

    ASSERT_OK(procstart_call(NULL, paint, &shared, &seen, &error), error);
    ck_assert_uint_eq(seen, size);
    ASSERT_OK(procstart_channel_send(pair.near, shared, &shared, -1, &error), error);
    ASSERT_OK(procstart_channel_receive(pair.far, shared, &copy, -1, &error), error);

    const guint8 *data = procstart_shared_get_data(copy, &seen);
    ck_assert_uint_eq(seen, size);
    ck_assert(data && (guintptr)data % 64 == 0);
    ck_assert(size == 0 || (data[0] == 0xff && memcmp(data, data + 1, size - 1) == 0));
}

TEST(shared_memory_is_zeroed_and_keeps_its_exact_size) {
    static const gsize sizes[] = {0, 1, 4088, 4089, 4096, 65537, 5 << 20};

    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
        assert_child_paints(sizes[i]);
}

static gboolean answer_in_place(ProcstartShared *const *shared, G_GNUC_UNUSED void *result,
                                G_GNUC_UNUSED GError **error) {
    int *word = procstart_shared_get_data(*shared, NULL);

    g_atomic_int_set(word, 1);
    while (!g_atomic_int_compare_and_exchange(word, 2, 3))
        g_usleep(1000);
    return TRUE;
}
PROCSTART_DEFINE_TASK(answer_in_place, shared, none);

TEST(both_sides_see_each_others_writes_while_the_child_runs) {
    g_autoptr(ProcstartShared) shared = new_shared(sizeof(int));
    G_GNUC_UNUSED g_autoptr(ProcstartProcess) child =
        procstart_start(NULL, answer_in_place, &shared, NULL);
    int *word = procstart_shared_get_data(shared, NULL);

    procstart_shared_unref(procstart_shared_ref(shared));
    WAIT_UNTIL(g_atomic_int_compare_and_exchange(word, 1, 2));
    WAIT_UNTIL(g_atomic_int_get(word) == 3);
}

TEST(more_memory_than_there_is_is_too_large) {
    const gsize sizes[] = {G_MAXSIZE, G_MAXSIZE - 4096, G_MAXSSIZE,
                           sizeof(gsize) > 4 ? G_MAXSIZE >> 19 : G_MAXSIZE - (64 << 20)};
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        ck_assert_ptr_null(procstart_shared_new(sizes[i], &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    }
}

#ifdef __linux__

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(a_file_size_limit_gives_an_error_and_not_a_signal) {
    g_auto(Pair) pair = new_pair();
    g_autoptr(GError) error = NULL;

    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    ck_assert_ptr_null(procstart_shared_new(2 << 20, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
    if (!send_flood(&(Flood){pair.near, 2 << 20, 1}, &error))
        ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE);
}

/* The descriptor behind the only shared memory of about this size. */
static int find_descriptor(gsize size, struct stat *status) {
    for (int fd = 3; fd < 1024; fd++) {
        if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_size >= (off_t)size &&
            status->st_size <= (off_t)size + 65536)
            return fd;
    }
    ck_abort_msg("No descriptor holds the memory");
    return -1;
}

static void need_memfd(void) {
    if (test_is_under("portable"))
        SKIP("without memfd, shared memory lives in /dev/shm and cannot be sealed");
}

TEST(shared_memory_is_unnamed_and_reserved_before_it_is_touched) {
    enum {
        SIZE = 7 << 20
    };
    G_GNUC_UNUSED g_autoptr(ProcstartShared) shared = new_shared(SIZE);
    struct stat status;

    find_descriptor(SIZE, &status);
    if (!test_is_under("gvisor")) /* it counts a link that is not there */
        ck_assert_int_eq(status.st_nlink, 0);
    ck_assert_int_ge(status.st_blocks * 512, SIZE);
}

TEST(no_holder_can_shrink_shared_memory) {
    enum {
        SIZE = 7 << 20
    };
    g_autoptr(ProcstartShared) shared = new_shared(SIZE);
    struct stat status;

    need_memfd();
    ck_assert_int_eq(ftruncate(find_descriptor(SIZE, &status), 0), -1);
    memset(procstart_shared_get_data(shared, NULL), 1, SIZE);
}

static gboolean hold_memory(ProcstartChannel *const *channel, G_GNUC_UNUSED void *result,
                            GError **error) {
    g_autoptr(ProcstartShared) shared = procstart_shared_new(8 << 20, error);

    return shared && procstart_channel_send(*channel, shared, &shared, -1, error) &&
           procstart_channel_receive(*channel, none, NULL, -1, error);
}
PROCSTART_DEFINE_TASK(hold_memory, channel, none);

static void assert_dev_shm_is_empty(void) {
    g_autoptr(GDir) folder = g_dir_open("/dev/shm", 0, NULL);
    ck_assert_ptr_null(g_dir_read_name(folder));
}

TEST(a_tiny_dev_shm_is_not_used_and_killed_holders_leave_no_file) {
    need_memfd();
    if (unshare(CLONE_NEWNS) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
        SKIP("no private mount namespace: %s", g_strerror(errno));
    if (mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/dev/shm", "tmpfs", 0, "size=4k") != 0)
        SKIP("cannot mount in a private namespace: %s", g_strerror(errno));

    g_auto(Pair) pair = new_pair();
    g_autoptr(ProcstartShared) shared = NULL;
    GError *error = NULL;

    assert_child_paints(32 << 20);
    ASSERT_OK(send_flood(&(Flood){pair.far, 8 << 20, 1}, &error), error);
    assert_receive_gives(pair.near, PROCSTART_ERROR_MISMATCH);

    g_autoptr(ProcstartProcess) holder = procstart_start(NULL, hold_memory, &pair.far, &error);
    ASSERT_OK(procstart_channel_receive(pair.near, shared, &shared, -1, &error), error);
    assert_dev_shm_is_empty();
    test_kill(procstart_process_get_pid(holder));
    ASSERT_OK(procstart_process_wait(holder, -1, &error), error);
    procstart_clear(shared, &shared);
    assert_dev_shm_is_empty();
}

#else

TEST(shared_memory_is_unnamed_reserved_and_not_in_dev_shm) {
    SKIP("the tests look at it in ways that only Linux has");
}

#endif
