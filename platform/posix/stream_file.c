/* The files that a launcher names or passes as a child's streams. */
#include "platform/file.h"
#include "posix.h"

#include <fcntl.h>
#include <sys/stat.h>

/* It was opened so as not to wait, but a child expects a stream that blocks. */
static gboolean prepare(int fd) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return FALSE;
    if (!S_ISDIR(status.st_mode))
        return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK) == 0;
    errno = EISDIR;
    return FALSE;
}

PstObject *pst_file_open_stream(const char *path, PstFileUse use, GError **error) {
    static const int modes[] = {
        [PST_FILE_READ] = O_RDONLY,
        [PST_FILE_REPLACE] = O_WRONLY | O_CREAT | O_TRUNC,
        [PST_FILE_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
    };
    int fd;
    do
        fd = open(path, modes[use] | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    while (fd < 0 && errno == EINTR);
    PstObject *file = pst_object_adopt(fd, "", NULL);
    if (file != NULL && prepare(file->fd))
        return file;

    gboolean missing = errno == ENOENT || errno == ENOTDIR;
    pst_fail_errno(error, missing ? PROCSTART_ERROR_NOT_FOUND : PROCSTART_ERROR_START_FAILED,
                   "open \"%s\" for the child to %s", path,
                   use == PST_FILE_READ ? "read" : "write");
    pst_object_unref(file);
    return NULL;
}

/* Appending belongs to the open file, which a duplicate shares. */
PstObject *pst_file_duplicate_for_child(int fd, int child_fd, GError **error) {
    (void)child_fd;
    return pst_file_duplicate(fd, error);
}
