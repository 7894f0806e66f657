/* Nothing is left behind by a start, nor by one that runs out of descriptors. */
#include "tests/process/common.h"

#ifdef __GLIBC__
#include <malloc.h>

/* glibc keeps up to 7 freed blocks of each small size for a thread, and counts them as in use. */
static void fill_thread_cache(void) {
    gpointer blocks[7];
    for (gsize size = 8; size <= 1032; size += 8) {
        for (gsize i = 0; i < G_N_ELEMENTS(blocks); i++)
            blocks[i] = g_malloc(size);
        for (gsize i = 0; i < G_N_ELEMENTS(blocks); i++)
            g_free(blocks[i]);
    }
}
#endif

static gint64 measure_heap(void) {
#ifdef __GLIBC__
    fill_thread_cache();
    struct mallinfo2 info = mallinfo2();
    return (gint64)(info.uordblks + info.hblkhd);
#else
    return 0; /* the legs with a leak checker cover this */
#endif
}

/* Most rounds are plain calls; the others take each path that holds more. */
static void start_often(int rounds) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(10);
    GPollFD pollfd;

    procstart_launcher_set_input(launcher, input);
    procstart_launcher_set_time_limit(launcher, AGES);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_PIPE);
    for (int i = 0; i < rounds; i++) {
        Kind kind = i % 3 ? TASK : PROGRAM;
        g_autoptr(ProcstartProcess) process = NULL;
        g_autoptr(GBytes) result = NULL;

        switch (i % 10) {
        case 0:
            run(kind, launcher, ARGV("copy:0:1"));
            break;
        case 1:
            process = start(kind, launcher, ARGV("hang"));
            ck_assert(procstart_process_get_pollfd(process, &pollfd, NULL));
            break;
        case 2:
            process = start(kind, NULL, ARGV("exit:1"));
            ASSERT_FAILS(kind, process, PROCSTART_ERROR_DIED);
            break;
        case 3:
            ck_assert_ptr_null(procstart_start_program(launcher, ARGV("/no/such/program"), NULL));
            G_GNUC_FALLTHROUGH;
        default:
            ck_assert(procstart_call(NULL, make_bytes, &(int){100}, &result, NULL));
        }
    }
}

static void assert_starts_leave_nothing(int rounds) {
    warm_up();
    start_often(30);
    int descriptors = test_count_descriptors();
    gint64 heap = measure_heap();

    start_often(rounds);
    WAIT_UNTIL(test_count_descriptors() <= descriptors);
    ck_assert_int_eq(count_own_children(), 0);
    ck_assert_int_eq(test_count_zombies(), 0);
    /* The allocators keep some freed blocks. The smallest leak is 32,000 bytes in 1,000 starts. */
    ck_assert_int_le(measure_heap() - heap, 24000);
}

TEST_WITH_TIMEOUT(starts_leave_descriptors_zombies_and_heap_as_they_were, 120) {
    assert_starts_leave_nothing(test_scale(1000));
}

SLOW_TEST(ten_thousand_starts_leave_descriptors_zombies_and_heap_as_they_were) {
    assert_starts_leave_nothing(test_scale(10000));
}

#ifdef G_OS_UNIX
#include <sys/resource.h>

static int lowest_free_descriptor(void) {
    int fd = dup(STDERR_FILENO);

    close(fd);
    return fd;
}

/* TRUE if it all worked, and FALSE after a clear error. */
static gboolean try_to_run(Kind kind, const ProcstartLauncher *launcher) {
    g_autoptr(GError) error = NULL;
    g_autoptr(ProcstartProcess) process = try_start(kind, launcher, ARGV("copy:0:1"), &error);
    GPollFD pollfd;

    if (process && procstart_process_get_pollfd(process, &pollfd, &error)) {
        finish(process);
        assert_pattern(procstart_process_get_output(process, STDOUT), 100000);
        return TRUE;
    }
    ck_assert_ptr_nonnull(error);
    ck_assert_msg(error->domain == PROCSTART_ERROR && (error->code == PROCSTART_ERROR_IO ||
                                                       error->code == PROCSTART_ERROR_START_FAILED),
                  "Code %d: %s", error->code, error->message);
    return FALSE;
}

static void run_out_at_each_step(Kind kind) {
    if (test_is_under("valgrind") || test_is_under("qemu"))
        SKIP("the emulator needs descriptors of its own");
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GBytes) input = new_pattern(100000);
    struct rlimit usual;
    int spare = 0;

    getrlimit(RLIMIT_NOFILE, &usual);
    procstart_launcher_set_input(launcher, input);
    procstart_launcher_redirect(launcher, STDOUT, PROCSTART_REDIRECT_CAPTURE);
    procstart_launcher_redirect(launcher, STDERR, PROCSTART_REDIRECT_PIPE);
    while (lowest_free_descriptor() < 40) /* so that the child has room to load */
        ck_assert_int_ge(dup(STDERR_FILENO), 0);
    for (gboolean worked = FALSE; !worked; spare++) {
        ck_assert_int_lt(spare, 40);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){40 + spare, usual.rlim_max});
        worked = try_to_run(kind, launcher);
        setrlimit(RLIMIT_NOFILE, &usual);
        WAIT_UNTIL(count_own_children() <= 0);
    }
    ck_assert_int_gt(spare, 1);
}

TEST_BOTH(running_out_of_descriptors_in_the_first_start_is_a_clean_error) {
    run_out_at_each_step(kind);
}

TEST_BOTH(running_out_of_descriptors_leaks_none) {
    warm_up();
    while (lowest_free_descriptor() < 40)
        ck_assert_int_ge(dup(STDERR_FILENO), 0);
    int before = test_count_descriptors();
    run_out_at_each_step(kind);
    WAIT_UNTIL(test_count_descriptors() <= before + 2);
}

TEST_BOTH(children_that_took_every_descriptor_can_still_be_finished) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GPtrArray) all =
        g_ptr_array_new_with_free_func((GDestroyNotify)procstart_process_free);
    g_autoptr(GError) error = NULL;
    ProcstartProcess *process;

    if (test_is_under("valgrind") || test_is_under("qemu"))
        SKIP("the emulator needs descriptors of its own");
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}), 0);
    procstart_launcher_redirect(launcher, STDIN, PROCSTART_REDIRECT_PIPE);
    while ((process = try_start(kind, launcher, ARGV("copy:0:1"), &error)))
        g_ptr_array_add(all, process);
    ASSERT_CONTAINS(error->message, g_strerror(EMFILE));
    ck_assert_uint_ge(all->len, 10);
    for (guint i = 0; i < all->len; i++) {
        release(all->pdata[i]);
        finish(all->pdata[i]);
    }
    g_ptr_array_set_size(all, 0);
    run(kind, NULL, ARGV("say:1:"));
}

#endif
