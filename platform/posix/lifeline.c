/* A lifeline that the child acts on itself, where the kernel will not kill for it. A task's child
 * holds the reading end, gets SIGIO when the parent's end closes, and kills itself. A thread that
 * waits would do too, but would keep the task from forking. A program has no such lifeline. */
#include "posix.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static PstObject *held;
static pid_t victim;

static void check_parent(int signal_number) {
    (void)signal_number;
    int saved = errno;
    char nothing;
    if (read(held->fd, &nothing, 1) == 0)
        kill(victim, SIGKILL);
    errno = saved;
}

void pst_lifeline_watch(PstLifeline *lifeline, pid_t owner) {
    g_clear_pointer(&lifeline->ends[1], pst_object_unref);
    held = g_steal_pointer(&lifeline->ends[0]);
    victim = owner;

    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = check_parent;
    sigaction(SIGIO, &action, NULL);
    fcntl(held->fd, F_SETOWN, getpid());
    if (fcntl(held->fd, F_SETFL, O_ASYNC | O_NONBLOCK) == 0)
        check_parent(SIGIO); /* it may be gone already */

    /* A copy goes on with every signal blocked, and may meet a lock that another thread held. */
    pst_lifeline_unblock();
}

void pst_lifeline_unblock(void) {
    if (held == NULL)
        return;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}
