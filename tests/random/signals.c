/* Signals from outside the library, to the tester's children and to the tester itself. */
#include "random.h"

#ifdef G_OS_WIN32

void send_a_signal(G_GNUC_UNUSED GRand *random) {
}

#else

#include <signal.h>
#include <unistd.h>

/* The child may have ended since it gave its pid. Only the test's own are in its group. */
static void signal_child(pid_t pid, int number) {
    if (pid > 0 && pid != getpid() && getpgrp() == getpid() && getpgid(pid) == getpid())
        kill(pid, number);
}

static void do_nothing(G_GNUC_UNUSED int number) {
}

/* Without SA_RESTART, so that a system call gives EINTR. */
static void interrupt_self(void) {
    struct sigaction action = {.sa_flags = 0};
    action.sa_handler = do_nothing;
    sigaction(SIGURG, &action, NULL);
    kill(getpid(), SIGURG);
}

void send_a_signal(GRand *random) {
    static const int numbers[] = {SIGKILL, SIGTERM, SIGUSR1, SIGSTOP, SIGSTOP, SIGCONT, SIGWINCH};
    int number = numbers[pick(random, G_N_ELEMENTS(numbers))];
    /* LeakSanitizer stops a child that ends, and hangs if a SIGCONT undoes that. */
    if ((number == SIGSTOP || number == SIGCONT) && test_is_under("asan"))
        number = SIGWINCH;
    pid_t pid = (pid_t)g_atomic_int_and((guint *)&board->targets[pick(random, N_TARGETS)], 0);
    signal_child(pid, number);
    interrupt_self();
    if (number == SIGSTOP) {
        g_usleep((gulong)pick(random, 20000));
        signal_child(pid, SIGCONT);
    }
}

#endif
