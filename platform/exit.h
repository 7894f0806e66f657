/* How a task's child ends, which is the same however it was started. */
#ifndef PST_PLATFORM_EXIT_H
#define PST_PLATFORM_EXIT_H

#include <glib.h>

/* Runs the rest of a child's life, and must not return. Nothing that called it ever runs again: a
 * C++ exception that leaves body ends the process as an uncaught one does, and exit() and
 * pthread_exit() come to pst_exit_after_task(). */
G_GNUC_NORETURN void pst_exit_confine(void (*body)(gpointer), gpointer data);

/* Like pst_self_exit(), but lost output turns the code 0 into PST_EXIT_OUTPUT_LOST, and
 * LeakSanitizer has its say. */
G_GNUC_NORETURN void pst_exit_after_task(int code);

/* ---- for the rest of platform/: coverage.c ---- */

/* A program built for coverage writes its counts in an exit handler, which a child does not run. */
void pst_coverage_write(void);

/* In a forked child, so that its parent's counts are not written twice. */
void pst_coverage_reset(void);

#endif
