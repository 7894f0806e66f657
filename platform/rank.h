/* What procstart-mpi needs of the OS beyond what the library does. The library links none of it,
 * and Windows has none of it. */
#ifndef PST_PLATFORM_RANK_H
#define PST_PLATFORM_RANK_H

#include "wait.h"

/* From now on a signal that asks this process to end is only noted. The signals that a launcher
 * sends to a whole job for the program's sake, such as SIGUSR1, do nothing. */
void pst_rank_catch_signals(void);

/* The first signal that has asked this process to end, or 0. */
int pst_rank_get_stop_signal(void);

/* Whether it is the signal of Ctrl-C. */
gboolean pst_rank_is_interrupt(int signal_number);

/* Ends this process with that code after so many microseconds, whatever it is doing then. */
void pst_rank_exit_later(gint64 delay, int code);

/* Like pst_wait(), but the timeout, which must not be negative, is not rounded up to a millisecond.
 * It also ends, with TRUE, when a watched socket can be read. */
gboolean pst_rank_nap(PstWaitItem *items, gsize n, gint64 timeout);

/* Watches the network connections that this process has now, unless they are many. They are MPI's,
 * and are never read, written or kept open. */
void pst_rank_watch_sockets(void);
void pst_rank_forget_sockets(void);

/* Allows this process and its later children that many more descriptors, as far as it may. */
void pst_rank_allow_more_descriptors(guint n);

/* A number that is the same for two processes of a machine if they may use the same CPUs. */
guint32 pst_rank_hash_cpus(void);

#endif
