/* A task that ends as it is told. This file is built with debug information. */
#include "fixture.h"

#include <stdlib.h>

#ifdef G_OS_UNIX
#include <dlfcn.h>
#include <signal.h>
#include <sys/resource.h>
#endif

#if defined(__clang__) || defined(_MSC_VER)
#define KEPT_APART __attribute__((noinline, no_sanitize("undefined")))
#else
#define KEPT_APART __attribute__((noipa, no_sanitize("undefined")))
#endif

static volatile int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile int n_returns; /* so that no call is the last thing in its function */

const int line_of_fault = __LINE__ + 2;
KEPT_APART static gpointer write_to_nowhere(gpointer unused) {
    *nowhere = 1;
    return unused;
}

KEPT_APART static void call_abort(void) {
    if (n_returns >= 0)
        abort();
}

KEPT_APART static int recurse(int depth) { /* NOLINT(misc-no-recursion) */
    volatile char room[512];
    room[depth % 512] = 1;
    return n_returns < 0 ? 0 : recurse(depth + 1) + room[depth % 512];
}

/* On POSIX a thread needs a second stack for any handler to run after an overflow. */
static gpointer overflow(gpointer unused) {
#ifdef G_OS_UNIX
    static char room[128 << 10];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
#endif
    n_returns += recurse(0);
    return unused;
}

KEPT_APART static gboolean come_to_end(const int *ending, void *nothing, GError **error) {
    (void)nothing, (void)error;
#ifdef G_OS_UNIX
    if (g_getenv("TEST_DUMP_CORE") == NULL)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#endif
    if (*ending == END_BY_FAULT)
        write_to_nowhere(NULL);
    if (*ending == END_BY_FAULT_ON_THREAD)
        g_thread_join(g_thread_new("faulty", write_to_nowhere, NULL));
    if (*ending == END_BY_ABORT)
        call_abort();
    if (*ending == END_BY_OVERFLOW)
        recurse(0);
    if (*ending == END_BY_OVERFLOW_ON_THREAD)
        g_thread_join(g_thread_new("deep", overflow, NULL));
    if (*ending == END_BY_WILD_CALL)
        no_function();
    if (*ending == END_BY_EXIT_7)
        _Exit(7);
    while (*ending == END_NEVER)
        g_usleep(G_USEC_PER_SEC);
    n_returns++;
    return TRUE;
}
PROCSTART_DEFINE_TASK(come_to_end, int, none);

GError *end_task(const ProcstartLauncher *launcher, gboolean in_pool, Ending ending) {
    GError *error = NULL;
    int arg = (int)ending;
    if (!in_pool) {
        procstart_call(launcher, come_to_end, &arg, NULL, &error);
        return error;
    }
    g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
    int args[] = {END_WELL, arg};
    procstart_pool_map(pool, come_to_end, args, NULL, 2, &error);
    return error;
}

void need_unwinder(void) {
#if defined(__arm__)
    SKIP("32-bit ARM has no backtraces");
#elif defined(__linux__) && !defined(__GLIBC__)
    if (dlopen("libgcc_s.so.1", RTLD_NOW) == NULL)
        SKIP("there is no libgcc_s.so.1 for this C library");
#endif
}

void need_plain_faults(void) {
    if (test_is_under("asan") || test_is_under("tsan") || test_is_under("valgrind"))
        SKIP("the tool that this runs under handles faults itself");
}
