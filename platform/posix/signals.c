/* The signal state around a start. These make system calls and nothing else. */
#include "posix.h"

#include <pthread.h>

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
