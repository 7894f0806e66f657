/* Naming an inherited link by its descriptor and its inode. */
#include "platform/relay.h"

#include "os.h"
#include "platform/file.h"

#include <fcntl.h>
#include <stdlib.h>

char *pst_relay_name_link(PstObject *link, int child_fd) {
    struct stat status;
    guint64 inode = fstat(link->fd, &status) == 0 ? (guint64)status.st_ino : 0;
    return g_strdup_printf("%d:%" G_GUINT64_FORMAT, child_fd, inode);
}

/* -1 if the number is closed, or is another file's by now. */
static int find_descriptor(const char *text) {
    char *end = NULL;
    long fd = strtol(text, &end, 10);
    struct stat status;
    if (*end != ':' || fd < PST_FIRST_FREE_FD || fd > G_MAXINT || fstat((int)fd, &status) < 0)
        return -1;
    return S_ISSOCK(status.st_mode) && (guint64)status.st_ino == strtoull(end + 1, NULL, 10)
               ? (int)fd
               : -1;
}

gboolean pst_relay_keep_link(const char *text) {
    int fd = find_descriptor(text);
    if (fd >= 0)
        (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd >= 0;
}

PstObject *pst_relay_open_link(const char *text, GError **error) {
    int fd = find_descriptor(text);
    if (fd >= 0)
        return pst_file_duplicate(fd, error);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                "This program has closed descriptor %ld, its link to procstart-mpi. Leave it open.",
                strtol(text, NULL, 10));
    return NULL;
}

char *pst_relay_get_program(void) {
    return pst_os_get_program();
}
