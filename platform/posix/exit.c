/* Ending a child with none of the exit handlers or destructors that it was born with. */
#include "platform/exit.h"

#include "ending.h"
#include "platform/cancel.h"
#include "platform/child.h"
#include "platform/self.h"
#include "platform/thread.h"
#include "transit.h"

#include <stdlib.h>
#include <unistd.h>

void pst_self_exit(int code) {
    pst_cancel_defer();
    pst_coverage_write();
    pst_output_flush_all(code);
    pst_transit_finish();
    _exit(code);
}

void pst_exit_after_task(int code) {
    pst_cancel_defer();
    pst_coverage_write();
    int lost = pst_output_flush_all(code);
    if (lost != 0)
        g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, "Cannot write all of a task's output: %s.",
              g_strerror(lost));
    pst_transit_finish();
    pst_leaks_check();
    _exit(lost != 0 && code == 0 ? PST_EXIT_OUTPUT_LOST : code);
}

/* Exit handlers run newest first, so ours comes after the task's own and before all the others. */
#ifdef PST_HAVE_ON_EXIT
static void handle_exit(int code, void *unused) {
    (void)unused;
    pst_exit_after_task(code);
}

static void cut_exit_short(void) {
    (void)on_exit(handle_exit, NULL);
}
#else
static void handle_exit(void) {
    pst_exit_after_task(EXIT_FAILURE);
}

/* atexit() does not pass the code on. A spawned child, and so a fork server's, has none of the
 * caller's handlers. It runs its own, and keeps the code. */
static void cut_exit_short(void) {
    if (pst_fork_has_copied_caller())
        (void)atexit(handle_exit);
}
#endif

#ifdef __GLIBC__
/* glibc calls these as it does a C++ destructor, with the code as a second argument. */
static void handle_quick_exit(void *unused, int code) {
    (void)unused;
    _exit(code);
}

static void cut_quick_exit_short(void) {
    (void)at_quick_exit((void (*)(void))handle_quick_exit);
}
#else
static void cut_quick_exit_short(void) {
}
#endif

typedef struct {
    void (*body)(gpointer);
    gpointer data;
} Life;

static void live(gpointer data) {
    const Life *life = data;
    pst_call_behind_barrier(life->body, life->data);
}

static void handle_thread_exit(gpointer unused) {
    (void)unused;
    pst_exit_after_task(0);
}

void pst_exit_confine(void (*body)(gpointer), gpointer data) {
    cut_exit_short();
    cut_quick_exit_short();
    pst_call_with_cleanup(live, handle_thread_exit, &(Life){body, data});
    pst_self_exit(EXIT_FAILURE);
}
