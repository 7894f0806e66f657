/* The signal state around a start. These make system calls and nothing else. */
#include "posix.h"

#include <pthread.h>

/* The handlers that a sanitizer set before main(), which a spawned child would have too. */
static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
static struct sigaction sanitizers_actions[G_N_ELEMENTS(crash_signals)];

#ifdef __ELF__
/* NOLINTNEXTLINE(*-reserved-identifier,cert-*) */
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));
#define HAS_SANITIZER() (__sanitizer_set_report_path != NULL)
#else
#include <dlfcn.h>
#define HAS_SANITIZER() (dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != NULL)
#endif

__attribute__((constructor(101))) static void note_sanitizers_actions(void) {
    if (HAS_SANITIZER())
        for (gsize i = 0; i < G_N_ELEMENTS(crash_signals); i++)
            sigaction(crash_signals[i], NULL, &sanitizers_actions[i]);
}

void pst_signals_block(sigset_t *before) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
}

void pst_signals_unblock(void) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
}

static void set_default(int number) {
    struct sigaction action = {.sa_flags = 0};
    action.sa_handler = SIG_DFL;
    for (gsize i = 0; i < G_N_ELEMENTS(crash_signals); i++)
        if (crash_signals[i] == number)
            action = sanitizers_actions[i];
    sigaction(number, &action, NULL);
}

void pst_signals_drop_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN)
            set_default(number);
    }
}

void pst_signals_restore_defaults(void) {
    set_default(SIGPIPE);
    set_default(SIGCHLD);
}

void pst_signals_reset(void) {
    pst_signals_drop_handlers();
    pst_signals_restore_defaults();
}

void pst_signals_handle_children(void (*handler)(int)) {
    struct sigaction action = {.sa_flags = handler == SIG_DFL ? 0 : SA_RESTART | SA_NOCLDSTOP};
    action.sa_handler = handler;
    sigaction(SIGCHLD, &action, NULL);
}
