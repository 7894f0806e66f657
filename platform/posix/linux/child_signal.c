/* A fork server reads SIGCHLD from a signalfd. A handler alone would do, but ThreadSanitizer never
 * runs one in the fork of a process with threads. */
#include "../os.h"

#include <pthread.h>
#include <sys/signalfd.h>

static pthread_t reader;

/* A thread that some library's constructor started does not block the signal, and may take it. */
static void pass_to_reader(int signal_number) {
    int saved = errno;
    pthread_kill(reader, signal_number);
    errno = saved;
}

PstObject *pst_os_watch_children(void) {
    reader = pthread_self();
    pst_signals_handle_children(pass_to_reader);
    pst_lifeline_unblock();
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return pst_object_adopt(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "", NULL);
}
