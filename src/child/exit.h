/* How a child ends. */
#ifndef PST_CHILD_EXIT_H
#define PST_CHILD_EXIT_H

#include <glib.h>

#define PST_EXIT_TASK_FAILED 1
#define PST_EXIT_NO_PARENT 125

/* Closes the resources, and ends the child. */
G_GNUC_NORETURN void pst_child_exit(int code);

#endif
