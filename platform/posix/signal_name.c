/* The names of signals, and the wording of an exit. strsignal() has only descriptions. */
#include "platform/child.h"

#include <signal.h>

#define NAMED(signal_number)                                                                       \
    { signal_number, #signal_number }

static const struct {
    int number;
    char name[12];
} names[] = {
    NAMED(SIGHUP),    NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),   NAMED(SIGTRAP),
    NAMED(SIGABRT),   NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL),  NAMED(SIGUSR1),
    NAMED(SIGSEGV),   NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),  NAMED(SIGTERM),
    NAMED(SIGCHLD),   NAMED(SIGCONT), NAMED(SIGSTOP), NAMED(SIGTSTP),  NAMED(SIGTTIN),
    NAMED(SIGTTOU),   NAMED(SIGURG),  NAMED(SIGXCPU), NAMED(SIGXFSZ),  NAMED(SIGVTALRM),
    NAMED(SIGPROF),   NAMED(SIGIO),   NAMED(SIGSYS),  NAMED(SIGWINCH),
#ifdef SIGSTKFLT
    NAMED(SIGSTKFLT),
#endif
#ifdef SIGPWR
    NAMED(SIGPWR),
#endif
#ifdef SIGEMT
    NAMED(SIGEMT),
#endif
#ifdef SIGINFO
    NAMED(SIGINFO),
#endif
#ifdef SIGTHR
    NAMED(SIGTHR),
#endif
#ifdef SIGLIBRT
    NAMED(SIGLIBRT),
#endif
};

/* The C library keeps a few signals just below SIGRTMIN for itself. */
static char *name_signal(int number) {
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].number == number)
            return g_strdup(names[i].name);
#ifdef SIGRTMIN
    return number == SIGRTMIN ? g_strdup("SIGRTMIN")
                              : g_strdup_printf("SIGRTMIN%+d", number - SIGRTMIN);
#else
    return g_strdup_printf("SIG%d", number);
#endif
}

gboolean pst_exit_is_like_g_error(PstExit exit) {
    return exit.kind == PST_EXIT_SIGNAL && exit.value == SIGTRAP;
}

char *pst_exit_describe(PstExit exit) {
    if (exit.kind == PST_EXIT_CODE)
        return g_strdup_printf("exited with code %d", exit.value);
    if (exit.kind != PST_EXIT_SIGNAL)
        return g_strdup("ended with status unknown, since another party collected it");
    char *name = name_signal(exit.value);
    char *text = g_strdup_printf("was killed by signal %d (%s)", exit.value, name);
    g_free(name);
    return text;
}
