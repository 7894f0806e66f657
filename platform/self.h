/* This process: what it was started as, what it may use, and how it ends as a child. */
#ifndef PST_PLATFORM_SELF_H
#define PST_PLATFORM_SELF_H

#include "object.h"

/* Notes what pst_child_spawn_self() needs. argv may be NULL. A later call takes the place of an
 * earlier one. */
void pst_self_init(int argc, char **argv);

/* Whether the command line bears a child's mark. It works before main(). */
gboolean pst_self_is_marked(void);

/* After pst_self_init(), and until it gives one: the link of a marked process. NULL with no error
 * if it is unmarked, and with one if the mark is false or must not be trusted. */
PstObject *pst_self_take_link(GError **error);

/* START_FAILED if a new run of this program would gain rights, as from a set-uid bit or file
 * capabilities. It could not then tell who started it, and would refuse to be a child. */
gboolean pst_self_check_privileges(GError **error);

/* A copy of a variable, or NULL if it is unset or the program is set-uid. Safe in a constructor. */
char *pst_self_get_setting(const char *name);

/* The same, as the process was started with it. FALSE if the OS does not tell. */
gboolean pst_self_get_first_setting(const char *name, char **value);

/* The CPUs that this process may use, by affinity and quota. At least 1. */
guint pst_self_count_cpus(void);

/* The rest is for children only. */

/* Allows this much more memory than the process has now. CONFIG if the OS does not enforce that. */
gboolean pst_self_limit_memory(guint64 bytes, GError **error);

/* From now on Ctrl-C is the parent's business. Programs started from here still get it. */
void pst_self_ignore_interrupts(void);

/* Writes out what stdout, stderr and std::cout have buffered. Cheap when that is nothing. */
void pst_self_flush_output(void);

/* Writes buffered output and coverage counts, and ends the process with no exit handlers or
 * destructors. */
G_GNUC_NORETURN void pst_self_exit(int code);

#endif
