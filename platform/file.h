/* Files and pipes, as a child's streams and as values. On Windows an fd is the C runtime's. */
#ifndef PST_PLATFORM_FILE_H
#define PST_PLATFORM_FILE_H

#include "object.h"

/* Both fail with CONFIG if fd is not open. A borrowed fd must outlive its object. */
PstObject *pst_file_duplicate(int fd, GError **error);
PstObject *pst_file_borrow(int fd, GError **error);

/* The null device, for reading and writing. */
PstObject *pst_file_open_null(GError **error);

/* This process's present stream 0, 1 or 2, or the null device if it has none. */
PstObject *pst_file_get_standard(int stream, GError **error);

/* The same, but it stays that file whatever the process then does with the stream. */
PstObject *pst_file_hold_standard(int stream, GError **error);

/* Readies a received object for pst_file_get_fd(). BAD_MESSAGE if it cannot be a file. */
gboolean pst_file_accept(PstObject *file, GError **error);

/* Borrowed, of a duplicated or accepted file. -1 in a forked child that was not given it. */
int pst_file_get_fd(PstObject *file);

/* Consumes the only reference to the caller's end of a plain pipe, and returns it as an fd. */
int pst_file_release_fd(PstObject *file);

typedef enum {
    PST_PIPE_PLAIN,       /* our end blocks, and is meant for pst_file_release_fd() */
    PST_PIPE_NONBLOCKING, /* our end is for pst_pipe_read() or pst_pipe_write(), and pst_wait() */
} PstPipeUse;

/* The child's end is an ordinary blocking file. */
gboolean pst_pipe_new(PstPipeUse use, gboolean child_reads, PstObject **ours, PstObject **theirs,
                      GError **error);

/* Once the child has ended, reads give all that it wrote before they give AGAIN or CLOSED. */
PstIo pst_pipe_read(PstObject *pipe, void *data, gsize size, gsize *moved, GError **error);

/* It never raises a signal, and may give AGAIN for ever once the reader is gone. What it reports as
 * moved reaches the reader even if our end is closed at once. After AGAIN, the next call must offer
 * the same bytes at the same address, and they must outlive the pipe. */
PstIo pst_pipe_write(PstObject *pipe, const void *data, gsize size, gsize *moved, GError **error);

#endif
