/* The parts of a call of CreateProcessW. */
#ifndef PST_PLATFORM_WINDOWS_SPAWN_H
#define PST_PLATFORM_WINDOWS_SPAWN_H

#include "internal.h"
#include "platform/child.h"

/* It is followed by numbers in hex, with commas between: the link's side, the link's handles, and
 * the process and mailbox of each broker. */
#define PST_MARK "--procstart-child="

/* The line from which the C runtime gets argv back, unless the options say otherwise. */
wchar_t *pst_command_line_new(const char *const *argv, const PstChildOptions *options,
                              GError **error);

/* Sorted, with the last entry of each name, and with SystemRoot. */
wchar_t *pst_environment_block_new(char **environment, GError **error);

/* The child's PATH, or else the caller's. Borrowed. */
const char *pst_environment_get_path(char **environment);

/* CONFIG, naming the field, if text is not UTF-8. */
gboolean pst_check_text(const char *text, const char *field, GError **error);

/* Also drops the trailing dots and spaces that Windows ignores. NULL if the path is malformed. */
wchar_t *pst_path_make_absolute(const char *path);

/* Gives the path to hand to CreateProcessW, which is NULL if the child can inherit the caller's
 * directory. NOT_FOUND unless it is a directory, and CONFIG if its path is too long. */
gboolean pst_directory_find(const char *directory, wchar_t **path, GError **error);

/* The absolute path of a file that is safe to hand to CreateProcessW. */
wchar_t *pst_program_find(const char *name, const PstChildSetup *setup, GError **error);

/* This program's file, borrowed. MISMATCH if it is no longer the running build. */
const wchar_t *pst_self_get_program(GError **error);

/* Makes the job that a child with this setup is born into, or gives NULL if it needs none. */
gboolean pst_child_make_job(const PstChildSetup *setup, HANDLE *job, GError **error);

/* CONFIG where a job's limit on memory would be accepted and ignored. */
gboolean pst_check_memory_limits(GError **error);

/* Takes over the job, and the handle of the process. */
PstChild *pst_child_new(const PROCESS_INFORMATION *started, HANDLE job, const PstChildSetup *setup);

/* Like pst_handle_copy(), for a file that a child is to have as child_fd. fd is its descriptor
 * here, or -1. If that appends, so does the copy. */
HANDLE pst_file_copy_for_child(HANDLE file, int fd, int child_fd, gboolean inheritable);

#endif
