/* Recording a child's crash from a signal handler.
 *
 * The handler allocates nothing, and all that it calls is loaded beforehand. With glibc 2.35 or
 * later it takes no lock either. Elsewhere the unwinder takes the loader's, so an alarm bounds the
 * handler. A stack may be too damaged to walk, so a second fault only ends the walk. */
#include "platform/crash.h"

#include "platform/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#ifdef __ELF__
#include <link.h>
#endif

#define HANDLER_STACK_SIZE ((gsize)128 << 10)

/* Room for the frames of the handler itself. */
#define MAX_OWN_FRAMES 8

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
static struct sigaction earlier_actions[G_N_ELEMENTS(crash_signals)];

static char *shared_record;
static pid_t watched_pid; /* a copy of this process shares the record, and must leave it alone */
static char *program_path;

/* The compiler's unwinder. It is looked up, so that a program without backtraces need not load it.
 */
static int (*walk_stack)(int (*visit)(void *context, void *data), void *data);
static guintptr (*get_address)(void *context, int *is_exact);

static enum {
    CRASH_NONE,
    CRASH_RECORDING,
    CRASH_RECORDED
} state; /* atomic */

static struct {
    pthread_t thread;
    int signal;
    sigjmp_buf after_walk;
    guintptr addresses[MAX_OWN_FRAMES + PST_CRASH_MAX_FRAMES];
    volatile gsize n_addresses;
    gboolean has_left_handler;
} crash;

/* ---- modules ---- */

#ifdef DLFO_STRUCT_HAS_EH_DBASE
static int (*find_object)(void *address, struct dl_find_object *object);
#endif

/* Gives the module's path, and what its tools must subtract from an address; or "" and 0. */
static const char *find_module(guintptr address, guintptr *base) {
    *base = 0;
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    if (find_object != NULL) {
        struct dl_find_object object;
        if (find_object((void *)address, &object) != 0)
            return "";
        *base = object.dlfo_link_map->l_addr;
        return *object.dlfo_link_map->l_name != '\0' ? object.dlfo_link_map->l_name : program_path;
    }
#endif
    Dl_info info;
    if (dladdr((void *)address, &info) == 0 || info.dli_fname == NULL)
        return "";
    *base = (guintptr)info.dli_fbase;
#ifdef __ELF__
    const ElfW(Ehdr) *header = info.dli_fbase;
    if (header->e_type == ET_EXEC)
        *base = 0;
#endif
    return info.dli_fname;
}

static void load_helpers(void) {
    void *unwinder = RTLD_DEFAULT;
    if (dlsym(unwinder, "_Unwind_Backtrace") == NULL)
        unwinder = dlopen("libgcc_s.so.1", RTLD_NOW);
    void *walk = dlsym(unwinder, "_Unwind_Backtrace");
    void *get = dlsym(unwinder, "_Unwind_GetIPInfo");
    memcpy((void *)&walk_stack, (const void *)&walk, sizeof walk);
    memcpy((void *)&get_address, (const void *)&get, sizeof get);
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    void *find = dlsym(RTLD_DEFAULT, "_dl_find_object");
    memcpy((void *)&find_object, (const void *)&find, sizeof find);
#endif
    if (program_path == NULL)
        program_path = g_file_read_link("/proc/self/exe", NULL);
    if (program_path == NULL)
        program_path = g_strdup("");
}

/* ---- the handler ---- */

/* The frame that a signal interrupted has an exact address, and those before the first such are the
 * handler's own. */
static int note_frame(void *context, void *unused) {
    enum {
        GO_ON = 0,
        STOP = 5
    };
    (void)unused;
    int is_exact = 0;
    guintptr address = get_address(context, &is_exact);
    if (is_exact && !crash.has_left_handler) {
        crash.has_left_handler = TRUE;
        crash.n_addresses = 0;
    }
    if (address != 0 || is_exact)
        crash.addresses[crash.n_addresses++] = is_exact ? address : address - 1;
    return crash.n_addresses < G_N_ELEMENTS(crash.addresses) ? GO_ON : STOP;
}

static void record_frames(void) {
    for (gsize i = 0; i < MIN(crash.n_addresses, PST_CRASH_MAX_FRAMES); i++) {
        guintptr base;
        const char *module = find_module(crash.addresses[i], &base);
        pst_crash_record_frame(shared_record, crash.addresses[i] - base, module);
    }
}

static void restore_earlier_actions(void) {
    for (gsize i = 0; i < G_N_ELEMENTS(crash_signals); i++)
        sigaction(crash_signals[i], &earlier_actions[i], NULL);
}

static void set_blocked(int number, int how, sigset_t *before) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, before);
}

static void give_up_recording(int alarm_signal) {
    (void)alarm_signal;
    restore_earlier_actions();
    set_blocked(crash.signal, SIG_UNBLOCK, NULL);
    (void)raise(crash.signal);
}

static void record_in_time(int number) {
    struct sigaction on_alarm = {.sa_flags = SA_ONSTACK};
    struct sigaction before;
    on_alarm.sa_handler = give_up_recording;
    crash.thread = pthread_self();
    crash.signal = number;
    sigaction(SIGALRM, &on_alarm, &before);
    set_blocked(SIGALRM, SIG_UNBLOCK, NULL);
    unsigned seconds_left = alarm(PST_CRASH_SECONDS);

    if (sigsetjmp(crash.after_walk, 0) == 0)
        walk_stack(note_frame, NULL);
    if (sigsetjmp(crash.after_walk, 0) == 0)
        record_frames();

    alarm(seconds_left);
    sigaction(SIGALRM, &before, NULL);
}

/* Whether returning from the handler runs into the same fault, with all its details. */
static gboolean comes_again(int number, const siginfo_t *info) {
#ifdef __linux__
    gboolean is_fault = number == SIGSEGV || number == SIGILL || number == SIGFPE ||
                        (number == SIGBUS && info->si_code <= BUS_OBJERR);
    return is_fault && info->si_code > 0;
#else
    (void)number, (void)info;
    return FALSE;
#endif
}

/* Afterwards the signal comes again, in the frame that it interrupted, so a core dump or an earlier
 * handler sees what it would have seen. */
static void handle_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved_errno = errno;
    gint *shared_state = (gint *)&state;
    if (getpid() == watched_pid) {
        if (g_atomic_int_compare_and_exchange(shared_state, CRASH_NONE, CRASH_RECORDING)) {
            record_in_time(number);
            g_atomic_int_set(shared_state, CRASH_RECORDED);
        }
        while (g_atomic_int_get(shared_state) == CRASH_RECORDING) {
            if (pthread_equal(crash.thread, pthread_self()))
                siglongjmp(crash.after_walk, 1);
            g_usleep(1000); /* another thread crashed first */
        }
    }
    restore_earlier_actions();
    if (!comes_again(number, info)) {
        set_blocked(number, SIG_BLOCK, NULL); /* until the handler has returned */
        (void)raise(number);
    }
    errno = saved_errno;
}

/* A sanitizer has set up a stack already. */
static void provide_stack(void) {
    stack_t stack;
    if (sigaltstack(NULL, &stack) < 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = g_malloc(HANDLER_STACK_SIZE), .ss_size = HANDLER_STACK_SIZE};
    pst_keep_reachable(stack.ss_sp);
    (void)sigaltstack(&stack, NULL);
}

void pst_crash_watch(char *record) {
    load_helpers();
    if (walk_stack == NULL || get_address == NULL)
        return;
    walk_stack(note_frame, NULL); /* its first run binds symbols and fills tables */
    memset(&crash, 0, sizeof crash);
    state = CRASH_NONE;
    shared_record = record;
    watched_pid = getpid();
    provide_stack();

    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    action.sa_sigaction = handle_crash;
    for (gsize i = 0; i < G_N_ELEMENTS(crash_signals); i++) {
        struct sigaction earlier;
        sigaction(crash_signals[i], NULL, &earlier);
        if (earlier.sa_sigaction == handle_crash) /* from a parent that is watched too */
            continue;
        earlier_actions[i] = earlier;
        if (earlier.sa_handler != SIG_IGN)
            sigaction(crash_signals[i], &action, NULL);
    }
}
