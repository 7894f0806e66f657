/* What the files share that end a child: its buffered output, and LeakSanitizer. */
#ifndef PST_POSIX_ENDING_H
#define PST_POSIX_ENDING_H

#include <glib.h>

/* ---- barrier.c ---- */

/* Calls body from a frame that no C++ exception can pass. */
void pst_call_behind_barrier(void (*body)(gpointer), gpointer data);

/* ---- fork.c ---- */

/* Whether this process is a copy that the method fork made, or a copy of one. */
gboolean pst_fork_has_copied_caller(void);

/* ---- output.c ---- */

/* Looks for C++'s streams among a module's libraries. handle is from dlopen(). */
void pst_output_note_module(void *handle);

/* Before a fork, in a process that has no other thread of the application's. */
void pst_output_flush_before_fork(void);

/* In a forked child: drops what is buffered, which is for its parent to write. flushed says that
 * the parent has called pst_output_flush_before_fork(), or has no such output. */
void pst_output_forget_parents(gboolean flushed);

/* Flushes every stream, as the process ends with this code. Returns the errno of any output that
 * was lost since the child began, or 0. */
int pst_output_flush_all(int code);

/* ---- leaks.c: these do nothing in a program without LeakSanitizer ---- */

/* In a copy of the caller: what is allocated by now is not the task's to free. */
void pst_leaks_ignore_parents(void);

/* For a child in which the check could not work. */
void pst_leaks_skip_check(void);

/* Reports leaks and ends the process with the sanitizer's exit code, or else returns. */
void pst_leaks_check(void);

#endif
