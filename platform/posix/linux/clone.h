/* A clone whose child has no signal handlers. */
#ifndef PST_LINUX_CLONE_H
#define PST_LINUX_CLONE_H

#include <glib.h>
#include <sys/types.h>

/* Like clone() with SIGCHLD, but stack is the lowest address, and run must not return. It fails on
 * older kernels, under emulators and on most CPUs, so the caller needs another way. */
pid_t pst_clone_without_handlers(int (*run)(void *), void *stack, gsize stack_size, int flags,
                                 void *data);

#endif
