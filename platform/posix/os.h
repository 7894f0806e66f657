/* What differs between POSIX systems. linux/ implements all of it. Elsewhere portable/ implements
 * the first part, and macos/, freebsd/ or portable/linux/ the second. */
#ifndef PST_POSIX_OS_H
#define PST_POSIX_OS_H

#include "posix.h"

#include <sys/stat.h>

/* ---- first part ---- */

/* Like the calls that they wrap, with descriptors that close on exec. */
int pst_os_pipe(int fds[2]);
int pst_os_socketpair(int fds[2]);

/* For a socket that poll() calls readable and not hung up: whether its peer is gone even so. */
gboolean pst_os_has_hung_up_silently(int fd);

/* Flags for recvmsg(). If they are 0, the caller marks what arrives as close-on-exec. */
extern const int pst_os_receive_flags;

/* Readable from a write of 8 bytes to it, or to its pair, until it is drained. Never blocks. */
PstObject *pst_os_open_flag(GError **error);

/* A descriptor of reserved memory, or -1 with errno. */
int pst_os_open_memory(gsize size);

/* Maps all of it, as mmap() does. */
void *pst_os_map_memory(int fd, gsize size);

/* Whether such memory is reserved and cannot shrink, as far as the OS can tell. */
gboolean pst_os_memory_is_fixed(int fd, const struct stat *status);

void pst_os_advise_fill(void *data, gsize size);

/* Readies a new lifeline. FALSE if the kernel will not kill for it: then a task's child must be
 * handed the reading end, and the lifeline is neither armed nor aimed. */
gboolean pst_os_lifeline_prepare(PstLifeline *lifeline);

/* Whether one that is aimed at a group kills all of the group, and not only its leader. */
gboolean pst_os_lifeline_reaches_groups(void);

/* Unless a lifeline is armed, closing it does nothing. */
gboolean pst_os_lifeline_arm(PstLifeline *lifeline);

/* In the parent of a spawned child. owner is the pid, negated for its group. */
gboolean pst_os_lifeline_aim(PstLifeline *lifeline, pid_t owner);

/* Like pst_launch(), with the lifeline aimed before the program runs. ENOSYS if the OS cannot. */
int pst_os_launch_tied(const PstLaunch *launch, PstLifeline *lifeline, pid_t *pid);

/* In a task's child, which gives up both ends; the writing one may be NULL. */
void pst_os_lifeline_hold(PstLifeline *lifeline, pid_t owner);

/* Sets whether this process is killed when the thread that forked it ends. FALSE if the OS cannot.
 */
gboolean pst_os_die_with_parent(gboolean dies);

/* Both act through an exit watch, so that no other process with that pid is touched. They return
 * -1 with ENOSYS if the OS cannot. Reaping is otherwise like pst_reap_pid(). */
int pst_os_signal_watched(int watch, int signal_number);
int pst_os_reap_watched(int watch, pid_t group_to_kill, PstExit *exit);

/* For a fork server, which blocks all signals: a flag that rises when a child ends, or NULL. It
 * sets a handler for SIGCHLD, which each new child must remove. */
PstObject *pst_os_watch_children(void);

guint pst_os_count_cpus(void);

/* Appends the traits that POSIX has no cheap or safe call for. */
void pst_os_append_traits(GByteArray *traits);

/* From traits.c, for that call to use where the OS has no better way. */
void pst_append_mask_and_ignored_signals(GByteArray *traits);

/* Notes what pst_os_self_command() needs from the time of main(). */
void pst_os_self_init(int argc);

/* The file to run to start this build again. It may append arguments, argv[0] first, and set *hold
 * to an object that must stay open until the spawn is done. */
char *pst_os_self_command(GPtrArray *argv, PstObject **hold, GError **error);

/* ---- second part ---- */

/* A descriptor that is readable once pid has ended, or -1 with errno. */
int pst_os_open_exit_watch(pid_t pid);

/* Threads that run code of this process, or 0 if unknown. It may stop counting at expected. */
guint pst_os_count_threads(guint expected);

/* The bytes of address space in use, or 0 if unknown. */
guint64 pst_os_measure_address_space(void);

/* The program's path as the OS has it, and its arguments before main(). NULL if unknown. */
char *pst_os_get_program(void);
char **pst_os_get_arguments(void);

/* ---- by object format: elf.c or macos/ ---- */

/* The loader's name for the module at address; NULL for the main program. */
const char *pst_os_find_module(const void *address);

#endif
