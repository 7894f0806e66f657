/* The signals of procstart-mpi. It uses handlers throughout, since a child would inherit SIG_IGN.
 */
#include "platform/rank.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t stop_signal;
static volatile sig_atomic_t later_code;

static void note_stop(int number) {
    if (stop_signal == 0)
        stop_signal = number;
}

static void do_nothing(int number) {
    (void)number;
}

static void exit_now(int number) {
    (void)number;
    _exit(later_code);
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = handler;
    sigaction(number, &action, NULL);
}

/* What was ignored, as by nohup, stays so for the program too. */
static void handle_unless_ignored(int number, void (*handler)(int)) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        handle(number, handler);
}

void pst_rank_catch_signals(void) {
    static const int stops[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    static const int others[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE};
    for (gsize i = 0; i < G_N_ELEMENTS(stops); i++)
        handle_unless_ignored(stops[i], note_stop);
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        handle_unless_ignored(others[i], do_nothing);
}

int pst_rank_get_stop_signal(void) {
    return stop_signal;
}

gboolean pst_rank_is_interrupt(int signal_number) {
    return signal_number == SIGINT;
}

void pst_rank_exit_later(gint64 delay, int code) {
    struct itimerval timer = {.it_value = {.tv_sec = (time_t)(delay / G_USEC_PER_SEC),
                                           .tv_usec = (suseconds_t)(delay % G_USEC_PER_SEC)}};
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    later_code = code;
    handle(SIGALRM, exit_now);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
}
