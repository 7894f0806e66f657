/* Forking, and making the copy as much like a spawned child as a copy can be. */
#include "ending.h"
#include "libc.h"
#include "options.h"
#include "os.h"
#include "platform/exit.h"
#include "platform/self.h"
#include "platform/thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static gboolean has_copied_caller;

gboolean pst_fork_is_available(void) {
    return TRUE;
}

gboolean pst_fork_has_copied_caller(void) {
    return has_copied_caller;
}

static void keep(PstObject *object) {
    if (object != NULL)
        object->kept = TRUE;
}

PstOptionFailure pst_fork_isolate(const PstChildSetup *setup, PstObject *directory,
                                  PstLifeline *lifeline, PstObject *extra) {
    for (gsize i = 0; i < setup->n_grants; i++)
        keep(setup->grants[i].file);
    keep(setup->link);
    keep(directory);
    keep(lifeline->ends[0]);
    keep(lifeline->ends[1]);
    keep(extra);
    pst_objects_close(TRUE);

    PstOptionFailure failure = pst_options_enter_group(&setup->options, setup->own_group);
    if (failure.number != 0)
        return failure;
    /* The child does this itself, so that there is no moment in which it outlives its parent. */
    if (lifeline->ends[0] != NULL)
        pst_os_lifeline_hold(lifeline, setup->own_group ? -getpid() : getpid());

    /* Another user may have no right to enter the directory. A failure shows when it is entered
     * again. */
    if (setup->options.user != NULL && directory != NULL && fchdir(directory->fd) == 0)
        pst_object_close(directory);
    return pst_options_apply(&setup->options, FALSE);
}

static gboolean place(PstGrant grant) {
    return grant.file->fd == grant.target ? fcntl(grant.target, F_SETFD, 0) == 0
                                          : pst_move_descriptor(grant.file->fd, grant.target);
}

static gboolean apply(const PstChildSetup *setup, PstObject *directory, GError **error) {
    if (directory != NULL && directory->fd >= 0 && fchdir(directory->fd) < 0)
        return pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "enter the working directory");
    pst_object_unref(directory);

    gboolean ok = pst_objects_make_way(setup->grants, setup->n_grants);
    for (gsize i = 0; ok && i < setup->n_grants; i++)
        ok = place(setup->grants[i]);
    if (!ok)
        return pst_fail_errno(error, PROCSTART_ERROR_START_FAILED,
                              "give the child its descriptors");
    for (gsize i = 0; i < setup->n_grants; i++)
        pst_object_close(setup->grants[i].file);
    pst_options_take_terminal(&setup->options);

    if (setup->environment != NULL)
        PST_ENVIRON = setup->environment;
    return TRUE;
}

/* GLib's global generator would give every copy the same numbers. */
static void reseed(void) {
    guint32 seed;
    if (getentropy(&seed, sizeof seed) < 0)
        seed = (guint32)g_get_monotonic_time() * 2654435761U ^ (guint32)getpid();
    g_random_set_seed(seed);
}

/* GLib reads its settings when it first seeds any generator, and that is dearer in each child than
 * once here. The global generator is not touched: the host's own forks would then share it. */
static void warm_up(void) {
    static gint done;
    if (g_atomic_int_compare_and_exchange(&done, FALSE, TRUE))
        g_rand_free(g_rand_new_with_seed(0));
}

void pst_fork_rehearse(void) {
    pst_output_forget_parents(TRUE);
    reseed();
    pst_self_flush_output();
}

G_GNUC_NORETURN static void enter(const PstChildSetup *setup, PstObject *directory,
                                  gboolean flushed, PstChildMain child_main) {
    GError *failure = NULL;
    pst_output_forget_parents(flushed);
    pst_coverage_reset();
    apply(setup, directory, &failure);
    reseed();
    pst_signals_unblock();
    child_main(setup->link, failure);
    pst_self_exit(EXIT_FAILURE);
}

void pst_fork_enter(const PstChildSetup *setup, PstObject *directory, PstChildMain child_main) {
    enter(setup, directory, TRUE, child_main);
}

/* The child's life is tied to its parent's first. Anything after that may wait for ever on a lock
 * that another thread held, as one that was in exit() does. */
G_GNUC_NORETURN static void become_copy(const PstChildSetup *setup, PstObject *directory,
                                        PstLifeline *lifeline, PstObject *report, gboolean alone,
                                        PstChildMain child_main) {
    has_copied_caller = TRUE;
    pst_signals_reset(); /* before the lifeline, which may need a handler */
    PstOptionFailure failure = pst_fork_isolate(setup, directory, lifeline, report);
    if (report != NULL && failure.number != 0) {
        pst_options_send(report->fd, failure);
        _exit(EXIT_FAILURE);
    }
    if (report != NULL)
        pst_object_close(report);
    if (alone)
        pst_leaks_ignore_parents();
    else
        pst_leaks_skip_check(); /* the sanitizer still counts on the threads that are gone */
    enter(setup, directory, alone, child_main);
}

/* A child that has options holds the pipe's writing end until it has taken them on. */
static gboolean await_options(const PstChildSetup *setup, PstObject *report, GError **error) {
    PstOptionFailure failure = pst_options_await(report);
    if (failure.number != 0)
        pst_options_report(&setup->options, failure, error);
    return failure.number == 0;
}

PstChild *pst_child_fork(const PstChildSetup *setup, gboolean alone, PstChildMain child_main,
                         GError **error) {
    PstObject *directory = NULL;
    if (!pst_setup_open_directory(setup, &directory, error))
        return NULL;
    PstChild *child = pst_child_new(setup, error);
    PstObject *report[2] = {NULL, NULL};
    if (child == NULL ||
        (pst_options_need_applying(&setup->options) &&
         !pst_object_open_pair(pst_os_pipe, &report[0], &report[1], "make a pipe", error))) {
        pst_child_free(child);
        pst_object_unref(directory);
        return NULL;
    }

    /* Buffered output must not be written by both. With other threads, flushing every stream could
     * wait for one that is blocked in a read, so the child drops its copy instead. */
    if (alone)
        pst_output_flush_before_fork();

    warm_up();

    /* No handler of the parent's may run in the child before it has been reset. */
    sigset_t before;
    pst_signals_block(&before);
    guint fork_count = pst_get_fork_count();
    pid_t pid = pst_fork_keeping_objects();
    /* Another thread's exit() has removed our fork handlers, so our locks may be held for good. */
    if (pid == 0 && !alone && pst_get_fork_count() == fork_count)
        _exit(EXIT_FAILURE);
    if (pid == 0)
        become_copy(setup, directory, &child->lifeline, report[1], alone, child_main);

    if (pid < 0) {
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "fork");
        g_clear_pointer(&child, pst_child_free);
    } else {
        pst_child_attach(child, pid);
        pst_child_note_forked(child);
        if (setup->own_group && !setup->options.own_session)
            setpgid(pid, pid); /* the child does it too, but a stop may come before that */
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pst_object_unref(report[1]);
    if (child != NULL && report[0] != NULL && !await_options(setup, report[0], error))
        g_clear_pointer(&child, pst_child_discard);
    pst_object_unref(report[0]);
    pst_object_unref(directory);
    return child;
}
