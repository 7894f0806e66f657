/* A fork server's spare child. It is forked before it is asked for, so that the fork and most of
 * its page faults are over when a request comes. Until then it has every signal blocked and no
 * object but its link to the server, and it dies with the server. */
#include "server.h"

#include "os.h"
#include "platform/link.h"

#include <sys/wait.h>
#include <unistd.h>

/* What was sent to the caller's group while we waited was not meant for the task. Ignoring a signal
 * for a moment discards it. */
static void discard_pending_signals(void) {
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction ignore = {.sa_flags = 0};
        struct sigaction before;
        ignore.sa_handler = SIG_IGN;
        if (sigismember(&pending, number) == 1 && sigaction(number, &ignore, &before) == 0)
            sigaction(number, &before, NULL);
    }
}

G_GNUC_NORETURN static void await_order(PstObject *link, pid_t server, PstRehearsal rehearse,
                                        PstChildMain child_main) {
    if (!pst_os_die_with_parent(TRUE) || getppid() != server)
        _exit(1);
    link->kept = TRUE;
    pst_objects_close(TRUE);
    pst_fork_rehearse();
    rehearse();

    PstOrder order;
    if (!pst_request_read(link, &order.request, sizeof order.request) ||
        pst_order_read(&order, link) != PST_IO_DONE || !pst_os_die_with_parent(FALSE))
        _exit(1);
    pst_object_unref(link);
    discard_pending_signals();
    pst_order_become_child(&order, child_main);
}

void pst_spare_start(PstSpare *spare, PstRehearsal rehearse, PstChildMain child_main) {
    PstObject *theirs = NULL;
    pid_t server = getpid();
    if (!pst_link_new_pair(&spare->link, &theirs, NULL))
        return;
    pid_t pid = pst_fork_keeping_objects();
    if (pid == 0)
        await_order(theirs, server, rehearse, child_main);
    pst_object_unref(theirs);
    spare->pid = pid;
    if (pid < 0)
        pst_spare_forget(spare);
}

pid_t pst_spare_take(PstSpare *spare, const PstOrder *order) {
    pid_t pid = spare->pid;
    /* It may have been suspended with the caller's group, and not resumed with the caller. */
    if (pid != 0 && kill(pid, SIGCONT) == 0 && pst_order_forward(order, spare->link)) {
        pst_spare_forget(spare);
        return pid;
    }
    pst_spare_dismiss(spare);
    return 0;
}

void pst_spare_dismiss(PstSpare *spare) {
    pid_t pid = spare->pid;
    pst_spare_forget(spare);
    if (pid != 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

void pst_spare_forget(PstSpare *spare) {
    g_clear_pointer(&spare->link, pst_object_unref);
    spare->pid = 0;
}
