/* A fork server is the library's own process, so it may have a handler. */
#include "../os.h"

#include "platform/wait.h"

#include <pthread.h>

static PstObject *flag;

static void raise_flag(int signal_number) {
    (void)signal_number;
    pst_flag_raise(flag);
}

PstObject *pst_os_watch_children(void) {
    flag = pst_flag_new(NULL);
    if (flag == NULL)
        return NULL;
    pst_signals_handle_children(raise_flag);
    pst_lifeline_unblock();
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    return flag;
}
